//! Molecular trajectories as tables of features, for any method.
//!
//! ```
//! use levelset::Seed;
//! use levelset::molecule::{Featurization, Molecule, rigid_ethanol};
//!
//! let trajectory = rigid_ethanol(200, 0.02, Seed::new(0))?;
//! let molecule = Molecule::new(&trajectory, &Featurization::default(), &levelset::context())?;
//! assert_eq!(molecule.features().dim(), (200, 27));
//! assert_eq!(molecule.torsions().iter().filter(|torsion| torsion.moves).count(), 2);
//! # Ok::<(), levelset::Error>(())
//! ```

pub use levelset_core::Trajectory;
pub use levelset_explain::{
    BondTorsion, Family, Features, Featurization, Featurizer, Molecule, rigid_ethanol,
};
pub use levelset_io::{TrajectoryReader, read_trajectory};
pub use levelset_jobs::molecule::*;
