"""Graphs and result tables that are small enough to check by eye."""

import pandas as pd

from neolink import Graph
from neolink.report import Report

HOSTILE = "</script><b>x"


def report_of(graph, **tables):
    degree = pd.DataFrame({"degree": graph.links.both.degrees}, index=graph.keys.index)
    return Report(graph, centralities=degree, **tables)


def graph_of(pairs, **options):
    return Graph.from_edges(pd.DataFrame(pairs, columns=["source", "target"]), **options)


def full_report(text="plain"):
    """A square with a tail, and `text` wherever the user's words can go."""
    nodes = pd.DataFrame({"name": ["Zoë", text, "left", "right", None]}, index=[1, 2, 3, 4, 5])
    graph = graph_of([(1, 3), (1, 4), (2, 3), (2, 4), (4, 5)], nodes=nodes)
    suggestions = pd.DataFrame(
        {
            "source": [1, 1],
            "target": [5, 2],
            "score": [0.125, 0.75],
            "rank": [2, 1],
            "basis": ["popularity", "links"],
            "reason": ["wider circle", "mutual friends"],
            "because": [[2], [4, 3]],
            "common_neighbors": [1, 2],
            "jaccard": [0.5, 1.0],
        }
    )
    evaluation = pd.DataFrame(
        {"ndcg": [0.2, 0.4], "ndcg_low": [0.1, 0.3], "ndcg_high": [0.3, 0.5], "auc": [0.7, None]},
        index=[text, "model"],
    )
    evaluation.attrs = {"split": text, "calibration": [{"score": 0.1, "hit_rate": 0.2, "pairs": 9}]}
    return report_of(
        graph,
        clusters=pd.Series([text, text, "other", "other"], index=[1, 2, 3, 4]),
        suggestions=suggestions,
        evaluation=evaluation,
        importance=pd.Series({text: 0.25, "adamic_adar": 0.75}),
        caption="name",
        title=text,
        notes=[text],
    )
