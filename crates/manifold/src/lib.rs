//! Embeddings, with their metric, bandwidth and dimension.
//!
//! An [`Embedder`] merges equal rows, finds neighbours, splits the graph into connected pieces, fits
//! each with one [`Method`], and measures what the result does to lengths. [`Distortion`] measures
//! that for anyone's embedding.

mod distortion;
mod embedding;
mod fit;
mod geometry;
mod layout;
mod methods;
mod model;
mod rows;
mod settings;
mod similarities;
mod survey;
mod wiring;

pub use distortion::{Distortion, DistortionSummary, Geometry};
pub use embedding::{Embedding, Findings, PieceFindings};
pub use geometry::{
    BandwidthScore, DimensionEstimate, Metric, Neighborhoods, Placement, Selection, count_slope,
    geometric_consistency, levina_bickel,
};
pub use methods::SolverRecord;
pub use methods::umap::Umap;
pub use model::{EmbeddingModel, ModelOutline, Placed};
pub use settings::{Components, Embedder, Kernel, Method};
pub use survey::{Data, SearchRecord};
