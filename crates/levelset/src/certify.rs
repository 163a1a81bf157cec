//! Proving that every clustering as good as yours lies within ε of it.
//!
//! [`Certifier`] and [`Certificate`] work on data in memory. [`CertifyJob`] and [`VerifyJob`] work on
//! files, as the commands do. [`NetworkCertifier`] and [`NetworkJob`] judge a graph's clusterings by
//! a model's fit, and [`PopulationTest`] and [`PopulationJob`] speak of the population behind a sample.

pub use levelset_jobs::certify::*;
pub use levelset_validate::certificate::{
    Bound, Certificate, Certified, Certifier, Claims, ClusterBound, CorrelationClustering,
    NormalizedCut, Relaxation, SlackPoint, Space, SumOfSquares, Tier, TierResult,
};
pub use levelset_validate::network::{
    Network, NetworkCertificate, NetworkCertified, NetworkCertifier, NetworkModel,
};
pub use levelset_validate::population::{
    PopulationCertificate, PopulationClaims, PopulationTest, PopulationTested, Protocol,
};
pub use levelset_validate::{indistinct_in_graph, indistinct_in_points};
