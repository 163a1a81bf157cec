use levelset_core::{Backend, Matrix, Random};
use proptest::prelude::*;
use proptest::sample::select;

use crate::compare::{Outcome, close};
use crate::dense::{product, uniform};
use crate::layout::Layout;
use crate::{Laws, Violation};

/// Rows, inner length and columns that pass the size at which a backend shares out a product.
const LARGE: [[usize; 3]; 2] = [[613, 257, 221], [221, 257, 613]];
/// Products are cheap, and have many special cases.
const SMALL_CASES_EACH: usize = 8;

#[derive(Debug, Clone, Copy)]
struct Case {
    sizes: [usize; 3],
    alpha: f32,
    beta: f32,
    layouts: [Layout; 3],
    /// Whether each axis of `a` and then of `b` has stride zero.
    repeats: [bool; 4],
}

fn cases(sizes: impl Strategy<Value = [usize; 3]>) -> impl Strategy<Value = Case> {
    let scalar = || select(&[1.0, 0.0, -0.75][..]);
    let (layouts, repeats) = ([(); 3].map(|()| Layout::any()), [proptest::bool::weighted(0.1); 4]);
    (sizes, scalar(), scalar(), layouts, repeats).prop_map(
        |(sizes, alpha, beta, layouts, repeats)| Case { sizes, alpha, beta, layouts, repeats },
    )
}

pub(super) fn check(laws: &Laws, backend: &dyn Backend) -> Result<(), Violation> {
    let length = || prop_oneof![0..3_usize, 1..18_usize, 1..80_usize];
    let small =
        proptest::collection::vec(cases([(); 3].map(|()| length())), 1..2 * SMALL_CASES_EACH);
    laws.for_all("gemm is alpha·a·b + beta·c", small, |cases, random| {
        cases.into_iter().try_for_each(|case| gemm(backend, case, random))
    })?;
    for sizes in LARGE {
        laws.at_most(3).for_all(
            "gemm holds for large matrices",
            cases(Just(sizes)),
            |case, random| gemm(backend, case, random),
        )?;
    }
    let shapes = (prop_oneof![length(), 100..600_usize], length(), Layout::any(), any::<bool>());
    laws.for_all("gram is aᵀa", shapes, |(rows, columns, layout, repeat), random| {
        let stored = uniform((if repeat { 1 } else { rows }, columns), -1.0, 1.0, random);
        let stored = layout.store(stored.view(), f64::NAN);
        let a = stored.broadcast((rows, columns)).expect("only axes of length 1 grow");
        close("gram", &backend.gram(a)?, &product(a.t(), a), rounding(rows, f64::EPSILON))
    })
}

/// Twice the worst error of a sum of `terms` products of numbers below 1, in any order.
fn rounding(terms: usize, epsilon: f64) -> f64 {
    (terms as f64 + 2.0).powi(2) * epsilon
}

fn gemm(backend: &dyn Backend, case: Case, random: &mut Random) -> Outcome {
    let Case { sizes: [rows, inner, columns], alpha, beta, layouts, repeats } = case;
    let stored = |length, repeat| if repeat { 1 } else { length };
    let shapes = [
        (stored(rows, repeats[0]), stored(inner, repeats[1])),
        (stored(inner, repeats[2]), stored(columns, repeats[3])),
        (rows, columns),
    ];
    let mut values = shapes.map(|shape| uniform(shape, -1.0, 1.0, random));
    let (left, right) = ((rows, inner), (inner, columns));
    let grows = "only axes of length 1 grow";
    let [a, b, c] = &values;
    let expected: Matrix = f64::from(alpha)
        * product(a.broadcast(left).expect(grows), b.broadcast(right).expect(grows))
        + f64::from(beta) * c;
    if beta == 0.0 {
        values[2].fill(f64::NAN);
    }

    let [a, b, mut c] = [0, 1, 2].map(|i| layouts[i].store(values[i].view(), f64::NAN));
    let (a, b) = (a.broadcast(left).expect(grows), b.broadcast(right).expect(grows));
    backend.gemm(alpha.into(), a, b, beta.into(), c.view_mut())?;
    close("the product", &c, &expected, rounding(inner, f64::EPSILON))?;

    let single = |i: usize| layouts[i].store(values[i].mapv(|v| v as f32).view(), f32::NAN);
    let [a, b, mut c] = [0, 1, 2].map(single);
    let (a, b) = (a.broadcast(left).expect(grows), b.broadcast(right).expect(grows));
    backend.gemm_f32(alpha, a, b, beta, c.view_mut())?;
    let allowed = rounding(inner, f32::EPSILON.into());
    close("the single-precision product", &c.mapv(f64::from), &expected, allowed)
}
