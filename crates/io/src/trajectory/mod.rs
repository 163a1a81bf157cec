//! Molecular trajectories. Each format's reader fills [`Frames`].

mod atoms;
mod big_endian;
mod dcd;
mod frames;
mod gro;
mod lammps;
mod md17;
mod netcdf;
mod pdb;
mod prmtop;
mod psf;
mod trr;
#[cfg(feature = "xtc")]
mod xtc;
mod xyz;

use std::io::{BufRead, BufReader};
use std::num::NonZero;
use std::path::Path;

use derive_setters::Setters;
use levelset_core::{Context, Error, Result, Setting, Trajectory, Within, message};

use crate::arrays::Archive;
use crate::cancel::Cancel;
use crate::lines::Lines;
use crate::source::{self, Source, extension};
use crate::{Contents, Input, unread};
use atoms::Atoms;
use frames::{Chooser, Frames};

type TextReader = fn(Lines, &mut Frames) -> Result<()>;
type BinaryReader = fn(Box<dyn BufRead>, &mut Frames) -> Result<()>;

fn binary_reader(extension: &str) -> Option<BinaryReader> {
    match extension {
        #[cfg(feature = "xtc")]
        "xtc" => Some(xtc::read),
        #[cfg(not(feature = "xtc"))]
        "xtc" => Some(|_, _| Err(crate::formats::left_out("XTC", "xtc"))),
        "trr" => Some(trr::read),
        "dcd" => Some(dcd::read),
        "nc" | "ncdf" | "netcdf" => Some(netcdf::read),
        _ => None,
    }
}

fn text_reader(path: &Path) -> Option<TextReader> {
    match extension(path).as_str() {
        "xyz" | "extxyz" => Some(xyz::read),
        "pdb" | "ent" => Some(pdb::read),
        "gro" => Some(gro::read),
        "lammpstrj" | "lammpsdump" | "dump" => Some(lammps::read),
        _ => None,
    }
}

/// Whether `input` is for [`read_trajectory`], going by its extension.
///
/// A `.npz` file must have the arrays of MD17, and a `.xyz` file must not be a table of points.
pub fn is_trajectory(input: impl Into<Input>) -> bool {
    let input = input.into();
    let Some(path) = input.path() else {
        return matches!(input.contents(), Some(Contents::Trajectory(_)));
    };
    // Looking into a pipe would use it up.
    let look = |test: fn(Source) -> Result<bool>| {
        path.is_file() && source::read(&input, Cancel::default(), test).unwrap_or(false)
    };
    match extension(path).as_str() {
        // Other fields keep tables in NetCDF, and those are refused as what they are.
        "nc" => look(|source| match source {
            Source::Frames(bytes) => Ok(netcdf::may_have_frames(BufReader::new(bytes))),
            _ => Ok(false),
        }),
        binary if is_binary(binary) => true,
        "npz" => look(|source| match source {
            Source::Npz(file, None) => Ok(md17::members(&Archive::open(file)?).is_some()),
            _ => Ok(false),
        }),
        "xyz" => !look(|source| match source {
            Source::Text(text) => xyz::is_table(Lines::new(text)),
            _ => Ok(false),
        }),
        // Any program may call its table a dump.
        "dump" => look(|source| match source {
            Source::Text(text) => lammps::starts_as_a_dump(Lines::new(text)),
            _ => Ok(false),
        }),
        _ => text_reader(path).is_some(),
    }
}

/// Reads a trajectory in any of the formats of `docs/files.md`, with notes on what was assumed.
///
/// `topology` is a file that names the atoms. The binary formats need one; for the others it replaces their own
/// names. The positions are held once, at 8 bytes per number. A [`TrajectoryReader`] can hold fewer.
///
/// # Errors
/// If a frame is cut short or differs in its atoms from the first or from the topology, a symbol is no element's, or
/// a coordinate is not finite.
pub fn read_trajectory(
    input: impl Into<Input>,
    topology: Option<&Input>,
    cx: &Context,
) -> Result<(Trajectory, Vec<String>)> {
    TrajectoryReader { topology, ..TrajectoryReader::default() }.read(&[&input.into()], cx)
}

/// Reads some of the frames and atoms of one run or of several.
#[derive(Default, Setters)]
#[setters(prefix = "with_")]
pub struct TrajectoryReader<'a> {
    /// As for [`read_trajectory`].
    topology: Option<&'a Input>,
    /// Keeps the first frame of each file, and one in so many after it.
    stride: Option<NonZero<usize>>,
    /// From the first frame, it gives the atoms whose positions are held.
    #[setters(strip_option)]
    chooser: Option<Chooser<'a>>,
}

impl std::fmt::Debug for TrajectoryReader<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TrajectoryReader")
            .field("topology", &self.topology)
            .field("stride", &self.stride)
            .finish()
    }
}

impl TrajectoryReader<'_> {
    /// The frames of the `runs`, one after another.
    ///
    /// # Errors
    /// As [`read_trajectory`], or if there is no run.
    pub fn read(&self, runs: &[&Input], cx: &Context) -> Result<(Trajectory, Vec<String>)> {
        let first = runs.first().ok_or_else(|| Error::input("no trajectory was given"))?;
        let topology = match (self.topology, first.contents()) {
            (Some(topology), _) => Some(read_topology(topology, cx)?),
            (None, Some(Contents::Trajectory(frames))) => Some(Atoms::of(frames)),
            _ => None,
        };
        let mut frames = Frames::new(topology, self.stride.map_or(1, NonZero::get), self.chooser);
        for run in runs {
            source::read(run, cx, |source| {
                read_run(source, run.name(), &mut frames).and_then(|()| frames.close())
            })?;
        }
        frames.finish().within(first.display())
    }
}

fn read_run(source: Source, path: &Path, frames: &mut Frames) -> Result<()> {
    match (source, text_reader(path), binary_reader(&extension(path))) {
        (Source::Memory(Contents::Trajectory(held)), ..) => {
            for (frame, positions) in held.positions.rows().into_iter().enumerate() {
                if frame > 0 && held.restarts.binary_search(&frame).is_ok() {
                    frames.close()?;
                }
                frames.current.extend(positions);
                frames.end(std::array::from_fn(|at| {
                    held.cells.as_ref().map_or(0.0, |cells| cells[[frame, at]])
                }))?;
            }
            Ok(())
        }
        (Source::Npz(file, _), ..) => md17::read(Archive::open(file)?, frames),
        (Source::Text(text), Some(read), _) => read(Lines::new(text), frames),
        (.., Some(_)) if frames.is_first() && !frames.has_topology() => {
            Err(Error::input(message![
                "it does not name its atoms; give a PDB, GRO, PSF, prmtop or XYZ file of them as ",
                Setting::new("topology")
            ]))
        }
        (Source::Frames(bytes), _, Some(read)) => read(Box::new(BufReader::new(bytes)), frames),
        _ => Err(Error::input(
            "it is not a known kind of trajectory; give a .xyz, .extxyz, .pdb, .gro, .xtc, .trr, .dcd, .nc or \
             .lammpstrj file, or a .npz file as in MD17",
        )),
    }
}

fn read_topology(input: &Input, cx: &Context) -> Result<Atoms> {
    source::read(input, cx, |source| {
        match (source, extension(input.name()).as_str(), text_reader(input.name())) {
            (Source::Text(text), "psf", _) => psf::read(Lines::new(text)),
            (Source::Text(text), "prmtop" | "parm7" | "top", _) => prmtop::read(Lines::new(text)),
            (Source::Text(text), _, Some(read)) => {
                let mut frames = Frames::first();
                read(Lines::new(text), &mut frames)?;
                frames.into_atoms()
            }
            (_, "tpr", _) => Err(unread::named(
                "a GROMACS run input",
                "convert it with gmx editconf -o atoms.gro",
            )),
            _ => Err(Error::input(
                "a topology must be a .pdb, .gro, .psf, .prmtop or .xyz file; convert it to one",
            )),
        }
    })
}

/// Whether a trajectory with this `extension` is not text.
pub(crate) fn is_binary(extension: &str) -> bool {
    binary_reader(extension).is_some()
}
