//! Finding equal rows, and moving rows about without a second copy of the data.

use levelset_core::{Matrix, Partition, PointCloud, Points, View};
use levelset_graph::{Neighbors, components};
use ndarray::{Array2, s};
use rayon::prelude::*;

/// A one-to-one map under which each bit changes about half of the others.
fn mixed(bits: u64) -> u64 {
    // 2⁶⁴ over the golden ratio.
    let round = |bits: u64| (bits ^ (bits >> 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    round(round(bits))
}

/// Groups the equal rows, numbering the groups by their first row.
pub(crate) fn equal_points(points: Points) -> Partition {
    let (n, buffer) = (points.nrows(), || vec![0.0; points.ncols()]);
    let key = |row: &mut Vec<f64>, i: usize| {
        points.copy_row(i, row);
        // Adding zero turns −0 into 0.
        let hash = row.iter().fold(0, |hash, value| mixed(hash ^ (value + 0.0).to_bits()));
        (hash, i as u32)
    };
    let mut keys: Vec<(u64, u32)> = (0..n).into_par_iter().map_init(buffer, key).collect();
    keys.par_sort_unstable_by_key(|key| key.0);
    let mut firsts: Vec<u32> = (0..n as u32).collect();
    let (mut row, mut other) = (buffer(), buffer());
    for alike in keys.chunk_by_mut(|a, b| a.0 == b.0) {
        alike.sort_unstable();
        for (at, &(_, i)) in alike.iter().enumerate().skip(1) {
            points.copy_row(i as usize, &mut row);
            let equal = alike[..at].iter().find(|earlier| {
                points.copy_row(earlier.1 as usize, &mut other);
                row == other
            });
            firsts[i as usize] = equal.map_or(i, |earlier| earlier.1);
        }
    }
    let mut groups = 0;
    for i in 0..n {
        let is_first = firsts[i] as usize == i;
        firsts[i] = if is_first { groups } else { firsts[firsts[i] as usize] };
        groups += u32::from(is_first);
    }
    Partition::new(firsts).expect("each group has its first row")
}

/// Groups the rows that are no distance apart, numbering the groups by their first row.
pub(crate) fn equal_by_distance(lists: &Neighbors) -> Partition {
    let zeros = (0..lists.len())
        .flat_map(|i| lists.entries(i).take_while(|e| e.1 == 0.0).map(move |e| (i, e.0)));
    Partition::of(components(lists.len(), zeros).labels()).0
}

/// Keeps the distinct `rows`, in that order.
pub(crate) fn keep(cloud: PointCloud, rows: &[usize]) -> PointCloud {
    fn keep<T: Copy>(x: Array2<T>, rows: &[usize]) -> Array2<T> {
        let mut x = if x.is_standard_layout() { x } else { x.as_standard_layout().into_owned() };
        let (n, width) = x.dim();
        let cells = x.as_slice_mut().expect("the standard layout is contiguous");
        let mut now_at: Vec<u32> = (0..n as u32).collect();
        let mut held_by = now_at.clone();
        for (place, &row) in rows.iter().enumerate() {
            let from = now_at[row] as usize;
            if from != place {
                let (before, after) = cells.split_at_mut(from * width);
                before[place * width..][..width].swap_with_slice(&mut after[..width]);
                held_by[from] = held_by[place];
                now_at[held_by[from] as usize] = from as u32;
            }
        }
        x.slice_move(s![..rows.len(), ..])
    }
    match cloud {
        PointCloud::F32(x) => keep(x, rows).into(),
        PointCloud::F64(x) => keep(x, rows).into(),
        other => other.view().select(rows),
    }
}

/// The matrix whose row `i` is row `sources[i]` of `values`, or NaN.
pub(crate) fn spread(values: View, sources: &[Option<u32>]) -> Matrix {
    Matrix::from_shape_fn((sources.len(), values.ncols()), |(i, j)| {
        sources[i].map_or(f64::NAN, |source| values[[source as usize, j]])
    })
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn equal_rows_are_grouped_and_any_rows_can_be_kept() {
        let x = array![[1.0, 0.0], [2.0, 0.0], [1.0, -0.0], [3.0, 1.0], [2.0, 0.0]];
        let groups = equal_points(x.view().into());
        assert_eq!((groups.labels(), groups.firsts()), (&[0, 1, 0, 2, 1][..], vec![0, 1, 3]));
        for rows in [&[3, 0, 4][..], &[4, 3, 2, 1, 0], &[1, 2, 0, 4, 3]] {
            assert_eq!(keep(x.clone().into(), rows), Points::from(x.view()).select(rows));
        }
    }
}
