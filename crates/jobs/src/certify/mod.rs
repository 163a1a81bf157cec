//! The jobs of `certify` and `verify`.

mod graph;
mod input;
mod job;
mod labels;
mod network;
mod page;
pub(crate) mod parts;
mod picture;
mod population;
mod prepared;
mod remarks;
mod request;
mod result;
mod scope;
mod subject;
mod summary;
mod verify;

pub(crate) use input::{Table, read_draws, read_unprepared_draws};
pub use job::CertifyJob;
pub use network::{NetworkJob, NetworkResult};
pub use page::report;
pub use population::{PopulationJob, PopulationResult};
pub use result::{CertifyResult, ClusterStability, OtherClustering, Resamples};
pub(crate) use scope::Selection;
pub use verify::{VerifyJob, VerifyResult};
