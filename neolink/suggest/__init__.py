"""Link suggestions: hide links, then compute features; retrieve candidates, then rank them."""

from neolink.runtime.lazy_names import lazy_names

__all__, __getattr__ = lazy_names(
    __name__, {"link_predictor": ["LinkPredictor"], "evaluation.comparison": ["evaluate"]}
)
