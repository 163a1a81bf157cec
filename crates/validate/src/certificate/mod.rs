//! Proofs that every clustering as good as a given one lies within ε of it.
//!
//! A [`Certifier`] searches for a proof, and [`Certificate::verify`] checks one. Only the crate
//! `levelset-check` has to be right for a verified claim to be true; the search may be as wrong as it
//! likes. `docs/proofs.md` has the mathematics.

mod search;

pub use levelset_check::certificate::Certificate;
pub use levelset_check::certificate::partitioned::PartitionedCertificate;
pub use levelset_check::losses::{
    CorrelationClustering, NormalizedCut, SumOfSquares, WeightedSumOfSquares,
};
pub use levelset_check::{Bound, Claims, ClusterBound, Relaxation, Settled, Space};
pub use search::{Certified, CertifiedParts, Certifier, SlackPoint, Tier, TierResult};
