//! Proving that every clustering as good as yours lies within ε of it.
//!
//! [`Certifier`] and [`Certificate`] work on data in memory. [`CertifyJob`] and [`VerifyJob`] work on
//! files, as the commands do. [`NetworkCertifier`] and [`NetworkJob`] judge a graph's clusterings by
//! a model's fit, and [`PopulationTest`] and [`PopulationJob`] speak of the population behind a sample.

mod choose;
pub(crate) mod earlier;
mod graph;
mod input;
mod job;
mod labels;
mod network;
mod page;
pub(crate) mod parts;
mod population;
mod request;
mod result;
mod scope;
mod subject;
mod summary;
mod verify;

pub(crate) use input::{Table, read_draws};
pub use job::CertifyJob;
pub use levelset_validate::certificate::{
    Bound, Certificate, Certified, Certifier, Claims, ClusterBound, CorrelationClustering,
    NormalizedCut, Relaxation, SlackPoint, Space, SumOfSquares, Tier, TierResult,
};
pub use levelset_validate::network::{
    Network, NetworkCertificate, NetworkCertified, NetworkCertifier, NetworkModel,
};
pub use levelset_validate::population::{
    PopulationCertificate, PopulationClaims, PopulationTest, PopulationTested,
};
pub use levelset_validate::{indistinct_in_graph, indistinct_in_points};
pub use network::{NetworkJob, NetworkResult};
pub(crate) use page::plane;
pub use population::{PopulationJob, PopulationResult};
pub use result::{CertifyResult, ChoiceOfK, OneK, OtherClustering, Separation};
pub(crate) use scope::Selection;
pub use verify::{VerifyJob, VerifyResult};
