//! Which few functions of a dictionary parametrise a manifold: TSLasso and ManifoldLasso.
//!
//! An [`Explainer`] takes data and a [`Dictionary`]. [`Functions`] builds one from formulas, columns
//! and models, and a [`Molecule`] from torsions, angles and distances.

mod design;
mod dictionary;
mod dimension;
mod evidence;
mod findings;
mod global;
mod molecule;
mod refine;
mod regression;
mod run;
mod scene;
mod screen;
mod settings;
mod spread;
mod survey;
mod target;
mod time;
mod vote;

pub use dictionary::{Dictionary, Function, Functions};
pub use findings::{
    Answer, Candidate, DimensionSource, Evidence, Explanation, Findings, Incoherence, Omission,
    PathPoint, Reason, Selected, Slow, Verdict,
};
pub use molecule::{
    BondTorsion, Family, Features, Featurization, Featurizer, Molecule, rigid_ethanol,
};
#[doc(hidden)]
pub use run::FEWEST_STRETCHES;
pub use settings::Explainer;
pub use target::Embedded;
