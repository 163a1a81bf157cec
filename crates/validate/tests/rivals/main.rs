//! Distances and rivals, against enumeration and known witnesses.

mod distance;
mod real_data;
mod search;

use std::sync::Arc;

use levelset_core::{Context, Partition, Random, Result};

fn context() -> Context {
    Context::new(Arc::new(levelset_linalg::Faer))
}

/// Every list of `n` labels below `k`.
fn labellings(n: usize, k: usize) -> impl Iterator<Item = Vec<usize>> {
    (0..k.pow(n as u32)).map(move |code| (0..n).map(|i| code / k.pow(i as u32) % k).collect())
}

fn random_partition(n: usize, k: usize, random: &mut Random) -> Partition {
    let mut labels: Vec<u32> = (0..n).map(|_| random.index(k) as u32).collect();
    random.distinct(n, k).into_iter().zip(0..).for_each(|(item, label)| labels[item] = label);
    Partition::new(labels).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.expect_err(cause).to_string();
    assert!(message.contains(cause), "expected {cause:?} in: {message}");
}
