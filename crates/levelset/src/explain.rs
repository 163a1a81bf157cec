//! Which few functions of a dictionary parametrise a manifold or a latent space.
//!
//! An [`Explainer`] works on arrays, with [`Functions`] or a [molecule](crate::molecule)'s dictionary.
//! [`ExplainJob`] works on files, as the command does.
//!
//! ```
//! use levelset::Seed;
//! use levelset::explain::{Embedded, Explainer, diffusion_coordinates};
//! use levelset::molecule::{Family, Featurization, Molecule, rigid_ethanol};
//!
//! let (cx, seed) = (levelset::context(), Seed::new(0));
//! let molecule = Molecule::new(&rigid_ethanol(1000, 0.02, seed)?, &Featurization::default(), &cx)?;
//! let (x, dictionary) = (molecule.features(), molecule.dictionary(&[Family::Torsions])?);
//! let embed = |dim| diffusion_coordinates(x, dim, seed, &cx);
//! let found = Explainer::default().manifold_lasso(x, Embedded::Computed(&embed), &dictionary, &cx)?;
//! assert_eq!(found.values.dim(), (1000, 2));
//! # Ok::<(), levelset::Error>(())
//! ```

pub use levelset_explain::{
    Answer, Candidate, Dictionary, DimensionSource, Embedded, Evidence, Explainer, Explanation,
    Findings, Function, Functions, Incoherence, Omission, PathPoint, Reason, Selected, Slow,
    Verdict,
};
pub use levelset_jobs::explain::*;
