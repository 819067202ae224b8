"""The measures, scores and models that a definition names, checked before any work."""

from collections.abc import Iterable, Sequence

from neolink.errors import unknown_name
from neolink.jobs.definition.options import Definition


def check_choices(definition: Definition) -> None:
    """Refuse a misspelt name. Only the modules that know those names are loaded."""
    given = definition.options()
    if "measures" in given:
        chosen_measures(definition.measures)
    if "scores" in given:
        chosen_scores(definition.scores)
    if "score" in given:
        from neolink.pairs.heuristics import RANKINGS

        if definition.score not in RANKINGS:
            raise unknown_name("score to rank by", definition.score, RANKINGS)
    if "estimator" in given:
        from neolink.runtime import sklearn_estimators

        sklearn_estimators.resolve(definition.estimator)


def chosen_measures(names: Sequence[str] | None) -> list[str] | None:
    """None skips the stage, and an empty list clears what it stored."""
    if names in (None, (), ("none",)):
        return None if names is None else []
    from neolink.measures import DEFAULT_MEASURES, check_measures

    return check_measures(_with_defaults(names or (), DEFAULT_MEASURES))


def chosen_scores(names: Sequence[str] | None) -> list[str] | None:
    if names in (None, (), ("none",)):
        return None if names is None else []
    from neolink.pairs import DEFAULT_SCORES, check_scores

    return check_scores(_with_defaults(names or (), DEFAULT_SCORES))


def _with_defaults(names: Sequence[str], defaults: Iterable[str]) -> list[str]:
    return [each for name in names for each in (defaults if name == "default" else [name])]
