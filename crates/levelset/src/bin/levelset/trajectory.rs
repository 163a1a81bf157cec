//! The arguments of every command that reads a trajectory.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use levelset::internal::Given;
use levelset::molecule::{Featurization, TrajectoryOptions};

use crate::values::choices;

#[derive(Args)]
#[command(next_help_heading = "Trajectories")]
pub struct Trajectory {
    /// all, heavy, backbone, or a list of indices from 0, ranges, and names of atoms, residues or
    /// elements: 0-8,12,CA,LIG
    #[arg(long, value_name = "WHICH", default_value = "all")]
    atoms: String,
    /// What describes a frame
    #[arg(long, ignore_case = true, default_value = "aligned")]
    features: Features,
    /// A PDB, GRO or XYZ file that names the atoms; XTC and DCD need one
    #[arg(long, value_name = "FILE")]
    topology: Option<PathBuf>,
}

impl Trajectory {
    pub fn options(&self) -> TrajectoryOptions {
        let how =
            Featurization::default().with_atoms(&self.atoms).with_features(self.features.into());
        TrajectoryOptions::default()
            .with_featurization(how)
            .given(self.topology.as_ref(), TrajectoryOptions::with_topology)
    }
}

choices!(Features => levelset::molecule::Features {
    /// Coordinates, with each molecule turned onto its mean shape
    Aligned,
    /// The same with all the atoms as one body
    AlignedTogether,
    /// The distances between all pairs of atoms
    Distances,
    /// 50 principal components of the angles of all triangles, as published
    Angles,
});
