"""What a split may show of the context, and what it has to assume about events without a time.

A click just before a purchase gives the purchase away, so both must fall on one side of a cut.
"""

from collections.abc import Mapping

from neolink.graph import Graph
from neolink.graph.context import REJECTED, Context
from neolink.graph.links import Links
from neolink.graph.stand_ins import as_pair_events

_MOST_NAMES = 3


def visible_context(
    graph: Graph, shown: Links, hidden: Links, cut: float | None, include_linked: bool
) -> Mapping[str, Context]:
    """Nothing from after the cut. Where links have times, an event that cannot be placed before
    its pair's hidden link does not show either. Without a cut, no event can be placed."""
    if graph.links.time is None or not graph.context:
        return graph.context
    # If a linked pair can be an answer, as a repeat or the other way round, then a gap in its
    # events would give that away. So there all linked pairs go without.
    answers_may_be_linked, visible = include_linked or shown.directed, {}
    of_pairs = as_pair_events(graph.context, graph.links)
    for name, events in graph.context.items():
        telling = (events.undated | (cut is None)) & (name != REJECTED)  # That one is no answer.
        unplaced = of_pairs.get(name, events).take(telling)
        on_shown, on_hidden = unplaced.on_links(shown), unplaced.on_links(hidden)
        telling[telling] = on_hidden | on_shown if answers_may_be_linked else on_hidden & ~on_shown
        later = False if events.time is None or cut is None else events.time > cut
        visible[name] = events.take(~(telling | later))
    return visible


def assumptions(graph: Graph) -> list[str]:
    """A clause for each thing that any split of the graph assumes."""
    on_pairs, ties = [], []
    context = {**graph.context, **as_pair_events(graph.context, graph.links)}
    for name in sorted(context.keys() - {REJECTED}):
        events = context[name]
        joins_pair = events.joins_pair(graph.links)[events.undated]
        on_pairs += [name] * bool(joins_pair.any())
        ties += [name] * (not joins_pair.all())
    if graph.links.time is None:
        clauses = {"nothing is dated, so a pair's {} is assumed to come before its link": on_pairs}
    else:
        clauses = {
            "a hidden pair's undated {} was hidden too": on_pairs,
            "an undated {} is assumed to have always held": ties,
        }
    return [clause.format(_any_of(names)) for clause, names in clauses.items() if names]


def _any_of(names: list[str]) -> str:
    others = ["other event"] * (len(names) > _MOST_NAMES)
    return " or ".join([*map(repr, names[:_MOST_NAMES]), *others])
