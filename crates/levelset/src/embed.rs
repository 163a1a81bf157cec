//! Manifold learning, with its distortion measured.
//!
//! [`Embedder`] and [`Distortion`] work on arrays. [`EmbedJob`] and [`DistortionJob`] work on files,
//! as the commands do.
//!
//! ```
//! use levelset::embed::Embedder;
//! use levelset::{Matrix, TrainedModel};
//!
//! let cx = levelset::context();
//! let circle = Matrix::from_shape_fn((400, 2), |(i, axis)| {
//!     let (sin, cos) = (std::f64::consts::TAU * i as f64 / 400.0).sin_cos();
//!     [cos, sin][axis]
//! });
//! let embedding = Embedder::default().fit(circle.view(), &cx)?;
//! assert_eq!(embedding.findings.intrinsic_dim, Some(1));
//! assert!((embedding.findings.pieces[0].eigenvalues[0] - 1.0).abs() < 0.02);
//! assert_eq!(embedding.model.unwrap().eval(circle.view(), &cx)?, embedding.coordinates);
//! # Ok::<(), levelset::Error>(())
//! ```

pub use levelset_jobs::embed::*;
pub use levelset_manifold::{
    BandwidthScore, Components, Data, DimensionEstimate, Distortion, DistortionSummary, Embedder,
    Embedding, EmbeddingModel, Findings, Geometry, Kernel, Method, Metric, Neighborhoods,
    PieceFindings, Placed, Placement, SearchRecord, Selection, SolverRecord, Umap,
};
