//! AMBER's trajectories, in the classic and the 64-bit-offset forms of NetCDF. The header lists the variables, and
//! each frame is one record that holds a slice of each. The `netcdf3` crate would allocate whatever counts a damaged
//! header declares, which ends the process.

use std::io::BufRead;

use levelset_core::{Error, Result};

use super::big_endian::{Stream, reals};
use super::frames::{Frames, cell_from_sides, cosine};
use crate::source::damaged;
use crate::{limits, unread};

const FLOAT: u64 = 5;
const DOUBLE: u64 = 6;
/// The count of records in a file that does not say.
const STREAMING: u64 = u32::MAX as u64;

/// A variable that has a slice in each record.
struct Variable {
    name: String,
    /// The lengths of its other dimensions.
    shape: Vec<u64>,
    kind: u64,
    scale: f64,
    bytes: u64,
    begin: u64,
}

struct Header<'a, 'b, R> {
    file: &'a mut Stream<R>,
    frames: &'a Frames<'b>,
}

fn width(kind: u64) -> Result<u64> {
    let widths = [1, 1, 2, 4, 4, 8];
    widths.get((kind as usize).wrapping_sub(1)).copied().ok_or_else(|| damaged("a type is unknown"))
}

impl<R: BufRead> Header<'_, '_, R> {
    fn integer(&mut self) -> Result<u64> {
        self.file.integer(self.frames)
    }

    fn count(&mut self) -> Result<u64> {
        Some(self.integer()?)
            .filter(|&count| count <= limits::MEMBERS as u64)
            .ok_or_else(|| damaged("a list is too long"))
    }

    /// Values are padded to four bytes.
    fn bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        Ok(self.file.take(count.next_multiple_of(4), self.frames)?[..count as usize].to_vec())
    }

    /// A tag, a count, and that many named items.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self, String) -> Result<T>) -> Result<Vec<T>> {
        self.integer()?;
        let count = self.count()?;
        let named = |_| {
            let length = self.count()?;
            let name = String::from_utf8_lossy(&self.bytes(length)?).into_owned();
            item(self, name)
        };
        (0..count).map(named).collect()
    }

    /// Reads a list of attributes, and gives the factor on the values that it has.
    fn scale(&mut self) -> Result<f64> {
        let scales = self.list(|header, name| {
            let (kind, count) = (header.integer()?, header.integer()?);
            let bytes = header.bytes(count * width(kind)?)?;
            let is_scale = name == "scale_factor" && kind >= FLOAT;
            Ok(is_scale.then(|| reals(&bytes, if kind == DOUBLE { 8 } else { 4 }).next()).flatten())
        })?;
        Ok(scales.into_iter().flatten().next().unwrap_or(1.0))
    }

    /// The count of records, and their variables.
    fn read(&mut self) -> Result<(u64, Vec<Variable>)> {
        let has_long_offsets = match &self.bytes(4)?[..] {
            b"CDF\x01" => false,
            b"CDF\x02" => true,
            _ => {
                return Err(Error::input(
                    "it is not in AMBER's form of NetCDF; convert it with cpptraj or MDAnalysis",
                ));
            }
        };
        let (records, lengths) = (self.integer()?, self.list(|header, _| header.integer())?);
        self.scale()?;
        let variables = self.list(|header, name| {
            let length = |id: u64| {
                lengths.get(id as usize).copied().ok_or_else(|| damaged("a dimension is unknown"))
            };
            let shape = (0..header.count()?)
                .map(|_| length(header.integer()?))
                .collect::<Result<Vec<_>>>()?;
            let (scale, kind, bytes) = (header.scale()?, header.integer()?, header.integer()?);
            let high = if has_long_offsets { header.integer()? << 32 } else { 0 };
            let begin = high | header.integer()?;
            // The dimension of the records has the length 0.
            Ok((shape.first() == Some(&0)).then(|| Variable {
                name,
                shape: shape[1..].to_vec(),
                kind,
                scale,
                bytes,
                begin,
            }))
        })?;
        Ok((records, variables.into_iter().flatten().collect()))
    }
}

impl Variable {
    /// Its `count` values in a `record` that starts at the offset `start`.
    fn values(&self, record: &[u8], start: u64, count: u64) -> Result<impl Iterator<Item = f64>> {
        let (width, at) = (width(self.kind)?, (self.begin - start) as usize);
        let bytes = record.get(at..).and_then(|rest| rest.get(..(width * count) as usize));
        let bytes = bytes
            .filter(|_| self.kind >= FLOAT)
            .ok_or_else(|| damaged("a variable does not fit its record"))?;
        Ok(reals(bytes, width as usize).map(|value| self.scale * value))
    }
}

/// Whether it has coordinates in its records, or a fault that [`read`] is to name.
pub fn may_have_frames(file: impl BufRead) -> bool {
    let header = Header { file: &mut Stream::new(file), frames: &Frames::first() }.read();
    header.ok().is_none_or(|(_, variables)| {
        variables.iter().any(|variable| variable.name == "coordinates")
    })
}

pub fn read(file: impl BufRead, frames: &mut Frames) -> Result<()> {
    let mut file = Stream::new(file);
    let (records, variables) = Header { file: &mut file, frames }.read()?;
    let find = |name: &str| variables.iter().find(|variable| variable.name == name);
    let Some((positions, &[atoms, 3])) = find("coordinates").map(|own| (own, &own.shape[..]))
    else {
        return Err(unread::named(
            "a NetCDF file without frames of coordinates",
            "give an AMBER trajectory",
        ));
    };
    frames.check_atoms(atoms as usize)?;
    let start = variables.iter().map(|variable| variable.begin).min().unwrap_or(0);
    file.skip(
        start
            .checked_sub(file.offset)
            .ok_or_else(|| damaged("the frames start inside the header"))?,
        frames,
    )?;
    let size = variables.iter().map(|variable| variable.bytes).sum();
    while frames.wants_more()
        && (frames.count as u64) < records
        && (records != STREAMING || file.has_more()?)
    {
        let record = file.take(size, frames)?;
        let three = |variable: &Variable| {
            let mut values = variable.values(record, start, 3)?;
            Ok::<_, Error>([(); 3].map(|()| values.next().expect("three values")))
        };
        let cell = match find("cell_lengths").zip(find("cell_angles")) {
            Some((sides, angles)) => cell_from_sides(three(sides)?, three(angles)?.map(cosine)),
            None => [0.0; 9],
        };
        frames.current.extend(positions.values(record, start, 3 * atoms)?);
        frames.end(cell)?;
    }
    Ok(())
}
