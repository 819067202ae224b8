// A node's suggestions, best first, with their reasons.
// The job's rules are checked again, so a link, a dismissal or a block holds at once.
//   $key         the node's key
//   $limit = 10  how many rows
MATCH (u:Person {id: $key})
MATCH (u)-[s:SUGGESTED]->(v:Person)
WITH u, v, s, properties(s) AS entry
ORDER BY entry.rank
// A job may be deleting the entry. If it is still there now, it was read whole.
WHERE entry.job = 'Person-KNOWS' AND entry.score IS NOT NULL AND entry.rank IS NOT NULL
  AND EXISTS { (u)-[still:SUGGESTED]->(v) WHERE still = s }
  AND v <> u
  AND NOT EXISTS { (u)-[:BLOCKED]-(v) }
  AND NOT EXISTS { (u)-[:DISMISSED]->(v) }
  AND NOT EXISTS { (u)-[:KNOWS]-(v) }
// Merging two nodes can leave two entries for one target.
WITH u, v, head(collect(entry)) AS entry
WITH u, collect([v, entry]) AS entries,
     reduce(named = [], keys IN collect(entry.because) | named + keys) AS named
// A reason names only nodes that are still the viewer's own, and in its sight.
WITH u, entries, COLLECT {
  MATCH (u)-[:KNOWS]-(w:Person)
  WHERE w.id IN named AND NOT EXISTS { (u)-[:BLOCKED]-(w) }
  RETURN w.id AS key
} AS own
// A mutual neighbour that has gone out of sight since the run no longer counts.
WITH u, entries, own, COLLECT {
  MATCH (u)-[:KNOWS]-(w:Person)
  WHERE NOT coalesce(NOT EXISTS { (u)-[:BLOCKED]-(w) }, false)
  RETURN w
} AS unseen
UNWIND entries AS pair
WITH u, own, unseen, pair[0] AS v, pair[1] AS entry
WITH v, entry, own, CASE WHEN any(w IN unseen WHERE EXISTS { (v)-[:KNOWS]-(w) }) THEN COUNT {
  MATCH (u)-[:KNOWS]-(w:Person)
  WHERE w <> u AND NOT w IN unseen AND EXISTS { (v)-[:KNOWS]-(w) }
  RETURN DISTINCT w
} END AS now
WITH v, entry, own, coalesce(now < entry.common_neighbors, false) AS lost,
     CASE WHEN now < entry.common_neighbors THEN now ELSE entry.common_neighbors END AS mutual
WITH *, [key IN coalesce(entry.because, []) WHERE key IN own] AS because
RETURN v.id AS suggestion, entry.score AS score, entry.rank AS rank, entry.basis AS basis,
       mutual AS common_neighbors,
       CASE WHEN lost THEN null ELSE entry.jaccard END AS jaccard,
       CASE WHEN lost THEN null ELSE entry.adamic_adar END AS adamic_adar,
       CASE WHEN lost THEN null ELSE entry.paths END AS paths,
       CASE WHEN because = [] AND entry.because <> [] THEN null ELSE entry.reason END AS reason,
       because
ORDER BY rank, suggestion
LIMIT toInteger($limit)
