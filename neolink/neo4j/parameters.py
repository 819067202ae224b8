"""The values in a job's `params`: as JSON on the job's node, and as literals in a query."""

import datetime
import math
import re
from collections.abc import Mapping
from typing import Any

from neolink.errors import InputError
from neolink.neo4j.quoting import quote

_TYPE = "$type"  # marks a value that JSON lacks, by the Cypher function that makes it
_GEOGRAPHIC = (4326, 4979)


def to_plain(value: Any) -> Any:
    """A parameter as data that JSON can hold."""
    if hasattr(value, "srid"):
        return {_TYPE: "point", "value": dict(zip("xyz", value, strict=False), srid=value.srid)}
    if isinstance(value, datetime.timedelta):
        span = f"P{value.days}DT{value.seconds}.{value.microseconds:06}S"
        return {_TYPE: "duration", "value": span}
    if iso := getattr(value, "iso_format", None) or getattr(value, "isoformat", None):
        return {_TYPE: _temporal_type(value), "value": iso()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): to_plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(each) for each in value]
    if isinstance(value, str | int | float | None):
        return value
    raise InputError(f"Cannot send a value to Neo4j: params holds a {type(value).__name__}.")


def from_plain(value: Any) -> Any:
    """What `to_plain` was given, in the driver's types. Damage is a ValueError or the like."""
    if isinstance(value, list):
        return [from_plain(each) for each in value]
    if not isinstance(value, dict):
        return value
    if _TYPE not in value:
        return {name: from_plain(each) for name, each in value.items()}
    from neo4j import spatial, time

    kind, held = value[_TYPE], value["value"]
    if kind == "point":
        point = spatial.WGS84Point if held["srid"] in _GEOGRAPHIC else spatial.CartesianPoint
        return point([held[axis] for axis in "xyz" if axis in held])
    types: dict[str, Any] = {"date": time.Date, "time": time.Time, "datetime": time.DateTime}
    return (types | {"duration": time.Duration})[kind.removeprefix("local")].from_iso_format(held)


def literal(value: Any) -> str:
    """A value as Cypher text."""
    return _literal(to_plain(from_plain(to_plain(value))))


def _literal(value: Any) -> str:
    if isinstance(value, dict) and _TYPE in value:
        return f"{value[_TYPE]}({_literal(value['value'])})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{quote(k)}: {_literal(each)}" for k, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str):
        # The server expands \uXXXX before it parses, so every backslash ends a piece of its own.
        pieces = [f"'{_escaped(piece)}'" for piece in re.split(r"(?<=\\)", value)]
        return pieces[0] if len(pieces) == 1 else f"({' + '.join(pieces)})"
    if isinstance(value, bool | None):
        return {True: "true", False: "false", None: "null"}[value]
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Inf" if value > 0 else "(-Inf)"
    number = repr(value).replace("e+", "e")
    return f"({number})" if number.startswith("-") else number


def _escaped(text: str) -> str:
    """Control codes are spelt out, so that the query survives being printed."""
    text = text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n").replace("\r", "\\r")
    return "".join(c if c.isprintable() or ord(c) > 0xFFFF else f"\\u{ord(c):04x}" for c in text)


def _temporal_type(value: Any) -> str:
    if hasattr(value, "months"):
        return "duration"
    if not hasattr(value, "hour"):
        return "date"
    return ("" if value.tzinfo else "local") + ("datetime" if hasattr(value, "year") else "time")
