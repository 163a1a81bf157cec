//! How a job reads a trajectory.

use derive_setters::Setters;
use levelset_core::Trajectory;
use levelset_core::{Context, Error, Matrix, Message, Result, Setting, Within, message};
use levelset_explain::{Featurization, Featurizer, Molecule};
pub(crate) use levelset_io::is_trajectory;
use levelset_io::{Input, read_trajectory};
use serde::{Deserialize, Serialize};

use crate::job::messages;

/// How a job reads its data if that is a trajectory.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct TrajectoryOptions {
    /// A PDB, GRO or XYZ file that names the atoms. XTC and DCD need one.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", help_heading = "Trajectories"))]
    pub topology: Option<Input>,
    /// The atoms, and what describes a frame.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub featurization: Featurization,
}

impl TrajectoryOptions {
    /// Fails if any was set for `input`, which is no trajectory. Its reader names a missing file.
    pub(crate) fn check_unused(&self, input: &Input) -> Result<()> {
        if *self == Self::default() || !input.is_stored() {
            return Ok(());
        }
        let fault = message![
            "it is not a trajectory; leave out ",
            Setting::new("atoms"),
            ", ",
            Setting::new("features"),
            " and ",
            Setting::new("topology")
        ];
        Err(Error::input(fault).within(input.display()))
    }

    /// The molecule in `input` with the notes on it, or nothing if that is a table.
    pub(crate) fn read(
        &self,
        input: &Input,
        columns: &[String],
        cx: &Context,
    ) -> Result<Option<(Molecule, Vec<Message>)>> {
        if !is_trajectory(input) {
            return self.check_unused(input).map(|()| None);
        }
        let (trajectory, mut notes) = self.frames(input, columns, cx)?;
        let molecule =
            Molecule::new(&trajectory, &self.featurization, cx).within(input.display())?;
        notes.extend(molecule.notes().iter().cloned());
        Ok(Some((molecule, notes)))
    }

    /// As [`read`](Self::read), for a method that needs only the features.
    pub(crate) fn features(
        &self,
        input: &Input,
        columns: &[String],
        cx: &Context,
    ) -> Result<Option<(Featurizer, Matrix, Vec<Message>)>> {
        Ok(self.read(input, columns, cx)?.map(|(molecule, mut notes)| {
            let (featurizer, x) = molecule.into_features();
            notes.push(message!["Each frame is described by {featurizer}."]);
            (featurizer, x, notes)
        }))
    }

    pub(crate) fn frames(
        &self,
        input: &Input,
        columns: &[String],
        cx: &Context,
    ) -> Result<(Trajectory, Vec<Message>)> {
        if !columns.is_empty() {
            let fault = message![
                "a trajectory has no columns to pick; leave out ",
                Setting::new("columns")
            ];
            return Err(Error::input(fault).within(input.display()));
        }
        let (frames, notes) = read_trajectory(input, self.topology.as_ref(), cx)?;
        Ok((frames, messages(notes)))
    }
}
