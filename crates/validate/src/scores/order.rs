//! The order in which rows are scored, which decides those that are held out.

use std::cmp::Ordering;

use levelset_core::View;
use rayon::prelude::*;

/// 2⁶⁴ divided by the golden ratio. Its multiples spread evenly, and fall in step with no grid.
const GOLDEN_STEP: u64 = 0x9E37_79B9_7F4A_7C15;

/// The rows, in an order that their values alone decide. Any stretch of it is an even sample of them.
pub fn scoring_order(codes: View, factors: View) -> Vec<usize> {
    let compare = |table: View, a: usize, b: usize| {
        let mut orders = table.row(a).into_iter().zip(table.row(b)).map(|(a, b)| a.total_cmp(b));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    };
    let mut sorted: Vec<usize> = (0..factors.nrows()).collect();
    // Factors come first, so that different codes are judged on the same values of the factors.
    sorted.par_sort_by(|&a, &b| compare(factors, a, b).then_with(|| compare(codes, a, b)));
    let mut ranks: Vec<usize> = (0..sorted.len()).collect();
    ranks.par_sort_unstable_by_key(|&rank| (rank as u64).wrapping_mul(GOLDEN_STEP));
    ranks.into_iter().map(|rank| sorted[rank]).collect()
}
