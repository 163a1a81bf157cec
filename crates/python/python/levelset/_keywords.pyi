# Written by crates/python/generate.py from the library's requests.
# fmt: off
from typing import Literal

from numpy.typing import ArrayLike
from typing_extensions import Required, TypedDict

from ._inputs import Counts, Data, Names, Periodic

class DisentangleKeywords(TypedDict, total=False):
    periodic: Periodic
    classes: Counts
    block: Counts
    truth: Data
    calibrate: Data
    drivers: bool | None
    show_rows: bool | None
    image: ArrayLike | None
    method: Literal['auto', 'joint', 'paper'] | None
    factor: Names
    assume_independent: Names
    detect_periodic: bool | None
    detect_classes: bool | None
    detect_blocks: bool | None
    hold_table: bool | None
    second_opinion: bool | None
    fit_rows: int | None
    landmarks: int | None
    max_iterations: int | None
    mu: float | None
    lambda_: float | None
    pairs: int | None
    hidden: int | None
    steps: int | None
    input_scale: Literal['auto', 'per-column', 'pooled'] | None
    columns: Names
    drop_incomplete: bool | None
    color: Data
    hover: Data
    report: bool | None
    seed: int | None
    encoding: str | None
    threads: int | None
    backend: Literal['faer', 'nalgebra', 'ndarray']
    verbose: bool | None

class EraseKeywords(TypedDict, total=False):
    periodic: Periodic
    classes: Counts
    factor: Required[str]
    method: Literal['auto', 'linear', 'smoother', 'autoencoder', 'snapped'] | None
    correlated: float | None
    steps: int | None
    columns: Names
    drop_incomplete: bool | None
    report: bool | None
    seed: int | None
    encoding: str | None
    threads: int | None
    backend: Literal['faer', 'nalgebra', 'ndarray']
    verbose: bool | None

class TraverseKeywords(TypedDict, total=False):
    periodic: Periodic
    classes: Counts
    factor: Required[str]
    by: float | None
    columns: Names
    drop_incomplete: bool | None
    report: bool | None
    seed: int | None
    encoding: str | None
    threads: int | None
    backend: Literal['faer', 'nalgebra', 'ndarray']
    verbose: bool | None

class CertifyKeywords(TypedDict, total=False):
    n_clusters: int | range | None
    weights: Data
    regularize: bool | None
    remove_outliers: float | None
    remove_inliers: float | None
    p_min: float | None
    n_init: int | None
    slack_share: float | None
    max_tier: Literal['separation', 'spectral', 'affine', 'sdp', 'triangles'] | None
    refine: bool | None
    fallbacks: bool | None
    time_limit: float | None
    tolerance: float | None
    max_iterations: int | None
    n_resamples: int | None
    resolution: float | None
    categorical: Names
    normalize_counts: bool | None
    standardize: bool | None
    metric: Literal['euclidean', 'cosine', 'precomputed'] | None
    pca: int | None
    topology: Data
    replicas: Names
    stride: int | None
    atoms: str | None
    features: Literal['aligned', 'aligned-together', 'distances', 'angles'] | None
    columns: Names
    drop_incomplete: bool | None
    coordinates: Data
    color: Data
    hover: Data
    report: bool | None
    slack: float | None
    criterion: Literal['ncut', 'block-model', 'preference-frame', 'correlation'] | None
    degree_correction: bool | None
    threshold: float | None
    memory_limit: float | None
    population: bool | None
    radius: float | None
    centre: ArrayLike | None
    confidence: float | None
    fit_share: float | None
    seed: int | None
    encoding: str | None
    threads: int | None
    backend: Literal['faer', 'nalgebra', 'ndarray']
    verbose: bool | None

class VerifyKeywords(TypedDict, total=False):
    weights: Data
    topology: Data
    replicas: Names
    stride: int | None
    columns: Names
    drop_incomplete: bool | None
    report: bool | None
    seed: int | None
    encoding: str | None
    threads: int | None
    backend: Literal['faer', 'nalgebra', 'ndarray']
    verbose: bool | None

class MixtureKeywords(TypedDict, total=False):
    parameters: Data
    tv: Required[float]
    min_weight: float | None
    separation: float | None
    compare: Data
    fit_share: float | None
    confidence: float | None
    n_init: int | None
    max_iterations: int | None
    categorical: Names
    normalize_counts: bool | None
    standardize: bool | None
    metric: Literal['euclidean', 'cosine', 'precomputed'] | None
    pca: int | None
    columns: Names
    drop_incomplete: bool | None
    coordinates: Data
    color: Data
    hover: Data
    report: bool | None
    seed: int | None
    encoding: str | None
    threads: int | None
    backend: Literal['faer', 'nalgebra', 'ndarray']
    verbose: bool | None

class EmbedKeywords(TypedDict, total=False):
    categorical: Names
    normalize_counts: bool | None
    standardize: bool | None
    metric: Literal['euclidean', 'cosine', 'precomputed'] | None
    pca: int | None
    topology: Data
    replicas: Names
    stride: int | None
    atoms: str | None
    features: Literal['aligned', 'aligned-together', 'distances', 'angles'] | None
    columns: Names
    drop_incomplete: bool | None
    method: Literal['diffusion', 'laplacian', 'isomap', 'lle', 'ltsa', 'hessian', 'umap'] | None
    n_components: int | None
    n_neighbors: int | None
    radius: float | None
    bandwidth: float | None
    components: Literal['auto', 'each', 'largest'] | None
    intrinsic_dim: int | None
    geometry: bool | None
    selection: bool | None
    n_eigenvectors: int | None
    relax: int | None
    laplacian: Literal['unnormalized', 'symmetric', 'random-walk', 'renormalized'] | None
    kernel: Literal['gaussian', 'connectivity'] | None
    landmarks: int | None
    regularization: float | None
    min_dist: float | None
    spread: float | None
    n_epochs: int | None
    learning_rate: float | None
    negative_sample_rate: int | None
    repulsion_strength: float | None
    search: Literal['auto', 'tree', 'scan', 'approximate'] | None
    preconditioner: Literal['auto', 'cholesky', 'amg', 'jacobi'] | None
    color: Data
    hover: Data
    report: bool | None
    seed: int | None
    encoding: str | None
    threads: int | None
    backend: Literal['faer', 'nalgebra', 'ndarray']
    verbose: bool | None

class DistortionKeywords(TypedDict, total=False):
    categorical: Names
    normalize_counts: bool | None
    standardize: bool | None
    metric: Literal['euclidean', 'cosine', 'precomputed'] | None
    pca: int | None
    topology: Data
    replicas: Names
    stride: int | None
    atoms: str | None
    features: Literal['aligned', 'aligned-together', 'distances', 'angles'] | None
    columns: Names
    drop_incomplete: bool | None
    embedding_columns: Names
    intrinsic_dim: int | None
    search: Literal['auto', 'tree', 'scan', 'approximate'] | None
    n_neighbors: int | None
    color: Data
    hover: Data
    report: bool | None
    seed: int | None
    encoding: str | None
    threads: int | None
    backend: Literal['faer', 'nalgebra', 'ndarray']
    verbose: bool | None

class ExplainKeywords(TypedDict, total=False):
    periodic: Periodic
    method: Literal['tslasso', 'manifold-lasso'] | None
    embedding_columns: Names
    intrinsic_dim: int | None
    lag: int | None
    n_functions: int | None
    n_neighbors: int | None
    n_points: int | None
    draws: int | None
    screen: bool | None
    refine: bool | None
    categorical: Names
    normalize_counts: bool | None
    standardize: bool | None
    metric: Literal['euclidean', 'cosine', 'precomputed'] | None
    pca: int | None
    topology: Data
    replicas: Names
    stride: int | None
    atoms: str | None
    features: Literal['aligned', 'aligned-together', 'distances', 'angles'] | None
    columns: Names
    drop_incomplete: bool | None
    color: Data
    hover: Data
    report: bool | None
    seed: int | None
    encoding: str | None
    threads: int | None
    backend: Literal['faer', 'nalgebra', 'ndarray']
    verbose: bool | None

class FlowKeywords(TypedDict, total=False):
    position: Names
    no_time: bool | None
    lon_lat: bool | None
    eigenflows: bool | None
    landmarks: int | None
    scale: float | None
    intrinsic_dim: int | None
    smoothing: float | None
    n_eigenvalues: int | None
    max_triangles: int | None
    categorical: Names
    normalize_counts: bool | None
    standardize: bool | None
    metric: Literal['euclidean', 'cosine', 'precomputed'] | None
    pca: int | None
    columns: Names
    drop_incomplete: bool | None
    color: Data
    hover: Data
    report: bool | None
    n_components: int | None
    bandwidth: float | None
    regularize: bool | None
    embed_only: bool | None
    seed: int | None
    encoding: str | None
    threads: int | None
    backend: Literal['faer', 'nalgebra', 'ndarray']
    verbose: bool | None
