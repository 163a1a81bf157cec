//! Structural rank: what generic functions with the table's pattern of zeros can determine.
//!
//! The *view* V_k is the outputs that do not depend on factor k. Outputs *determine* factor j when
//! deleting column j lowers their structural rank. Factor j is *confounded* with k when V_k does not
//! determine it. A block of d dimensions is d equal columns.

use super::FactorSet;

/// A table's pattern, with one row per output that can add to a rank.
#[derive(Debug, Clone)]
pub(crate) struct Structure {
    factors: usize,
    /// Each block with its further columns, which follow those of the factors.
    blocks: Vec<(usize, FactorSet)>,
    rows: Vec<FactorSet>,
}

/// A maximum matching of outputs to columns.
#[derive(Clone)]
pub(super) struct Matching {
    /// For each matched column, the dependencies of its output.
    partners: Vec<FactorSet>,
    matched: FactorSet,
}

impl Matching {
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

    /// The columns that every maximum matching covers. A column is freed when its output can move
    /// to a column that is free.
    fn determined(&self) -> FactorSet {
        let mut fixed = self.matched;
        while let Some(freed) = fixed.iter().find(|&j| !self.partners[j].is_within(fixed)) {
            fixed = fixed.without(freed);
        }
        fixed
    }
}

impl Structure {
    /// `dimensions` has an entry for each factor.
    pub(crate) fn new(dimensions: &[usize], rows: Vec<FactorSet>) -> Self {
        let (mut blocks, mut next) = (Vec::new(), dimensions.len());
        for (j, &dimension) in dimensions.iter().enumerate().filter(|(_, count)| **count > 1) {
            blocks.push((j, (next..next + dimension - 1).collect()));
            next += dimension - 1;
        }
        Self { factors: dimensions.len(), blocks, rows }
    }

    fn columns_of(&self, factors: FactorSet) -> FactorSet {
        let blocks = self.blocks.iter().filter(|(j, _)| factors.contains(*j));
        blocks.fold(factors, |columns, &(_, further)| columns | further)
    }

    /// The dimensions of these `factors` together.
    pub(crate) fn dimension_of(&self, factors: FactorSet) -> usize {
        self.columns_of(factors).len()
    }

    pub(super) fn matching(&self, rows: impl IntoIterator<Item = FactorSet>) -> Matching {
        let partners = vec![FactorSet::default(); self.dimension_of(self.all())];
        let mut matching = Matching { partners, matched: FactorSet::default() };
        rows.into_iter().for_each(|row| self.add(&mut matching, row));
        matching
    }

    pub(super) fn add(&self, matching: &mut Matching, row: FactorSet) {
        matching.augment(self.columns_of(row), &mut FactorSet::default());
    }

    /// Equal columns are determined together, so a block's first speaks for all.
    pub(super) fn determined_by(&self, matching: &Matching) -> FactorSet {
        matching.determined() & self.all()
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
        self.matching(self.rows.iter().copied().filter(|row| !row.contains(k)))
    }

    pub(crate) fn rank(&self) -> usize {
        self.matching(self.rows.iter().copied()).rank()
    }

    /// The factors that all the rows together determine.
    pub(crate) fn determined(&self) -> FactorSet {
        self.determined_by(&self.matching(self.rows.iter().copied()))
    }

    pub(super) fn determined_by_each_view(&self) -> Vec<FactorSet> {
        (0..self.factors).map(|k| self.determined_by(&self.view(k))).collect()
    }

    pub(super) fn confounders(&self, j: usize, determined: &[FactorSet]) -> FactorSet {
        (0..self.factors).filter(|&k| k != j && !determined[k].contains(j)).collect()
    }

    pub(super) fn identified(&self, determined: &[FactorSet]) -> FactorSet {
        // A lone factor has no confounder, yet needs an output.
        self.determined().iter().filter(|&j| self.confounders(j, determined).is_empty()).collect()
    }

    /// The other factors of the smallest group with `j` that has no confounder outside it, unless that is all of them.
    pub(super) fn block_around(&self, j: usize, determined: &[FactorSet]) -> FactorSet {
        let mut group = FactorSet::from_iter([j]);
        loop {
            let wider = group.iter().fold(group, |set, k| set | self.confounders(k, determined));
            if wider == group {
                return if group == self.all() { FactorSet::default() } else { group.without(j) };
            }
            group = wider;
        }
    }

    /// The factors without a confounder.
    pub(crate) fn identifiable(&self) -> FactorSet {
        self.identified(&self.determined_by_each_view())
    }
}
