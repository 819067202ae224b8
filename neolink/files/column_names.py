"""What a column's name says: an end of an edge, a detail of it, or a field of neo4j-admin."""

import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from neolink.errors import InputError, unknown_name

Column = str | int | None  # by name, or by number from 1

# Two names that differ only in such a pair of words name the two ends of one kind of node.
_SOURCE_WORDS = ("source", "src", "from", "origin", "sender", "follower", "citing", "u")
_TARGET_WORDS = (
    *("target", "dst", "dest", "tgt", "destination", "to", "receiver", "recipient"),
    *("followee", "followed", "following", "cited", "v"),
)
ROLES = tuple(product(_SOURCE_WORDS, _TARGET_WORDS))
# So do these, but they may as well be keys (`node1`), or name other things (`address1`).
MARKS = (
    *(("1", "2"), ("0", "1"), ("a", "b"), ("i", "j"), ("x", "y")),
    *(("left", "right"), ("start", "end"), ("head", "tail"), ("user", "friend")),
)
_DETAIL_WORDS = {
    *("weight", "cost", "value", "count", "rating", "score", "amount", "quantity", "price"),
    *("distance", "strength", "time", "timestamp", "date", "datetime", "year", "since"),
    *("created", "at", "type", "label", "index"),
}
_KEY_NAME = re.compile(
    r"(([a-z]+[_.])*(id|key|name)|(node|vertex|user|customer|person)[ _]?(id|name)?)(:\w+)?",
    re.IGNORECASE,
)
_FIELD = re.compile(
    r"(?P<name>.*?):(?P<kind>(?:start_|end_)?id|type|label|ignore|int|long|short|byte|float|double"
    r"|boolean|char|string|point|duration|date|(?:local)?(?:date)?time)"
    r"(?P<array>\[\])?(?:\((?P<space>.*)\))?(?:\{.*\})?",
    re.IGNORECASE,
)


class Field(NamedTuple):
    """A column's heading. neo4j-admin adds a kind: `age:int`, `tags:string[]`, `:ID(Person)`."""

    name: str
    kind: str | None = None
    array: bool = False
    space: str | None = None

    @classmethod
    def of(cls, heading: str) -> "Field":
        match = _FIELD.fullmatch(heading)
        if match is None:
            return cls(heading)
        kind = match["kind"].lower()
        if kind == "label":
            return cls(match["name"] or "labels", "string", array=True)
        return cls(match["name"] or kind, kind, bool(match["array"]), match["space"])


def of_kind(names: Sequence[str], kind: str) -> list[int]:
    return [place for place, name in enumerate(names) if Field.of(name).kind == kind]


def words(name: str) -> set[str]:
    """`FromNode`, `from_node_id` and `From node ID` are the same two words."""
    found = re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][a-z]*|\d+", Field.of(name).name)
    return {word.lower() for word in found} - {"id"}


def matching(names: Sequence[str], wanted: str) -> list[int]:
    """The columns with this name: exactly, or else whatever the letter case and the field kind."""
    exact = [place for place, name in enumerate(names) if name == wanted]
    folded = wanted.strip().casefold()
    return exact or [
        place for place, name in enumerate(names) if Field.of(name).name.casefold() == folded
    ]


def find_column(names: Sequence[str], wanted: str | int) -> int:
    """The place of a column that is given by name, or by number from 1."""
    wanted = str(wanted)
    places = matching(names, wanted)
    if len(places) > 1:
        raise InputError(f"{len(places)} columns are named {wanted!r}. Give its number, from 1.")
    if places:
        return places[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise unknown_name("column", wanted, names)


def paired(names: Sequence[str], by: Sequence[tuple[str, str]]) -> list[tuple[int, int]]:
    """The pairs of columns whose names differ only in one of these pairs of words."""
    spelt = [words(name) for name in names]
    return [
        (place, other)
        for place, name in enumerate(spelt)
        for first, second in by
        if first in name and second not in name
        for other, partner in enumerate(spelt)
        if partner == name - {first} | {second}
    ]


def is_detail(name: str) -> bool:
    """Whether the column describes an edge, like a weight or a date, and so is not an end."""
    if not name or name.startswith("Unnamed: "):  # pandas' index
        return True
    return bool(words(name)) and words(name) <= _DETAIL_WORDS


def name_both_ends(row: Sequence[str]) -> bool:
    return bool(paired([cell for cell in row if not re.search(r"\d", cell)], ROLES))  # not `u1,v1`


def has_usual_names(row: Sequence[str]) -> bool:
    """Whether the row names the two ends, or a column of keys, as headers usually do."""
    is_neo4j_admin = bool(of_kind(row, "id") or of_kind(row, "start_id"))
    return is_neo4j_admin or any(map(_KEY_NAME.fullmatch, row)) or name_both_ends(row)
