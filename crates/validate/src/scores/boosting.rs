//! Gradient-boosted regression trees on binned codes (Friedman, 2001), for DCI's importances.

use levelset_core::{Context, Random, Result, Seed, Vector};
use ndarray::{ArrayView1, s};

// The defaults of scikit-learn's GradientBoostingRegressor.
const TREES: usize = 100;
const DEPTH: usize = 3;
const LEARNING_RATE: f64 = 0.1;

const BINS: usize = 256;

/// The bin of a code in each row. The edges are quantiles of the fitted rows.
pub struct BinnedCode(Vec<u8>);

impl BinnedCode {
    pub fn new(values: ArrayView1<f64>, fitted: usize) -> Self {
        let mut sorted = values.slice(s![..fitted]).to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let mut tops = sorted.clone();
        tops.dedup();
        if tops.len() > BINS {
            tops = (1..=BINS).map(|bin| sorted[bin * fitted / BINS - 1]).collect();
            tops.dedup();
        }
        // An edge lies halfway from the top of one bin to the next fitted value.
        let next = |top: f64| sorted.get(sorted.partition_point(|&value| value <= top));
        let edges: Vec<f64> =
            tops.iter().filter_map(|&top| Some(top.midpoint(*next(top)?))).collect();
        Self(
            values.iter().map(|&value| edges.partition_point(|&edge| edge < value) as u8).collect(),
        )
    }
}

pub struct Boosted {
    /// The prediction for every row, fitted or not.
    pub predicted: Vector,
    /// For each code, the squared error that the splits on it removed.
    pub gains: Vector,
}

/// Fits the first `fitted` rows of `target`. The other rows only pass through the trees.
pub fn boost(
    codes: &[BinnedCode],
    target: ArrayView1<f64>,
    fitted: usize,
    seed: Seed,
    cx: &Context,
) -> Result<Boosted> {
    let mean = target.slice(s![..fitted]).sum() / fitted as f64;
    let mut booster = Booster {
        codes,
        fitted,
        residuals: target.iter().map(|value| value - mean).collect(),
        gains: Vector::zeros(codes.len()),
        random: seed.random(),
    };
    let rows: Vec<usize> = (0..target.len()).collect();
    for _ in 0..TREES {
        cx.check_cancelled()?;
        booster.grow(&rows, DEPTH);
    }
    Ok(Boosted { predicted: &target - &Vector::from(booster.residuals), gains: booster.gains })
}

struct Booster<'a> {
    codes: &'a [BinnedCode],
    fitted: usize,
    residuals: Vec<f64>,
    gains: Vector,
    random: Random,
}

struct Split {
    code: usize,
    last_left_bin: u8,
    gain: f64,
}

impl Booster<'_> {
    /// Grows a tree on `rows`, which ascend, and takes its prediction off their residuals.
    fn grow(&mut self, rows: &[usize], depth: usize) {
        let fitted = &rows[..rows.partition_point(|&row| row < self.fitted)];
        let sum: f64 = fitted.iter().map(|&row| self.residuals[row]).sum();
        if depth > 0
            && let Some(split) = self.best_split(fitted, sum)
        {
            self.gains[split.code] += split.gain;
            let bins = &self.codes[split.code].0;
            let (left, right): (Vec<usize>, Vec<usize>) =
                rows.iter().partition(|&&row| bins[row] <= split.last_left_bin);
            self.grow(&left, depth - 1);
            self.grow(&right, depth - 1);
        } else {
            let step = LEARNING_RATE * sum / fitted.len() as f64;
            rows.iter().for_each(|&row| self.residuals[row] -= step);
        }
    }

    fn best_split(&mut self, rows: &[usize], sum: f64) -> Option<Split> {
        let count = rows.len() as f64;
        // Targets have a variance near 1, so a smaller gain is rounding.
        let (mut best, mut best_gain) = (None, 1e-24 * count);
        // In random order, copies of a code share its importance, and completeness shows them.
        for code in self.random.distinct(self.codes.len(), self.codes.len()) {
            let bins = &self.codes[code].0;
            let mut histogram = [(0.0, 0.0); BINS];
            for &row in rows {
                let (bin_count, bin_sum) = &mut histogram[usize::from(bins[row])];
                *bin_count += 1.0;
                *bin_sum += self.residuals[row];
            }
            let (mut left, mut left_sum) = (0.0, 0.0);
            for (last_left_bin, (bin_count, bin_sum)) in (0..=u8::MAX).zip(histogram) {
                left += bin_count;
                left_sum += bin_sum;
                if bin_count == 0.0 || left == count {
                    continue;
                }
                let right = count - left;
                let gain =
                    left * right / count * (left_sum / left - (sum - left_sum) / right).powi(2);
                if gain > best_gain {
                    (best, best_gain) = (Some(Split { code, last_left_bin, gain }), gain);
                }
            }
        }
        best
    }
}
