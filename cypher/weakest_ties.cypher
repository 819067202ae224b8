// The links whose ends' neighbourhoods overlap least: bridges, and chance contacts.
// Users and items share no neighbours, so there the Katz score decides.
//   $limit = 10  how many rows
MATCH (u:Person)-[r:KNOWS]-(v:Person)
WHERE u.id < v.id AND r.nl_jaccard IS NOT NULL
RETURN DISTINCT u.id AS source, v.id AS target,
       r.nl_common_neighbors AS common_neighbors,
       r.nl_jaccard AS jaccard,
       r.nl_adamic_adar AS adamic_adar,
       r.nl_katz AS katz
ORDER BY jaccard, katz, source, target
LIMIT toInteger($limit)
