//! The check of an affine witness on rows that are held in parts. It reads only the parts' Gram matrices.

use levelset_core::batch::check_finite;
use levelset_core::{Context, Error, Matrix, Result, Row, Vector, View, message};

use super::affine::{Moments, cluster_grams};
use super::{ISSUE_MARGIN, Line, Target};
use crate::Bound;
use crate::losses::k_means::{check_spread, rounding_error};
use crate::rounding::gamma;

/// The rows of each of `k` clusters.
pub fn members(labels: &[u32], k: usize) -> Result<Vec<Vec<u32>>> {
    let mut members = vec![Vec::new(); k];
    for (row, &label) in labels.iter().enumerate() {
        let expected = || {
            Error::parameter(
                message!["the label of row ", Row(row)],
                label,
                format!("from 0 to {}", k - 1),
            )
        };
        members.get_mut(label as usize).ok_or_else(expected)?.push(row as u32);
    }
    Ok(members)
}

/// For each cluster, one part's Gram matrix of [1, x − `centre`, u].
pub fn grams(
    x: View,
    members: &[Vec<u32>],
    centre: &Vector,
    planes: View,
    cx: &Context,
) -> Result<Vec<Matrix>> {
    check_finite("the data", x)?;
    let mut points = x.as_standard_layout().into_owned();
    points -= centre;
    cluster_grams(members, points.view(), planes, cx)
}

/// The sum of the parts' [`grams`], all from one pass over the rows.
pub struct Merged {
    /// One for each cluster.
    pub grams: Vec<Matrix>,
    parts: usize,
    centre: Vector,
}

impl Merged {
    /// Adds up the `parts`, whose rows were all measured from `centre`. `None` unless each has `k`
    /// matrices of order `width`.
    pub fn new<'a>(
        parts: impl ExactSizeIterator<Item = &'a [Matrix]>,
        k: usize,
        width: usize,
        centre: &Vector,
    ) -> Option<Self> {
        let (mut sums, count) = (vec![Matrix::zeros((width, width)); k], parts.len());
        for grams in parts {
            if grams.len() != k || grams.iter().any(|gram| gram.dim() != (width, width)) {
                return None;
            }
            sums.iter_mut().zip(grams).for_each(|(sum, gram)| *sum += gram);
        }
        Some(Self { grams: sums, parts: count, centre: centre.clone() })
    }

    /// The number of rows in each cluster.
    pub fn sizes(&self) -> Vec<f64> {
        self.grams.iter().map(|gram| gram[[0, 0]]).collect()
    }

    /// The sum of squares about the centre, and its part within the clusters.
    pub fn squares(&self) -> Result<(f64, f64)> {
        let columns =
            || self.grams.iter().flat_map(|gram| (1..=self.centre.len()).map(move |j| (gram, j)));
        let total = columns().map(|(gram, j)| gram[[j, j]]).sum();
        check_spread(total)?;
        let within: f64 =
            columns().map(|(gram, j)| gram[[j, j]] - gram[[0, j]].powi(2) / gram[[0, 0]]).sum();
        Ok((total, within.max(0.0)))
    }

    /// What the multipliers `v` and `strength`·B prove at `slack`. Every cluster must have a row.
    pub fn bound(&self, v: f64, strength: f64, slack: f64, cx: &Context) -> Result<Bound> {
        let (sizes, dim) = (self.sizes(), self.centre.len());
        if !((0.0..=1e230).contains(&v) && strength >= 0.0 && sizes.iter().all(|&size| size >= 1.0))
        {
            return Ok(Bound::NONE);
        }
        let unread = self.centre.abs() * gamma(1);
        let error = rounding_error(self.squares()?.0, sizes.iter().sum(), gamma(2), &unread);
        let moments = Moments { merges: self.parts, ..Moments::from_clusters(&self.grams, dim) };
        let computed = moments.lower_bound(Target::Clustering, v, strength, error, cx)?;
        let line = computed.map(|(value, allowance)| Line {
            target: Target::Clustering,
            at_zero: value - 2.0 * allowance - ISSUE_MARGIN,
            v,
        });
        let gap = line
            .map(|line| line.shortfall(sizes.len() as f64, slack))
            .filter(|gap| gap.is_finite());
        Ok(gap.map_or(Bound::NONE, |gap| Bound::of_gap(gap.max(0.0), &sizes, None)))
    }
}
