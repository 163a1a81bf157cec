"""AnnData objects: their cells as rows, and results written back. The package is not required."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse

from ._frames import is_instance
from ._sparse import NamedSparse

if TYPE_CHECKING:
    from ._result import Result

# With more genes than this, scanpy too prefers the principal components.
MOST_PLAIN_GENES = 50
MEANINGS = {
    "use_rep": 'For an AnnData: the rows, as "X", "raw", or a key of `obsm`, `layers` or `obsp`. By default they are '
    '`obsm["X_pca"]` if that is there and X has over 50 columns, and a graph is `obsp["connectivities"]`.',
    "key_added": "For an AnnData: also writes the results into it, under this name.",
}


def is_anndata(data: object) -> bool:
    return is_instance(data, "anndata", "AnnData")


def element(adata: Any, key: str) -> Any:
    """A matrix as a frame, or as its sparse equal, with the cells as its index."""
    import pandas as pd

    group, _, name = key.rpartition("/")
    groups = [own for own in ("obsm", "layers", "obsp") if group in ("", own)]
    found = next((own for own in groups if name in getattr(adata, own)), None)
    source = adata.raw if key in ("raw", "raw/X") else adata
    if key in ("X", "raw", "raw/X"):
        matrix, found = getattr(source, "X", None), "layers"
    else:
        matrix = getattr(adata, found)[name] if found else None
    if matrix is None:
        others = [*adata.obsm, *adata.layers, *adata.obsp]
        raise ValueError(f"the AnnData has no matrix {key!r}; its others are {others}")
    if isinstance(matrix, pd.DataFrame):
        return matrix
    # That of a file which was opened with backed="r" is still on disk.
    matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix
    names = None
    if found == "layers":
        unique = sys.modules["anndata"].utils.make_index_unique
        names = list(map(str, unique(source.var_names)))
    elif found == "obsm":
        names = [f"{name}_{place}" for place in range(matrix.shape[1])]
    if scipy.sparse.issparse(matrix):
        return NamedSparse(matrix, names, adata.obs_names)
    if found == "obsp":
        return np.asarray(matrix)
    return pd.DataFrame(np.asarray(matrix), adata.obs_names, names, copy=False)


class Cells:
    """The X of a call, which may be an AnnData. Anything else passes through each method as it is."""

    def __init__(
        self, X: Any, use_rep: str | None, key_added: str | None = None
    ) -> None:
        self.adata: Any = X if is_anndata(X) else None
        self.given, self.use_rep, self.key_added = X, use_rep, key_added
        if self.adata is None and (use_rep or key_added):
            raise ValueError("use_rep and key_added need X to be an AnnData")

    def rows(self, arguments: dict[str, Any], *, graph: bool = False) -> Any:
        """What the call works on. Columns of `obs` that its `arguments` name are put in their place."""
        if self.adata is None:
            return self.given
        for option in ("color", "hover"):
            if (given := arguments.get(option)) is not None:
                each = given if isinstance(given, (list, tuple)) else [given]
                arguments[option] = [self.named(own) for own in each]
        for option in {"weights", "coordinates"} & arguments.keys():
            arguments[option] = self.named(arguments[option])
        return element(self.adata, self.use_rep or self._usual(arguments, graph))

    def _usual(self, arguments: dict[str, Any], graph: bool) -> str:
        if graph:
            return "obsp/connectivities"
        if arguments.get("metric") == "precomputed":
            return "obsp/distances"
        is_of_genes = any(
            arguments.get(own) for own in ("pca", "normalize_counts", "columns")
        )
        has_components = (
            "X_pca" in self.adata.obsm and self.adata.n_vars > MOST_PLAIN_GENES
        )
        return "obsm/X_pca" if has_components and not is_of_genes else "X"

    def holding(self, features: list[str]) -> str | None:
        """The key of the matrix whose columns include these. Layers, which share those of X, are not tried."""
        if (key := features[0].rpartition("_")[0]) in self.adata.obsm:
            return f"obsm/{key}"
        unique = sys.modules["anndata"].utils.make_index_unique
        for key, source in [("X", self.adata), ("raw", self.adata.raw)]:
            if source is not None and {*features} <= {*unique(source.var_names)}:
                return key
        return None

    def named(self, given: Any) -> Any:
        """The column of `obs` or the entry of `obsm` that `given` names, or else `given`."""
        if self.adata is None or not isinstance(given, str):
            return given
        if (name := given.removeprefix("obs/")) in self.adata.obs:
            return self.adata.obs[name]
        keys = [
            own
            for own in (given.removeprefix("obsm/"), f"X_{given}")
            if own in self.adata.obsm
        ]
        return element(self.adata, f"obsm/{keys[0]}") if keys else given

    def required(self, option: str, given: Any) -> Any:
        """The same, for an `option` that must be found there unless it is a file."""
        found = self.named(given)
        if (
            self.adata is not None
            and isinstance(found, str)
            and not {".", "/"} & set(found)
        ):
            raise ValueError(
                f"{option} is {given!r}, but the AnnData has only the columns "
                f"{list(self.adata.obs)} in obs, and {list(self.adata.obsm)} in obsm"
            )
        return found

    def keep(self, result: Result) -> Result:
        """`result`, which is also written into the AnnData if that was asked for."""
        if self.adata is None or (key := self.key_added) is None:
            return result
        import pandas as pd

        obs, obsm = {}, {}
        for table in result.tables:
            _, names, values = result._table(table)
            if table == "embedding":
                obsm[key if key.startswith("X_") else f"X_{key}"] = values.copy()
            elif not names:
                name = (
                    key
                    if table == "labels"
                    else f"{key}_{table.removesuffix('-labels')}"
                )
                obs[name] = pd.Categorical(
                    [own or None for own in result._table(table)[0][-1][1]]
                )
            elif table != "metric":
                obs |= {
                    f"{key}_{name}".replace("/", "_"): values[:, at].copy()
                    for at, name in enumerate(names)
                }
        taken = [name for name in obs if name in self.adata.obs] + [
            name for name in obsm if name in self.adata.obsm
        ]
        earlier = self.adata.uns.get(key)
        is_ours = isinstance(earlier, dict) and "levelset" in earlier
        if not is_ours and (taken or earlier is not None):
            raise ValueError(
                f"the AnnData already has {(taken or [key])[0]!r}, which levelset did not write; choose another key_added"
            )
        # What an earlier call wrote would otherwise pass for this one's.
        for name in earlier["obs"] if is_ours else ():
            if name in self.adata.obs:
                del self.adata.obs[name]
        for name, column in obs.items():
            self.adata.obs[name] = column
        self.adata.obsm.update(obsm)
        texts = {
            own.removesuffix(".json"): result._bytes(own)
            for own in ("result.json", "certificate.json")
        }
        record = {name: text.decode() for name, text in texts.items() if text}
        self.adata.uns[key] = {
            "levelset": result["levelset"],
            "summary": result.summary,
            "obs": list(obs),
            **record,
        }
        return result
