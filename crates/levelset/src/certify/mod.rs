//! Proving that every clustering as good as yours lies within ε of it.
//!
//! [`Certifier`] and [`Certificate`] work on data in memory. [`CertifyJob`] and [`VerifyJob`] work on
//! files, as the commands do.

mod choose;
mod job;
mod labels;
mod page;
mod result;
mod subject;
mod summary;
mod verify;

pub use job::CertifyJob;
pub use levelset_validate::certificate::{
    Bound, Certificate, Certified, Certifier, Claims, ClusterBound, NormalizedCut, Relaxation,
    SlackPoint, SumOfSquares, Tier, TierResult,
};
pub use result::{CertifyResult, ChoiceOfK, OneK, OtherClustering, Separation};
pub use verify::{VerifyJob, VerifyResult};
