// The nodes that link to the most clusters other than their own.
// It needs written communities, or else written clusters.
//   $limit = 10  how many rows
MATCH (u:Person)-[:KNOWS]-(w:Person)
WITH u, coalesce(u.nl_community, u.nl_cluster) AS cluster,
     w, coalesce(w.nl_community, w.nl_cluster) AS reached
WHERE reached <> cluster
RETURN u.id AS key, cluster, count(DISTINCT reached) AS other_clusters,
       count(DISTINCT w) AS outside_neighbors, u.nl_betweenness AS betweenness
ORDER BY other_clusters DESC, outside_neighbors DESC, coalesce(betweenness, 0) DESC, key
LIMIT toInteger($limit)
