"""Pack arguments for Dask workers so that each large array travels to a worker once.

Arrays are recognised by their content, so one that changed in place is sent again. The workers'
copies last as long as an array with that content lives in this process.
"""

import hashlib
import io
import pickle
import weakref
from typing import Any

import cloudpickle
import numpy as np

_SMALL_BYTES = 16_384


class _Copies(dict[tuple[str, str], Any]):
    """The futures that hold one array, by client and worker. Dask frees what no future names."""


_copies_by_content: weakref.WeakValueDictionary[Any, _Copies] = weakref.WeakValueDictionary()
_copies_by_live_array: dict[int, _Copies] = {}


def _copies_of(array: np.ndarray) -> _Copies:
    digest = hashlib.sha256(array.ravel("K").view(np.uint8).data).digest()
    content = (digest, array.dtype, array.shape, array.strides)
    copies = _copies_by_content.setdefault(content, _Copies())
    if id(array) not in _copies_by_live_array:
        weakref.finalize(array, _copies_by_live_array.pop, id(array))
    _copies_by_live_array[id(array)] = copies
    return copies


class _Packer(cloudpickle.Pickler):
    """Leaves large arrays out of the pickle, and lists them."""

    def __init__(self, file: io.BytesIO):
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.arrays: list[np.ndarray] = []
        self._places: dict[int, int] = {}

    def persistent_id(self, value: Any) -> int | None:
        if type(value) is not np.ndarray or value.nbytes < _SMALL_BYTES or value.dtype.hasobject:
            return None
        if id(value) not in self._places:
            self._places[id(value)] = len(self.arrays)
            self.arrays.append(value)
        return self._places[id(value)]


class PackedArgument:
    """A value as a pickle and the large arrays that it refers to."""

    def __init__(self, value: Any):
        file = io.BytesIO()
        packer = _Packer(file)
        packer.dump(value)
        pickled = file.getvalue()
        # A small pickle travels inside its task, which saves a round trip.
        self._inline = [pickled] if len(pickled) < _SMALL_BYTES else []
        arrays = packer.arrays if self._inline else [np.frombuffer(pickled, "u1"), *packer.arrays]
        self._arrays = [(array, _copies_of(array)) for array in arrays]

    def send(self, client: Any, worker: str, timeout: float) -> list[Any]:
        """Send what the worker lacks, and return the arguments for `unpack` there.

        Each worker's copy has a key of its own: Dask would drop replicas between two calls.
        """
        place = (client.id, worker)
        missing = {
            id(copies): (array, copies)
            for array, copies in self._arrays
            if place not in copies or copies[place].status != "finished"
        }.values()
        if missing:
            arrays = [array.copy("K") if is_thread(worker) else array for array, _ in missing]
            futures = client.scatter(arrays, workers=[worker], hash=False, timeout=timeout)
            for (_, copies), future in zip(missing, futures, strict=True):
                copies[place] = future
        return [*self._inline, *(copies[place] for _, copies in self._arrays)]


def is_thread(worker: str) -> bool:
    """Whether the worker at this address lives in the client's own process."""
    return worker.startswith("inproc:")


class _Unpacker(pickle.Unpickler):
    def __init__(self, pickled: Any, arrays: tuple[np.ndarray, ...]):
        super().__init__(io.BytesIO(pickled))
        # Numba would compile anew for a read-only array, and refuses an unaligned one.
        self._arrays = [np.require(array, requirements=["W", "A"]) for array in arrays]

    def persistent_load(self, place: int) -> np.ndarray:
        return self._arrays[place]


def unpack(pickled: Any, *arrays: np.ndarray) -> Any:
    return _Unpacker(pickled, arrays).load()
