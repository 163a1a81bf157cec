//! Proofs that every clustering of a graph whose model fits as well as a given one's lies within ε
//! of it. The graph need not come from any model.
//!
//! Only the crate `levelset-check` has to be right for a verified claim to be true. `docs/networks.md`
//! has the mathematics.

mod search;

pub use levelset_check::network::{Network, NetworkCertificate, NetworkModel};
pub use search::{NetworkCertified, NetworkCertifier};
pub(crate) use search::{PATIENCE, eigengap_witnesses};
