"""Linear algebra on the adjacency matrix, for PageRank, eigenvector, HITS and Katz centrality."""
