//! The jobs of `flow`.

pub(crate) mod example;
mod graph;
mod input;
mod job;
mod page;
mod result;
mod summary;
mod times;
mod view;

pub use graph::GraphFlowJob;
pub use job::FlowJob;
pub use result::{CloudFindings, FlowResult, FoundLoop, GraphFindings};
