"""Publishers' pickles, read without running code from them."""

import io
import pickle
from collections import OrderedDict
from typing import Any, NamedTuple

import numpy as np
import torch

from pyhybrid.data.text import File
from pyhybrid.errors import InputError

_STORAGES = {
    f"{name}Storage": np.dtype(f"<{code}")
    for name, code in zip(
        ("Bool", "Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double"),
        ("?", "u1", "i1", "i2", "i4", "i8", "f2", "f4", "f8"),
        strict=True,
    )
}


class PickledTensor(NamedTuple):
    """Decoding takes far longer than unpickling, so it waits until the tensor is wanted."""

    storage: bytes
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def array(self) -> np.ndarray:
        """torch.load would take ten times as long. A storage is saved as five pickles, of which the
        fourth has its type, and then its length and its values."""
        stream = io.BytesIO(self.storage)
        _, _, machine, dtype, _ = (_Unpickler(stream).load() for _ in range(5))
        if not machine["little_endian"]:
            raise ValueError("it was saved on a big-endian machine")
        values = np.frombuffer(self.storage, dtype, offset=stream.tell() + 8)
        strides = [stride * values.itemsize for stride in self.strides]
        # This constructor checks that the shape and the strides stay within the values.
        return np.ndarray(self.shape, values.dtype, values, self.offset * values.itemsize, strides)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: PickledTensor(*arguments[:4])
            case "torch.storage", "_load_from_bytes":
                return lambda storage: storage
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch", _ if name in _STORAGES:
                return _STORAGES[name]
        raise pickle.UnpicklingError(f"it would run {module}.{name}")

    def persistent_load(self, storage: Any) -> Any:
        """Its type stands for it."""
        return storage[1]


def read_pickle(file: File) -> Any:
    """What `pickle.dump` wrote of containers, numbers and tensors."""
    with file.open() as stream:
        try:
            return _Unpickler(stream).load()
        except Exception as error:  # A damaged pickle may raise anything.
            raise InputError(f"{file} is not a pickle of plain data: {error}") from None


def read_saved_integers(file: File) -> Any:
    """What `torch.save` wrote of containers, tensors and numpy's arrays of integers."""
    rebuild: Any = np.zeros(0).__reduce__()[0]
    allowed: list[Any] = [np.ndarray, np.dtype, np.dtypes.Int64DType, np.dtypes.Int32DType]
    allowed += [(rebuild, f"numpy.{core}.multiarray._reconstruct") for core in ("core", "_core")]
    with file.open() as stream:
        content = io.BytesIO(stream.read())
    try:
        with torch.serialization.safe_globals(allowed):
            return torch.load(content, "cpu", weights_only=True)
    except Exception:  # torch's message advises loading it unsafely.
        raise InputError(f"{file} is damaged, or holds more than arrays of integers") from None
