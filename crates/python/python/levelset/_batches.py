"""Rows as neural networks are given them: tensors, a dict of those, or a DataLoader."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._inputs import Data, Floats, Points, flat, reals


def _is_torch(thing: object, module: str, name: str) -> bool:
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))


def is_module(model: object) -> bool:
    return _is_torch(model, "torch.nn", "Module")


def _array(tensor: Any, name: str) -> NDArray[Any]:
    if _is_torch(tensor, "torch", "Tensor"):
        tensor = tensor.detach().cpu()
        # NumPy has no bfloat16.
        is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
        return np.asarray((tensor.float() if is_narrow else tensor).numpy())
    try:
        return np.asarray(tensor)
    except ValueError:
        raise ValueError(
            f"the rows of {name} differ in shape; pad them to one length"
        ) from None


def _joined(batches: list[Any], name: str) -> NDArray[Any]:
    arrays = [_array(batch, name) for batch in batches]
    if len(shapes := sorted({array.shape[1:] for array in arrays})) > 1:
        raise ValueError(
            f"the batches of {name} have rows of the shapes {shapes[0]} and {shapes[-1]}; pad all to one length"
        )
    return np.concatenate(arrays)


def _loaded(loader: Any) -> Data:
    """All its batches. Of a tuple, such as (inputs, labels), the first part is taken."""
    samplers = ("RandomSampler", "SubsetRandomSampler", "WeightedRandomSampler")
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    if loader.drop_last or any(
        _is_torch(sampler, "torch.utils.data", own) for own in samplers
    ):
        raise ValueError(
            "X is a DataLoader that shuffles or drops rows, so the results would not line up with its dataset; "
            "make one with shuffle=False and drop_last=False"
        )
    batches = [own[0] if isinstance(own, (tuple, list)) else own for own in loader]
    if not batches:
        raise ValueError("X is a DataLoader without rows")
    if isinstance(batches[0], Mapping):
        return {
            key: _joined([own[key] for own in batches], f"X['{key}']")
            for key in batches[0]
        }
    return _joined(batches, "X")


def unbatched(data: Data) -> Data:
    """A DataLoader or a tensor as an array or a dict of arrays. Anything else is left as it is."""
    if _is_torch(data, "torch.utils.data", "DataLoader"):
        return _loaded(data)
    return _array(data, "X") if _is_torch(data, "torch", "Tensor") else data


@dataclass(frozen=True)
class Named:
    """The arrays of a dict, laid side by side as those of an `.npz` file are."""

    shapes: Mapping[str, tuple[int, ...]]
    dtypes: Mapping[str, np.dtype[Any]]

    @classmethod
    def flatten(cls, given: Mapping[str, Any]) -> tuple[Points, Named]:
        """Entries of text, such as the sentences beside their tokens, are left out."""
        arrays = {str(key): _array(own, f"X['{key}']") for key, own in given.items()}
        arrays = {key: own for key, own in arrays.items() if own.dtype.kind in "biuf"}
        if len({own.shape[:1] for own in arrays.values()}) != 1 or any(
            own.ndim == 0 for own in arrays.values()
        ):
            shapes = {key: own.shape for key, own in arrays.items()}
            raise ValueError(
                f"the arrays of X must all have one row for each observation, but have the shapes {shapes}"
            )
        blocks = {key: flat(reals(own, key)) for key, own in arrays.items()}
        names = [
            key if block.shape[1] == 1 else f"{key}_{place}"
            for key, block in blocks.items()
            for place in range(block.shape[1])
        ]
        named = cls(
            {key: own.shape[1:] for key, own in arrays.items()},
            {key: own.dtype for key, own in arrays.items()},
        )
        return Points(
            np.hstack(list(blocks.values())), names, tuple(named.shapes.items())
        ), named

    def restore(self, x: Floats) -> dict[str, NDArray[Any]]:
        """The dict that has the flat rows `x`. Real numbers stay in double precision."""
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in self.shapes.values()])
        blocks = zip(self.shapes.items(), np.split(x, ends[:-1], axis=1), strict=True)
        return {
            key: block.reshape(len(x), *shape).astype(
                np.float64 if self.dtypes[key].kind == "f" else self.dtypes[key]
            )
            for (key, shape), block in blocks
        }
