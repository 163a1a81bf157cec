//! From lists of neighbours to a symmetric matrix of weights, with no matrix of distances between.

use std::ops::Range;

use levelset_core::simd::vectorised;
use levelset_core::{Csr, Result};
use rayon::prelude::*;

use crate::Neighbors;

const CHUNK_ROWS: usize = 512;
/// A row of at most this many entries is sorted by counting, which needs no branches.
const SHORT_ROW: usize = 32;

/// An edge as the row that it leads to gets it.
#[derive(Clone, Copy, Default)]
struct Arrival {
    to: u32,
    from: u32,
    distance: f64,
}

/// The edges that their far end does not list, grouped by that end.
struct Arrivals {
    starts: Vec<usize>,
    edges: Vec<Arrival>,
}

impl Arrivals {
    /// `None` if a row lists itself, or an edge has two lengths.
    fn of(lists: &Neighbors) -> Option<Self> {
        let n = lists.len();
        let chunk = |first: usize| {
            vectorised(
                #[inline(always)]
                move || one_way_edges(lists, first..n.min(first + CHUNK_ROWS)),
            )
        };
        let found: Vec<_> =
            (0..n).into_par_iter().step_by(CHUNK_ROWS).map(chunk).collect::<Option<_>>()?;
        let mut starts = vec![0; n + 1];
        found.iter().flatten().for_each(|edge| starts[edge.to as usize] += 1);
        (0..n).for_each(|i| starts[i + 1] += starts[i]);
        // Filling a row moves its end to its start.
        let mut edges = vec![Arrival::default(); starts[n]];
        for &edge in found.iter().flatten() {
            starts[edge.to as usize] -= 1;
            edges[starts[edge.to as usize]] = edge;
        }
        Some(Self { starts, edges })
    }
}

#[inline(always)]
fn one_way_edges(lists: &Neighbors, rows: Range<usize>) -> Option<Vec<Arrival>> {
    let mut found = Vec::new();
    for i in rows {
        for (j, distance) in lists.entries(i) {
            match place_in_row(lists, j, i as u32) {
                None => found.push(Arrival { to: j as u32, from: i as u32, distance }),
                Some(at) if j != i && lists.distances[at] == distance => {}
                Some(_) => return None,
            }
        }
    }
    Some(found)
}

/// Where `row` lists `wanted`, among the entries of all rows.
#[inline(always)]
fn place_in_row(lists: &Neighbors, row: usize, wanted: u32) -> Option<usize> {
    const LANES: usize = 16;
    let (mut at, end) = (lists.starts[row], lists.starts[row + 1]);
    while at < end {
        // A whole window is compared at once, even if it runs into the next row.
        let Some(window) = lists.indices[at..].first_chunk::<LANES>() else {
            return (at..end).find(|&at| lists.indices[at] == wanted);
        };
        let mut matches = 0_u32;
        for (lane, &own) in window.iter().enumerate() {
            matches |= u32::from(own == wanted) << lane;
        }
        if matches != 0 {
            return Some(at + matches.trailing_zeros() as usize).filter(|&at| at < end);
        }
        at += LANES;
    }
    None
}

/// `weight(i, j, distance)` wherever either row lists the other, and `diagonal`.
pub(super) fn weights(
    lists: &Neighbors,
    weight: impl Fn(usize, usize, f64) -> f64 + Sync,
    diagonal: f64,
) -> Result<Csr> {
    let n = lists.len();
    lists.check_among(n)?;
    let Some(arrivals) = Arrivals::of(lists) else {
        return super::with_diagonal(&lists.graph()?.map(weight), diagonal);
    };
    let starts: Vec<usize> = (0..=n).map(|i| lists.starts[i] + arrivals.starts[i] + i).collect();
    let (mut columns, mut values) = (vec![0; starts[n]], vec![0.0; starts[n]]);
    let (mut free_columns, mut free_values) = (&mut columns[..], &mut values[..]);
    let chunks = (0..n).step_by(CHUNK_ROWS).map(|first| {
        let rows = first..n.min(first + CHUNK_ROWS);
        let room = ..starts[rows.end] - starts[first];
        let parts = free_columns.split_off_mut(room).zip(free_values.split_off_mut(room));
        (rows, parts.expect("the rows cover the entries"))
    });
    chunks.collect::<Vec<_>>().into_par_iter().for_each(|(rows, (columns, values))| {
        let (offset, mut row) = (starts[rows.start], Vec::new());
        for i in rows {
            let arriving = &arrivals.edges[arrivals.starts[i]..arrivals.starts[i + 1]];
            row.clear();
            row.extend(lists.entries(i).map(|(j, distance)| (j as u32, distance)));
            row.extend(arriving.iter().map(|edge| (edge.from, edge.distance)));
            row.iter_mut().for_each(|(j, value)| *value = weight(i, *j as usize, *value));
            row.push((i as u32, diagonal));
            let span = starts[i] - offset..starts[i + 1] - offset;
            write_sorted(&mut row, &mut columns[span.clone()], &mut values[span]);
        }
    });
    Csr::from_compressed(n, starts, columns, values)
}

/// Writes the entries of `row`, whose columns differ, in the order of those.
fn write_sorted(row: &mut [(u32, f64)], columns: &mut [u32], values: &mut [f64]) {
    if row.len() > SHORT_ROW {
        row.sort_unstable_by_key(|entry| entry.0);
        return row.iter().enumerate().for_each(|(at, &own)| (columns[at], values[at]) = own);
    }
    vectorised(
        #[inline(always)]
        || {
            let (mut keys, mut ranks) = ([0; SHORT_ROW], [0_u32; SHORT_ROW]);
            keys.iter_mut().zip(&*row).for_each(|(key, entry)| *key = entry.0);
            for entry in &*row {
                (0..SHORT_ROW).for_each(|lane| ranks[lane] += u32::from(entry.0 < keys[lane]));
            }
            for (&own, &at) in row.iter().zip(&ranks) {
                (columns[at as usize], values[at as usize]) = own;
            }
        },
    );
}
