// Turn a suggestion into a link.
// It returns no row, and changes nothing, without such a suggestion or if a rule now forbids it.
//   $key              the node's key
//   $other            the suggested node's key
//   $properties = {}  only with rel_where: the new link's, which must meet it
MATCH (u:Person {id: $key})
MATCH (v:Person {id: $other})
WHERE EXISTS { (u)-[:SUGGESTED {job: 'Person-KNOWS'}]->(v) }
  AND v <> u
  AND NOT EXISTS { (u)-[:BLOCKED]-(v) }
  AND NOT EXISTS { (u)-[:DISMISSED]->(v) }
MERGE (u)-[r:KNOWS]-(v)
WITH DISTINCT u, v
MATCH (u)-[s:SUGGESTED {job: 'Person-KNOWS'}]-(v)
DELETE s
RETURN DISTINCT u.id AS source, v.id AS target
