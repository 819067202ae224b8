// The most central nodes by one measure.
//   $measure = "pagerank"  degree, closeness, betweenness, eigenvector, or any other written
//   $limit = 10            how many rows
MATCH (n:Person)
WITH n, n['nl_' + $measure] AS value
WHERE value IS NOT NULL
RETURN n.id AS key, labels(n) AS labels, value
ORDER BY value DESC, key
LIMIT toInteger($limit)
