//! Certificates against every rival that enumeration or an independent search can find.

mod analyses;
mod dominant_column;
mod enumeration;
mod known;
mod mixtures;
mod networks;
mod parts;
mod populations;
mod refinement;
mod settled;
mod spaces;
mod stability;
mod tampering;

use std::sync::Arc;

use levelset_core::{Context, Matrix, Partition, Seed};

fn context() -> Context {
    Context::new(Arc::new(levelset_linalg::Faer))
}

/// The number of random cases, which `LEVELSET_CASES` overrides.
fn cases(default: u64) -> u64 {
    std::env::var("LEVELSET_CASES").map_or(default, |cases| cases.parse().unwrap())
}

fn column(values: &[f64]) -> Matrix {
    Matrix::from_shape_vec((values.len(), 1), values.to_vec()).unwrap()
}

fn partition(labels: &[u32]) -> Partition {
    Partition::new(labels.to_vec()).unwrap()
}

/// Gaussian clusters about the centres 4eₖ.
fn blobs(rows: usize, k: usize, spread: f64, seed: u64) -> Matrix {
    let mut x = Seed::new(seed).random().normal_matrix(rows, k + 2) * spread;
    (0..rows).for_each(|row| x[[row, row % k]] += 4.0);
    x
}
