"""Times the forward pass of ONNX models in levelset and in onnxruntime, and compares the outputs.

Without arguments it exports ResNet-18 (timm/resnet18.a1_in1k) to target/onnx-forward.
Needs numpy and onnxruntime, and for the export torch, onnxscript and timm.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

ROOT = Path(__file__).resolve().parents[2]
TOLERANCE = 1e-4


def resnet() -> Path:
    path = ROOT / "target" / "onnx-forward" / "resnet18.onnx"
    if not path.exists():
        import timm
        import torch

        path.parent.mkdir(parents=True, exist_ok=True)
        network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
        example = (torch.zeros(2, 3, 224, 224),)
        torch.onnx.export(
            network, example, path, dynamic_shapes=({0: "rows"},), verbose=False
        )
    return path


def compare(
    program: list[str], model: Path, rows: int, threads: int, rounds: int
) -> bool:
    """Prints one line of the table, and says whether the outputs agree."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    feed = session.get_inputs()[0]
    x = np.random.default_rng(0).standard_normal((rows, *feed.shape[1:]), np.float32)
    with tempfile.TemporaryDirectory() as folder:
        data, result = Path(folder, "x.f32"), Path(folder, "y.f64")
        x.astype("<f4").tofile(data)
        command = [*program, str(model), str(data), str(result), str(threads)]
        ours, theirs = [], []
        # The two take turns, so that a busy spell of the machine slows both.
        for _ in range(rounds):
            ours.append(float(subprocess.check_output(command, cwd=ROOT)))
            for _ in range(3):
                start = time.perf_counter()
                outputs = session.run(None, {feed.name: x})
                theirs.append(time.perf_counter() - start)
        found = np.fromfile(result, "<f8").reshape(rows, -1)
    expected = np.hstack([y.reshape(rows, -1) for y in outputs if y.dtype.kind == "f"])
    gap = float(np.max(np.abs(found - expected) / np.maximum(np.abs(expected), 1)))
    print(
        f"| {model.stem} | {rows} | {threads} | {1e3 * min(ours):.1f} "
        f"| {1e3 * min(theirs):.1f} | {min(ours) / min(theirs):.2f} | {gap:.0e} |",
        flush=True,
    )
    return gap <= TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="one float32 input each")
    parser.add_argument("--rows", nargs="+", type=int, default=[1, 16])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, os.cpu_count()])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--program", help="a built onnx_forward, in place of cargo run")
    arguments = parser.parse_args()
    program = [
        "cargo",
        "run",
        "-q",
        "--release",
        "-p",
        "levelset-benches",
        "--bin",
        "onnx_forward",
        "--",
    ]
    if arguments.program:
        program = [str(Path(arguments.program).resolve())]
    models = [model.resolve() for model in arguments.models] or [resnet()]
    print(
        "| Model | Rows | Threads | levelset, ms | onnxruntime, ms | Ratio | Largest gap |"
    )
    print("|---|---|---|---|---|---|---|")
    agreements = [
        compare(program, model, rows, threads, arguments.rounds)
        for model in models
        for rows in arguments.rows
        for threads in arguments.threads
    ]
    if not all(agreements):
        sys.exit(f"the outputs differ by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
