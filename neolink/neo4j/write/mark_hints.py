"""Ids on a job's node that say where to look for its marks. They prove nothing: ids are reused."""

import base64
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from neolink.graph.id_sets import distinct
from neolink.neo4j.job_node import Record


def texts(record: Record, field: str) -> list[str]:
    """A field that should be a list of names. The application can put anything there."""
    value = record.fields.get(field)
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def packed(record: Record, ids: np.ndarray) -> str:
    """Sorted ids as text. Their gaps are mostly 1, so they take little room."""
    gaps = np.diff(ids, prepend=0).astype("<i8")
    return f"{record.element_id} {base64.b64encode(zlib.compress(gaps.data, 3)).decode()}"


def hinted(record: Record, kind: str) -> np.ndarray | None:
    """The sorted ids, or None if they are damaged or from another database."""
    if not record.fields.get(f"{kind}_properties"):
        return distinct()
    return None if is_copied(record, kind) else _unpacked(record, kind)


def of_other_jobs(others: Iterable[Record], kind: str, names: Sequence[str]) -> np.ndarray:
    """Where these other jobs may have written one of the names."""
    sharing = (other for other in others if set(names) & set(texts(other, f"{kind}_properties")))
    return distinct(*(ids for other in sharing if (ids := hinted(other, kind)) is not None))


def is_copied(record: Record, kind: str) -> bool:
    """Whether the ids were noted in another database, where they meant other things."""
    anchor = str(record.fields.get(f"{kind}_ids")).rpartition(" ")[0]
    return anchor != str(record.element_id) and _unpacked(record, kind) is not None


def _unpacked(record: Record, kind: str) -> np.ndarray | None:
    text = str(record.fields.get(f"{kind}_ids")).rpartition(" ")[2]
    try:
        return distinct(np.cumsum(np.frombuffer(zlib.decompress(base64.b64decode(text)), "<i8")))
    except (ValueError, zlib.error):
        return None
