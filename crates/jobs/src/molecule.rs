//! How a job reads a trajectory.

use std::num::NonZero;

use derive_setters::Setters;
use levelset_core::Trajectory;
use levelset_core::{Context, Error, Matrix, Message, Result, Setting, Within, message};
use levelset_explain::{Featurization, Featurizer, Molecule};
pub(crate) use levelset_io::is_trajectory;
use levelset_io::{Input, TrajectoryReader};
use serde::{Deserialize, Serialize};

use crate::job::messages;

/// Where the frames of a trajectory come from, beside the data's own file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default)]
#[setters(
    prefix = "with_",
    generate_delegates(ty = "TrajectoryOptions", field = "frames"),
    generate_delegates(ty = "crate::TransformJob", field = "frames"),
    generate_delegates(ty = "crate::certify::VerifyJob", field = "frames")
)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct FrameOptions {
    /// A PDB, GRO, PSF, prmtop or XYZ file that names the atoms. XTC, TRR, DCD and NetCDF need one.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", help_heading = "Trajectories"))]
    pub(crate) topology: Option<Input>,
    /// Further runs of the same atoms, whose frames follow those of the data.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", num_args = 1.., help_heading = "Trajectories"))]
    pub(crate) replicas: Vec<Input>,
    /// Reads one frame in so many of each run. Rows and lags then count the frames that were read.
    #[setters(into)]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Trajectories"))]
    pub(crate) stride: Option<usize>,
}

/// How a job reads its data if that is a trajectory.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct TrajectoryOptions {
    #[setters(skip)]
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) frames: FrameOptions,
    /// The atoms, and what describes a frame.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub featurization: Featurization,
}

impl FrameOptions {
    pub(crate) fn files(&self) -> impl Iterator<Item = &Input> {
        self.topology.iter().chain(&self.replicas)
    }
}

impl From<FrameOptions> for TrajectoryOptions {
    fn from(frames: FrameOptions) -> Self {
        Self { frames, ..Self::default() }
    }
}

impl TrajectoryOptions {
    /// Each option, and whether it was given.
    pub(crate) fn given(&self) -> [(&'static str, bool); 5] {
        let (own, default) = (&self.featurization, Featurization::default());
        [
            ("atoms", own.atoms != default.atoms),
            ("features", own.features != default.features),
            ("topology", self.frames.topology.is_some()),
            ("replicas", !self.frames.replicas.is_empty()),
            ("stride", self.frames.stride.is_some()),
        ]
    }

    /// Fails if any was set for `input`, which is no trajectory. Its reader names a missing file.
    pub(crate) fn check_unused(&self, input: &Input) -> Result<()> {
        let Some((name, _)) = self.given().into_iter().find(|own| own.1 && input.is_stored())
        else {
            return Ok(());
        };
        Err(Error::input(message!["it is not a trajectory; leave out ", Setting::new(name)])
            .within(input.display()))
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
        let (trajectory, mut notes) = self.frames(input, columns, None, cx)?;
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

    /// The frames of the atoms that these options need, or that a `fitted` featuriser does.
    pub(crate) fn frames(
        &self,
        input: &Input,
        columns: &[String],
        fitted: Option<&Featurizer>,
        cx: &Context,
    ) -> Result<(Trajectory, Vec<Message>)> {
        if !columns.is_empty() {
            let fault = message![
                "a trajectory has no columns to pick; leave out ",
                Setting::new("columns")
            ];
            return Err(Error::input(fault).within(input.display()));
        }
        let FrameOptions { topology, replicas, stride } = &self.frames;
        let zero = || Error::parameter(Setting::new("stride"), 0, "at least 1");
        let stride = stride.map(|stride| NonZero::new(stride).ok_or_else(zero)).transpose()?;
        let needed = |first: &Trajectory| match fitted {
            Some(fitted) => Ok(fitted.needed_atoms()),
            None => self.featurization.needed_atoms(first, cx),
        };
        let reader = TrajectoryReader::default()
            .with_topology(topology.as_ref())
            .with_stride(stride)
            .with_chooser(&needed);
        let (frames, notes) =
            reader.read(&Vec::from_iter([input].into_iter().chain(replicas)), cx)?;
        Ok((frames, messages(notes)))
    }
}
