//! A matrix of similarities that is given as distances would be embedded inside out.

use levelset_core::{Csr, Error, Result, Row, message};
use levelset_graph::Neighbors;

/// A row's distance from itself may be this share of the largest, from rounding in single precision.
const ROUNDING: f64 = 1e-3;
/// The entries at each end of a row that are compared, and the rows.
const ENTRIES: usize = 8;
const PROBED_ROWS: usize = 500;

/// Fails if `matrix`, whose rows are sorted in `lists`, holds similarities.
pub(crate) fn refuse(matrix: &Csr, lists: &Neighbors) -> Result<()> {
    let cure = "convert similarities s to distances first, such as √(2 − 2s) for correlations";
    let largest =
        (0..lists.len()).filter_map(|i| lists.row(i).1.last().copied()).fold(0.0, f64::max);
    let diagonal = |i: usize| Some((i, matrix.get(i, i)?));
    if let Some((i, value)) =
        (0..lists.len()).filter_map(diagonal).find(|own| own.1 > ROUNDING * largest)
    {
        return Err(Error::input(message![
            "the diagonal is {value} at row ",
            Row(i),
            " (counting from 0), but a row's distance from itself is 0; {cure}"
        ]));
    }
    // Rows that are alike form triangles of mutual neighbours. Rows that are far apart seldom do.
    let end = |i: usize, largest: bool| {
        let (others, entries) = lists.row(i);
        let count = ENTRIES.min(others.len() / 3);
        let (from, last) = if largest {
            (others.len() - count, others.len().saturating_sub(count + 1))
        } else {
            (0, count)
        };
        // A tie with the rest, such as among zeros, picks out nothing.
        (from..from + count)
            .filter(|&at| entries[at] != entries[last])
            .map(|at| others[at] as usize)
            .collect::<Vec<_>>()
    };
    let probed = || (0..lists.len()).step_by(lists.len().div_ceil(PROBED_ROWS).max(1));
    let triangles = |largest: bool| {
        let at_row = |i: usize| {
            let ends = end(i, largest).into_iter().map(|j| (j, end(j, largest)));
            let mutual: Vec<_> = ends.filter(|own| own.1.contains(&i)).collect();
            let pairs = mutual.iter().flat_map(|a| mutual.iter().map(move |b| (a, b)));
            pairs.filter(|(a, b)| a.0 < b.0 && a.1.contains(&b.0) && b.1.contains(&a.0)).count()
        };
        probed().map(at_row).sum::<usize>()
    };
    if triangles(true) > (4 * triangles(false)).max(probed().count()) {
        return Err(Error::input(format!(
            "the largest entries join rows that are alike, as similarities do, and not the smallest; {cure}"
        )));
    }
    Ok(())
}
