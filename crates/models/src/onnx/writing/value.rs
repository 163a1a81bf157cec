//! Arithmetic on the values of a graph that is being written.
//!
//! A value is a matrix of doubles with a row for each row of data, or broadcasts to one. Only operators
//! that onnxruntime has in double precision are used, and a NaN goes through as it does in Rust.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, PI, TAU};
use std::ops::{Add, Div, Mul, Neg, Sub};

use levelset_core::View;

use super::Sheet;
use crate::onnx::proto::data_type::{DOUBLE, FLOAT, INT64};

/// A value of a [`Sheet`].
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(super) sheet: &'a Sheet,
    pub(super) number: usize,
}

/// A value, or a number.
pub trait Operand<'a>: Copy {
    /// Itself on the sheet of `other`.
    fn beside(self, other: Value<'a>) -> Value<'a>;
}

impl<'a> Operand<'a> for Value<'a> {
    fn beside(self, _: Value<'a>) -> Value<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Value<'a>) -> Value<'a> {
        other.sheet.constant(&[], DOUBLE, [self])
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl<'a, T: Operand<'a>> $operator<T> for Value<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.with(stringify!($operator), other)
            }
        }

        impl<'a> $operator<Value<'a>> for f64 {
            type Output = Value<'a>;

            fn $method(self, other: Value<'a>) -> Value<'a> {
                self.beside(other).$method(other)
            }
        }
    )*};
}

arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.then("Neg")
    }
}

macro_rules! functions {
    ($($method:ident $operator:literal),*) => {$(
        #[doc = concat!("The operator ", $operator, ".")]
        pub fn $method(self) -> Self {
            self.then($operator)
        }
    )*};
}

/// Shapes and types.
impl<'a> Value<'a> {
    pub(super) fn name(self) -> String {
        format!("v{}", self.number)
    }

    fn then(self, operator: &str) -> Self {
        self.sheet.apply(operator, &[self], &[])
    }

    pub(super) fn with(self, operator: &str, other: impl Operand<'a>) -> Self {
        self.sheet.apply(operator, &[self, other.beside(self)], &[])
    }

    pub(super) fn cast(self, code: i32) -> Self {
        self.sheet.apply("Cast", &[self], &[("to", code.into())])
    }

    pub(super) fn reshaped(self, shape: &[i64]) -> Self {
        self.with("Reshape", self.sheet.integers(shape))
    }

    /// Constants, one for each column.
    pub fn row(self, values: impl IntoIterator<Item = f64>) -> Self {
        let values = Vec::from_iter(values);
        self.sheet.constant(&[values.len()], DOUBLE, values)
    }

    /// These of its columns.
    pub fn columns(self, places: impl IntoIterator<Item = usize>) -> Self {
        let places =
            self.sheet.integers(&Vec::from_iter(places.into_iter().map(|place| place as i64)));
        self.sheet.apply("Gather", &[self, places], &[("axis", 1)])
    }

    /// The `parts` side by side.
    ///
    /// # Panics
    /// If there are none.
    pub fn join(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = Vec::from_iter(parts);
        parts[0].sheet.apply("Concat", &parts, &[("axis", 1)])
    }

    /// The entries of `table` that its values are the places of.
    pub fn look_up(self, table: impl IntoIterator<Item = f64>) -> Self {
        self.row(table).with("Gather", self.cast(INT64))
    }

    /// For each row, its value in the column that `places` gives.
    pub fn at(self, places: Self) -> Self {
        self.sheet.apply("GatherElements", &[self, places.cast(INT64)], &[("axis", 1)])
    }

    /// The product with `matrix`.
    pub fn dot(self, matrix: View) -> Self {
        self.with("MatMul", self.sheet.constant(matrix.shape(), DOUBLE, matrix.iter().copied()))
    }

    /// Each row's sum, as a column.
    pub fn sum(self) -> Self {
        self.with("ReduceSum", self.sheet.integers(&[1]))
    }

    /// Each row's `count` least values, ascending.
    pub fn least(self, count: usize) -> Self {
        let (sorted, places) = (
            self.sheet.apply(
                "TopK",
                &[self, self.sheet.integers(&[count as i64])],
                &[("largest", 0)],
            ),
            self.sheet.fresh(),
        );
        self.sheet
            .nodes
            .borrow_mut()
            .last_mut()
            .expect("it was just added")
            .0
            .output
            .push(places.name());
        sorted
    }

    /// The place of each row's first greatest value, as a column.
    pub fn greatest(self) -> Self {
        self.sheet.apply("ArgMax", &[self], &[("axis", 1)]).cast(DOUBLE)
    }
}

/// Conditions.
impl<'a> Value<'a> {
    functions!(is_nan "IsNaN");

    /// Whether it is below `other`.
    pub fn is_below(self, other: impl Operand<'a>) -> Self {
        self.with("Less", other)
    }

    /// Whether it equals `other`.
    pub fn is(self, other: impl Operand<'a>) -> Self {
        self.with("Equal", other)
    }

    /// Of a condition: `yes` where it holds, and `no` elsewhere.
    pub fn choose(self, yes: impl Operand<'a>, no: impl Operand<'a>) -> Self {
        self.sheet.apply("Where", &[self, yes.beside(self), no.beside(self)], &[])
    }

    /// Of a condition: in how many columns it holds.
    pub fn count(self) -> Self {
        self.cast(DOUBLE).sum()
    }

    /// Itself, or `other` in place of a NaN.
    pub fn or(self, other: impl Operand<'a>) -> Self {
        self.is_nan().choose(other, self)
    }

    /// The greater of the two.
    pub fn max(self, other: impl Operand<'a>) -> Self {
        self.is_below(other).choose(other, self)
    }

    /// The lesser of the two.
    pub fn min(self, other: impl Operand<'a>) -> Self {
        other.beside(self).is_below(self).choose(other, self)
    }
}

/// Functions, as those of `f64`.
impl<'a> Value<'a> {
    functions!(abs "Abs", exp "Exp", floor "Floor", ln "Log", sin "Sin", sqrt "Sqrt", tanh "Tanh");

    fn in_single_precision(self, operator: &str) -> Self {
        self.cast(FLOAT).then(operator).cast(DOUBLE)
    }

    /// Itself to the `power`.
    pub fn powf(self, power: impl Operand<'a>) -> Self {
        self.with("Pow", power)
    }

    /// The cosine.
    pub fn cos(self) -> Self {
        (self + FRAC_PI_2).sin()
    }

    /// Its part beyond a whole number, from 0 to 1.
    pub fn fraction(self) -> Self {
        self - self.floor()
    }

    /// eˣ − 1.
    pub fn exp_m1(self) -> Self {
        self.abs().is_below(1e-5).choose(self + 0.5 * self * self, self.exp() - 1.0)
    }

    /// ln(1 + x).
    pub fn ln_1p(self) -> Self {
        self.abs().is_below(1e-5).choose(self - 0.5 * self * self, (self + 1.0).ln())
    }

    /// The angle of the point (`x`, `self`). One correction makes it exact to double precision.
    pub fn atan2(self, x: impl Operand<'a>) -> Self {
        let (x, y) = (x.beside(self), self);
        let turn = x.is_below(0.0).choose(y.is_below(0.0).choose(-PI, PI), 0.0);
        let rough = (y / x).in_single_precision("Atan") + turn;
        let (cos, sin) = (rough.cos(), rough.sin());
        (x.abs() + y.abs()).is(0.0).choose(0.0, rough + (y * cos - x * sin) / (x * cos + y * sin))
    }

    /// Φ(x), to 10⁻⁷.
    pub fn normal_cdf(self) -> Self {
        0.5 + 0.5 * (self * FRAC_1_SQRT_2).in_single_precision("Erf")
    }

    /// Φ⁻¹(p) for p from 0.005 to 0.995, by Newton's method. The start lies nearer to 0 than the root, so the steps do not overshoot.
    pub fn normal_quantile(self) -> Self {
        let start = (self / (1.0 - self)).ln() / 2.1;
        (0..5).fold(start, |z, _| z - (z.normal_cdf() - self) * TAU.sqrt() * (0.5 * z * z).exp())
    }
}
