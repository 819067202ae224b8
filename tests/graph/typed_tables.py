"""A shop's events as one table, and graphs in a form that can be compared."""

import numpy as np
import pandas as pd

import neolink as nl

TYPED = {"type": "type", "rel": "buy", "time": "time"}


def shop_rows(users=40, items=90, categories=str):
    """Users and items are both numbered from 0. Half of the purchases follow a view."""
    rng = np.random.default_rng(0)

    def rows(type, count):
        ends = {"source": np.arange(count) % users, "target": rng.integers(items, size=count)}
        return pd.DataFrame(ends | {"time": rng.integers(10, 1000, count), "type": type})

    buys = rows("buy", 200)
    views = pd.concat([buys[::2].assign(time=buys["time"] - 1, type="view"), rows("view", 400)])
    filed = pd.DataFrame({"source": views["target"].unique(), "type": "in"})
    filed["target"] = [f"c{key % 5}" if categories is str else key % 5 for key in filed["source"]]
    return pd.concat([buys, views, rows("wish", 8), filed], ignore_index=True)


def shop(rows, **options):
    return nl.Graph.from_edges(rows, bipartite=True, **TYPED | options)


def contents(graph):
    """All that a model sees, as plain lists."""

    def plain(columns):
        return [None if each is None else np.nan_to_num(each, nan=-1).tolist() for each in columns]

    context = {name: plain(events) for name, events in graph.context.items()}
    keys = graph.keys.index.get_level_values(-1).tolist()
    return keys, plain(graph.links.events), context, plain(graph.rules.banned.pairs())


def events(graph, type):
    """A type's events by key, with None for the end that is a thing and for a missing time."""
    keys = [*graph.keys.index.get_level_values(-1), *[None] * len(graph.things)]
    found = graph.context[type]
    times = [None] * len(found.source) if found.time is None else found.time
    return [
        (keys[source], keys[target], time if time == time else None)
        for source, target, time in zip(found.source, found.target, times, strict=True)
    ]
