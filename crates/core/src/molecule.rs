//! Molecules in motion.

use derive_setters::Setters;

use crate::batch::{check_finite, check_shape};
use crate::{Error, Matrix, Result, Row, message};

/// The positions of N atoms in a series of frames.
#[derive(Debug, Clone, PartialEq, Setters)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct Trajectory {
    /// The atomic number of each atom. A virtual site or a bead, which is no element, has 0.
    #[setters(skip)]
    pub elements: Vec<u8>,
    /// Frames × 3N, in ångström: x₀, y₀, z₀, x₁, … With [`places`](Self::places), only of the atoms that have one.
    #[setters(skip)]
    pub positions: Matrix,
    /// Frames × 9, in ångström: the three vectors of the periodic box, one after another. A
    /// direction that is not periodic has a zero vector.
    #[setters(into)]
    pub cells: Option<Matrix>,
    /// The name of each atom, such as `CA`.
    #[setters(into)]
    pub atom_names: Option<Vec<String>>,
    /// The residue of each atom, such as `ALA12`.
    #[setters(into)]
    pub residues: Option<Vec<String>>,
    /// The bonded pairs of atoms, if a topology lists them. Otherwise distances decide.
    #[setters(into)]
    pub bonds: Option<Vec<[usize; 2]>>,
    /// If the positions of only some atoms are held: each atom's place among those.
    #[setters(skip)]
    pub places: Option<Vec<Option<usize>>>,
    /// If the frames are of several runs: the first frame of each but the first, in order.
    pub restarts: Vec<usize>,
}

impl Trajectory {
    /// Atoms without a box, names or residues.
    ///
    /// # Errors
    /// As [`check`](Self::check).
    pub fn new(elements: Vec<u8>, positions: Matrix) -> Result<Self> {
        let (cells, atom_names, residues, bonds, places, restarts) = Default::default();
        let made =
            Self { elements, positions, cells, atom_names, residues, bonds, places, restarts };
        made.check().map(|()| made)
    }

    /// The place of `atom` among the positions, if they hold it.
    #[inline]
    pub fn place(&self, atom: usize) -> Option<usize> {
        self.places.as_ref().map_or(Some(atom), |places| places[atom])
    }

    /// The atoms whose positions are held, in order.
    pub fn held(&self) -> Vec<usize> {
        (0..self.elements.len()).filter(|&atom| self.place(atom).is_some()).collect()
    }

    /// Fails if there is no atom or no frame, an element is unknown, a number is not finite, or the
    /// fields disagree in size.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        let (frames, atoms) = (self.positions.nrows(), self.elements.len());
        if frames == 0 || atoms == 0 {
            return Err(Error::input(format!(
                "the trajectory has {frames} frames of {atoms} atoms, but needs at least one of each"
            )));
        }
        if let Some(atom) = self.elements.iter().position(|&z| z > element::LAST) {
            let name = format!("the atomic number of atom {atom}");
            let expected = format!("from 0 to {}", element::LAST);
            return Err(Error::parameter(name, self.elements[atom], expected));
        }
        let is_counted = |places: &Vec<Option<usize>>| {
            places.len() == atoms
                && places.iter().flatten().zip(0..).all(|(&place, count)| place == count)
        };
        let is_sound = self.places.as_ref().is_none_or(is_counted)
            && self.bonds.iter().flatten().all(|&[a, b]| a != b && a.max(b) < atoms)
            && self.restarts.is_sorted()
            && self.restarts.iter().all(|&frame| frame < frames);
        if !is_sound {
            return Err(Error::input(
                "a bond, a place or a restart names an atom or a frame that the trajectory lacks",
            ));
        }
        let held = self.held();
        check_shape("the array of positions", self.positions.dim(), (frames, 3 * held.len()))?;
        if let Some(((frame, column), value)) =
            self.positions.indexed_iter().find(|(_, value)| !value.is_finite())
        {
            return Err(Error::input(message![
                "frame ",
                Row(frame),
                format!(", atom {} (counting from 0)", held[column / 3]),
                " has the coordinate {value}; remove that frame"
            ]));
        }
        if let Some(cells) = &self.cells {
            check_shape("the array of cells", cells.dim(), (frames, 9))?;
            check_finite("the array of cells", cells.view())?;
        }
        for (what, labels) in [("atom names", &self.atom_names), ("residues", &self.residues)] {
            if let Some(labels) = labels.as_ref().filter(|labels| labels.len() != atoms) {
                let expected = format!("{atoms}, one per atom");
                return Err(Error::parameter(
                    format!("the number of {what}"),
                    labels.len(),
                    expected,
                ));
            }
        }
        Ok(())
    }
}

/// The chemical elements, by atomic number.
pub mod element {
    pub(super) const LAST: u8 = 118;

    #[rustfmt::skip]
    const SYMBOLS: [&str; LAST as usize] = [
        "H", "He",
        "Li", "Be", "B", "C", "N", "O", "F", "Ne",
        "Na", "Mg", "Al", "Si", "P", "S", "Cl", "Ar",
        "K", "Ca", "Sc", "Ti", "V", "Cr", "Mn", "Fe", "Co", "Ni", "Cu", "Zn",
        "Ga", "Ge", "As", "Se", "Br", "Kr",
        "Rb", "Sr", "Y", "Zr", "Nb", "Mo", "Tc", "Ru", "Rh", "Pd", "Ag", "Cd",
        "In", "Sn", "Sb", "Te", "I", "Xe",
        "Cs", "Ba", "La", "Ce", "Pr", "Nd", "Pm", "Sm", "Eu", "Gd", "Tb", "Dy", "Ho", "Er", "Tm", "Yb",
        "Lu", "Hf", "Ta", "W", "Re", "Os", "Ir", "Pt", "Au", "Hg", "Tl", "Pb", "Bi", "Po", "At", "Rn",
        "Fr", "Ra", "Ac", "Th", "Pa", "U", "Np", "Pu", "Am", "Cm", "Bk", "Cf", "Es", "Fm", "Md", "No",
        "Lr", "Rf", "Db", "Sg", "Bh", "Hs", "Mt", "Ds", "Rg", "Cn", "Nh", "Fl", "Mc", "Lv", "Ts", "Og",
    ];

    /// In picometres, laid out as the symbols are.
    #[rustfmt::skip]
    const RADII: [u16; 96] = [
        31, 28,
        128, 96, 84, 76, 71, 66, 57, 58,
        166, 141, 121, 111, 107, 105, 102, 106,
        203, 176, 170, 160, 153, 139, 139, 132, 126, 124, 132, 122,
        122, 120, 119, 120, 120, 116,
        220, 195, 190, 175, 164, 154, 147, 146, 142, 139, 145, 144,
        142, 139, 139, 138, 139, 140,
        244, 215, 207, 204, 203, 201, 199, 198, 198, 196, 194, 192, 192, 189, 190, 187,
        187, 175, 170, 162, 151, 144, 141, 136, 136, 132, 145, 146, 148, 140, 150, 150,
        260, 221, 215, 206, 200, 196, 190, 187, 180, 169,
    ];

    /// The symbol of element `z`, or `X` if there is no such element.
    pub fn symbol(z: u8) -> &'static str {
        SYMBOLS.get(usize::from(z).wrapping_sub(1)).unwrap_or(&"X")
    }

    /// The atomic number for a symbol in any letter case. `D` and `T` are hydrogen.
    pub fn from_symbol(symbol: &str) -> Option<u8> {
        let mut known = SYMBOLS.into_iter().zip(1..).chain([("D", 1), ("T", 1)]);
        known.find(|(known, _)| known.eq_ignore_ascii_case(symbol)).map(|(_, z)| z)
    }

    /// The single-bond radius in ångström, from Cordero et al., "Covalent radii revisited" (2008).
    ///
    /// Carbon is sp³; manganese, iron and cobalt are low-spin. The table ends at curium, whose
    /// radius stands in for any other `z`.
    pub fn covalent_radius(z: u8) -> f64 {
        f64::from(RADII[usize::from(z).wrapping_sub(1).min(RADII.len() - 1)]) / 100.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elements_have_their_numbers_and_radii() {
        let known =
            [(1, "H", 0.31), (6, "C", 0.76), (35, "Br", 1.2), (79, "Au", 1.36), (92, "U", 1.96)];
        for (z, symbol, radius) in known {
            assert_eq!((element::symbol(z), element::covalent_radius(z)), (symbol, radius));
        }
        for z in 1..=118 {
            assert_eq!(element::from_symbol(&element::symbol(z).to_uppercase()), Some(z));
        }
        assert_eq!(element::from_symbol(element::symbol(0)), None);
    }

    #[test]
    fn fields_that_disagree_are_refused() {
        let mut positions = Matrix::zeros((2, 6));
        let pair = Trajectory::new(vec![1, 17], positions.clone()).unwrap();
        assert!(pair.clone().with_cells(Some(Matrix::zeros((1, 9)))).check().is_err());
        assert!(pair.clone().with_bonds(vec![[0, 2]]).check().is_err());
        assert!(pair.with_residues(Some(Vec::new())).check().is_err());
        assert!(Trajectory::new(vec![1], positions.clone()).is_err());
        assert!(Trajectory::new(vec![1, 119], positions.clone()).is_err());
        positions[[1, 4]] = f64::NAN;
        let message = Trajectory::new(vec![1, 17], positions).unwrap_err().to_string();
        assert!(message.contains("frame 1, atom 1"), "{message}");
    }
}
