"""`evaluate`: the link model beside each heuristic, on the same hidden links."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neolink.checks import MAX_BEST_PAIRS, MAX_K, check_count, check_seed
from neolink.errors import InputError
from neolink.graph import Graph, links_of
from neolink.graph.keys import Pairs
from neolink.graph.links import pair_ids
from neolink.pairs.best_pairs import ScoredPairs, best_pairs, join, keep_best
from neolink.pairs.plain_rules import filled
from neolink.pairs.popularity import ProductScore
from neolink.pairs.quota_lists import ListMaker, ranked_lists, within_quotas
from neolink.pairs.ranking_heuristics import Heuristics, plan_ranking, scores_at
from neolink.runtime.runner import Runner
from neolink.suggest.evaluation import ranking_metrics as metrics
from neolink.suggest.evaluation.ground_truth import GroundTruth, WeightedPairs
from neolink.suggest.evaluation.ranking_metrics import Estimate, WeightedScores
from neolink.suggest.evaluation.split_choice import choose_split
from neolink.suggest.evaluation.visible_context import assumptions
from neolink.suggest.link_predictor import LinkPredictor

_HEURISTIC_BUDGET = 2e9  # links followed by one heuristic, over all sources
_DEEPEST_MODEL_LIST = 500
_EXACT_PAIRS_PER_LINK = 4
_EXACT_PAIRS_PER_SOURCE = 10
_DEGREE_BANDS = {"0": 0, "1-2": 1, "3-9": 3, "10-29": 10, "30-99": 30, "100+": 100}


class _Method(NamedTuple):
    lists: ListMaker
    scores: Callable[[np.ndarray, np.ndarray], np.ndarray]  # source, target
    note: str = ""


def evaluate(
    graph: Graph,
    predictor: Any = None,
    *,
    k: int = 10,
    n: int | None = None,
    split_at: Any = None,
    hidden: Pairs | Graph | None = None,
    sources: Any = None,
    include_linked: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> pd.DataFrame:
    """One row for the model, then one for each heuristic that suits the graph.

    Every allowed non-link is a possible answer. The links to find are `hidden` (later links, or a
    later graph), or those after `split_at`, or the newest 15% where there are times, or else a
    random 10%. A copy of `predictor` is fitted on the rest alone. With `include_linked`, here or in
    the predictor, repeated links count too.

    - ndcg, precision, recall, mrr: at `k`, averaged over the sources that have a hidden link
    - hits: among the best `n` pairs of all the sources; by default as many as there are to find
    - auc, average_precision: of the hidden links against all allowed non-links
    - coverage: the share of the allowed targets that appear in a list

    Columns like `ndcg_low` and `ndcg_high` bound 95% intervals. `attrs` holds `split` (a sentence),
    `left_out`, `approximated`, and the rows of two more tables, `by_degree` and `calibration`.
    """
    links_of(graph)
    k, seed = check_count("k", k, MAX_K), check_seed(random_state)
    n = None if n is None else check_count("n", n, MAX_BEST_PAIRS)
    runner = Runner(n_jobs, progress, client)
    running = {"n_jobs": n_jobs, "progress": progress, "client": client}
    model = _unfitted(predictor, seed, include_linked=include_linked, **running)
    split, left_out = choose_split(graph, split_at, hidden, model.include_linked, seed)
    left_out = {cause: count for cause, count in left_out.items() if count}
    truth = GroundTruth.of(split, sources, seed)
    _check_answers(truth, left_out)
    n = n or truth.n_hidden
    methods = {"model": _model(truth, model.fit(truth.graph), max(k, _DEEPEST_MODEL_LIST))}
    heuristics = Heuristics(truth.graph.links, truth.graph.context)
    for name in heuristics.offered(split.include_linked):
        methods[name] = _heuristic(truth, heuristics, name, runner)

    lists = {name: join(method.lists(truth.sources, k)) for name, method in methods.items()}
    # What a heuristic scores 0 ties, so it follows in a random order.
    at_random = 1 + np.random.default_rng([seed, 3]).random(graph.n_nodes)
    random_scorer = ProductScore(np.ones(graph.n_nodes), at_random)
    random_lists = ranked_lists(truth.graph, random_scorer, runner, split.include_linked)
    filler = join(random_lists(truth.sources_with_links, k))
    rows, by_degree = {}, []
    for name, method in methods.items():
        judged = lists[name] if name == "model" else _filled(truth.graph, lists[name], filler, k)
        source, target = judged[:2]
        by_source = metrics.list_metrics(source, target, split.hidden, truth.sources_with_links, k)
        estimates = {metric: metrics.mean_estimate(each) for metric, each in by_source.items()}
        estimates |= _whole_graph_metrics(truth, method, n)
        coverage = len(np.unique(lists[name][1])) / truth.graph.rules.targets.sum()
        rows[name] = _row(truth, estimates, coverage, n)
        by_degree += _by_degree(truth, name, by_source)

    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
    source, target, score = lists["model"]
    table.attrs = {
        "split": "; ".join([_describe(truth, left_out), *assumptions(graph)]),
        "k": k,
        "n": n,
        "hidden_links": truth.n_hidden,
        "sources": len(truth.sources_with_links),
        "left_out": left_out,
        "approximated": _approximations(truth, methods),
        "by_degree": by_degree,
        "calibration": metrics.calibration(score, truth.hits(source, target), truth.weight[source]),
    }
    return table


def _unfitted(predictor: Any, random_state: int, **settings: Any) -> Any:
    if predictor is None:
        predictor = LinkPredictor(random_state=random_state)
    if isinstance(predictor, type):
        raise InputError(f"predictor is a class. Call it: {predictor.__name__}().")
    if not hasattr(predictor, "rank_rows"):
        raise InputError(
            f"predictor must be a LinkPredictor, not {type(predictor).__name__}. "
            "Wrap a scikit-learn classifier as LinkPredictor(estimator)."
        )
    given = {name: value for name, value in settings.items() if value}
    return type(predictor)(**predictor.get_params(deep=False) | given)


def _check_answers(truth: GroundTruth, left_out: dict[str, int]) -> None:
    if truth.graph.n_edges == 0 or truth.n_hidden == 0:
        raise InputError(
            f"There is nothing to evaluate with {truth.split.description}: {truth.graph.n_edges:,} "
            f"links are visible and the sources have {truth.n_hidden:,} to find"
            f"{_left_out_clause(left_out)}. Use a larger graph, or another split_at or hidden."
        )
    if len(truth.non_links.source) == 0:
        raise InputError(
            "There is nothing to evaluate: the graph is complete, so no suggestion can be wrong."
        )


def _model(truth: GroundTruth, model: Any, deepest: int) -> _Method:
    def lists(sources: np.ndarray, k: int) -> Iterable[ScoredPairs]:
        return [model.rank_rows(truth.graph, sources, min(k, deepest))]

    return _Method(lists, partial(model.score_rows, truth.graph))


def _heuristic(truth: GroundTruth, heuristics: Heuristics, name: str, runner: Runner) -> _Method:
    scorer, attrs = plan_ranking(heuristics, name, truth.sources, budget=_HEURISTIC_BUDGET)
    scores = partial(scores_at, scorer, runner=runner)
    note = attrs["approximated"].get(name, "")
    return _Method(
        ranked_lists(truth.graph, scorer, runner, truth.split.include_linked), scores, note
    )


def _filled(graph: Graph, lists: ScoredPairs, filler: ScoredPairs, k: int) -> ScoredPairs:
    rows = filled(lists, filler)
    kept = slice(None) if graph.quotas is None else within_quotas(graph.quotas, rows, k)
    return tuple(column[kept] for column in rows)


def _whole_graph_metrics(truth: GroundTruth, method: _Method, n: int) -> dict[str, Estimate]:
    """The method's best pairs decide precision, so they are counted and only the rest sampled."""
    size = max(
        _EXACT_PAIRS_PER_LINK * len(truth.links.source),
        _EXACT_PAIRS_PER_SOURCE * len(truth.sources),
        int(2 * n / truth.weight[truth.sources].min()),
    )
    best = best_pairs(method.lists, truth.sources, size, symmetric=False)
    top = WeightedPairs(best[0], best[1], truth.weight[best[0]])
    rest = truth.non_links
    rest = rest.take(~np.isin(pair_ids(*rest[:2]), pair_ids(*top[:2])))
    parts = [truth.links, top.take(~truth.hits(*top[:2])), rest]
    source, target, weight = join(parts)
    scored = method.scores(source, target), weight, source % metrics.JACKKNIFE_GROUPS
    n_links = len(truth.links.source)
    links = WeightedScores._make(column[:n_links] for column in scored)
    non_links = WeightedScores._make(column[n_links:] for column in scored)
    return {"hits": _hits(truth, best, n), **metrics.pair_metrics(links, non_links)}


def _hits(truth: GroundTruth, best: ScoredPairs, n: int) -> Estimate:
    if truth.sampled:
        source, target, _ = best
        weight = truth.weight[source] * truth.share(source, target)
    else:
        source, target, _ = keep_best([best], n, symmetric=not truth.graph.directed)
        weight = np.ones(len(source))
    return metrics.hits_estimate(source, truth.hits(source, target), weight, n)


def _row(
    truth: GroundTruth, estimates: dict[str, Estimate], coverage: float, n: int
) -> dict[str, float]:
    # A link that is judged from both of its ends is one observation, not two.
    source, target, _ = truth.links
    twice = (truth.share(source, target) < 1) & (truth.weight[target] > 0)
    widening = np.sqrt(1 + twice.mean())
    row = {name: estimate.value for name, estimate in estimates.items()}
    row |= {"hits": round(row["hits"]), "coverage": float(coverage)}
    for name, (value, half_width) in estimates.items():
        offsets = np.array([-half_width, half_width])
        if name == "hits":
            bounds = np.clip(value + offsets, 0, n).round().astype(int)
        else:
            bounds = np.clip(value + widening * offsets, 0, 1)
        row[f"{name}_low"], row[f"{name}_high"] = bounds
    return row


def _by_degree(
    truth: GroundTruth, name: str, by_source: dict[str, np.ndarray]
) -> list[dict[str, Any]]:
    degrees = truth.graph.links.out.degrees[truth.sources_with_links]
    band = np.searchsorted(list(_DEGREE_BANDS.values()), degrees, side="right") - 1
    return [
        {"method": name, "degree": label, "sources": int(members.sum())}
        | {metric: float(each[members].mean()) for metric, each in by_source.items()}
        for number, label in enumerate(_DEGREE_BANDS)
        if (members := band == number).any()
    ]


def _describe(truth: GroundTruth, left_out: dict[str, int]) -> str:
    sample = "a sample of " if truth.weight[truth.sources_with_links[0]] > 1 else ""
    return (
        f"{truth.split.description}: {truth.n_hidden:,} links to find, judged on the lists of "
        f"{sample}{len(truth.sources_with_links):,} sources{_left_out_clause(left_out)}"
    )


def _left_out_clause(left_out: dict[str, int]) -> str:
    causes = "; ".join(f"{count:,} {cause}" for cause, count in left_out.items())
    return f" (left out: {causes})" if causes else ""


def _approximations(truth: GroundTruth, methods: dict[str, _Method]) -> dict[str, str]:
    notes = {name: method.note for name, method in methods.items() if method.note}
    if truth.sampled:
        judged, asked = len(truth.sources), truth.asked.sum()
        notes["sources"] = f"a random {judged:,} of the {asked:,} sources were judged"
    if (truth.non_links.weight > truth.weight[truth.non_links.source]).any():
        sampled = "non-links below each method's best pairs were sampled and weighted"
        notes |= {"auc": sampled, "average_precision": sampled}
    return notes
