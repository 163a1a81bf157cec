//! Proving that every clustering as good as yours lies within ε of it.
//!
//! On data in memory, [`Certifier`] proves that for given labels, and [`Certificate`] checks the proof. [`ClusterAnalysis`]
//! also chooses K, clusters, trims and seeks rivals, for any [`Criterion`]. [`CertifyJob`] and [`VerifyJob`] work on files, as
//! the commands do. [`NetworkCertifier`], [`NetworkAnalysis`] and [`NetworkJob`] judge a graph's clusterings by a model's fit,
//! and [`PopulationTest`] and [`PopulationJob`] speak of the population behind a sample.

pub use levelset_jobs::certify::*;
pub use levelset_validate::analysis::*;
pub use levelset_validate::certificate::{
    Bound, Certificate, Certified, Certifier, Claims, ClusterBound, CorrelationClustering,
    NormalizedCut, Relaxation, Settled, SlackPoint, Space, SumOfSquares, Tier, TierResult,
    WeightedSumOfSquares,
};
pub use levelset_validate::network::{
    Network, NetworkCertificate, NetworkCertified, NetworkCertifier, NetworkModel,
};
pub use levelset_validate::population::{
    PopulationCertificate, PopulationClaims, PopulationTest, PopulationTested, Protocol,
};
pub use levelset_validate::{Dependence, dependence, indistinct_in_graph, indistinct_in_points};
pub use levelset_validate::{Reclustering, Resampling, Stability};
