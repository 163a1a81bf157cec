use std::f64::consts::TAU;

use levelset_core::{Context, Matrix, Random, Vector};
use proptest::prelude::*;
use proptest::sample::select;

use crate::compare::{Outcome, close, ensure, largest, shaped};
use crate::dense::{compose, orthonormal, product, uniform};
use crate::layout::Layout;
use crate::{Laws, Violation};

/// A backward stable method errs by a modest multiple of size × 2e-16, relative to the matrix.
const ROUNDING: f64 = 1e-12;

#[derive(Debug, Clone, Copy)]
enum Spectrum {
    Distinct,
    /// Only −1, 0, 1 and 2.
    Repeated,
    /// Over twelve orders of magnitude.
    Graded,
    /// Repeated values, on a diagonal.
    Diagonal,
    /// Every entry is 1.
    Constant,
    /// The Laplacian of a ring, whose eigenvalues come in pairs; always square.
    Ring,
    Zero,
}

#[derive(Debug, Clone, Copy)]
struct Case {
    shape: (usize, usize),
    spectrum: Spectrum,
    /// What the matrix is multiplied by.
    unit: f64,
    layout: Layout,
}

fn cases() -> impl Strategy<Value = Case> {
    use Spectrum::*;
    let spectrum = select(&[Distinct, Repeated, Graded, Diagonal, Constant, Ring, Zero][..]);
    // Past 128, libraries change to blocked and divide-and-conquer methods.
    let shape = prop_oneof![
        3 => (1..5_usize, 1..5_usize),
        4 => (1..40_usize, 1..40_usize),
        1 => (130..160_usize, 130..160_usize),
    ];
    (shape, spectrum, select(&[1.0, 1.0, 1e-20, 1e20, 1e-200, 1e200][..]), Layout::any())
        .prop_map(|(shape, spectrum, unit, layout)| Case { shape, spectrum, unit, layout })
}

impl Case {
    /// A matrix and its eigenvalues if it is `symmetric`, or else its singular values up to sign.
    fn matrix(self, symmetric: bool, random: &mut Random) -> (Matrix, Vector) {
        let square = symmetric || matches!(self.spectrum, Spectrum::Ring);
        let shape = if square { (self.shape.0, self.shape.0) } else { self.shape };
        let size = shape.0.min(shape.1);
        let values = Vector::from_shape_fn(size, |i| match self.spectrum {
            Spectrum::Distinct => random.uniform(-1.0, 1.0),
            Spectrum::Repeated | Spectrum::Diagonal => random.index(4) as f64 - 1.0,
            Spectrum::Graded => 1e-12_f64.powf(i as f64 / size as f64),
            Spectrum::Constant if i == 0 => ((shape.0 * shape.1) as f64).sqrt(),
            Spectrum::Ring => 2.0 - 2.0 * (TAU * i as f64 / size as f64).cos(),
            Spectrum::Constant | Spectrum::Zero => 0.0,
        });
        let indicator = |holds: bool| f64::from(u8::from(holds));
        let matrix = match self.spectrum {
            Spectrum::Constant => Matrix::ones(shape),
            Spectrum::Diagonal => {
                Matrix::from_shape_fn(shape, |(i, j)| if i == j { values[i] } else { 0.0 })
            }
            Spectrum::Ring => Matrix::from_shape_fn(shape, |(i, j)| {
                2.0 * indicator(i == j)
                    - indicator((i + 1) % size == j)
                    - indicator((j + 1) % size == i)
            }),
            _ if symmetric => symmetric_with(&values, random),
            _ => compose(
                &orthonormal(shape.0, size, random),
                &values,
                &orthonormal(shape.1, size, random),
            ),
        };
        (self.layout.store((matrix * self.unit).view(), f64::NAN), values * self.unit)
    }
}

fn symmetric_with(values: &Vector, random: &mut Random) -> Matrix {
    let basis = orthonormal(values.len(), values.len(), random);
    let matrix = compose(&basis, values, &basis);
    (&matrix + &matrix.t()) / 2.0
}

fn sorted_by(values: &Vector, key: impl Fn(f64) -> f64) -> Vector {
    let mut sorted = values.to_vec();
    sorted.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
    sorted.into()
}

fn has_orthonormal_columns(what: &str, q: &Matrix, shape: [usize; 2]) -> Outcome {
    shaped(what, q.shape(), &shape)?;
    close(&format!("{what}ᵀ·{what}"), &product(q.t(), q.view()), &Matrix::eye(shape[1]), ROUNDING)
}

pub(super) fn check(laws: &Laws, cx: &Context) -> Result<(), Violation> {
    let backend = cx.backend();
    laws.for_all("eigh finds every eigenpair", cases(), |case, random| {
        let (a, values) = case.matrix(true, random);
        let (found, allowed) = (backend.eigh(a.view())?, ROUNDING * largest(&values));
        close("the spectrum", &found.values, &sorted_by(&values, |v| v), allowed)?;
        has_orthonormal_columns("v", &found.vectors, [values.len(); 2])?;
        let signed =
            found.vectors.columns().into_iter().all(|v| v.iter().any(|&e| e == largest(&v)));
        ensure(signed, "an eigenvector's largest entry is negative")?;
        close("v·values·vᵀ", &compose(&found.vectors, &found.values, &found.vectors), &a, allowed)
    })?;
    laws.for_all("svd finds every singular triple", cases(), |case, random| {
        let (a, values) = case.matrix(false, random);
        let (found, allowed) = (backend.svd(a.view())?, ROUNDING * largest(&values));
        close("the spectrum", &found.values, &sorted_by(&values.abs(), |v| -v), allowed)?;
        has_orthonormal_columns("u", &found.u, [a.nrows(), values.len()])?;
        has_orthonormal_columns("v", &found.v, [a.ncols(), values.len()])?;
        close("u·values·vᵀ", &compose(&found.u, &found.values, &found.v), &a, allowed)
    })?;
    laws.for_all("qr is orthonormal times triangular", cases(), |case, random| {
        let (a, values) = case.matrix(false, random);
        let (q, r) = backend.qr(a.view())?;
        has_orthonormal_columns("q", &q, [a.nrows(), values.len()])?;
        shaped("r", r.shape(), &[values.len(), a.ncols()])?;
        close("r", &r, &r.triu(0), 0.0)?;
        close("q·r", &product(q.view(), r.view()), &a, ROUNDING * largest(&values))
    })?;
    let systems = (cases(), 0..20_usize, Layout::any(), Layout::any());
    laws.for_all("cholesky applies the inverse", systems, |(case, count, given, found), random| {
        let size = case.shape.0;
        let values = Vector::from_shape_simple_fn(size, || case.unit * random.uniform(0.1, 1.0));
        let a = case.layout.store(symmetric_with(&values, random).view(), f64::NAN);
        let solution = uniform((size, count), -1.0, 1.0, random);
        let right = given.store(product(a.view(), solution.view()).view(), f64::NAN);
        let mut out = found.store(Matrix::from_elem((size, count), f64::NAN).view(), f64::NAN);
        let inverse = backend.cholesky(a.view())?;
        shaped("the operator", &<[usize; 2]>::from(inverse.shape()), a.shape())?;
        inverse.apply(right.view(), out.view_mut(), cx)?;
        close("the solution", &out, &solution, ROUNDING)
    })
}
