//! Molecular trajectories. Each format's reader fills [`Frames`].

mod atoms;
mod dcd;
mod frames;
mod gro;
mod md17;
mod pdb;
#[cfg(feature = "xtc")]
mod xtc;
mod xyz;

use std::io::BufReader;
use std::path::Path;

use levelset_core::{Context, Error, Result, Setting, Trajectory, Within, message};

use crate::arrays::Archive;
use crate::cancel::Cancel;
use crate::lines::Lines;
use crate::source::{self, Source, extension};
use crate::{Contents, Input};
use atoms::Atoms;
use frames::Frames;

type TextReader = fn(Lines, &mut Frames) -> Result<()>;

fn text_reader(path: &Path) -> Option<TextReader> {
    match extension(path).as_str() {
        "xyz" | "extxyz" => Some(xyz::read),
        "pdb" | "ent" => Some(pdb::read),
        "gro" => Some(gro::read),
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
        "xtc" | "dcd" => true,
        "npz" => look(|source| match source {
            Source::Npz(file, None) => Ok(md17::members(&Archive::open(file)?).is_some()),
            _ => Ok(false),
        }),
        "xyz" => !look(|source| match source {
            Source::Text(text) => xyz::is_table(Lines::new(text)),
            _ => Ok(false),
        }),
        _ => text_reader(path).is_some(),
    }
}

/// Reads XYZ, extended XYZ, PDB, GRO, MD17's `.npz`, XTC or DCD, with notes on what was assumed.
///
/// `topology` is a PDB, GRO or XYZ file whose first frame names the atoms. XTC and DCD need one; for
/// the others it replaces their own names. The positions are held once, at 8 bytes per number.
///
/// # Errors
/// If a frame is cut short or differs in its atoms from the first or from the topology, an element is
/// unknown, or a coordinate is not finite.
pub fn read_trajectory(
    input: impl Into<Input>,
    topology: Option<&Input>,
    cx: &Context,
) -> Result<(Trajectory, Vec<String>)> {
    let input = input.into();
    let path = input.name();
    let topology = topology.map(|topology| read_topology(topology, cx)).transpose()?;
    source::read(&input, cx, |source| {
        let mut frames = Frames::all(topology.as_ref().map(|atoms| atoms.elements.len()));
        match (source, extension(path).as_str(), text_reader(path)) {
            (Source::Memory(Contents::Trajectory(frames)), ..) => return Ok((frames, Vec::new())),
            (Source::Npz(file, _), ..) => md17::read(Archive::open(file)?, &mut frames)?,
            (Source::Text(text), _, Some(read)) => read(Lines::new(text), &mut frames)?,
            #[cfg(not(feature = "xtc"))]
            (_, "xtc", _) => return Err(crate::formats::left_out("XTC", "xtc")),
            #[cfg_attr(not(feature = "xtc"), allow(unreachable_patterns))]
            (_, "xtc" | "dcd", _) if topology.is_none() => {
                return Err(Error::input(message![
                    "it does not name its atoms; give a PDB, GRO or XYZ file of them as ",
                    Setting::new("topology")
                ]));
            }
            // Without a byte-order mark, bytes come through as they are.
            #[cfg(feature = "xtc")]
            (Source::Text(bytes), "xtc", _) => xtc::read(BufReader::new(bytes), &mut frames)?,
            (Source::Text(bytes), "dcd", _) => dcd::read(BufReader::new(bytes), &mut frames)?,
            _ => {
                return Err(Error::input(
                    "it is not a known kind of trajectory; give a .xyz, .extxyz, .pdb, .gro, .xtc \
                     or .dcd file, or a .npz file as in MD17",
                ));
            }
        }
        let atoms = topology.map_or_else(|| frames.identify(), Ok)?;
        frames.finish(atoms)
    })
}

fn read_topology(input: &Input, cx: &Context) -> Result<Atoms> {
    let Some(read) = text_reader(input.name()) else {
        let fault = Error::input("a topology must be a .pdb, .gro or .xyz file; convert it to one");
        return Err(fault).within(input.display());
    };
    source::read(input, cx, |source| {
        let Source::Text(text) = source else {
            return Err(Error::input(
                "it is not what its extension says; give a PDB, GRO or XYZ file",
            ));
        };
        let mut frames = Frames::first();
        read(Lines::new(text), &mut frames)?;
        frames.identify()
    })
}

/// Whether a trajectory with this `extension` is not text.
pub(crate) fn is_binary(extension: &str) -> bool {
    matches!(extension, "xtc" | "dcd")
}
