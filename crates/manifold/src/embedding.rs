//! What an [`Embedder`](crate::Embedder) returns.

use levelset_core::{Matrix, Message, Stop, Vector};
use levelset_graph::Laplacian;
use serde::{Deserialize, Serialize};

use crate::{
    BandwidthScore, DimensionEstimate, DistortionSummary, EmbeddingModel, Kernel, Metric,
    Placement, SearchRecord, Selection, SolverRecord,
};

/// Coordinates, with the evidence for them.
#[derive(Debug)]
#[non_exhaustive]
pub struct Embedding {
    /// One row for each row of the data. A row that was left out has NaN.
    pub coordinates: Matrix,
    /// For each row, the piece that it was fitted in or placed on, or `None` if it was left out.
    pub pieces: Vec<Option<u32>>,
    /// Maps new rows. After a fit on distances, a new row is its distances to the rows of that fit.
    pub model: Option<EmbeddingModel>,
    /// The metric at each row, unless geometry was turned off.
    pub metric: Option<Metric>,
    /// Each row's [misplacement](Placement), unless geometry was turned off.
    pub misplacement: Option<Vector>,
    /// For each row the nearest rows in the data, the nearest first, by which its misplacement is judged. The row
    /// itself stands for none. It is empty if geometry was turned off.
    pub neighbors: ndarray::Array2<u32>,
    /// What was chosen and measured.
    pub findings: Findings,
}

/// What was chosen and measured while embedding.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Findings {
    /// The data's dimension, as given or estimated.
    pub intrinsic_dim: Option<usize>,
    /// The estimates at each scale.
    pub dimension_curve: Vec<DimensionEstimate>,
    /// The local distortion.
    pub local_distortion: Option<DistortionSummary>,
    /// Whether rows lie beside their neighbours.
    #[serde(flatten)]
    pub placement: Option<Placement>,
    /// The nearest rows that each row was joined to. Under a Gaussian kernel, it is the most.
    pub n_neighbors: Option<usize>,
    /// The distance up to which rows were joined.
    pub radius: Option<f64>,
    /// The kernel of a spectral method.
    pub kernel: Option<Kernel>,
    /// Its Laplacian.
    pub laplacian: Option<Laplacian>,
    /// The Gaussian kernel's bandwidth.
    pub bandwidth: Option<f64>,
    /// The geometric consistency of each bandwidth tried.
    pub bandwidth_curve: Vec<BandwidthScore>,
    /// Rows in sparse regions, which got a wider bandwidth of their own.
    pub widened_rows: usize,
    /// How neighbours were found among points.
    pub search: Option<SearchRecord>,
    /// Rows that equal an earlier one, and share its coordinates.
    pub repeated_rows: usize,
    /// Outliers and rows of tiny components. They were not fitted, but placed as new rows are.
    pub placed_rows: Vec<usize>,
    /// Rows that have no coordinates.
    pub left_out_rows: Vec<usize>,
    /// The connected pieces that were fitted, largest first.
    pub pieces: Vec<PieceFindings>,
    /// What was decided along the way, in words.
    pub notes: Vec<Message>,
}

/// What was found in one connected piece.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PieceFindings {
    /// Its distinct rows.
    pub rows: usize,
    /// Every eigenvalue computed. For a spectral method they are the Laplacian's, ascending and
    /// without the zero.
    pub eigenvalues: Vec<f64>,
    /// How they were found.
    pub solver: Option<SolverRecord>,
    /// Which eigenvectors became the coordinates, if they were selected.
    pub selection: Option<Selection>,
    /// Isomap's landmarks, unless it was exact.
    pub landmarks: Option<usize>,
    /// UMAP's epochs.
    pub epochs: Option<usize>,
    /// Why relaxation stopped.
    pub relaxation_stop: Option<Stop>,
    /// The isometry loss that it reached.
    pub relaxation_loss: Option<f64>,
}
