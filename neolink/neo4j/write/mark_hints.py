"""Ids on a job's node that say where to look for its marks. They prove nothing: ids are reused."""

import base64
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from neolink.graph.id_sets import distinct
from neolink.neo4j.job_node import JobNode


def texts(job_node: JobNode, field: str) -> list[str]:
    """A field that should be a list of names. The application can put anything there."""
    value = job_node.fields.get(field)
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def packed(job_node: JobNode, ids: np.ndarray) -> str:
    """Sorted ids as text. Their gaps are mostly 1, so they take little room."""
    gaps = np.diff(ids, prepend=0).astype("<i8")
    return f"{job_node.element_id} {base64.b64encode(zlib.compress(gaps.data, 3)).decode()}"


def hinted(job_node: JobNode, kind: str) -> np.ndarray | None:
    """The sorted ids, or None if they are damaged or from another database."""
    if not job_node.fields.get(f"{kind}_properties"):
        return distinct()
    return None if is_copied(job_node, kind) else _unpacked(job_node, kind)


def of_other_jobs(others: Iterable[JobNode], kind: str, names: Sequence[str]) -> np.ndarray:
    """Where these other jobs may have written one of the names."""
    sharing = (other for other in others if set(names) & set(texts(other, f"{kind}_properties")))
    return distinct(*(ids for other in sharing if (ids := hinted(other, kind)) is not None))


def is_copied(job_node: JobNode, kind: str) -> bool:
    """Whether the ids were noted in another database, where they meant other things."""
    anchor = str(job_node.fields.get(f"{kind}_ids")).rpartition(" ")[0]
    return anchor != str(job_node.element_id) and _unpacked(job_node, kind) is not None


def _unpacked(job_node: JobNode, kind: str) -> np.ndarray | None:
    text = str(job_node.fields.get(f"{kind}_ids")).rpartition(" ")[2]
    try:
        return distinct(np.cumsum(np.frombuffer(zlib.decompress(base64.b64decode(text)), "<i8")))
    except (ValueError, zlib.error):
        return None
