"""Writes the NumPy files beside this script. Run it with NumPy installed."""

from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).parent
TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]


def main() -> None:
    counting = np.arange(24).reshape(2, 3, 4)
    forms: dict[str, Any] = {
        f"{kind}_{endian}_{order}": np.array(counting, dtype=mark + kind, order=order)
        for kind in TYPES
        for endian, mark in [("little", "<"), ("big", ">")]
        for order in ("C", "F")
    }
    np.savez_compressed(HERE / "forms.npz", **forms)
    np.savez(
        HERE / "mixed.npz",
        X=np.array([[1.5, np.nan], [-3.0, 4.0]]),
        flags=np.array([True, False, True]),
        infinite=np.array([0.0, -np.inf]),
        scalar=np.array(7.0),
        names=np.array(["a", "b"]),
        objects=np.array([None, {}], dtype=object),
        records=np.zeros(2, dtype=[("a", "f4"), ("b", "i2")]),
        complex=np.array([1j]),
    )
    np.save(HERE / "counting.npy", counting.astype("<f8"))


if __name__ == "__main__":
    main()
