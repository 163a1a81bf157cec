"""ONNX models: the forward pass against onnxruntime, and the Jacobian against PyTorch's autograd."""

import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .contest import Array, Contest

SHAPES = {"MLP": (128,), "CNN": (3, 32, 32), "ResNet-18": (3, 224, 224)}
OUTPUTS = 4
TOKENS = 128
# Batches that stay in the cache are faster than all rows at once. onnxruntime takes the best of these.
BATCH_SIZES = {
    "MLP": (512, 1024, 2048, 4096),
    "CNN": (16, 32, 64, 128),
    "ResNet-18": (1, 2, 4, 8, 16),
    "MiniLM": (1, 2, 4, 8, 16),
}
AUTOGRAD_BATCH_SIZES = {"MLP": 2048, "CNN": 32}


def network(kind: str) -> Any:
    import torch
    from torch import nn

    if kind == "ResNet-18":
        import timm

        return timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    torch.manual_seed(0)
    if kind == "MLP":
        layers = [nn.Linear(128, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()]
        return nn.Sequential(*layers, nn.Linear(256, OUTPUTS)).eval()
    blocks = [
        layer
        for channels in [(3, 16), (16, 32), (32, 64)]
        for layer in (nn.Conv2d(*channels, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
    ]
    return nn.Sequential(*blocks, nn.Flatten(), nn.Linear(1024, OUTPUTS)).eval()


def make_sentences(folder: Path, rows: int) -> None:
    """A row holds the tokens, their mask and their types. Up to half of it is padding."""
    from huggingface_hub import hf_hub_download

    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    shutil.copyfile(model, folder / "model.onnx")
    random = np.random.default_rng(0)
    mask = np.arange(TOKENS) < random.integers(TOKENS // 2, TOKENS + 1, (rows, 1))
    tokens = random.integers(1000, 30_000, mask.shape) * mask
    np.save(folder / "x.npy", np.hstack([tokens, mask, np.zeros_like(tokens)]))


def make(kind: str, folder: Path, rows: int) -> None:
    import torch

    example, rows_vary = (torch.zeros(2, *SHAPES[kind]),), ({0: "rows"},)
    torch.onnx.export(
        network(kind),
        example,
        folder / "model.onnx",
        dynamic_shapes=rows_vary,
        verbose=False,
    )
    np.save(
        folder / "x.npy",
        np.random.default_rng(0).standard_normal((rows, *SHAPES[kind]), np.float32),
    )


def split(x: Array, size: int) -> list[Array]:
    return [x[start : start + size] for start in range(0, len(x), size)]


def fastest(
    kind: str, folder: Path, work: Callable[[list[Array]], Array]
) -> Callable[[], Array]:
    """`work` on the rows, in batches of the size that it is quickest with in three trials."""
    x = np.load(folder / "x.npy")
    splits = [split(x, size) for size in BATCH_SIZES[kind]]

    def seconds(batches: list[Array]) -> float:
        start = time.perf_counter()
        work(batches)
        return time.perf_counter() - start

    trials = np.array([[seconds(batches) for batches in splits] for _ in range(3)])
    return partial(work, splits[trials.min(axis=0).argmin()])


def forward(kind: str, folder: Path) -> Callable[[], Array]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    names = [feed.name for feed in session.get_inputs()]

    def outputs(x: Array) -> Array:
        blocks = np.hsplit(x, len(names)) if len(names) > 1 else [x]
        y: Array = session.run(None, dict(zip(names, blocks, strict=True)))[0]
        return y.reshape(len(x), -1)

    return fastest(kind, folder, lambda batches: np.vstack(list(map(outputs, batches))))


def autograd(kind: str, folder: Path) -> Callable[[], Array]:
    import torch

    model = network(kind).requires_grad_(False)
    parts = split(np.load(folder / "x.npy"), AUTOGRAD_BATCH_SIZES[kind])

    def jacobian(rows: Array) -> Any:
        x = torch.from_numpy(rows).requires_grad_()
        slopes = [
            torch.autograd.grad(y, x, retain_graph=True)[0] for y in model(x).sum(dim=0)
        ]
        return torch.stack(slopes, dim=1).flatten(2)

    return lambda: np.asarray(torch.cat([jacobian(x) for x in parts]))


def agree(_: Path, ours: Array, theirs: Array) -> tuple[bool, str]:
    # Rounding flips a few units at their kinks, and with them some derivatives.
    gaps = (
        np.abs(ours - theirs).reshape(len(ours), -1).max(axis=1) / np.abs(theirs).max()
    )
    gap = float(np.quantile(gaps, 0.9 if ours.ndim == 3 else 1))
    return gap < 1e-4, f"Within {gap:.0e}"


def forward_contest(kind: str, rows: int) -> Contest:
    maker = make_sentences if kind == "MiniLM" else partial(make, kind)
    peers = {"onnxruntime": partial(forward, kind)}
    return Contest(f"ONNX forward, {kind}", rows, maker, ["forward"], peers, agree, 0.8)


def jacobian_contest(kind: str, rows: int) -> Contest:
    title, peers = f"ONNX Jacobian, {kind}", {"PyTorch": partial(autograd, kind)}
    return Contest(title, rows, partial(make, kind), ["jacobian"], peers, agree, 1)


CONTESTS = {
    "mlp-forward": forward_contest("MLP", 200_000),
    "cnn-forward": forward_contest("CNN", 4000),
    "resnet-forward": forward_contest("ResNet-18", 40),
    "minilm-forward": forward_contest("MiniLM", 40),
    "mlp-jacobian": jacobian_contest("MLP", 50_000),
    "cnn-jacobian": jacobian_contest("CNN", 1000),
}
