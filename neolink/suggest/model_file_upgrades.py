"""Today's format of model files, and what the earlier ones lack or name otherwise."""

import re
from typing import Any

import numpy as np

FORMAT = 4

_CONFIG_OF_FORMAT_1 = {"by_tenant": True, "lifted": False}
_CONFIG_OF_FORMAT_3 = {
    "event_types": [],
    "typed_walks": [],
    "link_name": "link",
    "follows_order": False,
    "user_neighbors": True,
    "separate_context": True,
}
_CONFIG_FIELDS = {
    "hops": "longest_walk",
    "twins": "item_neighbors",
    "tight": "overlap_walks",
    "depth": "shortlist_size",
    "lifted": "lift_tail",
}
# Each is applied in turn, to the start of a name. The user's own words never stand there.
_FEATURE_NAMES = {
    r"(twins: .*|linked already:) both$": r"\1 all",
    r"twins: votes along (.*)": r"item neighbours: votes of \1 links",
    r"twins: held along (.*)": r"item neighbours: similarity to \1 links",
    r"twins: share held along (.*)": r"item neighbours: share among \1 links",
    r"twins: closest held along (.*)": r"item neighbours: closest of \1 links",
    r"twins: twins' votes along (.*)": r"item neighbours: second-order votes of \1 links",
    r"(source|target) twin mass": r"\1 similarity to item neighbours",
    r"(source|target) popularity of the alike": r"\1 popularity of content peers",
    r"((source|target) (new links|links made|links received)) this era": r"\1 long-term",
    "same taste:": "out-in paths:",
    "same audience:": "in-out paths:",
    "onward:": "out-out paths:",
    "backward:": "in-in paths:",
    "tight links:": "high-overlap links:",
    "peers lately:": "recent links of peers:",
    "alike:": "content peers:",
    "like its links:": "content of neighbours:",
    "region:": "diffusion:",
}


def upgrade(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Bring the contents of a file to today's format, in place."""
    if header["format"] < 2:
        header["recipe"] = _CONFIG_OF_FORMAT_1 | header["recipe"]
        arrays["calibration.stretch"] = np.ones(1)
    if header["format"] < 3:
        config, features, shares = header["recipe"], header["features"], header["importances"]
        header["config"] = {_CONFIG_FIELDS.get(name, name): config[name] for name in config}
        features["unlisted"] = features.pop("far")
        header["features"] = {role: list(map(_feature_name, features[role])) for role in features}
        header["importances"] = {_feature_name(name): shares[name] for name in shares}
        for name in [name for name in arrays if name.startswith("far.")]:
            arrays[name.replace("far.", "unlisted.")] = arrays.pop(name)
    if header["format"] < 4:
        header["config"] |= _CONFIG_OF_FORMAT_3 | {"static_context": header["config"]["context"]}


def _feature_name(name: str) -> str:
    for old, new in _FEATURE_NAMES.items():
        name = re.sub(f"^{old}", new, name)
    return name
