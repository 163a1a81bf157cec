//! Flows, loops and directed graphs on a manifold.
//!
//! [`FlowAnalysis`] takes a point cloud, with or without a vector field. [`Helmholtzian`] is the
//! operator beneath it. [`GraphFlow`] takes flows on a graph's edges, and [`DirectedEmbedding`] finds
//! coordinates and a field for a directed graph. `docs/flow.md` gives the methods and their limits.

mod analysis;
mod cohomology;
mod complex;
mod directed;
mod field;
mod globe;
mod graph_flow;
mod helmholtzian;
mod landmarks;
mod network;
mod topology;

pub use analysis::{FlowAnalysis, FlowFit};
pub use directed::{DirectedEmbedding, DirectedFit};
pub use field::{FieldFit, track_velocities};
pub use globe::Globe;
pub use graph_flow::{GraphFlow, GraphFlowFit};
pub use helmholtzian::{
    Decomposition, Energy, FlowKind, Helmholtzian, Loop, Loops, Smoothed, Smoothing, Spectrum,
};
pub use topology::{Hole, Topology, barcode};
