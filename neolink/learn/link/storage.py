"""Model files: a zip of plain arrays and one JSON text. Opening one runs no code from it."""

import json
import zipfile
import zlib
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from neolink.errors import InputError
from neolink.learn.link.any_pair import AnyPair
from neolink.learn.link.calibration import Calibration
from neolink.learn.link.checking import Quality
from neolink.learn.link.network import Network
from neolink.learn.link.ranker import DESCRIPTORS, Ranker
from neolink.learn.link.recipe import Recipe
from neolink.learn.link.scorers import Learned, Scorer, Untrained, UsersOwn
from neolink.learn.link.training import Fitted
from neolink.output import FilePath, replacing

FORMAT = 1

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


class Stored(NamedTuple):
    recipe: Recipe
    fitted: Fitted
    far: AnyPair
    settings: dict[str, Any]


def save(path: FilePath, model: Stored) -> None:
    ranker = model.fitted.ranker
    arrays: dict[str, Any] = {}
    scorers = {"screen": ranker.screen, "scorer": ranker.scorer, "far": model.far.scorer}
    for role, scorer in scorers.items():
        arrays |= {f"{role}.{name}": array for name, array in _arrays(scorer).items()}
    arrays |= {f"calibration.{name}": each for name, each in ranker.calibration._asdict().items()}
    header = {
        "format": FORMAT,
        "recipe": asdict(model.recipe),
        "features": {role: getattr(scorer, "names", ()) for role, scorer in scorers.items()},
        "heuristic": ranker.heuristic,
        "offset": model.far.offset,
        "quality": asdict(model.fitted.quality),
        "importances": model.fitted.importances,
        "settings": model.settings,
    }
    arrays["neolink"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def load(path: FilePath) -> Stored:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(arrays["neolink"].tobytes())
            if header["format"] > FORMAT:
                raise InputError(
                    f"The model {str(path)!r} has format {header['format']}, and this release "
                    f"reads up to {FORMAT}. Upgrade neolink."
                )
            return _stored(header, arrays)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the model {str(path)!r}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{str(path)!r} is not a neolink model file, or is damaged.") from error


def _stored(header: dict[str, Any], arrays: Any) -> Stored:
    screen, scorer, far = (_scorer(role, header, arrays) for role in ("screen", "scorer", "far"))
    calibration = Calibration(*(arrays[f"calibration.{name}"] for name in Calibration._fields))
    _require({each.shape for each in calibration[1:5]} == {(DESCRIPTORS,)})
    recipe: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in header["recipe"].items()
    }
    _require(all(0 <= recipe[budget] < 1 << 20 for budget in ("hops", "visits", "twins", "depth")))
    ranker = Ranker(screen, scorer, calibration, header["heuristic"])
    fitted = Fitted(ranker, Quality(**header["quality"]), header["importances"])
    return Stored(Recipe(**recipe), fitted, AnyPair(far, header["offset"]), header["settings"])


def _arrays(scorer: Scorer) -> dict[str, np.ndarray]:
    if isinstance(scorer, UsersOwn):
        import skops.io

        data = skops.io.dumps(scorer.pipeline)
        _trusted_types(data)
        return {"estimator": np.frombuffer(data, np.uint8)}
    return scorer.network._asdict() if isinstance(scorer, Learned) else {}


def _scorer(role: str, header: dict[str, Any], arrays: Any) -> Scorer:
    names = tuple(header["features"][role])
    if not names:
        return Untrained()
    if f"{role}.estimator" in arrays:
        import skops.io

        data = arrays[f"{role}.estimator"].tobytes()
        return UsersOwn(names, skops.io.loads(data, trusted=_trusted_types(data)))
    network = Network(*(arrays[f"{role}.{name}"].astype(np.float32) for name in Network._fields))
    # The kernels check no bounds.
    width, units = (len(names),), (len(network.outer),)
    _require([each.shape for each in network] == [width] * 3 + [units + width, units, units])
    return Learned(names, network)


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
