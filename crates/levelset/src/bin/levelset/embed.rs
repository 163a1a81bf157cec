//! The arguments of `embed` and `distortion`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use levelset::Seed;
use levelset::embed::{DistortionJob, EmbedJob, Embedder, Umap};
use levelset::graph::Distance;
use levelset::internal::Given;
use levelset::optim::SparseEigensolver;
use levelset::validate::Preservation;

use crate::args::Common;
use crate::commands::destination;
use crate::values::choices;

/// What both commands need to know of the data.
#[derive(Args)]
struct Data {
    /// The distance between rows
    #[arg(long, ignore_case = true, default_value = "euclidean")]
    metric: Metric,
    /// The data's dimension [default: estimated]
    #[arg(long, value_name = "D")]
    intrinsic_dim: Option<usize>,
    /// How to find neighbours
    #[arg(long, ignore_case = true, default_value = "auto")]
    search: Search,
    /// Colour the report by this column, or by the columns of this table (may be repeated)
    #[arg(long, alias = "colour", value_name = "NAME|FILE")]
    color: Vec<String>,
    /// Show this column, or the columns of this table, in the report's tooltips (may be repeated)
    #[arg(long, value_name = "NAME|FILE")]
    hover: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Metric {
    Euclidean,
    /// The distance between rows scaled to unit length
    Cosine,
    /// DATA is a square matrix of distances, sparse or dense
    Precomputed,
}

impl Data {
    fn distance(&self) -> Distance {
        if self.metric == Metric::Cosine { Distance::Cosine } else { Distance::Euclidean }
    }
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Embed {
    /// The rows: a table, an array, a sparse matrix or a trajectory
    data: PathBuf,
    /// Write embedding.csv, distortion.csv, model.json, result.json and report.html here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How to embed
    #[arg(long, ignore_case = true, default_value = "diffusion")]
    method: Method,
    /// Coordinates to return
    #[arg(long, value_name = "M", default_value_t = 2)]
    n_components: usize,
    /// Join each row to its K nearest; UMAP counts the row itself [default: chosen]
    #[arg(long, alias = "n-neighbours", value_name = "K")]
    n_neighbors: Option<usize>,
    /// Join rows up to this far apart, in place of the K nearest
    #[arg(long, value_name = "R")]
    radius: Option<f64>,
    /// The h of the kernel exp(−d²/h²); alone, it joins rows up to 3h apart [default: chosen]
    #[arg(long, value_name = "H")]
    bandwidth: Option<f64>,
    /// What to do when the graph falls apart
    #[arg(long, ignore_case = true, default_value = "auto")]
    components: Components,
    /// Move the result towards an isometry, by this many steps of Riemannian relaxation; 200 if none is given
    #[arg(long, value_name = "STEPS", num_args = 0..=1, default_missing_value = "200")]
    relax: Option<usize>,
    /// Compute the first M coordinates only, without selection or diagnostics
    #[arg(long)]
    no_geometry: bool,
    #[command(flatten)]
    about: Data,
    #[command(flatten)]
    trajectory: crate::trajectory::Trajectory,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(Args)]
#[group(id = "embed_tuning")]
#[command(next_help_heading = "Tuning")]
struct Tuning {
    /// Take the first eigenvectors, not independent ones
    #[arg(long)]
    no_selection: bool,
    /// Eigenvectors to compute, and to select from [default: chosen]
    #[arg(long, value_name = "N")]
    n_eigenvectors: Option<usize>,
    /// The Laplacian of a spectral method [default: the method's own]
    #[arg(long, ignore_case = true)]
    laplacian: Option<Laplacian>,
    /// The kernel of a spectral method [default: the method's own]
    #[arg(long, ignore_case = true)]
    kernel: Option<Kernel>,
    /// The preconditioner of a spectral method's eigensolver
    #[arg(long, ignore_case = true, default_value = "auto")]
    preconditioner: Preconditioner,
    /// Isomap's landmarks [default: exact on small data]
    #[arg(long, value_name = "N")]
    landmarks: Option<usize>,
    /// LLE's ridge, as a share of a neighbourhood's trace [default: 0.001]
    #[arg(long, alias = "reg")]
    regularization: Option<f64>,
    /// UMAP's min_dist [default: 0.1]
    #[arg(long)]
    min_dist: Option<f64>,
    /// UMAP's spread [default: 1]
    #[arg(long)]
    spread: Option<f64>,
    /// UMAP's epochs [default: 500, or 200 past 10,000 rows]
    #[arg(long, value_name = "N")]
    n_epochs: Option<usize>,
}

impl Embed {
    fn settings(&self, common: &Common) -> Embedder {
        let (about, tuning) = (&self.about, &self.tuning);
        let umap = Umap::default()
            .given(tuning.min_dist, Umap::with_min_dist)
            .given(tuning.spread, Umap::with_spread)
            .with_n_epochs(tuning.n_epochs);
        Embedder::default()
            .with_method(self.method.into())
            .with_n_components(self.n_components)
            .with_n_neighbors(self.n_neighbors)
            .with_radius(self.radius)
            .with_bandwidth(self.bandwidth)
            .with_components(self.components.into())
            .given(self.relax, Embedder::with_relaxation)
            .with_geometry(!self.no_geometry)
            .with_distance(about.distance())
            .with_intrinsic_dim(about.intrinsic_dim)
            .with_search(about.search.into())
            .with_selection(tuning.no_selection.then_some(false))
            .with_n_eigenvectors(tuning.n_eigenvectors)
            .with_laplacian(tuning.laplacian.map(levelset::graph::Laplacian::from))
            .with_kernel(tuning.kernel.map(levelset::embed::Kernel::from))
            .with_eigensolver(
                SparseEigensolver::default().with_preconditioner(tuning.preconditioner.into()),
            )
            .with_landmarks(tuning.landmarks)
            .given(tuning.regularization, Embedder::with_regularization)
            .with_umap(umap)
            .with_seed(Seed::new(common.seed))
    }

    pub fn job(&self, common: &Common) -> EmbedJob {
        EmbedJob::new(&self.data)
            .with_columns(common.columns.clone())
            .with_drop_incomplete(common.drop_incomplete)
            .with_trajectory(self.trajectory.options())
            .with_precomputed(self.about.metric == Metric::Precomputed)
            .with_colors(self.about.color.clone())
            .with_hover(self.about.hover.clone())
            .with_settings(self.settings(common))
            .given(self.out.as_ref(), |job, out| job.with_destination(destination(out, common)))
    }
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Distortion {
    /// The rows that were embedded
    data: PathBuf,
    /// Their coordinates, in the same order
    embedding: PathBuf,
    /// Write distortion.csv, result.json and report.html here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Read only these columns of the embedding
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    embedding_columns: Vec<String>,
    /// The neighbours that trustworthiness and continuity count [default: 10]
    #[arg(long, alias = "n-neighbours", value_name = "K")]
    n_neighbors: Option<usize>,
    #[command(flatten)]
    about: Data,
    #[command(flatten)]
    trajectory: crate::trajectory::Trajectory,
}

impl Distortion {
    pub fn job(&self, common: &Common) -> DistortionJob {
        use levelset::embed::Distortion as Settings;
        let (about, seed) = (&self.about, Seed::new(common.seed));
        let settings = Settings::default()
            .with_distance(about.distance())
            .with_intrinsic_dim(about.intrinsic_dim)
            .with_search(about.search.into())
            .with_seed(seed);
        let preservation =
            Preservation::default().given(self.n_neighbors, Preservation::with_n_neighbors);
        DistortionJob::new(&self.data, &self.embedding)
            .with_columns(common.columns.clone())
            .with_drop_incomplete(common.drop_incomplete)
            .with_trajectory(self.trajectory.options())
            .with_embedding_columns(self.embedding_columns.clone())
            .with_precomputed(about.metric == Metric::Precomputed)
            .with_colors(about.color.clone())
            .with_hover(about.hover.clone())
            .with_settings(settings)
            .with_preservation(preservation.with_seed(seed))
            .given(self.out.as_ref(), |job, out| job.with_destination(destination(out, common)))
    }
}

choices!(Method => levelset::embed::Method {
    /// Diffusion Maps: robust, and independent of the sample's density
    Diffusion,
    /// Laplacian eigenmaps of the plain neighbour graph
    Laplacian,
    /// Keeps distances along the manifold, if it is flat and convex
    Isomap,
    /// Locally linear embedding
    Lle,
    /// Local tangent space alignment: unrolls flat data, holes and all
    Ltsa,
    /// Hessian eigenmaps
    Hessian,
    /// Keeps neighbours together, but not lengths
    Umap,
});
choices!(Components => levelset::embed::Components {
    /// Each if the graph was chosen for you; otherwise stop, and name what would join it
    Auto,
    /// Embed each component, side by side
    Each,
    /// Embed the largest, and leave the other rows empty
    Largest,
});
choices!(Search => levelset::graph::SearchMethod {
    /// The cheapest; exact up to 50,000 rows
    Auto,
    /// Exact, by a k-d tree; for a few columns
    Tree,
    /// Exact, by blocked products
    Scan,
    /// By random projection trees and neighbour descent
    Approximate,
});
choices!(Laplacian => levelset::graph::Laplacian { Unnormalized, Symmetric, RandomWalk, Renormalized, });
choices!(Kernel => levelset::embed::Kernel { Gaussian, Connectivity, });
choices!(Preconditioner => levelset::optim::Preconditioner { Auto, Cholesky, Amg, Jacobi, });
