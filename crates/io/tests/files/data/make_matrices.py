"""Writes the Parquet and sparse files beside this script, with pyarrow, pandas and SciPy."""

import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse

HERE = Path(__file__).parent
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def write_parquet() -> None:
    ends = {
        kind: pa.array([np.iinfo(kind).min, np.iinfo(kind).max], kind)
        for kind in INTEGERS
    }
    floats = {
        kind: pa.array(np.array([-1.5, 0.25], kind))
        for kind in ("float16", "float32", "float64")
    }
    decimals = {
        f"decimal{kind.precision}": pa.array([Decimal("-12.34"), Decimal("0.07")], kind)
        for kind in (pa.decimal128(5, 2), pa.decimal128(30, 2), pa.decimal256(60, 2))
    }
    moment = datetime.datetime(1969, 7, 20, 20, 17, 40, 500000)
    others = {
        "flag": [True, False],
        "point": [{"x": 1.0}, {"x": 2.0}],
        "name": ["é", None],
        "sample_id": [2**62 + 1, 7],
        "day": [moment.date(), None],
        "time": [moment.time(), None],
        "moment": pa.array([moment, None], pa.timestamp("ns")),
        "blob": [b"\xff", b""],
        "tags": [["a"], []],
    }
    table = pa.table(ends | floats | decimals | others)
    pq.write_table(table, HERE / "types.parquet", store_schema=False)
    pq.write_table(
        table.select(["decimal5", "moment"]),
        HERE / "spark.parquet",
        store_decimal_as_integer=True,
        use_deprecated_int96_timestamps=True,
    )

    counting = (np.arange(2100 * 3) % 11).astype("f4").reshape(-1, 3)
    vectors = pa.FixedSizeListArray.from_arrays(counting[:, 1:].ravel(), 2)
    for number, codec in enumerate(["none", "snappy", "gzip", "zstd", "lz4", "brotli"]):
        pq.write_table(
            pa.table({"x": counting[:, 0], "v": vectors}),
            HERE / f"{codec}.parquet",
            compression=codec,
            row_group_size=1500,
            data_page_version="2.0" if number % 2 else "1.0",
        )

    gaps = {
        "x": [1.0, None, 3.0],
        "v": [None, [1.0, 2.0], [None, 4.0]],
        "ragged": [[1], [2], [3, 4]],
    }
    pq.write_table(pa.table(gaps), HERE / "gaps.parquet")
    frame = pd.DataFrame(np.arange(60.0).reshape(3, 20)).add_prefix("c")
    frame["kind"] = pd.Categorical(["a", "b", "a"])
    frame.set_axis([5, 3, 9]).to_parquet(HERE / "pandas.parquet")
    frame[["c0"]].iloc[1:].to_parquet(HERE / "range.parquet")


def write_deltas() -> None:
    """Text in the two delta encodings, in pages of both versions."""
    names = [None if row == 7 else f"n{row * row}" for row in range(140)]
    table = pa.table({"a": names, "b": names, "x": range(140)})
    encodings = {
        "a": "DELTA_LENGTH_BYTE_ARRAY",
        "b": "DELTA_BYTE_ARRAY",
        "x": "DELTA_BINARY_PACKED",
    }
    for version in (1, 2):
        pq.write_table(
            table,
            HERE / f"delta{version}.parquet",
            compression="none",
            use_dictionary=False,
            column_encoding=encodings,
            data_page_version=f"{version}.0",
            store_schema=False,
        )


def write_counts() -> None:
    """Types that are stored as plain integers, with pandas' metadata and with Arrow's alone."""
    frame = pd.DataFrame(
        {
            "x": [0.5, 1.5],
            "duration": pd.to_timedelta([3, 1], "s"),
            "category": pd.Categorical([100, 200]),
        }
    )
    bare = pa.Table.from_pandas(frame).replace_schema_metadata()
    pq.write_table(bare, HERE / "counts-arrow.parquet")
    frame["period"] = pd.period_range("2015-01", periods=2, freq="M")
    frame.to_parquet(HERE / "counts-pandas.parquet")


def write_sparse() -> None:
    entries = ([1.5, 0.0, -2.0], ([0, 1, 1], [2, 0, 1]))
    matrix = scipy.sparse.coo_array(entries, shape=(2, 3))
    for form in ("csr", "csc", "coo"):
        scipy.sparse.save_npz(HERE / f"{form}.npz", matrix.asformat(form))
    scipy.io.mmwrite(HERE / "coordinate.mtx", matrix)
    scipy.io.mmwrite(HERE / "array.mtx", matrix.toarray())


if __name__ == "__main__":
    write_parquet()
    write_deltas()
    write_counts()
    write_sparse()
