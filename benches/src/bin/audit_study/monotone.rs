//! How well a monotone map of one column gives another. A polynomial would forgive scrambled levels.

use ndarray::ArrayView1;

/// The squared error of the best rising sequence, by pooling neighbours that fall.
fn rising_error(values: impl Iterator<Item = f64>) -> f64 {
    let (mut pools, mut squares): (Vec<(f64, f64)>, f64) = (Vec::new(), 0.0);
    for value in values {
        squares += value * value;
        let (mut sum, mut count) = (value, 1.0);
        while let Some(last) = pools.pop_if(|last| last.0 / last.1 >= sum / count) {
            (sum, count) = (sum + last.0, count + last.1);
        }
        pools.push((sum, count));
    }
    squares - pools.iter().map(|(sum, count)| sum * sum / count).sum::<f64>()
}

/// R² of the best monotone map from `code` to `truth`.
pub fn monotone_r2(code: ArrayView1<f64>, truth: ArrayView1<f64>) -> f64 {
    let mut order: Vec<usize> = (0..code.len()).collect();
    order.sort_by(|&a, &b| code[a].total_cmp(&code[b]));
    let error = |sign: f64| rising_error(order.iter().map(|&row| sign * truth[row]));
    1.0 - error(1.0).min(error(-1.0)) / (truth.var(0.0) * truth.len() as f64)
}
