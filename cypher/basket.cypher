// The items that go with a basket, best first: the sum of its items' lists.
// Unknown keys are ignored. `because` holds up to three items of the basket, the weightiest first.
//   $keys        the items' keys, as a list
//   $limit = 10  how many rows
UNWIND $keys AS given
MATCH (w:Product {id: given})
WITH collect(DISTINCT w) AS basket
UNWIND basket AS w
MATCH (w)-[s:SUGGESTED]->(v:Product)
WITH basket, w, v, s, properties(s) AS entry
ORDER BY entry.rank
// A job may be deleting the entry. If it is still there now, it was read whole.
WHERE entry.job = 'Customer-BOUGHT-Product' AND entry.score IS NOT NULL AND entry.rank IS NOT NULL
  AND EXISTS { (w)-[still:SUGGESTED]->(v) WHERE still = s }
  AND v <> w
  AND NOT EXISTS { (w)-[:BLOCKED]-(v) }
  AND NOT EXISTS { (w)-[:DISMISSED]->(v) }
  AND NOT v IN basket
// Merging two nodes can leave two entries for one target.
WITH basket, w, v, head(collect(entry)) AS entry
ORDER BY entry.score DESC, w.id
WITH basket, v, sum(entry.score) AS score, head(collect(entry.reason)) AS reason,
     collect(head(CASE WHEN entry.because = [] THEN [] ELSE [w.id] END))[..3] AS because
WHERE NOT EXISTS { (v)-[:BLOCKED]-(other) WHERE other IN basket }
RETURN v.id AS suggestion, score, reason, because
ORDER BY score DESC, suggestion
LIMIT toInteger($limit)
