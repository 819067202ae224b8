// The neighbours that two nodes share, least connected first.
// A mutual neighbour with few links says more about the pair than a hub does.
//   $key         the node's key
//   $other       the suggested node's key
//   $limit = 25  how many rows
MATCH (u:Person {id: $key})
MATCH (v:Person {id: $other})
WHERE NOT EXISTS { (u)-[:BLOCKED]-(v) }
MATCH (u)-[:KNOWS]-(w:Person)
WITH DISTINCT u, v, w
WHERE w <> u AND w <> v AND EXISTS { (v)-[:KNOWS]-(w) }
  AND NOT EXISTS { (u)-[:BLOCKED]-(w) }
RETURN w.id AS neighbor, w.nl_degree AS degree
ORDER BY degree, neighbor
LIMIT toInteger($limit)
