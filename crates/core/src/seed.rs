use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::Matrix;

/// The source of all randomness. Split it by item, never by thread, so that results do not depend
/// on the number of threads.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Seed(u64);

impl Seed {
    /// The seed with this number.
    pub const fn new(value: u64) -> Self {
        Self(value)
    }

    /// An unrelated seed for item `index`.
    #[must_use]
    pub fn split(self, index: usize) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(self.0);
        // Stream 0 belongs to `random`.
        generator.set_stream((index as u64).wrapping_add(1));
        Self(generator.random())
    }

    /// This seed's stream of random numbers.
    pub fn random(self) -> Random {
        Random(ChaCha8Rng::seed_from_u64(self.0))
    }
}

impl From<u64> for Seed {
    fn from(value: u64) -> Self {
        Self(value)
    }
}

/// A reproducible stream of random numbers.
#[derive(Debug)]
pub struct Random(ChaCha8Rng);

impl Random {
    /// Uniform between `low` and `high`.
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.random::<f64>()
    }

    /// Standard normal.
    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// A matrix of standard normal entries.
    pub fn normal_matrix(&mut self, rows: usize, columns: usize) -> Matrix {
        Matrix::from_shape_simple_fn((rows, columns), || self.normal())
    }

    /// Uniform on `0..len`, or 0 if that is empty.
    pub fn index(&mut self, len: usize) -> usize {
        self.0.random_range(0..len.max(1))
    }

    /// `count` distinct indices below `len` (all of them, if there are fewer), in random order.
    pub fn distinct(&mut self, len: usize, count: usize) -> Vec<usize> {
        rand::seq::index::sample(&mut self.0, len, count.min(len)).into_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_are_reproducible_and_do_not_collide() {
        let seeds: std::collections::HashSet<u64> =
            (0..30).flat_map(|s| (0..30).map(move |i| Seed(s).split(i).0)).collect();
        assert_eq!(seeds.len(), 900);
        assert_eq!(Seed(3).split(4).random().normal(), Seed(3).split(4).random().normal());
    }
}
