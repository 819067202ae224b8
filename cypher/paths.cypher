// The three-step paths between two nodes, those through the least connected nodes first.
// For a user and an item: an item that the user has, then another user who has both.
//   $key         the node's key
//   $other       the suggested node's key
//   $limit = 25  how many rows
MATCH (u:Person {id: $key})
MATCH (v:Person {id: $other})
WHERE NOT EXISTS { (u)-[:BLOCKED]-(v) }
WITH DISTINCT u, v  // With both ends found first, the last step is a check, not a search.
MATCH (u)-[:KNOWS]-(v2:Person)
MATCH (v2)-[:KNOWS]-(u2:Person)
MATCH (u2)-[:KNOWS]-(v)
WITH DISTINCT u, v, v2, u2
WHERE v2 <> u2 AND NOT v2 IN [u, v] AND NOT u2 IN [u, v]
  AND NOT EXISTS { (u)-[:BLOCKED]-(v2) }
  AND NOT EXISTS { (u)-[:BLOCKED]-(u2) }
RETURN v2.id AS first_step, u2.id AS second_step
ORDER BY v2.nl_degree * u2.nl_degree, first_step, second_step
LIMIT toInteger($limit)
