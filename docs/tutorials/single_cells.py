# %% [markdown]
# # Can I trust my clusters and my UMAP?
#
# scanpy comes with 700 blood cells from 10x Genomics, which are already reduced to principal components, clustered
# and drawn. levelset takes that AnnData as it is.

# %%
import levelset
import scanpy as sc

cells = sc.datasets.pbmc68k_reduced()

# %% [markdown]
# First the picture. `distortion` compares each cell's neighbours in `obsm["X_pca"]` with those in the UMAP. With
# `key_added`, each cell's scores go into `obs`, where scanpy can plot them.

# %%
print(levelset.distortion(cells, "X_umap", color="louvain", key_added="umap_check"))
sc.pl.umap(cells, color="umap_check_misplacement", show=False)

# %% [markdown]
# Then the clusters. `certify` asks whether a very different clustering could fit the components as well. Louvain's
# clusters were made on the graph of neighbours, so `graph=True` asks the same of that graph. Cell types overlap, and a
# proof for all of them at once is rare. The stability scores then tell which clusters to rely on.

# %%
print(levelset.certify(cells, "louvain", time_limit=5))
print(levelset.certify(cells, "louvain", graph=True, time_limit=5))

# %% [markdown]
# levelset can also start from the genes. The sparse matrix in `raw` is reduced without being made dense, and the
# certificate records that step.

# %%
coarse = levelset.certify(
    cells, n_clusters=2, use_rep="raw", pca=10, key_added="coarse"
)
print(coarse)
print(
    cells.obs.groupby("coarse")["bulk_labels"].value_counts().loc[lambda own: own > 0]
)
print(levelset.verify(coarse, cells, use_rep="raw").valid)

# %% [markdown]
# The command does the same on a file:
#
#     levelset certify cells.h5ad:obsm/X_pca --labels cells.h5ad:obs/louvain
#     levelset distortion cells.h5ad:obsm/X_pca cells.h5ad:obsm/X_umap --color cells.h5ad:obs/louvain
