// The links whose ends share the most, and the least connected, neighbours.
// Users and items share no neighbours, so there the Katz score decides.
//   $limit = 10  how many rows
MATCH (u:Person)-[r:KNOWS]-(v:Person)
WHERE u.id < v.id AND r.nl_adamic_adar IS NOT NULL
RETURN DISTINCT u.id AS source, v.id AS target,
       r.nl_common_neighbors AS common_neighbors,
       r.nl_jaccard AS jaccard,
       r.nl_adamic_adar AS adamic_adar,
       r.nl_katz AS katz
ORDER BY adamic_adar DESC, katz DESC, source, target
LIMIT toInteger($limit)
