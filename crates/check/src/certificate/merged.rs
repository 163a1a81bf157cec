//! A second bound on the gap, for settled rivals alone.
//!
//! Once refinement has shown that they move only some rows, each cluster's other rows can be merged into one
//! heavy item. With V holding the items' orthonormal indicators, such a rival has X′ = V·X″·Vᵀ for a clustering
//! X″ of the items. So its gap is that of X″, and its loss is that of X″ under VᵀLV. That problem is small, and its
//! relaxation is much tighter.

use levelset_core::{Context, Error, Matrix, Partition, Result, View, ViewMut};
use ndarray::s;
use serde::{Deserialize, Serialize};

use super::{Checker, Instance, Refinement, Settled, Witness};
use crate::Relaxation;
use crate::rounding::{gamma, squares};

/// A K-means loss in which some rows stay together.
pub struct Merged<'a> {
    whole: &'a dyn Relaxation,
    /// The item of each row.
    items: Vec<usize>,
    /// VᵀP: each item's sum, over the root of its weight.
    sums: Matrix,
    weights: Vec<f64>,
    error: f64,
    /// The clustering, of the items.
    pub partition: Partition,
}

impl<'a> Merged<'a> {
    /// Merges each cluster's rows but the `free` ones.
    pub fn new(instance: &'a Instance, free: &[u32]) -> Result<Self> {
        let (whole, labels) = (instance.problem(), instance.partition.labels());
        let points = whole.points().ok_or_else(|| Error::input("only points can be merged"))?;
        let (mut cores, mut item_labels) = (vec![None; instance.volumes.len()], Vec::new());
        let mut new_item = |label: u32| {
            item_labels.push(label);
            item_labels.len() - 1
        };
        let item = |(row, &label): (u32, &u32)| match free.binary_search(&row) {
            Ok(_) => new_item(label),
            Err(_) => *cores[label as usize].get_or_insert_with(|| new_item(label)),
        };
        let items: Vec<usize> = (0..).zip(labels).map(item).collect();
        let mut sums = Matrix::zeros((item_labels.len(), points.ncols()));
        let mut weights = vec![0.0_f64; item_labels.len()];
        for (&item, point) in items.iter().zip(points.rows()) {
            sums.row_mut(item).scaled_add(1.0, &point);
            weights[item] += 1.0;
        }
        sums.rows_mut()
            .into_iter()
            .zip(&weights)
            .for_each(|(mut sum, weight)| sum /= weight.sqrt());
        // V does not magnify the error in L. The sums are off by γ‖P‖ in all, and their products by γ‖P‖².
        let error =
            whole.error() + 3.0 * gamma(points.nrows() + points.ncols() + 4) * squares(points);
        Ok(Self { whole, items, sums, weights, error, partition: Partition::new(item_labels)? })
    }
}

impl Relaxation for Merged<'_> {
    fn size(&self) -> usize {
        self.weights.len()
    }

    fn fingerprint(&self) -> String {
        self.whole.fingerprint()
    }

    fn loss(&self, partition: &Partition) -> Result<f64> {
        let labels = self.items.iter().map(|&item| partition.labels()[item]);
        self.whole.loss(&Partition::new(labels.collect())?)
    }

    fn fill(&self, first_row: usize, out: ViewMut, cx: &Context) -> Result<()> {
        let rows = self.sums.slice(s![first_row..first_row + out.nrows(), ..]);
        cx.backend().gemm(-1.0, rows, self.sums.slice(s![..out.ncols(), ..]).t(), 0.0, out)
    }

    fn error(&self) -> f64 {
        self.error
    }

    fn weights(&self) -> Option<&[f64]> {
        Some(&self.weights)
    }

    fn apply(&self, x: View, cx: &Context) -> Result<Matrix> {
        cx.product(self.sums.view(), (-cx.product(self.sums.t(), x)?).view())
    }
}

/// A witness for the problem in which all rows but some are merged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MergedWitness {
    /// A bound on the gap of all rivals, from which refinement fixes the other rows.
    pub first_gap: f64,
    /// The rows that are not merged, which ascend.
    pub free: Vec<u32>,
    /// The witness.
    pub witness: Witness,
    /// The gap that it proves.
    pub second_gap: f64,
}

impl MergedWitness {
    /// What holds for the settled rivals, given a true bound on the `gap` of all. `None` if a step does not follow.
    pub fn settled(&self, checker: &Checker, gap: f64, cx: &Context) -> Result<Option<Settled>> {
        let settled = |gap: f64| -> Result<Option<Settled>> {
            let refined = checker.refined(gap, checker.slack, Refinement::Full, cx)?;
            Ok(refined.map(|refined| refined.settled.clone()))
        };
        if checker.instance.has_removed_rows() || !(gap..).contains(&self.first_gap) {
            return Ok(None);
        }
        let is_free = |row: &u32| self.free.binary_search(row).is_ok();
        if !(self.free.is_sorted()
            && settled(self.first_gap)?.is_some_and(|own| own.rows.iter().all(is_free)))
        {
            return Ok(None);
        }
        let merged = Merged::new(&checker.instance, &self.free)?;
        let inner = Checker::new(&merged, &merged.partition, &[], checker.slack)?;
        let proved =
            inner.line(&self.witness, cx)?.and_then(|line| inner.gap(&[line], inner.slack));
        match proved {
            Some(proved) if proved <= self.second_gap => settled(self.second_gap),
            _ => Ok(None),
        }
    }
}
