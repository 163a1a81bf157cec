//! Collects frames, and checks that they agree.

use levelset_core::{Error, Matrix, Result, Trajectory};

use super::atoms::{self, Atoms, Label};
use crate::limits;
use crate::lines::Lines;
use crate::names::quote;

/// Three box vectors, one after another.
pub type Cell = [f64; 9];

pub const ANGSTROM_PER_NM: f64 = 10.0;

/// From the first frame, with every atom, the atoms whose positions are to be held, in order.
pub type Chooser<'a> = &'a dyn Fn(&Trajectory) -> Result<Vec<usize>>;

#[derive(Default)]
pub struct Frames<'a> {
    /// The frames of this file that are complete, which is the number of the current one.
    pub count: usize,
    /// The atoms in each, once the topology or the first frame has told.
    atoms: Option<usize>,
    topology: Option<Atoms>,
    has_topology: bool,
    /// One frame in so many is kept. With 0, only the labels of the first are.
    stride: usize,
    chooser: Option<Chooser<'a>>,
    pub labels: Vec<Label>,
    /// The positions of the current frame.
    pub current: Vec<f64>,
    /// The very first frame and the atoms to hold, or why nothing more is to be read.
    first: Option<Result<(Trajectory, Vec<usize>)>>,
    kept: usize,
    positions: Vec<f64>,
    cells: Vec<f64>,
    restarts: Vec<usize>,
    pub notes: Vec<String>,
}

impl<'a> Frames<'a> {
    pub fn new(topology: Option<Atoms>, stride: usize, chooser: Option<Chooser<'a>>) -> Self {
        let atoms = topology.as_ref().map(|atoms| atoms.elements.len());
        Self { atoms, has_topology: atoms.is_some(), topology, stride, chooser, ..Self::default() }
    }

    /// For the labels of a file's first frame.
    pub fn first() -> Self {
        Self::default()
    }

    pub fn has_topology(&self) -> bool {
        self.has_topology
    }

    /// Whether the current frame is the very first, whose labels count.
    pub fn is_first(&self) -> bool {
        self.first.is_none() && self.count == 0
    }

    pub fn wants_more(&self) -> bool {
        (self.stride > 0 || self.count == 0) && !matches!(self.first, Some(Err(_)))
    }

    /// The atoms that the current frame has so far.
    pub fn filled(&self) -> usize {
        self.current.len() / 3
    }

    /// Fails unless the current frame may have `found` atoms.
    pub fn check_atoms(&self, found: usize) -> Result<()> {
        let (source, cure) = if self.has_topology && self.count == 0 {
            ("the topology", "give a topology of exactly the atoms that were saved")
        } else {
            ("frame 0", "every frame must have the same atoms")
        };
        match self.atoms {
            Some(atoms) if atoms != found => Err(Error::input(format!(
                "frame {} has {found} atoms, but {source} has {atoms}; {cure}",
                self.count
            ))),
            _ if found > limits::ATOMS => Err(limits::exceeded(limits::ATOMS, "atoms")),
            _ => Ok(()),
        }
    }

    /// Reads the current line as the number of atoms in a frame.
    pub fn declared_atoms(&self, lines: &Lines) -> Result<usize> {
        let count = lines.text.trim().parse().ok().filter(|&count| count > 0).ok_or_else(|| {
            lines.fault(format!(
                "expected the number of atoms in frame {}, but found {}; check that each frame has \
                 one comment line and as many atoms as it declares",
                self.count,
                quote(&lines.text)
            ))
        })?;
        self.check_atoms(count).map_err(|error| lines.fault(error)).map(|()| count)
    }

    pub fn cut_short(&self) -> Error {
        Error::input(format!(
            "the file ends inside frame {} (counting from 0); remove that frame, or copy the file \
             again",
            self.count
        ))
    }

    /// An error in the current line, which is the end of the file if that lies inside the line.
    pub fn fault(&self, lines: &Lines, message: impl std::fmt::Display) -> Error {
        if lines.is_terminated || self.count == 0 {
            lines.fault(format!("in frame {}, {message}", self.count))
        } else {
            lines.fault(self.cut_short())
        }
    }

    /// Adds the atom of the current line, whose `coordinates` are in `unit` ångströms.
    pub fn push_line(
        &mut self,
        lines: &Lines,
        label: Label<&str>,
        coordinates: [&str; 3],
        unit: f64,
    ) -> Result<()> {
        let atom = self.filled();
        if atom == limits::ATOMS {
            return Err(limits::exceeded(limits::ATOMS, "atoms"));
        }
        if self.is_first() {
            self.labels.push(label.to_owned());
        } else if let Some(first) = self.labels.get(atom).filter(|first| !first.matches(&label)) {
            let message = format!(
                "atom {atom} is {}, but in frame 0 it is {}; every frame must have the same atoms \
                 in the same order",
                label.to_owned().shown(),
                first.shown()
            );
            return Err(self.fault(lines, message));
        }
        for word in coordinates.map(str::trim) {
            let Some(value) = lines.value(word).ok().filter(|value| value.is_finite()) else {
                let message = format!(
                    "atom {atom} has the coordinate {}; give a finite number such as -1.5, or \
                     remove the frame",
                    quote(word)
                );
                return Err(self.fault(lines, message));
            };
            self.current.push(unit * value);
        }
        Ok(())
    }

    /// Completes the current frame. A `cell` of zeros is no box.
    pub fn end(&mut self, cell: Cell) -> Result<()> {
        let (frame, atoms) = (self.count, self.filled());
        self.check_atoms(atoms)?;
        let is_periodic = cell != [0.0; 9];
        if !cell.iter().all(|value| value.is_finite()) {
            return Err(Error::input(format!(
                "the box of frame {frame} has impossible lengths or angles; correct or remove it"
            )));
        }
        if self.kept > 0 && is_periodic == self.cells.is_empty() {
            return Err(Error::input(format!(
                "only one of frames 0 and {frame} has a periodic box; give it in all frames or none"
            )));
        }
        (self.count, self.atoms) = (frame + 1, Some(atoms));
        if self.stride == 0 {
            return Ok(());
        }
        if self.first.is_none() {
            self.first = Some(self.start(is_periodic.then_some(cell)));
        }
        if let Some(Ok((_, held))) =
            self.first.as_ref().filter(|_| frame.is_multiple_of(self.stride))
        {
            limits::reserve(&mut self.positions, 3 * held.len())?;
            self.positions.extend(held.iter().flat_map(|&atom| &self.current[3 * atom..][..3]));
            limits::reserve(&mut self.cells, 9)?;
            self.cells.extend(is_periodic.then_some(cell).iter().flatten());
            self.restarts.extend((frame == 0 && self.kept > 0).then_some(self.kept));
            self.kept += 1;
        }
        self.current.clear();
        Ok(())
    }

    fn start(&mut self, cell: Option<Cell>) -> Result<(Trajectory, Vec<usize>)> {
        let Atoms { elements, names, residues, bonds, notes } = self
            .topology
            .take()
            .map_or_else(|| atoms::identify(&self.labels, &self.current), Ok)?;
        self.notes.splice(0..0, notes);
        let row = |values: Vec<f64>| ndarray::Array1::from(values).insert_axis(ndarray::Axis(0));
        let first = Trajectory::new(elements, row(self.current.clone()))?
            .with_cells(cell.map(|cell| row(cell.into())))
            .with_atom_names(names)
            .with_residues(residues)
            .with_bonds(bonds);
        first.check()?;
        let mut held = self.chooser.map_or_else(|| Ok(first.held()), |choose| choose(&first))?;
        held.retain(|&atom| atom < first.elements.len());
        held.sort_unstable();
        held.dedup();
        Ok((first, held))
    }

    /// Ends a file. The frames of another may follow.
    pub fn close(&mut self) -> Result<()> {
        if let Some(Err(error)) = self.first.take_if(|first| first.is_err()) {
            return Err(error);
        }
        if std::mem::take(&mut self.count) == 0 {
            return Err(Error::input("it has no atoms; save it again, or correct its extension"));
        }
        Ok(())
    }

    /// The atoms that the labels of the [`first`](Self::first) frame stand for.
    pub fn into_atoms(mut self) -> Result<Atoms> {
        self.close()?;
        let mut atoms = atoms::identify(&self.labels, &self.current)?;
        atoms.notes.extend(self.notes);
        Ok(atoms)
    }

    /// The frames of the files that were closed.
    pub fn finish(self) -> Result<(Trajectory, Vec<String>)> {
        let (mut frames, held) = self.first.expect("a file that was closed has a frame")?;
        let matrix = |width: usize, mut values: Vec<f64>| {
            values.shrink_to_fit();
            Matrix::from_shape_vec((self.kept, width), values).expect("whole frames")
        };
        frames.positions = matrix(3 * held.len(), self.positions);
        frames.cells = (!self.cells.is_empty()).then(|| matrix(9, self.cells));
        let places = (0..frames.elements.len()).map(|atom| held.binary_search(&atom).ok());
        frames.places = (held.len() < frames.elements.len()).then(|| places.collect());
        frames.restarts = self.restarts;
        frames.check().map(|()| (frames, self.notes))
    }
}

/// The cosine of an angle in degrees, exact for a right angle.
pub fn cosine(degrees: f64) -> f64 {
    (90.0 - degrees).to_radians().sin()
}

/// The box with a along x and b in the xy plane, from the cosines of α, β and γ. Sides of 0 or of
/// 1 Å are how programs say that there is none.
pub fn cell_from_sides(sides: [f64; 3], [alpha, beta, gamma]: [f64; 3]) -> Cell {
    if sides == [0.0; 3] || sides == [1.0; 3] {
        return [0.0; 9];
    }
    let ([a, b, c], sine) = (sides, (1.0 - gamma * gamma).sqrt());
    let y = (alpha - beta * gamma) / sine;
    let z = (1.0 - beta * beta - y * y).sqrt();
    [a, 0.0, 0.0, b * gamma, b * sine, 0.0, c * beta, c * y, c * z]
}
