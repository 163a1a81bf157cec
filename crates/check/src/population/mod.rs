//! The checker of a [`PopulationCertificate`]: from a certificate on a sample to a claim about the
//! population. `docs/population.md` has the assumptions and the mathematics.

mod dependence;
mod protocol;
mod stored;
mod trial;

pub use dependence::{Dependence, dependence, refuted_independence};
pub use protocol::{Protocol, risk};
pub use stored::PopulationCertificate;
pub use trial::{PopulationClaims, Problem, Trial};
