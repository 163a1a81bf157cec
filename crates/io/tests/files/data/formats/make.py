"""Writes one table, one graph and one set of cells in every format, each with the program that users have.

It needs anndata, igraph, networkx, openpyxl, pandas, polars, pyarrow and LibreOffice's soffice.
"""

import datetime
import gzip
import os
import shutil
import subprocess
from pathlib import Path

import anndata
import h5py
import igraph
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.io
import scipy.sparse

os.chdir(Path(__file__).parent)
random = np.random.default_rng(0)

table = pd.DataFrame(
    {
        "name": [f"né {row}" for row in range(12)],
        "day": [
            datetime.date(2024, 2, 20) + datetime.timedelta(row) for row in range(12)
        ],
        "length": random.normal(size=12).round(6),
        "count": random.integers(-5, 5000, 12),
        "kind": list("abc") * 4,
    }
)
table.to_csv("table.csv", index=False)
table.to_excel("pandas.xlsx", index=False)
table.to_parquet("brotli.parquet", compression="brotli")
table.astype({"kind": "category"}).to_feather("lz4.feather")
table.to_feather("zstd.feather", compression="zstd", chunksize=5)
pl.from_pandas(table).write_ipc("polars.arrow")
arrow = pa.Table.from_pandas(table)
with pa.ipc.new_stream("stream.arrow", arrow.schema) as stream:
    stream.write_table(arrow, 7)
shutil.rmtree("parts", ignore_errors=True)
table.assign(site=["a b/c"] * 2 + ["z"] * 10).to_parquet(
    "parts", partition_cols=["site"], basename_template="part-{i}.parquet", index=False
)

book = openpyxl.Workbook()
book.active.title = "Read me"
book.active.append(["Measured in", 2024])
sheet = book.create_sheet("Données")
sheet["B1"] = "The measurements"
for row, cells in enumerate([list(table), *table.itertuples(index=False)], 3):
    for column, cell in enumerate(cells, 2):
        sheet.cell(row, column, cell)
    sheet.cell(row, 3).number_format = "dd/mm/yyyy"
    sheet.cell(row, 5).number_format = "#,##0"
book.save("openpyxl.xlsx")
shutil.copy("openpyxl.xlsx", "libre.xlsx")
for source, kind in [("xlsx", "ods"), ("xlsx", "xls"), ("ods", "xlsx")]:
    subprocess.run(
        ["soffice", "--headless", "--convert-to", kind, f"libre.{source}"], check=True
    )
book.copy_worksheet(sheet).title = "Again"
book.save("two.xlsx")

graph = nx.relabel_nodes(nx.barbell_graph(4, 0), dict(enumerate("hgfé&cba")))
for place, (*_, data) in enumerate(graph.edges(data=True)):
    data["weight"] = np.float64(1 + place / 4)
nx.set_node_attributes(graph, dict(zip(graph, "xxxxyyyy", strict=True)), "side")
nx.to_pandas_edgelist(graph).to_csv("graph.csv", index=False)
nx.write_edgelist(graph, "networkx.txt")
for *_, data in graph.edges(data=True):
    data["weight"] = float(data["weight"])
nx.write_graphml(graph, "networkx.graphml")
nx.write_gml(graph, "networkx.gml")
nx.write_pajek(graph, "networkx.net")
other = igraph.Graph.from_networkx(graph, vertex_attr_hashable="name")
other.write_graphml("igraph.graphml")
other.write_gml("igraph.gml")
other.vs["id"] = other.vs["name"]
other.write_pajek("igraph.net")
weights = nx.to_scipy_sparse_array(graph)
scipy.io.mmwrite("graph.mtx", weights, symmetry="symmetric")
scipy.sparse.save_npz("graph.npz", weights)

counts = random.poisson(0.6, (8, 30)).astype(np.float32)
barcodes, genes = [f"CELL{row}-1" for row in range(8)], [f"G{at}" for at in range(30)]
pd.DataFrame(counts, barcodes, genes).to_csv("cells.csv")
obs = {
    "type": pd.Categorical(["T", "B", None, "T", "B", "B", "T", "T"]),
    "depth": counts.sum(axis=1),
    "batch": pd.array([1, 1, 2, None, 2, 1, 1, 2], "Int64"),
    "kept": counts[:, 0] > 0,
}
cells = anndata.AnnData(
    scipy.sparse.csr_matrix(counts),
    pd.DataFrame(obs, barcodes),
    pd.DataFrame(index=genes),
    layers={
        "dense": counts,
        "columns": scipy.sparse.csc_matrix(counts.astype(np.int32)),
    },
    obsm={"X_pca": counts[:, :3].astype(np.float64)},
    obsp={"connectivities": scipy.sparse.csr_matrix(weights)},
)
cells.raw = cells
anndata.settings.allow_write_nullable_strings = True
for compression in [None, "gzip", "lzf"]:
    cells.write_h5ad(f"{compression or 'plain'}.h5ad", compression=compression)

# Cell Ranger's layouts, with one feature that is no gene.
by_genes = scipy.sparse.csc_matrix(np.column_stack([counts, np.ones(8)]).T.astype(int))
kinds = ["Gene Expression"] * 30 + ["Antibody Capture"]
Path("tenx").mkdir(exist_ok=True)
with gzip.GzipFile("tenx/matrix.mtx.gz", "wb", mtime=0) as file:
    scipy.io.mmwrite(file, by_genes)
pd.Series(barcodes).to_csv("tenx/barcodes.tsv", index=False, header=False)
features = pd.DataFrame({"id": range(31), "name": [*genes, "CD3"], "kind": kinds})
features.to_csv("tenx/features.tsv", sep="\t", index=False, header=False)
with h5py.File("tenx.h5", "w") as file:
    for name in ["data", "indices", "indptr", "shape"]:
        file.create_dataset(
            f"matrix/{name}",
            data=getattr(by_genes, name),
            compression="gzip",
            shuffle=True,
        )
    file["matrix/barcodes"] = np.array(barcodes, "S")
    file["matrix/features/name"] = np.array(features["name"], "S")
    file["matrix/features/feature_type"] = np.array(kinds, "S")
with h5py.File("hollow.h5", "w") as file:
    file.create_dataset("x", (1_000_000, 1_000), np.float32, compression="gzip")
