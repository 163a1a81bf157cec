//! Everything that a verified claim rests on. `docs/checker.md` lists the files in reading order.
//!
//! Each kind of certificate has a `verify`, which proves its claims again from the data. The searches
//! that find certificates are in `levelset-validate`. They call this crate, which cannot call them.

pub mod certificate;
mod cholesky;
mod claims;
mod distance;
pub mod factor;
mod fingerprint;
pub mod losses;
pub mod network;
pub mod population;
mod relaxation;
pub mod rounding;

pub use certificate::Settled;
pub use claims::{Bound, Claims, ClusterBound, check_slack};
pub use relaxation::{Relaxation, Space};
