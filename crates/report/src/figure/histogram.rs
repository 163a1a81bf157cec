//! A histogram in static SVG.

use minijinja::{Value, context};

use super::scatter::tick;

const BINS: usize = 30;

/// Counts of positive values, from 0 to their 99% point. Larger ones go in the last bin.
#[derive(Debug, Clone, Default)]
pub struct Histogram {
    /// What the values are.
    pub title: String,
    /// The values.
    pub values: Vec<f64>,
}

impl Histogram {
    pub(super) fn drawing(&self) -> Value {
        let mut sorted = self.values.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        let at = |percent: usize| sorted.get(sorted.len() * percent / 100).copied().unwrap_or(0.0);
        let mut counts = [0.0; BINS];
        for value in &sorted {
            counts[((value / at(99) * BINS as f64) as usize).min(BINS - 1)] += 1.0;
        }
        let tallest = counts.iter().copied().fold(1.0, f64::max);
        let heights = counts.map(|count| count / tallest);
        context! { title => &self.title, heights, end => tick(at(99)), median => at(50) }
    }
}
