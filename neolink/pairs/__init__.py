"""Scores of node pairs, and the best unlinked pairs by one of them. Nothing is trained."""

from neolink.pairs.pair_ranking import top_pair_batches, top_pairs
from neolink.pairs.pair_scoring import DEFAULT_SCORES, SCORES, check_scores, pair_scores

__all__ = [
    "DEFAULT_SCORES",
    "SCORES",
    "check_scores",
    "pair_scores",
    "top_pair_batches",
    "top_pairs",
]
