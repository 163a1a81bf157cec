//! Flows, loops and directed graphs on a manifold.
//!
//! [`FlowAnalysis`], [`GraphFlow`] and [`DirectedEmbedding`] work on arrays. [`FlowJob`] and
//! [`GraphFlowJob`] work on files, as the command does.
//!
//! ```
//! use levelset::Matrix;
//! use levelset::flow::FlowAnalysis;
//!
//! let circle = Matrix::from_shape_fn((200, 2), |(i, axis)| {
//!     let (sin, cos) = (std::f64::consts::TAU * i as f64 / 200.0).sin_cos();
//!     [cos, sin][axis]
//! });
//! let fit = FlowAnalysis::default().fit(circle.view().into(), None, &levelset::context())?;
//! assert_eq!(fit.helmholtzian.betti_1(), 1);
//! assert!(fit.topology.stable);
//! # Ok::<(), levelset::Error>(())
//! ```

pub use levelset_flow::{
    Decomposition, DirectedEmbedding, DirectedFit, Energy, FieldFit, FlowAnalysis, FlowFit,
    FlowKind, Globe, GraphFlow, GraphFlowFit, Helmholtzian, Hole, Loop, Loops, Smoothed, Smoothing,
    Spectrum, Topology, track_velocities,
};
pub use levelset_jobs::flow::*;
