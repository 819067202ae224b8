// When a job's last full run finished, what it read, and whether the job runs or has failed.
MATCH (j:NeolinkJob {name: 'Person-KNOWS'})
WITH j, coalesce(j.lease_until > datetime(), false) AS running
RETURN j.name AS job, toString(j.finished_at) AS finished_at,
       round(duration.inSeconds(j.finished_at, datetime()).seconds / 3600.0, 2) AS hours_ago,
       j.nodes AS nodes, j.edges AS edges, running,
       j.failed_at IS NOT NULL OR (j.started_at IS NOT NULL AND NOT running) AS failed
