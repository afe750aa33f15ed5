"""Publishers' pickles, read without running code from them."""

import io
import pickle
from collections import OrderedDict
from typing import Any, NamedTuple

import numpy as np
import torch

from pyhybrid.data.text import File
from pyhybrid.errors import InputError


class PickledTensor(NamedTuple):
    """Decoding takes far longer than unpickling, so it waits until the tensor is wanted."""

    storage: bytes
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def array(self) -> np.ndarray:
        storage = torch.load(io.BytesIO(self.storage), "cpu", weights_only=True)
        flat = torch.empty(0, dtype=storage.dtype).set_(storage)
        return flat.as_strided(self.shape, self.strides, self.offset).numpy()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: PickledTensor(*arguments[:4])
            case "torch.storage", "_load_from_bytes":
                return lambda storage: storage
            case "collections", "OrderedDict":
                return OrderedDict
        raise pickle.UnpicklingError(f"it would run {module}.{name}")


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
