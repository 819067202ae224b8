"""Labels, types and property names as Cypher text. Values never pass here: they are parameters."""

import re
from collections.abc import Iterable

from neolink.jobs.definition.option_kinds import check_name


def quote(name: object) -> str:
    """A name in backticks.

    >>> quote("Team `A`")
    '`Team ``A```'
    """
    return "`" + check_name(name).replace("`", "``") + "`"


def bare(name: object) -> str:
    """A label, type or property as people write it: in backticks only where it needs them.

    >>> bare("Person"), bare("WORKS-WITH")
    ('Person', '`WORKS-WITH`')
    """
    # After a colon, these words would begin a type or a test.
    plain = r"(?!(?i:not|null|is|normalized|nf\w*|typed)$)[A-Za-z_]\w*"
    return str(name) if re.fullmatch(plain, check_name(name), re.ASCII) else quote(name)


def any_of(names: Iterable[str]) -> str:
    """What follows the colon in a pattern that matches any of these labels or types."""
    return "|".join(map(bare, names))
