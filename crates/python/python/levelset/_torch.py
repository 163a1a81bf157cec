"""A PyTorch module with its autograd. Only a caller who has such a module imports this."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from ._batches import Named
from ._inputs import Floats


def _tensors(outputs: Any) -> Iterator[Any]:
    """Those in a module's answer, however it nests them."""
    if torch.is_tensor(outputs):
        yield outputs
    elif isinstance(outputs, (Mapping, tuple, list)):
        for part in outputs.values() if isinstance(outputs, Mapping) else outputs:
            yield from _tensors(part)


class Autograd:
    def __init__(self, module: Any, named: Named | None, rows: Floats) -> None:
        """It is tried on the `rows`. With `named`, those are a dict's arrays."""
        self.module, self.named = module, named
        self.keywords = self._keywords(list(named.shapes)) if named else []
        tables = (torch.nn.Embedding, torch.nn.EmbeddingBag)
        has_table = any(isinstance(part, tables) for part in module.modules())
        self.reads_tokens = not named and has_table and self._needs_integers(rows)
        read = self.keywords or (named.shapes if named else [])
        self.has_gradients = not self.reads_tokens and not (
            named and any(named.dtypes[key].kind != "f" for key in read)
        )

    def _needs_integers(self, rows: Floats) -> bool:
        """Whether it refuses whole numbers that come as reals. A table of positions does not make it do so."""
        self.reads_tokens = False
        try:
            self.values(rows)
        except RuntimeError:
            return bool((rows == rows.round()).all())
        return False

    def _keywords(self, keys: list[str]) -> list[str]:
        """The keys that `forward` takes by name. With none, it is given the whole dict."""
        parameters = inspect.signature(self.module.forward).parameters
        takes_any = any(own.kind is own.VAR_KEYWORD for own in parameters.values())
        # With labels, a model of the transformers library would compute a loss.
        return [
            key for key in keys if key != "labels" and (takes_any or key in parameters)
        ]

    def _input(self, x: Floats) -> Any:
        weights = (own for own in self.module.parameters() if own.is_floating_point())
        like = next(weights, torch.empty(0, dtype=torch.float64))
        return torch.tensor(x, dtype=like.dtype, device=like.device)

    def _call(self, rows: Any, x: Floats) -> Any:
        """`rows` is `x` as a tensor, in which large whole numbers may have been rounded."""
        if self.named is None:
            return self.module(
                torch.tensor(x, device=rows.device).long()
                if self.reads_tokens
                else rows
            )
        arrays = self.named.restore(x)
        blocks = rows.split([own[0].size for own in arrays.values()], dim=1)
        tensors = {
            key: block.reshape(own.shape)
            if own.dtype.kind == "f"
            else torch.tensor(own, device=rows.device)
            for (key, own), block in zip(arrays.items(), blocks, strict=True)
        }
        if self.keywords:
            return self.module(**{key: tensors[key] for key in self.keywords})
        return self.module(tensors)

    def _forward(self, rows: Any, x: Floats) -> Any:
        """In evaluation mode, where rows are independent. The module is left as it was."""
        modes = [(part, part.training) for part in self.module.modules()]
        self.module.eval()
        try:
            outputs = self._call(rows, x)
        finally:
            for part, training in modes:
                part.training = training
        return torch.cat([own.reshape(len(x), -1) for own in _tensors(outputs)], dim=1)

    def values(self, x: Floats) -> Any:
        with torch.no_grad():
            return self._forward(self._input(x), x).cpu().double().numpy()

    def _pulled_back(self, x: Floats, cotangent: Floats | None) -> Any:
        """(rows, cotangents, inputs), for this cotangent or else for each output."""
        with torch.inference_mode(False), torch.enable_grad():
            rows = self._input(x).requires_grad_()
            y = self._forward(rows.clone(), x)
            sums = (
                y.sum(dim=0)
                if cotangent is None
                else [(y * y.new_tensor(cotangent)).sum()]
            )
            slopes = [
                torch.autograd.grad(own, rows, retain_graph=True)[0] for own in sums
            ]
        return torch.stack(slopes, dim=1).cpu().double().numpy()

    def jacobian(self, x: Floats) -> Any:
        return self._pulled_back(x, None)

    def vjp(self, x: Floats, cotangent: Floats) -> Any:
        return self._pulled_back(x, cotangent)
