//! The K-means loss, computed from scratch.

use levelset_core::batch::check_finite;
use levelset_core::{Error, Matrix, Partition, Result, View};
use ndarray::{Axis, aview1};
use rayon::prelude::*;

use super::check_labels;

/// Rows that one task takes. Sums are reduced chunk by chunk, in order.
const CHUNK_ROWS: usize = 4096;

/// The sum of squared distances from each row of `x` to the mean of its cluster.
///
/// Each cluster is measured from one of its own rows, so an offset costs no digits and a cluster
/// of equal rows adds exactly 0. The data is not copied.
///
/// # Errors
/// If the labels do not match the rows, a value is not finite, or the sum overflows.
pub fn sum_of_squares(x: View, partition: &Partition) -> Result<f64> {
    centres_and_loss(x, partition).map(|(_, loss)| loss)
}

/// The mean of each cluster, one per row, and the [`sum_of_squares`].
pub fn centres_and_loss(x: View, partition: &Partition) -> Result<(Matrix, f64)> {
    check_labels(partition, x.nrows(), "rows")?;
    let (labels, k, dim) = (partition.labels(), partition.n_clusters(), x.ncols());
    let mut first_rows = vec![0; k];
    labels.iter().enumerate().rev().for_each(|(i, &label)| first_rows[label as usize] = i);
    let anchors: Vec<f64> = first_rows.iter().flat_map(|&i| x.row(i)).copied().collect();
    let span = |label: usize| label * dim..(label + 1) * dim;

    let mut offsets = vec![0.0; k * dim];
    let add_row = |sums: &mut Vec<f64>, row: &[f64], label| {
        let terms = row.iter().zip(&anchors[span(label)]);
        sums[span(label)].iter_mut().zip(terms).for_each(|(sum, (x, anchor))| *sum += x - anchor);
    };
    for sums in fold_chunks(x, partition, &offsets, add_row) {
        offsets.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
    }
    for (label, size) in partition.sizes().into_iter().enumerate() {
        offsets[span(label)].iter_mut().for_each(|sum| *sum /= size as f64);
    }

    let add_squares = |sums: &mut Vec<f64>, row: &[f64], label| {
        let centre = anchors[span(label)].iter().zip(&offsets[span(label)]);
        for ((sum, x), (anchor, offset)) in sums.iter_mut().zip(row).zip(centre) {
            *sum += (x - anchor - offset).powi(2);
        }
    };
    let chunks = fold_chunks(x, partition, &vec![0.0; dim], add_squares);
    let loss = chunks.iter().fold(0.0, |loss, sums| loss + aview1(sums).sum());
    if !loss.is_finite() {
        check_finite("the data", x)?;
        return Err(Error::input("the sum of squares overflows; scale the data down"));
    }
    let centre = |(label, j)| anchors[label * dim + j] + offsets[label * dim + j];
    Ok((Matrix::from_shape_fn((k, dim), centre), loss))
}

/// Folds each chunk of rows, with their labels, into its own copy of `start`.
fn fold_chunks<T: Clone + Send + Sync>(
    x: View,
    partition: &Partition,
    start: &T,
    add: impl Fn(&mut T, &[f64], usize) + Sync,
) -> Vec<T> {
    // With many clusters, longer chunks keep their sums far smaller than the data.
    let rows = CHUNK_ROWS.max(16 * partition.n_clusters());
    let blocks = x.axis_chunks_iter(Axis(0), rows).into_par_iter();
    let fold = |(block, labels): (View, &[u32])| {
        let (block, mut state) = (block.as_standard_layout(), start.clone());
        let values = block.as_slice().expect("the standard layout is contiguous");
        for (row, &label) in values.chunks_exact(x.ncols().max(1)).zip(labels) {
            add(&mut state, row, label as usize);
        }
        state
    };
    blocks.zip(partition.labels().par_chunks(rows)).map(fold).collect()
}
