//! The best that labels could do: kernel ridge regression from the outputs to each factor.

use levelset::{Context, Matrix, Result, View};
use levelset_core::stats::Standardization;
use ndarray::{Axis, s};

const CENTRES: usize = 150;

/// Each factor's R² on the last quarter of the rows, at its best ridge.
pub fn supervised_r2(outputs: View, factors: View, cx: &Context) -> Result<Vec<f64>> {
    let y = Standardization::of(outputs).apply(outputs) / (outputs.ncols() as f64).sqrt();
    let radial = Matrix::from_shape_fn((y.nrows(), CENTRES), |(row, centre)| {
        (y.row(row).iter().zip(y.row(centre)).map(|(a, b)| (a - b).powi(2)).sum::<f64>() + 1.0)
            .sqrt()
    });
    let features = ndarray::concatenate![Axis(1), Matrix::ones((y.nrows(), 1)), y, radial];
    let split = y.nrows() * 3 / 4;
    let (fitted, held_out) = features.view().split_at(Axis(0), split);
    let (gram, moments) =
        (cx.backend().gram(fitted)?, cx.product(fitted.t(), factors.slice(s![..split, ..]))?);
    let actual = factors.slice(s![split.., ..]);
    let mut best = vec![f64::MIN; factors.ncols()];
    for ridge in [1e-7, 1e-5, 1e-3] {
        let mut weights = moments.clone();
        let inverse = cx
            .backend()
            .cholesky((&gram + Matrix::eye(gram.nrows()) * (ridge * split as f64)).view())?;
        inverse.apply(moments.view(), weights.view_mut(), cx)?;
        let errors = (cx.product(held_out, weights.view())? - actual).pow2().sum_axis(Axis(0));
        let r2 = 1.0 - errors / (actual.var_axis(Axis(0), 0.0) * actual.nrows() as f64);
        best.iter_mut().zip(r2).for_each(|(best, r2)| *best = best.max(r2));
    }
    Ok(best)
}
