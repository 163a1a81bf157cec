//! How a job reads a trajectory.

use derive_setters::Setters;
use levelset_core::Trajectory;
use levelset_core::{Context, Error, Matrix, Result, Within};
use levelset_explain::{Featurization, Featurizer, Molecule};
pub(crate) use levelset_io::is_trajectory;
use levelset_io::{Input, read_trajectory};
use serde::{Deserialize, Serialize};

/// How a job reads its data if that is a trajectory.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct TrajectoryOptions {
    /// A PDB, GRO or XYZ file that names the atoms. XTC and DCD need one.
    #[setters(into, strip_option)]
    pub topology: Option<Input>,
    /// The atoms, and what describes a frame.
    pub featurization: Featurization,
}

impl TrajectoryOptions {
    /// Fails if any was set for `input`, which is no trajectory. Its reader names a missing file.
    pub(crate) fn check_unused(&self, input: &Input) -> Result<()> {
        if *self == Self::default() || !input.is_stored() {
            return Ok(());
        }
        let fault = "it is not a trajectory; leave out --atoms, --features and --topology";
        Err(Error::input(fault).within(input.display()))
    }

    /// The molecule in `input` with the notes on it, or nothing if that is a table.
    pub(crate) fn read(
        &self,
        input: &Input,
        columns: &[String],
        cx: &Context,
    ) -> Result<Option<(Molecule, Vec<String>)>> {
        if !is_trajectory(input) {
            return self.check_unused(input).map(|()| None);
        }
        let (trajectory, mut notes) = self.frames(input, columns, cx)?;
        let molecule =
            Molecule::new(&trajectory, &self.featurization, cx).within(input.display())?;
        notes.extend(molecule.notes().iter().map(ToString::to_string));
        Ok(Some((molecule, notes)))
    }

    /// As [`read`](Self::read), for a method that needs only the features.
    pub(crate) fn features(
        &self,
        input: &Input,
        columns: &[String],
        cx: &Context,
    ) -> Result<Option<(Featurizer, Matrix, Vec<String>)>> {
        Ok(self.read(input, columns, cx)?.map(|(molecule, mut notes)| {
            let (featurizer, x) = molecule.into_features();
            notes.push(format!("Each frame is described by {featurizer}."));
            (featurizer, x, notes)
        }))
    }

    pub(crate) fn frames(
        &self,
        input: &Input,
        columns: &[String],
        cx: &Context,
    ) -> Result<(Trajectory, Vec<String>)> {
        if !columns.is_empty() {
            let fault = "a trajectory has no columns to pick; leave out --columns";
            return Err(Error::input(fault).within(input.display()));
        }
        read_trajectory(input, self.topology.as_ref(), cx)
    }
}
