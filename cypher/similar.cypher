// The items that an item's buyers also want, best first: for a product's page.
// The job's rules are checked again, so an item that has sold out is gone at once.
//   $key         the item's key
//   $limit = 10  how many rows
MATCH (w:Product {id: $key})
MATCH (w)-[s:SUGGESTED]->(v:Product)
WITH w, v, s, properties(s) AS entry
ORDER BY entry.rank
// A job may be deleting the entry. If it is still there now, it was read whole.
WHERE entry.job = 'Customer-BOUGHT-Product' AND entry.score IS NOT NULL AND entry.rank IS NOT NULL
  AND EXISTS { (w)-[still:SUGGESTED]->(v) WHERE still = s }
  AND v <> w
  AND NOT EXISTS { (w)-[:BLOCKED]-(v) }
  AND NOT EXISTS { (w)-[:DISMISSED]->(v) }
// Merging two nodes can leave two entries for one target.
WITH w, v, head(collect(entry)) AS entry
RETURN v.id AS suggestion, entry.score AS score, entry.rank AS rank, entry.reason AS reason,
       CASE WHEN entry.because = [] THEN [] ELSE [w.id] END AS because
ORDER BY rank, suggestion
LIMIT toInteger($limit)
