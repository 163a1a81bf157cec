//! Structural rank: what generic functions with the table's pattern of zeros can determine.
//!
//! The *view* V_k is the outputs that do not depend on factor k. Outputs *determine* factor j when
//! deleting column j lowers their structural rank. Factor j is *confounded* with k when V_k does not
//! determine it.

use super::FactorSet;

/// A table's pattern, with one row per output that can add to a rank.
#[derive(Debug, Clone)]
pub(crate) struct Structure {
    factors: usize,
    rows: Vec<FactorSet>,
}

/// A maximum matching of outputs to factors.
#[derive(Clone)]
pub(super) struct Matching {
    /// For each matched factor, the dependencies of its output.
    partners: Vec<FactorSet>,
    matched: FactorSet,
}

impl Matching {
    pub(super) fn of(factors: usize, rows: impl IntoIterator<Item = FactorSet>) -> Self {
        let partners = vec![FactorSet::default(); factors];
        let mut matching = Self { partners, matched: FactorSet::default() };
        rows.into_iter().for_each(|row| matching.add(row));
        matching
    }

    pub(super) fn add(&mut self, row: FactorSet) {
        self.augment(row, &mut FactorSet::default());
    }

    fn augment(&mut self, row: FactorSet, visited: &mut FactorSet) -> bool {
        if let Some(free) = (row - self.matched).iter().next() {
            self.matched = self.matched.with(free);
            self.partners[free] = row;
            return true;
        }
        while let Some(factor) = (row - *visited).iter().next() {
            *visited = visited.with(factor);
            if self.augment(self.partners[factor], visited) {
                self.partners[factor] = row;
                return true;
            }
        }
        false
    }

    pub(super) fn rank(&self) -> usize {
        self.matched.len()
    }

    /// The factors that every maximum matching covers. A factor is freed when its output can move
    /// to a factor that is free.
    pub(super) fn determined(&self) -> FactorSet {
        let mut fixed = self.matched;
        while let Some(freed) = fixed.iter().find(|&j| !self.partners[j].is_within(fixed)) {
            fixed = fixed.without(freed);
        }
        fixed
    }
}

impl Structure {
    pub(crate) fn new(factors: usize, rows: Vec<FactorSet>) -> Self {
        Self { factors, rows }
    }

    pub(crate) fn factors(&self) -> usize {
        self.factors
    }

    pub(crate) fn all(&self) -> FactorSet {
        FactorSet::first(self.factors)
    }

    pub(super) fn rows(&self) -> &[FactorSet] {
        &self.rows
    }

    pub(super) fn view(&self, k: usize) -> Matching {
        Matching::of(self.factors, self.rows.iter().copied().filter(|row| !row.contains(k)))
    }

    pub(crate) fn rank(&self) -> usize {
        Matching::of(self.factors, self.rows.iter().copied()).rank()
    }

    /// The factors that all the rows together determine.
    pub(crate) fn determined(&self) -> FactorSet {
        Matching::of(self.factors, self.rows.iter().copied()).determined()
    }

    pub(super) fn determined_by_each_view(&self) -> Vec<FactorSet> {
        (0..self.factors).map(|k| self.view(k).determined()).collect()
    }

    pub(super) fn confounders(&self, j: usize, determined: &[FactorSet]) -> FactorSet {
        (0..self.factors).filter(|&k| k != j && !determined[k].contains(j)).collect()
    }

    pub(super) fn identified(&self, determined: &[FactorSet]) -> FactorSet {
        // A lone factor has no confounder, yet needs an output.
        self.determined().iter().filter(|&j| self.confounders(j, determined).is_empty()).collect()
    }

    /// The factors without a confounder.
    pub(crate) fn identifiable(&self) -> FactorSet {
        self.identified(&self.determined_by_each_view())
    }
}
