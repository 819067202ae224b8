// Pairs that are on each other's lists, by the lower of their two scores.
//   $limit = 10  how many rows
MATCH (u:Person)-[forth:SUGGESTED {job: 'Person-KNOWS'}]->(v:Person)
WHERE u.id < v.id
MATCH (v)-[back:SUGGESTED {job: 'Person-KNOWS'}]->(u)
WHERE v <> u
  AND NOT EXISTS { (u)-[:BLOCKED]-(v) }
  AND NOT EXISTS { (u)-[:DISMISSED]->(v) }
  AND NOT EXISTS { (u)-[:KNOWS]-(v) }
  AND u <> v
  AND NOT EXISTS { (v)-[:BLOCKED]-(u) }
  AND NOT EXISTS { (v)-[:DISMISSED]->(u) }
  AND NOT EXISTS { (v)-[:KNOWS]-(u) }
WITH u, v, max(forth.score) AS forth, max(back.score) AS back
WHERE forth IS NOT NULL AND back IS NOT NULL
RETURN u.id AS source, v.id AS target,
       CASE WHEN forth < back THEN forth ELSE back END AS score
ORDER BY score DESC, source, target
LIMIT toInteger($limit)
