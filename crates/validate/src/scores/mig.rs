//! Mutual information between binned codes and factors.

use levelset_core::{Context, Matrix, Result, Vector};
use rayon::prelude::*;

const BINS: usize = 20;

/// `(codes, factors)`: I(code; factor) / H(factor), from the ranks of both.
pub fn shared_information(codes: &[Vector], factors: &[Vector], cx: &Context) -> Result<Matrix> {
    let factors: Vec<Vec<u8>> = factors.par_iter().map(bins).collect();
    let rows = codes.par_iter().map(|code| {
        cx.check_cancelled()?;
        let code = bins(code);
        Ok(factors.iter().map(|factor| share(&code, factor)).collect())
    });
    let rows: Vec<Vec<f64>> = rows.collect::<Result<_>>()?;
    Ok(Matrix::from_shape_fn((codes.len(), factors.len()), |(code, factor)| rows[code][factor]))
}

/// Bins of equal frequency, in which ties stay together. Few distinct values get a bin each.
fn bins(ranks: &Vector) -> Vec<u8> {
    let mut levels = Vec::new();
    let mut level_of = |rank: &f64| {
        let level = levels.iter().position(|level| level == rank).unwrap_or_else(|| {
            levels.push(*rank);
            levels.len() - 1
        });
        (level < BINS).then_some(level as u8)
    };
    ranks.iter().map(&mut level_of).collect::<Option<_>>().unwrap_or_else(|| {
        ranks.iter().map(|rank| (rank * BINS as f64 / ranks.len() as f64) as u8).collect()
    })
}

fn share(code: &[u8], factor: &[u8]) -> f64 {
    let mut joint = Matrix::zeros((BINS, BINS));
    for (&code, &factor) in code.iter().zip(factor) {
        joint[[code.into(), factor.into()]] += 1.0;
    }
    let [of_factor, of_code] = [0, 1].map(|axis| entropy(&joint.sum_axis(ndarray::Axis(axis))));
    ((of_code + of_factor - entropy(&joint)) / of_factor).clamp(0.0, 1.0)
}

/// The entropy, in nats, of the distribution that is proportional to `weights`.
pub fn entropy<'a>(weights: impl IntoIterator<Item = &'a f64> + Copy) -> f64 {
    let total: f64 = weights.into_iter().sum();
    let shares = weights.into_iter().filter(|&&weight| weight > 0.0).map(|weight| weight / total);
    shares.map(|share| -share * share.ln()).sum()
}
