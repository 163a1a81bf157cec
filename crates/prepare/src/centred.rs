//! The scaled and centred rows Z as an operator. Z itself is dense, so it is never formed.

use std::ops::Range;

use levelset_core::simd::vectorised;
use levelset_core::{Context, Event, Features, Matrix, Result, View};
use ndarray::aview1;

use crate::rows::{entries, filled, in_parts, part_count};
use crate::scaling::{Scaling, column_sums, moments};

/// The vectors that one pass over the data multiplies.
pub const BLOCK: usize = 16;
/// Numbers in the rows that are made dense together.
const DENSE_BLOCK: usize = 1 << 20;

type Lanes = [f64; BLOCK];

/// Row i of Z is rᵢ·(xᵢ∘scale − shift) − centre.
pub struct Centred<'a> {
    x: &'a Features,
    scaling: &'a Scaling,
    /// The factors r. Without them all are 1.
    factors: Option<&'a [f64]>,
    pub centre: Vec<f64>,
    /// The sum of the columns' variances.
    pub variance: f64,
    /// The entries of x that are not zero.
    pub filled: usize,
}

#[inline(always)]
fn add_scaled(sums: &mut Lanes, factor: f64, terms: &Lanes) {
    for lane in 0..BLOCK {
        sums[lane] += factor * terms[lane];
    }
}

impl<'a> Centred<'a> {
    pub fn new(
        x: &'a Features,
        scaling: &'a Scaling,
        factors: Option<&'a [f64]>,
        cx: &Context,
    ) -> Result<Self> {
        let (n, columns) = (x.shape().0 as f64, scaling.scale.iter().zip(&scaling.shift));
        let (centre, variance) = if let Some(factors) = factors {
            let (sums, mean) = (
                column_sums(x, cx, |i, _, value| [factors[i] * value])?,
                factors.iter().sum::<f64>() / n,
            );
            let centre: Vec<f64> = columns
                .zip(sums)
                .map(|((scale, shift), [sum])| scale * sum / n - shift * mean)
                .collect();
            let variance = 1.0 - centre.iter().map(|own| own * own).sum::<f64>();
            (centre, variance)
        } else {
            let each = columns.zip(moments(x, cx)?).map(|((scale, shift), [mean, variance])| {
                (scale * mean - shift, scale * scale * variance)
            });
            let (centre, variances): (Vec<f64>, Vec<f64>) = each.unzip();
            (centre, variances.iter().sum())
        };
        Ok(Self { x, scaling, factors, centre, variance, filled: filled(x) })
    }

    pub fn shape(&self) -> (usize, usize) {
        self.x.shape()
    }

    fn factor(&self, i: usize) -> f64 {
        self.factors.map_or(1.0, |factors| factors[i])
    }

    /// ZᵀZ, from a block of dense rows at a time.
    pub fn gram(&self, cx: &Context) -> Result<Matrix> {
        let (rows, columns) = self.shape();
        let part = |span: Range<usize>| {
            let mut block = Matrix::zeros((span.len(), columns));
            for (i, mut row) in span.zip(block.rows_mut()) {
                self.scaling.write_row(self.x, i, row.as_slice_mut().expect("it is new"));
                row.iter_mut()
                    .zip(&self.centre)
                    .for_each(|(value, centre)| *value = *value * self.factor(i) - centre);
            }
            cx.check_cancelled().and_then(|()| cx.backend().gram(block.view()))
        };
        let (mut gram, count) = (
            Matrix::zeros((columns, columns)),
            rows.div_ceil((DENSE_BLOCK / columns).max(2 * columns)),
        );
        cx.step(Event::new("principal components", 0, 1))?;
        in_parts(rows, count, part, |own| gram += &own)?;
        Ok(gram)
    }

    /// ZᵀZ·v for `BLOCK` columns, in one pass. Each row is centred before it is summed, so that a large mean
    /// costs its own digits and not those of its square.
    pub fn gram_times(&self, v: View, cx: &Context) -> Result<Matrix> {
        let ((rows, columns), Scaling { scale, shift }) = (self.shape(), self.scaling);
        let lanes =
            |own: &[f64]| -> Lanes { std::array::from_fn(|lane| aview1(own).dot(&v.column(lane))) };
        let scaled: Vec<Lanes> =
            (0..columns).map(|j| std::array::from_fn(|lane| scale[j] * v[[j, lane]])).collect();
        let (shifted, centred) = (lanes(shift), lanes(&self.centre));
        let part = |span: Range<usize>| {
            // Past the columns: Σ rᵢtᵢ and Σ tᵢ, where tᵢ is row i of Z·v.
            let mut sums = vec![[0.0; BLOCK]; columns + 2];
            vectorised(
                #[inline(always)]
                || {
                    for i in span {
                        let (mut product, factor) = ([0.0; BLOCK], self.factor(i));
                        entries(
                            self.x,
                            i,
                            #[inline(always)]
                            |j, value| add_scaled(&mut product, value, &scaled[j]),
                        );
                        let own: Lanes = std::array::from_fn(|lane| {
                            factor * (product[lane] - shifted[lane]) - centred[lane]
                        });
                        let weighted = own.map(|value| factor * value);
                        entries(
                            self.x,
                            i,
                            #[inline(always)]
                            |j, value| add_scaled(&mut sums[j], value, &weighted),
                        );
                        add_scaled(&mut sums[columns], 1.0, &weighted);
                        add_scaled(&mut sums[columns + 1], 1.0, &own);
                    }
                },
            );
            cx.check_cancelled().map(|()| sums)
        };
        let mut totals = vec![[0.0; BLOCK]; columns + 2];
        in_parts(rows, part_count(self.filled, columns), part, |sums| {
            totals.iter_mut().zip(&sums).for_each(|(total, sum)| add_scaled(total, 1.0, sum));
        })?;
        Ok(Matrix::from_shape_fn((columns, BLOCK), |(j, lane)| {
            scale[j] * totals[j][lane]
                - shift[j] * totals[columns][lane]
                - self.centre[j] * totals[columns + 1][lane]
        }))
    }
}
