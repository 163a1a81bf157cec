//! Which factors the outputs can test the table for.
//!
//! A 0 is *spare* when its view keeps its structural rank without that output. The other outputs of
//! the view then predict it, so a wrong 0 shows. Any other 0 can be wrong and still fit perfectly.

use serde::{Deserialize, Serialize};

use super::{FactorSet, Structure};

/// One cell of the table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cell {
    /// The row.
    pub output: String,
    /// The column.
    pub factor: String,
}

impl Cell {
    pub(crate) fn new(output: &str, factor: &str) -> Self {
        Self { output: output.to_owned(), factor: factor.to_owned() }
    }
}

/// Whether the outputs could show the table to be wrong about one factor.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Testing {
    /// The factor stays identifiable without any one output, so that each 0 that it rests on is
    /// checked by other outputs. Results of format version 1 do not say.
    pub tested: Option<bool>,
    /// The 0s that an identifiable factor rests on, and that no output can contradict.
    pub rests_on: Vec<Cell>,
    /// Further models that would test it, each as the factors that it depends on.
    pub test_with: Vec<Vec<String>>,
}

impl Structure {
    /// Each of `rows` that is not spare, by its place there, with the factors that are no longer
    /// determined without it.
    fn indispensable(&self, rows: &[FactorSet]) -> Vec<(usize, FactorSet)> {
        let mut all = self.matching([]);
        // A row that adds no rank to the earlier ones is spare, so few rows are tried.
        let raises_rank = |&row: &usize| {
            let before = all.rank();
            self.add(&mut all, rows[row]);
            all.rank() > before
        };
        let basis: Vec<usize> = (0..rows.len()).filter(raises_rank).collect();
        let lost_without = |gone: usize| {
            let rest =
                self.matching((0..rows.len()).filter(|&row| row != gone).map(|row| rows[row]));
            let lost = self.determined_by(&all) - self.determined_by(&rest);
            (rest.rank() < all.rank()).then_some((gone, lost))
        };
        basis.into_iter().filter_map(lost_without).collect()
    }

    /// The rows whose 0 in column `k` is not spare.
    pub(crate) fn unchecked_zeros(&self, k: usize) -> Vec<usize> {
        let rows = self.rows();
        let view: Vec<usize> = (0..rows.len()).filter(|&i| !rows[i].contains(k)).collect();
        let needed = self.indispensable(&Vec::from_iter(view.iter().map(|&i| rows[i])));
        needed.into_iter().map(|(place, _)| view[place]).collect()
    }

    /// Those of `rows` with a 1 in column `k` that would raise the rank of its view, were it a 0.
    pub(crate) fn beyond_view(&self, k: usize, rows: &[FactorSet]) -> Vec<usize> {
        let determined = self.determined_by(&self.view(k)).with(k);
        (0..rows.len()).filter(|&i| rows[i].contains(k) && !rows[i].is_within(determined)).collect()
    }

    /// The outputs beyond the rank of view `k`: the number of claims of that column which the outputs can test.
    pub(crate) fn surplus(&self, k: usize) -> usize {
        self.rows().iter().filter(|row| !row.contains(k)).count() - self.view(k).rank()
    }

    /// The factors that the rows determine without any one of them.
    pub(crate) fn determined_twice(&self) -> FactorSet {
        let needed = self.indispensable(self.rows());
        needed.into_iter().fold(self.determined(), |kept, (_, lost)| kept - lost)
    }

    /// One entry per factor. `outputs` names the rows, and `names` the factors.
    pub(crate) fn testing(&self, outputs: &[&str], names: &[String]) -> Vec<Testing> {
        let (identifiable, rows) = (self.identifiable(), self.rows());
        let redundant = identifiable & self.determined_twice();
        let mut factors = vec![Testing::default(); self.factors()];
        for (k, excluded) in names.iter().enumerate() {
            let view: Vec<usize> = (0..rows.len()).filter(|&i| !rows[i].contains(k)).collect();
            let sets: Vec<FactorSet> = view.iter().map(|&i| rows[i]).collect();
            let needed = self.indispensable(&sets);
            for j in identifiable.iter() {
                // A model of all the factors of these rows can stand in for any one of them.
                let mut model = FactorSet::default();
                for &(row, _) in needed.iter().filter(|(_, lost)| lost.contains(j)) {
                    model = model | sets[row];
                    let cell = Cell::new(outputs[view[row]], excluded);
                    if factors[j].rests_on.last() != Some(&cell) {
                        factors[j].rests_on.push(cell);
                    }
                }
                if !model.is_empty() && !factors[j].test_with.contains(&model.names(names)) {
                    factors[j].test_with.push(model.names(names));
                }
            }
        }
        for (j, factor) in factors.iter_mut().enumerate() {
            factor.tested = Some(redundant.contains(j) && factor.rests_on.is_empty());
            // The only factor of a table has no 0, but needs a second model to agree with.
            if (identifiable - redundant).contains(j) && factor.test_with.is_empty() {
                factor.test_with.push(vec![names[j].clone()]);
            }
        }
        factors
    }
}
