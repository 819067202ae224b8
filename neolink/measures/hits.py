"""HITS: good hubs link to good authorities. With A the adjacency matrix,

    hub ∝ A authority,  authority ∝ Aᵀ hub

These are A's leading singular vectors. They are found together, as the two halves of the leading
eigenvector of [[0, A], [Aᵀ, 0]], which is symmetric. Without directions both are A's eigenvector.
"""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from neolink.graph import Graph, links_of
from neolink.measures.measure_series import NOT_CONVERGED
from neolink.measures.solvers.leading_eigenpair import leading_eigenpair
from neolink.measures.solvers.link_matrix import scaled_link_matrix


def hits(graph: Graph, *, weighted: bool = True) -> pd.DataFrame:
    """`hub` and `authority`, each adding up to 1: good hubs link to good authorities."""
    links = links_of(graph)
    matrix = scaled_link_matrix(links, weighted)[0]
    vector, converged = np.ones(links.n), True
    if matrix.nnz:
        if links.directed:
            zeros = sp.csr_array(matrix.shape, dtype=matrix.dtype)
            matrix = sp.block_array([[zeros, matrix.T.tocsr()], [matrix, zeros]], format="csr")
        _, vector, converged = leading_eigenpair(matrix, symmetric=True)
    hub, authority = vector[: links.n], vector[-links.n :]
    columns = {"hub": hub / hub.sum(), "authority": authority / authority.sum()}
    table = pd.DataFrame(columns, index=graph.keys.index)
    table.attrs["approximated"] = {} if converged else {"hits": NOT_CONVERGED}
    return table
