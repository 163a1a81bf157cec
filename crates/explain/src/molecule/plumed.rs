//! An input for PLUMED that measures what levelset does.

use std::collections::BTreeSet;

use super::Molecule;
use crate::Selected;

/// PLUMED counts atoms from 1.
fn numbers(atoms: &[usize]) -> String {
    atoms.iter().map(|atom| (atom + 1).to_string()).collect::<Vec<_>>().join(",")
}

impl Molecule {
    /// An input for PLUMED that prints those of `selected` that have atoms, if any do.
    pub fn plumed_input(&self, selected: &[Selected]) -> Option<String> {
        let (mut labels, mut actions, mut along_bonds) = (Vec::new(), Vec::new(), Vec::new());
        for function in selected {
            let Some(atoms) = &function.atoms else { continue };
            let action = ["DISTANCE", "ANGLE", "TORSION"].get(atoms.len().wrapping_sub(2))?;
            // PLUMED takes each atom's image nearest to the one before, as we do between molecules. Across a bond
            // that is the whole molecule's too.
            let is_bond = |pair: &[usize]| {
                let places = [0, 1].map(|end| self.featurizer.atoms().binary_search(&pair[end]));
                matches!(places, [Ok(a), Ok(b)] if self.is_bond([a, b]))
            };
            let needs_whole = !self.forest.spans_molecules(atoms) && !atoms.windows(2).all(is_bond);
            along_bonds.extend(atoms.iter().filter(|_| needs_whole));
            let flag = if needs_whole { " NOPBC" } else { "" };
            actions.push(format!("{}: {action} ATOMS={}{flag}", function.name, numbers(atoms)));
            labels.push(function.name.as_str());
        }
        let mut lines = vec![
            "# Atoms count from 1 here, and from 0 in the labels.".to_owned(),
            "UNITS LENGTH=A".to_owned(),
        ];
        let entities = self
            .chains_to(&along_bonds)
            .into_iter()
            .zip(0..)
            .map(|(chain, k)| format!(" ENTITY{k}={}", numbers(&chain)));
        lines.extend(
            (!along_bonds.is_empty())
                .then(|| format!("WHOLEMOLECULES{}", entities.collect::<String>())),
        );
        lines.extend(actions);
        lines.push(format!("PRINT ARG={} FILE=COLVAR STRIDE=1\n", labels.join(",")));
        (!labels.is_empty()).then(|| lines.join("\n"))
    }

    /// Paths of bonds that reach these `atoms`. Each starts at a molecule's first atom, or on an earlier path.
    fn chains_to(&self, atoms: &[usize]) -> Vec<Vec<usize>> {
        let (mut reached, mut chains) = (BTreeSet::new(), Vec::new());
        for &atom in atoms {
            let mut chain = vec![atom];
            while let Some(&last) = chain
                .last()
                .filter(|&&last| self.forest.parents[last] != last && reached.insert(last))
            {
                chain.push(self.forest.parents[last]);
            }
            chain.reverse();
            chains.extend((chain.len() > 1).then_some(chain));
        }
        chains
    }
}
