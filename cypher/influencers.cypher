// The nodes with the highest PageRank, with their other centralities.
//   $limit = 10  how many rows
MATCH (n:Person)
WHERE n.nl_pagerank IS NOT NULL
RETURN n.id AS key, labels(n) AS labels,
       n.nl_pagerank AS pagerank,
       n.nl_degree AS degree,
       n.nl_closeness AS closeness,
       n.nl_betweenness AS betweenness,
       n.nl_eigenvector AS eigenvector
ORDER BY pagerank DESC, key
LIMIT toInteger($limit)
