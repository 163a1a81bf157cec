//! The `result.json` of `flow`.

use std::path::{Path, PathBuf};

use levelset_core::{Context, Message, Result};
use levelset_flow::{
    DirectedEmbedding, Energy, FlowAnalysis, FlowKind, GraphFlow, Helmholtzian, Smoothing, Topology,
};
use serde::{Deserialize, Serialize};

use crate::format::{Format, Stamp};

const FLOW: Format = Format {
    name: "levelset-flow-result",
    version: 1,
    description: "the result.json of levelset flow",
};

/// Everything that a [`FlowJob`](super::FlowJob) or a [`GraphFlowJob`](super::GraphFlowJob) found and
/// used. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FlowResult {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    /// The file that was read.
    pub data: String,
    /// The rows of it that were used.
    pub rows: usize,
    /// The rows of the file that were dropped as incomplete.
    #[serde(default)]
    pub dropped_rows: Vec<usize>,
    /// The number of independent loops, unless a graph was only embedded.
    pub betti_1: Option<usize>,
    /// The loops, shortest first, and at most 100.
    pub loops: Vec<FoundLoop>,
    /// Whether the search was complete, so that no independent loops of the complex are shorter.
    pub shortest: bool,
    /// The shares of the field's energy, if a field was given and stands out from the noise.
    pub energy: Option<Energy>,
    /// How the field was smoothed.
    pub smoothing: Option<Smoothing>,
    /// The edges of the complex.
    pub edges: usize,
    /// Its triangles.
    pub triangles: usize,
    /// Its connected pieces.
    pub pieces: usize,
    /// What is particular to points.
    pub points: Option<CloudFindings>,
    /// What is particular to a graph.
    pub graph: Option<GraphFindings>,
    /// What the readers set aside or assumed.
    pub notes: Vec<Message>,
    /// The backend used.
    pub backend: String,
    /// The files written. Only their names are stored, so that a folder can be moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "crate::runner::by_name")]
    pub files: Vec<PathBuf>,
}

/// A closed path round a hole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FoundLoop {
    /// In the units of the positions; in km on the Earth; in edges on a graph.
    pub length: f64,
    /// The line integral of the field, in the order of the path.
    pub circulation: Option<f64>,
    /// The rows that it passes through, or for a graph the places of its nodes in their order.
    pub rows: Vec<usize>,
    /// The names of those nodes, for a graph.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<String>,
}

impl FlowResult {
    /// The loops, with their rows counted among the kept ones.
    pub(super) fn kept_loops(&self, rows: &crate::job::Rows) -> Vec<FoundLoop> {
        let mut loops = self.loops.clone();
        let places = loops.iter_mut().flat_map(|path| &mut path.rows);
        places.for_each(|row| *row = rows.among_kept(*row));
        loops
    }
}

/// What was chosen and measured on a point cloud.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CloudFindings {
    /// The columns of the positions.
    pub position: Vec<String>,
    /// The columns of the vectors.
    pub vector: Vec<String>,
    /// The column that names the tracks.
    pub track: Option<String>,
    /// The column that orders them.
    pub time: Option<String>,
    /// Whether the positions are on the Earth, so that lengths are in km.
    pub lon_lat: bool,
    /// The position that holds nearly all the variance, if one does and the positions were not named.
    #[serde(default)]
    pub dominant_column: Option<crate::DominantColumn>,
    /// The number of landmarks.
    pub landmarks: usize,
    /// The number of those that the eigenvalues are of.
    #[serde(default)]
    pub spectrum_landmarks: usize,
    /// No row is farther from a landmark.
    pub resolution: f64,
    /// The dimension used.
    pub intrinsic_dim: usize,
    /// The scale, and the holes at other scales.
    #[serde(flatten)]
    pub topology: Topology,
    /// The smallest eigenvalues of the Helmholtzian, ascending, with its zeros.
    pub eigenvalues: Vec<f64>,
    /// The kind of each one's flow.
    pub eigenvalue_kinds: Vec<FlowKind>,
    /// The first eigenvalue after the zeros.
    pub eigenvalue_gap: Option<f64>,
    /// Whether the eigenvalues converged.
    pub converged: bool,
    /// The constants a and b of the Helmholtzian.
    pub constants: [f64; 2],
    /// The share of the given vectors' energy that the smoothed field leaves out.
    pub residual: Option<f64>,
    /// The settings given.
    pub settings: FlowAnalysis,
}

/// What was chosen and measured on a graph.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GraphFindings {
    /// The number of nodes.
    pub nodes: usize,
    /// 0 for an undirected graph, and 1 if no edge is returned.
    pub asymmetry: f64,
    /// The eigenvalues of the largest piece's coordinates.
    pub eigenvalues: Vec<f64>,
    /// Whether the mean degree was added to every degree.
    pub regularized: bool,
    /// Whether the eigenvalues converged.
    pub converged: bool,
    /// The settings given for the embedding.
    pub embedding: DirectedEmbedding,
    /// Those for the decomposition, unless it was left out.
    pub decomposition: Option<GraphFlow>,
}

impl FlowResult {
    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FLOW.open(path.as_ref())
    }

    pub(super) fn new(
        data: &Path,
        rows: usize,
        operator: Option<&Helmholtzian>,
        notes: Vec<Message>,
        cx: &Context,
    ) -> Self {
        Self {
            stamp: FLOW.stamp(),
            data: data.display().to_string(),
            rows,
            dropped_rows: Vec::new(),
            betti_1: operator.map(Helmholtzian::betti_1),
            loops: Vec::new(),
            shortest: false,
            energy: None,
            smoothing: None,
            edges: operator.map_or(0, |operator| operator.edges().len()),
            triangles: operator.map_or(0, |operator| operator.triangles().len()),
            pieces: operator.map_or(0, |operator| operator.pieces().n_clusters()),
            points: None,
            graph: None,
            notes,
            backend: cx.backend().name().to_owned(),
            files: Vec::new(),
        }
    }
}
