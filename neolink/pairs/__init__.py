"""Classic scores of node pairs, and the best unlinked pairs by one of them. Nothing is trained."""

from neolink.pairs.pair_ranking import top_pair_batches, top_pairs
from neolink.pairs.pair_scoring import DEFAULT_SCORES, SCORES, check_scores, pair_scores
from neolink.pairs.ranking_heuristics import plan_ranking

__all__ = [
    "DEFAULT_SCORES",
    "SCORES",
    "check_scores",
    "pair_scores",
    "plan_ranking",
    "top_pair_batches",
    "top_pairs",
]
