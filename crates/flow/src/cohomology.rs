//! The first cohomology of a growing complex, modulo a prime (de Silva, Morozov and
//! Vejdemo-Johansson, 2011).
//!
//! Each edge is labelled with the value on it of every living class. The labels round a loop add up
//! to zero exactly when the loop bounds a surface.

use crate::network::Step;

/// Large, so that the torsion of a surface such as the Klein bottle is not counted.
pub(crate) const PRIME: u64 = (1 << 31) - 1;
/// The terms that may be handled in all. Their number is cubic at worst, and linear on a manifold.
const MOST_WORK: usize = 400_000_000;

/// Classes in ascending order, each with a coefficient that is not zero.
pub(crate) type Label = Vec<(u32, u32)>;

pub(crate) fn residue(sign: f64) -> u64 {
    if sign > 0.0 { 1 } else { PRIME - 1 }
}

pub(crate) fn scaled(label: &[(u32, u32)], factor: u64) -> impl Iterator<Item = (u32, u32)> + '_ {
    label.iter().map(move |&(class, value)| (class, (u64::from(value) * factor % PRIME) as u32))
}

pub(crate) fn sum(mut terms: Vec<(u32, u32)>) -> Label {
    terms.sort_by_key(|term| term.0);
    let totals = terms.chunk_by(|a, b| a.0 == b.0).map(|like| {
        (like[0].0, (like.iter().map(|term| u64::from(term.1)).sum::<u64>() % PRIME) as u32)
    });
    totals.filter(|term| term.1 != 0).collect()
}

/// Euclid's algorithm on the prime and `value`, until a remainder r ≤ `bound`. Returns r and the t
/// for which r ≡ t·value.
fn euclid(value: u32, bound: i64) -> (i64, i64) {
    let (mut before, mut now) = ((PRIME as i64, 0), (i64::from(value), 1));
    while now.0 > bound {
        let quotient = before.0 / now.0;
        (before, now) = (now, (before.0 - quotient * now.0, before.1 - quotient * now.1));
    }
    now
}

/// −1/value.
pub(crate) fn negative_inverse(value: u32) -> u64 {
    (-euclid(value, 1).1).rem_euclid(PRIME as i64) as u64
}

/// The fraction of small whole numbers that has this residue.
pub(crate) fn fraction(value: u32) -> f64 {
    let (numerator, denominator) = euclid(value, (PRIME / 2).isqrt() as i64);
    numerator as f64 / denominator as f64
}

pub(crate) struct Classes {
    labels: Vec<Label>,
    /// What each dead class equals, in terms of older ones. Labels are rewritten when next read.
    heirs: Vec<Option<Label>>,
    /// The number of deaths when each heir was last rewritten.
    rewritten: Vec<usize>,
    deaths: usize,
    /// The forest of the pieces so far.
    parents: Vec<usize>,
    work: usize,
}

impl Classes {
    pub fn new(nodes: usize, edges: usize) -> Self {
        Self {
            labels: vec![Label::new(); edges],
            heirs: Vec::new(),
            rewritten: Vec::new(),
            deaths: 0,
            parents: (0..nodes).collect(),
            work: 0,
        }
    }

    pub fn alive(&self) -> usize {
        self.heirs.len() - self.deaths
    }

    pub fn is_exhausted(&self) -> bool {
        self.work > MOST_WORK
    }

    /// Adds an edge if it joins two pieces, and says whether it did.
    pub fn join(&mut self, i: usize, j: usize) -> bool {
        let [a, b] = [i, j].map(|mut node| {
            while self.parents[node] != node {
                self.parents[node] = self.parents[self.parents[node]];
                node = self.parents[node];
            }
            node
        });
        self.parents[a.max(b)] = a.min(b);
        a != b
    }

    /// Adds an edge that closes a loop and lies in no cell. Classes are numbered by birth.
    pub fn open(&mut self, edge: usize) {
        self.labels[edge] = vec![(self.heirs.len() as u32, 1)];
        self.heirs.push(None);
        self.rewritten.push(0);
    }

    /// Adds an edge together with one cell, whose `boundary` crosses it as `step` does.
    pub fn span(&mut self, (edge, sign): Step, boundary: impl Iterator<Item = Step>) {
        self.labels[edge] = self.total(boundary.map(|(other, own)| (other, -sign * own)));
    }

    /// Adds a cell. Returns the class that it kills, which is the youngest on its boundary.
    pub fn fill(&mut self, boundary: impl Iterator<Item = Step>) -> Option<usize> {
        let mut rest = self.total(boundary);
        let (class, value) = rest.pop()?;
        self.heirs[class as usize] = Some(scaled(&rest, negative_inverse(value)).collect());
        self.deaths += 1;
        Some(class as usize)
    }

    /// False if the label of `edge` is known to be zero.
    pub fn is_labelled(&self, edge: usize) -> bool {
        !self.labels[edge].is_empty()
    }

    /// The edges below `limit` whose labels may not be zero. The others' are zero for good.
    pub fn labelled_edges(&self, limit: usize) -> impl Iterator<Item = usize> + '_ {
        let any =
            |label: &Label, lasting: &[bool]| label.iter().any(|term| lasting[term.0 as usize]);
        // Whether each class lives, or has an heir that does.
        let mut lasting = Vec::with_capacity(self.heirs.len());
        for heir in &self.heirs {
            lasting.push(heir.as_ref().is_none_or(|heir| any(heir, &lasting)));
        }
        (0..limit).filter(move |&edge| any(&self.labels[edge], &lasting))
    }

    /// The label of each edge, with the living classes numbered from 0.
    pub fn into_labels(mut self) -> Vec<Label> {
        (0..self.labels.len()).for_each(|edge| self.refresh(edge));
        let mut numbers = vec![0; self.heirs.len()];
        let living = (0..self.heirs.len()).filter(|&class| self.heirs[class].is_none());
        living.zip(0..).for_each(|(class, number)| numbers[class] = number);
        self.labels.iter_mut().flatten().for_each(|term| term.0 = numbers[term.0 as usize]);
        self.labels
    }

    fn total(&mut self, steps: impl Iterator<Item = Step>) -> Label {
        if self.alive() == 0 {
            return Label::new();
        }
        let mut terms = Vec::new();
        for (edge, sign) in steps {
            self.refresh(edge);
            terms.extend(scaled(&self.labels[edge], residue(sign)));
        }
        self.work += terms.len();
        sum(terms)
    }

    fn dead<'a>(&'a self, label: &'a Label) -> impl Iterator<Item = usize> + 'a {
        label.iter().map(|term| term.0 as usize).filter(|&class| self.heirs[class].is_some())
    }

    fn refresh(&mut self, edge: usize) {
        let mut pending: Vec<usize> = self.dead(&self.labels[edge]).collect();
        if pending.is_empty() {
            return;
        }
        while let Some(&class) = pending.last() {
            let heir = self.heirs[class].as_ref().expect("it is dead");
            if self.rewritten[class] != self.deaths {
                let waiting = pending.len();
                pending.extend(self.dead(heir).filter(|&k| self.rewritten[k] != self.deaths));
                if pending.len() > waiting {
                    continue;
                }
                let terms = self.substituted(heir);
                self.work += terms.len();
                (self.heirs[class], self.rewritten[class]) = (Some(sum(terms)), self.deaths);
            }
            pending.pop();
        }
        let terms = self.substituted(&self.labels[edge]);
        self.work += terms.len();
        self.labels[edge] = sum(terms);
    }

    fn substituted(&self, label: &Label) -> Vec<(u32, u32)> {
        let mut terms = Vec::new();
        for &(class, value) in label {
            match &self.heirs[class as usize] {
                Some(heir) => terms.extend(scaled(heir, value.into())),
                None => terms.push((class, value)),
            }
        }
        terms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_fractions_are_recovered_from_their_residues() {
        for (numerator, denominator) in [(1, 1), (PRIME - 1, 1), (7, 2), (PRIME - 5, 3)] {
            let value = numerator * (PRIME - negative_inverse(denominator)) % PRIME;
            let signed = numerator as f64 - if numerator > 100 { PRIME as f64 } else { 0.0 };
            assert_eq!(fraction(value as u32), signed / f64::from(denominator));
        }
    }
}
