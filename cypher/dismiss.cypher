// Remove a suggestion, and keep later runs from making it again.
//   $key    the node's key
//   $other  the suggested node's key
MATCH (u:Person {id: $key})
MATCH (v:Person {id: $other})
WHERE v <> u
MERGE (u)-[:DISMISSED]->(v)
WITH DISTINCT u, v
OPTIONAL MATCH (u)-[s:SUGGESTED {job: 'Person-KNOWS'}]->(v)
DELETE s
RETURN DISTINCT u.id AS source, v.id AS target
