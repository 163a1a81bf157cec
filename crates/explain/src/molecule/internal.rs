//! Dictionaries of a molecule's torsions, angles and distances.

use std::collections::HashSet;
use std::f64::consts::TAU;

use levelset_core::batch::{check_shape, fill_rows};
use levelset_core::{Context, Error, Matrix, Result, Row, Setting, View, message};
use ndarray::{Array3, Axis};
use rayon::prelude::*;

use super::bonds::adjacency;
use super::geometry::{collinear, gradient, measure, scatter};
use super::rotors::Pivot;
use super::selection::with_atoms;
use super::{Features, Molecule, frame};
use crate::dictionary::check_indices;
use crate::run::MOST_FUNCTIONS;
use crate::{Dictionary, Function};

/// A bonded torsion has no meaning at a sine below this, which rounding to 4 decimals can leave.
const COLLINEAR: f64 = 3e-4;
/// The atoms of [`Molecule::positions`].
const IN_ORDER: [usize; 4] = [0, 1, 2, 3];

/// Functions of a molecule's shape.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Family {
    /// One torsion about each bond. Its gradient is the mean over all the torsions about that bond.
    Bonds,
    /// Each torsion along three bonds.
    Torsions,
    /// Six torsions for every four atoms, bonded or not.
    Quadruples,
    /// The angle between each two bonds of an atom.
    Angles,
    /// The length of each bond.
    Lengths,
    /// The distance between every two atoms.
    Distances,
    /// The distance, angle or torsion of these 2, 3 or 4 atoms, in file order from 0.
    Atoms(Vec<usize>),
    /// A peptide's standard torsion with this name, such as `phi_ALA2`, or with `phi`, `psi`, `omega` or `chi1` all of that kind.
    Standard(String),
}

/// The first of `terms` gives the value, and all give the gradient.
struct Entry {
    terms: Vec<Vec<usize>>,
    /// Whether its bond moves, and that bond's symmetry, if it is a torsion about one.
    pivot: Option<(bool, usize)>,
    name: Option<String>,
    /// Whether every frame is checked for atoms in line. Among all quadruples, some always nearly are.
    is_checked: bool,
}

struct Internal<'a> {
    molecule: &'a Molecule,
    functions: Vec<Function>,
    entries: Vec<Entry>,
    motions: Option<usize>,
    /// The atoms of the features, unless those are coordinates.
    feature_terms: Vec<Vec<usize>>,
}

fn pairs(atoms: &[usize]) -> impl Iterator<Item = [usize; 2]> + '_ {
    (0..atoms.len()).flat_map(move |i| atoms[i + 1..].iter().map(move |&b| [atoms[i], b]))
}

impl Molecule {
    /// The functions of these `families`, for explaining [`features`](Self::features).
    ///
    /// # Errors
    /// If an atom is not among the chosen ones, bonds are needed and there are none, the atoms of a
    /// torsion are in line in some frame, or there would be more than 20,000 functions.
    pub fn dictionary(&self, families: &[Family]) -> Result<impl Dictionary + use<'_>> {
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        for family in families {
            for entry in self.entries(family)? {
                let atoms = &entry.terms[0];
                let reversed: Vec<usize> = atoms.iter().rev().copied().collect();
                if seen.insert(reversed.min(atoms.clone())) {
                    entries.push(entry);
                }
            }
        }
        if entries.is_empty() && self.bonds.is_empty() && !families.is_empty() {
            return Err(Error::input(message![
                "no two of the chosen atoms are bonded; give the positions in ångström, choose more \
                 atoms",
                with_atoms(),
                message![", or use ", Setting::new("dictionary").at("distances")].offered()
            ]));
        }
        let checked =
            entries.iter().filter(|entry| entry.is_checked).flat_map(|entry| &entry.terms);
        let checked: Vec<&Vec<usize>> = checked.filter(|atoms| atoms.len() == 4).collect();
        let fault = (0..self.shapes().nrows()).into_par_iter().find_map_first(|i| {
            let at = frame(self.shapes(), i);
            checked.iter().find_map(|atoms| collinear(at, atoms, COLLINEAR)).map(|three| (i, three))
        });
        if let Some((i, three)) = fault {
            return Err(Error::input(message![
                "in frame ",
                Row(i),
                " (counting from 0), the atoms ",
                self.labels(three),
                " are collinear, so their torsion has no value; remove that frame, or leave an atom out",
                with_atoms()
            ]));
        }
        let functions = entries.iter().map(|entry| self.function(entry)).collect();
        let only_torsions = entries.iter().all(|entry| entry.terms[0].len() == 4);
        Ok(Internal {
            molecule: self,
            functions,
            entries,
            motions: Some(self.rotors.motions).filter(|&count| count > 0 || only_torsions),
            feature_terms: self.featurizer.terms(),
        })
    }

    fn function(&self, entry: &Entry) -> Function {
        let atoms = self.in_file(&entry.terms[0]);
        let kind = ["distance", "angle", "torsion"][atoms.len() - 2];
        Function {
            name: entry.name.clone().unwrap_or_else(|| {
                atoms.iter().fold(kind.to_owned(), |name, atom| format!("{name}_{atom}"))
            }),
            period: (atoms.len() == 4).then_some(TAU),
            has_gradient: true,
            atoms: Some(atoms),
            stiff: matches!(entry.pivot, Some((false, _))),
            is_motion: matches!(entry.pivot, Some((true, _))),
            symmetry: entry.pivot.map_or(1, |(_, symmetry)| symmetry),
            preferred: entry.terms[0].windows(2).all(|pair| self.is_bond([pair[0], pair[1]])),
        }
    }

    fn entries(&self, family: &Family) -> Result<Vec<Entry>> {
        let groups = self.featurizer.groups();
        let pivots = self.rotors.pivots.iter();
        let about = |torsions: &[[usize; 4]], pivot: &Pivot| Entry {
            terms: torsions.iter().map(Vec::from).collect(),
            pivot: Some((pivot.moves, pivot.symmetry)),
            name: pivot.name.clone().filter(|_| torsions[0] == pivot.torsions[0]),
            is_checked: true,
        };
        let within_limit = |count: fn(f64) -> f64| {
            let count: f64 = groups.iter().map(|group| count(group.len() as f64)).sum();
            let expected = message!["at most {MOST_FUNCTIONS}; choose fewer atoms", with_atoms()];
            let fault = Error::parameter("the size of the dictionary", count, expected);
            if count > MOST_FUNCTIONS as f64 { Err(fault) } else { Ok(()) }
        };
        let terms: Vec<Vec<usize>> = match family {
            Family::Bonds => return Ok(pivots.map(|p| about(&p.torsions, p)).collect()),
            Family::Torsions => {
                let each = pivots.flat_map(|p| p.torsions.iter().map(|&t| about(&[t], p)));
                return Ok(each.collect());
            }
            Family::Standard(wanted) => {
                let is_it = |name: &str| name.eq_ignore_ascii_case(wanted);
                let named = pivots.filter(|p| {
                    p.name.as_ref().is_some_and(|name| {
                        is_it(name) || name.split('_').next().is_some_and(is_it)
                    })
                });
                let entries = Vec::from_iter(named.map(|p| about(&p.torsions, p)));
                let fault = || {
                    Error::parameter(
                        "the torsion",
                        format!("'{wanted}'"),
                        "one that the chosen atoms have",
                    )
                };
                return Some(entries).filter(|entries| !entries.is_empty()).ok_or_else(fault);
            }
            Family::Quadruples => {
                within_limit(|n| n * (n - 1.0) * (n - 2.0) * (n - 3.0) / 4.0)?;
                let in_line = self.line_test();
                let is_straight = |three: &[usize]| self.are_joined(three) && in_line(three);
                let all = groups.iter().flat_map(|group| {
                    pairs(group).flat_map(|[b, c]| pairs(group).map(move |[a, d]| vec![a, b, c, d]))
                });
                all.filter(|t| t[1..3].iter().all(|&inner| inner != t[0] && inner != t[3]))
                    .filter(|t| !t.windows(3).any(is_straight))
                    .collect()
            }
            Family::Angles => {
                let neighbors = adjacency(self.featurizer.atoms().len(), &self.bonds);
                let at = |b: usize| pairs(&neighbors[b]).map(move |[a, c]| vec![a, b, c]);
                (0..neighbors.len()).flat_map(at).collect()
            }
            Family::Lengths => self.bonds.iter().map(Vec::from).collect(),
            Family::Distances => {
                within_limit(|n| n * (n - 1.0) / 2.0)?;
                groups.iter().flat_map(|group| pairs(group)).map(Vec::from).collect()
            }
            Family::Atoms(atoms) => vec![self.places(atoms)?],
        };
        let is_checked = *family != Family::Quadruples;
        let entry = |atoms| Entry { terms: vec![atoms], pivot: None, name: None, is_checked };
        Ok(terms.into_iter().map(entry).collect())
    }

    /// Whether two bonds join these three atoms, in any order.
    fn are_joined(&self, three: &[usize]) -> bool {
        pairs(three).filter(|&pair| self.is_bond(pair)).count() == 2
    }

    pub(super) fn is_bond(&self, [a, b]: [usize; 2]) -> bool {
        self.bonds.binary_search(&[a.min(b), a.max(b)]).is_ok()
    }

    fn places(&self, atoms: &[usize]) -> Result<Vec<usize>> {
        let places =
            atoms.iter().filter_map(|atom| self.featurizer.atoms().binary_search(atom).ok());
        let places: Vec<usize> = places.collect();
        let holds_all = |group: &Vec<usize>| places.iter().all(|place| group.contains(place));
        let expected = if !(2..=4).contains(&atoms.len()) || pairs(atoms).any(|[a, b]| a == b) {
            message!["2, 3 or 4 different atoms"]
        } else if places.len() < atoms.len() {
            message!["among the chosen atoms, counting from 0 in file order"]
        } else if !self.featurizer.groups().iter().any(holds_all) {
            let unless = message![", unless ", Setting::new("features"), " is aligned-together"];
            message!["in one molecule", unless.offered()]
        } else {
            return Ok(places);
        };
        Err(Error::parameter("the list of atoms", format!("{atoms:?}"), expected))
    }
}

impl Internal<'_> {
    fn check(&self, data: View, rows: &[usize], which: &[usize]) -> Result<()> {
        check_shape("the molecule's table of features", data.dim(), self.molecule.features.dim())?;
        check_indices("a frame", rows, data.nrows())?;
        check_indices("a function", which, self.entries.len())
    }

    /// Turns gradients in the atoms' coordinates into gradients in features with the Jacobian J, by
    /// multiplying with `(JᵀJ)⁺Jᵀ`.
    fn in_features(&self, at: &[f64], cartesian: View, cx: &Context) -> Result<Matrix> {
        let jacobian = self.molecule.featurizer.jacobian(at, &self.feature_terms);
        let pairs = cx.backend().eigh(cx.backend().gram(jacobian.view())?.view())?;
        let least = 1e-9 * pairs.values[pairs.values.len() - 1];
        let inverses = pairs.values.mapv(|value| if value > least { value.recip() } else { 0.0 });
        let inverse = cx.product((&pairs.vectors * &inverses).view(), pairs.vectors.t())?;
        cx.product(cx.product(cartesian, inverse.view())?.view(), jacobian.t())
    }
}

impl Dictionary for Internal<'_> {
    fn functions(&self) -> &[Function] {
        &self.functions
    }

    fn values(&self, data: View, rows: &[usize], which: &[usize], cx: &Context) -> Result<Matrix> {
        self.check(data, rows, which)?;
        fill_rows(
            (rows.len(), which.len()),
            "measuring frames",
            cx,
            || (),
            |(), i, out| {
                for (out, &j) in out.iter_mut().zip(which) {
                    let atoms = &self.entries[j].terms[0];
                    *out =
                        measure(&self.molecule.positions(rows[i], atoms), &IN_ORDER[..atoms.len()]);
                }
            },
        )
    }

    fn gradients(
        &self,
        data: View,
        rows: &[usize],
        which: &[usize],
        cx: &Context,
    ) -> Result<Array3<f64>> {
        self.check(data, rows, which)?;
        let mut gradients = Array3::zeros((rows.len(), which.len(), data.ncols()));
        for (mut out, &row) in gradients.axis_iter_mut(Axis(0)).zip(rows) {
            let at = frame(self.molecule.shapes(), row);
            let mut entries = vec![0.0; which.len() * at.len()];
            for (entries, &j) in entries.chunks_exact_mut(at.len()).zip(which) {
                let terms = &self.entries[j].terms;
                for atoms in terms {
                    let found =
                        gradient(&self.molecule.positions(row, atoms), &IN_ORDER[..atoms.len()]);
                    scatter(&found, atoms, 1.0 / terms.len() as f64, entries);
                }
            }
            let cartesian =
                View::from_shape((which.len(), at.len()), &entries).expect("whole rows");
            if self.molecule.featurizer.is_cartesian() {
                out.assign(&cartesian);
            } else {
                out.assign(&self.in_features(at, cartesian, cx)?);
            }
        }
        Ok(gradients)
    }

    fn motions(&self) -> Option<usize> {
        self.motions
    }

    fn kinetic_features(&self, cx: &Context) -> Result<Option<Matrix>> {
        let molecule = self.molecule;
        let moving = Vec::from_iter(molecule.rotors.pivots.iter().filter(|pivot| pivot.moves));
        if moving.is_empty() || molecule.featurizer.features() != Features::Aligned {
            return Ok(None);
        }
        let shape = (molecule.shapes().nrows(), 2 * moving.len());
        let fill = |(): &mut (), i: usize, out: &mut [f64]| {
            for (out, pivot) in out.as_chunks_mut().0.iter_mut().zip(&moving) {
                let angle = pivot.symmetry as f64
                    * measure(frame(molecule.shapes(), i), &pivot.torsions[0]);
                *out = [angle.cos(), angle.sin()];
            }
        };
        fill_rows(shape, "measuring torsions", cx, || (), fill).map(Some)
    }
}
