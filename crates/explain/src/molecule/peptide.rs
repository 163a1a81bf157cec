//! The standard torsions of a peptide, as IUPAC defines them. They are found from the bonds, so they need no names.

use std::collections::HashMap;

use levelset_core::Trajectory;

const CARBON: u8 = 6;
const NITROGEN: u8 = 7;
const OXYGEN: u8 = 8;
/// Arginine has the most.
const MOST_CHIS: usize = 5;

/// The chosen atoms, by their places among those.
pub(super) struct Peptide<'a> {
    pub(super) trajectory: &'a Trajectory,
    pub(super) atoms: &'a [usize],
    pub(super) neighbors: &'a [Vec<usize>],
    /// Whether the bond between two of them lies on a ring.
    pub(super) on_ring: &'a dyn Fn(usize, usize) -> bool,
}

/// A torsion's name, such as `phi_ALA2`, and its atoms.
pub(super) type Standard = (String, [usize; 4]);

impl Peptide<'_> {
    fn element(&self, place: usize) -> u8 {
        self.trajectory.elements[self.atoms[place]]
    }

    fn name(&self, place: usize) -> &str {
        self.trajectory.atom_names.as_ref().map_or("", |names| &names[self.atoms[place]])
    }

    fn residue(&self, place: usize) -> Option<&String> {
        Some(&self.trajectory.residues.as_ref()?[self.atoms[place]])
    }

    fn beside(&self, place: usize, is_wanted: impl Fn(usize) -> bool) -> Option<usize> {
        self.neighbors[place].iter().copied().find(|&other| is_wanted(other))
    }

    /// The carbon of an amide or, where its oxygen may not have been chosen, one that is called C.
    fn is_carbonyl(&self, place: usize) -> bool {
        let has_oxygen = || {
            self.beside(place, |own| self.element(own) == OXYGEN && self.neighbors[own].len() == 1)
                .is_some()
        };
        let has_nitrogen = || self.beside(place, |own| self.element(own) == NITROGEN).is_some();
        let continues = |own: usize| {
            self.name(own) == "CA"
                || (self.name(own) == "N" && self.residue(own) != self.residue(place))
        };
        let is_backbone = self.name(place) == "C" && self.beside(place, continues).is_some();
        self.element(place) == CARBON && (is_backbone || (has_oxygen() && has_nitrogen()))
    }

    /// The nitrogen and the carbonyl on either side of `alpha`, if that is an α-carbon.
    fn backbone(&self, alpha: usize) -> Option<[usize; 2]> {
        let nitrogen = self.beside(alpha, |own| self.element(own) == NITROGEN)?;
        let carbonyl = self.beside(alpha, |own| self.is_carbonyl(own))?;
        let is_in_chain =
            self.beside(nitrogen, |own| own != alpha && self.is_carbonyl(own)).is_some()
                && !(self.on_ring)(alpha, carbonyl);
        (self.element(alpha) == CARBON && (self.name(alpha) == "CA" || is_in_chain))
            .then_some([nitrogen, carbonyl])
    }

    /// The next atom of a side chain after `path`: that of branch 1, or else the heaviest.
    fn onward(&self, path: &[usize], barred: usize) -> Option<usize> {
        let others = self.neighbors[path[path.len() - 1]].iter().copied();
        let heavy =
            others.filter(|own| self.element(*own) > 1 && *own != barred && !path.contains(own));
        heavy.min_by_key(|&own| {
            (self.name(own).ends_with(['2', '3']), std::cmp::Reverse(self.element(own)))
        })
    }

    /// The torsions of one residue, by the starts of their names. Its ω is that of the bond to the next.
    fn of_residue(&self, alpha: usize, [nitrogen, carbonyl]: [usize; 2]) -> Vec<Standard> {
        let before = self.beside(nitrogen, |own| own != alpha && self.is_carbonyl(own));
        let after = self.beside(carbonyl, |own| self.element(own) == NITROGEN);
        let beyond = after.and_then(|after| {
            let is_carbon = |own: usize| own != carbonyl && self.element(own) == CARBON;
            self.beside(after, |own| is_carbon(own) && self.backbone(own).is_some())
                .or(self.beside(after, is_carbon))
        });
        let backbone = [
            ("phi", before.map(|before| [before, nitrogen, alpha, carbonyl])),
            ("psi", after.map(|after| [nitrogen, alpha, carbonyl, after])),
            ("omega", after.zip(beyond).map(|(after, beyond)| [alpha, carbonyl, after, beyond])),
        ];
        let mut torsions = Vec::from_iter(
            backbone.into_iter().filter_map(|(name, atoms)| Some((name.to_owned(), atoms?))),
        );
        let mut path = vec![nitrogen, alpha];
        while let Some(next) = self.onward(&path, carbonyl).filter(|_| path.len() < MOST_CHIS + 3) {
            path.push(next);
            let Some(&atoms @ [_, b, c, _]) = path.last_chunk() else { continue };
            let number = path.len() - 3;
            // Proline has two. An aromatic ring, and the far side of a disulfide, have none.
            if (number > 2 && (self.on_ring)(b, c)) || self.element(b).min(self.element(c)) > OXYGEN
            {
                break;
            }
            torsions.push((format!("chi{number}"), atoms));
        }
        torsions
    }

    /// Every standard torsion among the atoms. Without residues, those are counted from 1.
    pub(super) fn torsions(&self) -> Vec<Standard> {
        let residues =
            (0..self.atoms.len()).filter_map(|alpha| Some((alpha, self.backbone(alpha)?)));
        let (mut torsions, mut seen) = (Vec::new(), HashMap::<String, usize>::new());
        for ((alpha, backbone), count) in residues.zip(1..) {
            let plain =
                |residue: &String| residue.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let mut residue = self.residue(alpha).map_or_else(|| format!("{count}"), plain);
            // Each chain may number its residues afresh.
            let times = seen.entry(residue.to_lowercase()).or_default();
            *times += 1;
            residue.extend((*times > 1).then(|| format!("_{times}")));
            torsions.extend(
                self.of_residue(alpha, backbone)
                    .into_iter()
                    .map(|(name, atoms)| (format!("{name}_{residue}"), atoms)),
            );
        }
        torsions
    }
}
