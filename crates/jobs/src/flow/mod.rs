//! The jobs of `flow`.

mod graph;
mod input;
mod job;
mod page;
mod result;
mod summary;
mod view;

pub use graph::GraphFlowJob;
pub use job::FlowJob;
pub use result::{CloudFindings, FlowResult, FoundLoop, GraphFindings};
