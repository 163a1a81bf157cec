//! The leading eigenvectors of the covariance matrix.

use levelset_core::{Context, Eigh, Event, Matrix, Result, Seed, View};
use ndarray::{Axis, concatenate, s};

use crate::centred::{BLOCK, Centred};

/// Up to these columns the covariance matrix is formed, unless that would waste many products on zeros.
const MOST_DIRECT: usize = 1024;
const CHEAP_PRODUCTS: f64 = 2e10;
/// The iteration stops once no component's variance grows by more than this share in a step.
const TOLERANCE: f64 = 1e-4;

pub struct Components {
    /// One in each column, by falling variance.
    pub axes: Matrix,
    pub converged: bool,
}

pub fn principal(z: &Centred, count: usize, cx: &Context) -> Result<Components> {
    let (rows, columns) = z.shape();
    let is_cheap =
        rows as f64 * (columns as f64).powi(2) <= CHEAP_PRODUCTS || 4 * z.filled >= rows * columns;
    if columns <= 4 * (count + BLOCK) || (columns <= MOST_DIRECT && is_cheap) {
        let axes = leading(&cx.backend().eigh(z.gram(cx)?.view())?, count).to_owned();
        return Ok(Components { axes, converged: true });
    }
    lanczos(z, count, cx)
}

fn leading(found: &Eigh, count: usize) -> View<'_> {
    found.vectors.slice(s![.., found.values.len() - count..;-1])
}

/// Block Lanczos, in which each new block is made orthogonal to all before it. What is left of the variances is
/// the test, since the axes among nearly equal ones settle very slowly and do not matter.
fn lanczos(z: &Centred, count: usize, cx: &Context) -> Result<Components> {
    let columns = z.shape().1;
    let most = (16 * count + 20 * BLOCK).min(columns) / BLOCK;
    // The start is fixed, so that a certificate's axes can be found again.
    let mut random = Seed::default().random();
    // The basis Q has a vector in each row, and `reduced` is QZᵀZQᵀ.
    let (mut basis, mut reduced) = (Matrix::zeros((0, columns)), Matrix::zeros((0, 0)));
    let (mut next, mut earlier) = (Matrix::zeros((columns, BLOCK)), Vec::new());
    for step in 1.. {
        cx.step(Event::new("principal components", step - 1, most))?;
        // Where the basis already spans an invariant space, the noise starts a new one.
        let size = next.fold(0.0, |most: f64, value| most.max(value.abs()));
        next.scaled_add(
            if size > 0.0 { 1e-12 * size } else { 1.0 },
            &random.normal_matrix(columns, BLOCK),
        );
        for _ in 0..2 {
            if step > 1 {
                next -= &cx.product(basis.t(), cx.product(basis.view(), next.view())?.view())?;
            }
            next = cx.backend().qr(next.view())?.0;
        }
        basis.append(Axis(0), next.t()).expect("both have the data's columns");
        next = z.gram_times(next.view(), cx)?;
        let (edge, before) = (cx.product(basis.view(), next.view())?, reduced.nrows());
        let corner = edge.slice(s![before.., ..]);
        let right =
            concatenate![Axis(0), edge.slice(s![..before, ..]), (&corner + &corner.t()) / 2.0];
        reduced = concatenate![
            Axis(1),
            concatenate![Axis(0), reduced, edge.slice(s![..before, ..]).t()],
            right
        ];
        if basis.nrows() < count {
            continue;
        }
        let found = cx.backend().eigh(reduced.view())?;
        let values: Vec<f64> = found.values.iter().rev().take(count).copied().collect();
        let is_settled =
            |(now, before): (&f64, &f64)| now - before <= TOLERANCE * now + 1e-13 * values[0];
        let converged = !earlier.is_empty() && values.iter().zip(&earlier).all(is_settled);
        if converged || step == most {
            let vectors = cx.product(basis.t(), leading(&found, count))?;
            // This fixes their signs.
            let ordered = Eigh::new((0..count).map(|place| place as f64).collect(), vectors);
            return Ok(Components { axes: ordered.vectors, converged });
        }
        earlier = values;
    }
    unreachable!("the last step returns")
}
