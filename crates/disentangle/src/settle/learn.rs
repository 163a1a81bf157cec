//! A table for outputs that come with none.

use levelset_core::{Context, Error, Result};

use crate::Disentangler;
use crate::audit::MIN_TRUSTED_ROWS;
use crate::design::Design;
use crate::kind::FactorKind;
use crate::latent::MOST_FOUND;
use crate::observed::Observed;
use crate::search::{Finding, Search};
use crate::table::{Cells, FactorSet};

/// The table of `finding` with equal columns merged, unless they have no 0, and the kind of each that is left.
fn merged(finding: Finding, variables: usize) -> (Finding, Vec<FactorKind>) {
    let column = |k: usize| Vec::from_iter(finding.table.iter().map(|row| row.contains(k)));
    let is_same =
        |j: usize, k: usize| j == k || (column(j) == column(k) && column(k).contains(&false));
    let mut firsts = Vec::from_iter((0..variables).filter(|&k| (0..k).all(|j| !is_same(j, k))));
    // Factors are numbered in the order of the outputs that depend on them.
    firsts.sort_by_key(|&k| std::cmp::Reverse(column(k)));
    let kind = |&k: &usize| match (0..variables).filter(|&j| is_same(j, k)).count() {
        1 => FactorKind::Line,
        dimension => FactorKind::Block { dimension: dimension.min(crate::table::MAX_BLOCK) },
    };
    let set = |old: FactorSet| (0..firsts.len()).filter(|&k| old.contains(firsts[k])).collect();
    let rows = |table: &[FactorSet]| table.iter().copied().map(set).collect();
    let rivals = finding.rivals.iter().map(|rival| crate::search::Rival {
        table: rows(&rival.table),
        differing: set(rival.differing),
    });
    let merged = Finding {
        table: rows(&finding.table),
        undecided: rows(&finding.undecided),
        rivals: rivals.collect(),
        ..finding
    };
    (merged, firsts.iter().map(kind).collect())
}

impl Disentangler {
    /// The number of factors and their table, from the outputs alone. `given` gets their names, and unknown cells.
    pub(super) fn learned(
        &self,
        observed: &Observed,
        given: &mut Design,
        cx: &Context,
    ) -> Result<(Finding, Vec<FactorKind>)> {
        let (outputs, rows) = (
            given.informed().iter().map(|&i| given.measurements[i].rank()).sum::<usize>(),
            observed.smoothers.distinct_rows(),
        );
        if outputs < 2 || rows < MIN_TRUSTED_ROWS {
            return Err(Error::input(format!(
                "a table cannot be learned from {outputs} distinct outputs on {rows} distinct rows; it takes \
                 {MIN_TRUSTED_ROWS} rows, and about three outputs for each factor. Add some, or give the table"
            )));
        }
        let search =
            Search::new(given, observed.smoothers.y(), &[], self.seed.split(4), cx)?.widened(cx)?;
        if search.dimension() > MOST_FOUND {
            return Err(Error::input(format!(
                "the outputs vary in more than {MOST_FOUND} ways, which is too many to learn a table for; \
                 name the factors, and write ? in the cells that you do not know"
            )));
        }
        let (finding, kinds) = merged(search.run(false, None, cx)?, search.dimension());
        let all = FactorSet::first(kinds.len());
        given.is_learned = true;
        given.factors = (0..kinds.len()).map(|j| format!("factor{j}")).collect();
        given
            .measurements
            .iter_mut()
            .for_each(|measurement| measurement.cells = Cells::known(all).forgetting(all));
        Ok((finding, kinds))
    }
}
