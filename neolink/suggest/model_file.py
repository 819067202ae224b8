"""Model files: a zip of NumPy arrays and one JSON text. Opening one runs no code from it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_origin, get_type_hints

import numpy as np

from neolink.errors import InputError
from neolink.pairs.ranking_heuristics import HEURISTICS
from neolink.runtime.atomic_files import FilePath, replacing
from neolink.suggest.features.hop_names import is_typed_walk
from neolink.suggest.features.pair_features import Features
from neolink.suggest.model_config import LONGEST_WALK, ModelConfig
from neolink.suggest.model_file_upgrades import FORMAT, upgrade
from neolink.suggest.neural_network import Network
from neolink.suggest.ranker import Ranker
from neolink.suggest.scorers import EstimatorScorer, NetworkScorer, Scorer, UntrainedScorer
from neolink.suggest.training.calibration import Calibration
from neolink.suggest.training.holdout_validation import Quality
from neolink.suggest.training.model_fitting import FittedModel
from neolink.suggest.training.unlisted_pairs import UnlistedModel

_ROLES = ("screen", "scorer", "unlisted")
_KINDS = ("undirected", "directed", "user-item")
_BUDGETS = {
    "longest_walk": (3, LONGEST_WALK),
    "visits": (64, 1 << 20),
    "item_neighbors": (0, 1000),
    "shortlist_size": (5, 1000),
}
_LARGEST_GAIN, _LARGEST_WEIGHT = 1e15, 1e6  # No fit comes near; with more, sums overflow.

# Beyond what skops trusts: the containers of numbers inside scikit-learn's own classifiers.
_TRUSTED_MODULES = (
    "numpy.dtype",
    "numpy.random.",
    "sklearn._loss.",
    "sklearn.calibration.",
    "sklearn.dummy.",
    "sklearn.ensemble._hist_gradient_boosting.",
    "sklearn.linear_model._sgd_fast.",
    "sklearn.metrics._dist_metrics.",
    "sklearn.neighbors._ball_tree.",
    "sklearn.neighbors._kd_tree.",
    "sklearn.neural_network._stochastic_optimizers.",
    "sklearn.tree._tree.",
    "sklearn.utils._bunch.",
)


def save(
    path: FilePath, fitted: FittedModel, unlisted: UnlistedModel, include_linked: bool
) -> None:
    ranker = fitted.ranker
    arrays = {f"calibration.{name}": each for name, each in ranker.calibration._asdict().items()}
    scorers = dict(zip(_ROLES, (ranker.screen, ranker.scorer, unlisted.scorer), strict=True))
    for role, scorer in scorers.items():
        arrays |= {f"{role}.{name}": array for name, array in _arrays(scorer).items()}
    header = {
        "format": FORMAT,
        "config": asdict(fitted.config),
        "features": {role: getattr(scorer, "names", ()) for role, scorer in scorers.items()},
        "heuristic": ranker.heuristic,
        "offset": unlisted.offset,
        "quality": asdict(fitted.quality),
        "importances": fitted.importances,
        "settings": {"random_state": fitted.seed, "include_linked": include_linked},
    }
    arrays["neolink"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def load(path: FilePath) -> tuple[FittedModel, UnlistedModel, bool]:
    """What `save` was given."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read the model {str(path)!r}: {error.strerror}.") from None
    try:
        with file, np.load(file, allow_pickle=False) as arrays:
            _require(arrays.zip.testzip() is None)
            header = json.loads(arrays["neolink"].tobytes())
            if header["format"] > FORMAT:
                raise InputError(
                    f"The model {str(path)!r} has format {header['format']}, and this release "
                    f"reads up to {FORMAT}. Upgrade neolink."
                )
            return _model(header, dict(arrays))
    except InputError:
        raise
    except Exception as error:  # On damaged bytes, zipfile, numpy and skops raise almost anything.
        raise InputError(
            f"{str(path)!r} is not a neolink model file, or is damaged. "
            "Copy it again, or fit and save a new model."
        ) from error


def _model(header: dict[str, Any], arrays: Any) -> tuple[FittedModel, UnlistedModel, bool]:
    """Everything is checked here, since the kernels check no bounds."""
    upgrade(header, arrays)
    screen, scorer, unlisted = (_scorer(role, header, arrays) for role in _ROLES)
    config, quality = _record(ModelConfig, header["config"]), _record(Quality, header["quality"])
    _require(config.kind in _KINDS)
    _require(all(isinstance(name, str | int) for name in config.attributes + config.context))
    _require(all(isinstance(name, str) for name in config.event_types + config.static_context))
    _require(all(is_typed_walk(walk, config) for walk in config.typed_walks))
    _require(all(low <= getattr(config, name) <= high for name, (low, high) in _BUDGETS.items()))
    _require(header["heuristic"] in (None, *HEURISTICS))
    ranker = Ranker(screen, scorer, _calibration(arrays), header["heuristic"])
    importances = {name: float(share) for name, share in header["importances"].items()}
    offset, settings = float(header["offset"]), header["settings"]
    _require(abs(offset) < _LARGEST_WEIGHT)
    kinds = {name: type(value) for name, value in settings.items()}
    _require(kinds == {"random_state": int, "include_linked": bool})
    fitted = FittedModel(config, ranker, quality, importances, settings["random_state"])
    return fitted, UnlistedModel(unlisted, offset), settings["include_linked"]


def _record(kind: type, stored: dict[str, Any]) -> Any:
    """A dataclass from JSON, in which each field has its declared type."""
    fields = {name: _frozen(each) for name, each in stored.items()}
    for name, declared in get_type_hints(kind).items():
        _require(isinstance(fields[name], tuple if get_origin(declared) is tuple else declared))
    return kind(**fields)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _numbers(arrays: Any, name: str) -> np.ndarray:
    values, largest = arrays[name], _LARGEST_GAIN if name.endswith(".gain") else _LARGEST_WEIGHT
    _require(values.dtype in (np.float32, np.float64) and (np.abs(values) < largest).all())
    return values


def _calibration(arrays: Any) -> Calibration:
    *names, at_random = (f"calibration.{name}" for name in Calibration._fields)
    numbers = [_numbers(arrays, name) for name in names]
    fitted = Calibration._make([*numbers, np.array(bool(arrays[at_random]))])
    curve = np.zeros(len(fitted.knots))
    shapes = [each.shape for each in Calibration(knots=curve, log_odds=curve)]
    _require([each.shape for each in fitted] == shapes and len(curve) > 0)
    _require(min(fitted.slope[0], fitted.stretch[0]) > 1 / _LARGEST_WEIGHT)
    return fitted


def _arrays(scorer: Scorer) -> dict[str, np.ndarray]:
    if isinstance(scorer, EstimatorScorer):
        import skops.io

        data = skops.io.dumps(scorer.pipeline)
        _trusted_types(data)
        return {"estimator": np.frombuffer(data, np.uint8)}
    return scorer.network._asdict() if isinstance(scorer, NetworkScorer) else {}


def _scorer(role: str, header: dict[str, Any], arrays: Any) -> Scorer:
    names = tuple(header["features"][role])
    _require(all(isinstance(name, str) for name in names))
    if not names:
        _require(not any(name.startswith(f"{role}.") for name in arrays))
        return UntrainedScorer()
    if f"{role}.estimator" in arrays:
        import skops.io

        data = arrays[f"{role}.estimator"].tobytes()
        own = EstimatorScorer(names, skops.io.loads(data, trusted=_trusted_types(data)))
        own.margins(Features(names, np.zeros((len(names), 1), np.float32)))  # A misfit fails now.
        return own
    network = Network(
        *(_numbers(arrays, f"{role}.{name}").astype(np.float32) for name in Network._fields)
    )
    width, units = (len(names),), (len(network.outer),)
    _require([each.shape for each in network] == [width] * 3 + [units + width, units, units])
    _require(len(network.outer) > 0)
    return NetworkScorer(names, network)


def _trusted_types(data: bytes) -> list[str]:
    import skops.io

    types = skops.io.get_untrusted_types(data=data)
    if strangers := [name for name in types if not name.startswith(_TRUSTED_MODULES)]:
        raise InputError(
            f"A model file runs no code of its own, so it cannot hold {', '.join(strangers)}. "
            "Use an estimator that is made of scikit-learn's classes only."
        )
    return types


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("The parts of the model do not fit together.")
