//! The operators and functions of formulas, each beside its derivative and its form in an ONNX graph.

use std::f64::consts::{LN_2, LN_10};

use crate::writing::Value;

#[derive(Debug)]
pub(super) struct Unary {
    pub(super) value: fn(f64) -> f64,
    /// From the argument and the value.
    pub(super) slope: fn(f64, f64) -> f64,
    pub(super) written: fn(Value) -> Value,
}

#[derive(Debug)]
pub(super) struct Binary {
    pub(super) value: fn(f64, f64) -> f64,
    /// From both arguments and the value.
    pub(super) slopes: fn(f64, f64, f64) -> [f64; 2],
    pub(super) written: for<'a> fn(Value<'a>, Value<'a>) -> Value<'a>,
}

pub(super) enum Function {
    One(Unary),
    Two(Binary),
    /// Two or more arguments, folded from the left.
    Many(Binary),
}

pub(super) const NEGATE: Unary = Unary { value: |x| -x, slope: |_, _| -1.0, written: |x| -x };
pub(super) const ADD: Binary =
    Binary { value: |a, b| a + b, slopes: |_, _, _| [1.0, 1.0], written: |a, b| a + b };
pub(super) const SUBTRACT: Binary =
    Binary { value: |a, b| a - b, slopes: |_, _, _| [1.0, -1.0], written: |a, b| a - b };
pub(super) const MULTIPLY: Binary =
    Binary { value: |a, b| a * b, slopes: |a, b, _| [b, a], written: |a, b| a * b };
pub(super) const DIVIDE: Binary = Binary {
    value: |a, b| unless_pole(b == 0.0, a / b),
    slopes: |_, b, y| [1.0 / b, -y / b],
    written: |a, b| a / b,
};
pub(super) const POWER: Binary = Binary {
    value: |a, b| unless_pole(a == 0.0 && b < 0.0, a.powf(b)),
    slopes: |a, b, y| {
        [if b == 0.0 { 0.0 } else { b * a.powf(b - 1.0) }, if y == 0.0 { 0.0 } else { y * a.ln() }]
    },
    written: |a, b| a.powf(b),
};

pub(super) static FUNCTIONS: &[(&str, Function)] = &[
    ("abs", one(f64::abs, |x, _| if x == 0.0 { 0.0 } else { x.signum() }, |x| x.abs())),
    (
        "acos",
        one(
            f64::acos,
            |x, _| -1.0 / ((1.0 - x) * (1.0 + x)).sqrt(),
            |x| (1.0 - x * x).sqrt().atan2(x),
        ),
    ),
    (
        "asin",
        one(
            f64::asin,
            |x, _| 1.0 / ((1.0 - x) * (1.0 + x)).sqrt(),
            |x| x.atan2((1.0 - x * x).sqrt()),
        ),
    ),
    ("atan", one(f64::atan, |x, _| 1.0 / (1.0 + x * x), |x| x.atan2(1.0))),
    (
        "atan2",
        Function::Two(Binary {
            value: f64::atan2,
            slopes: angle_slopes,
            written: |y, x| y.atan2(x),
        }),
    ),
    (
        "cbrt",
        one(
            f64::cbrt,
            |_, y| 1.0 / (3.0 * y * y),
            |x| x.is_below(0.0).choose(-1.0, 1.0) * x.abs().powf(1.0 / 3.0),
        ),
    ),
    ("cos", one(f64::cos, |x, _| -x.sin(), |x| x.cos())),
    ("cosh", one(f64::cosh, |x, _| x.sinh(), |x| 0.5 * (x.exp() + (-x).exp()))),
    ("exp", one(f64::exp, |_, y| y, |x| x.exp())),
    ("expm1", one(f64::exp_m1, |x, _| x.exp(), |x| x.exp_m1())),
    (
        "hypot",
        Function::Many(Binary {
            value: f64::hypot,
            slopes: length_slopes,
            written: |a, b| (a * a + b * b).sqrt(),
        }),
    ),
    ("ln", LOGARITHM),
    ("log", LOGARITHM),
    (
        "log10",
        one(|x| unless_pole(x == 0.0, x.log10()), |x, _| 1.0 / (x * LN_10), |x| x.ln() / LN_10),
    ),
    ("log1p", one(|x| unless_pole(x == -1.0, x.ln_1p()), |x, _| 1.0 / (1.0 + x), |x| x.ln_1p())),
    ("log2", one(|x| unless_pole(x == 0.0, x.log2()), |x, _| 1.0 / (x * LN_2), |x| x.ln() / LN_2)),
    (
        "max",
        Function::Many(Binary {
            value: f64::max,
            slopes: choice_slopes,
            written: |a, b| a.max(b) + 0.0 * b,
        }),
    ),
    (
        "min",
        Function::Many(Binary {
            value: f64::min,
            slopes: choice_slopes,
            written: |a, b| a.min(b) + 0.0 * b,
        }),
    ),
    ("pow", Function::Two(POWER)),
    ("relu", one(|x| x.max(0.0), |x, _| if x > 0.0 { 1.0 } else { 0.0 }, |x| x.max(0.0))),
    ("sigmoid", one(sigmoid, |x, y| y * sigmoid(-x), |x| 1.0 / (1.0 + (-x).exp()))),
    ("sin", one(f64::sin, |x, _| x.cos(), |x| x.sin())),
    ("sinh", one(f64::sinh, |x, _| x.cosh(), |x| 0.5 * (x.exp_m1() - (-x).exp_m1()))),
    (
        "softplus",
        one(
            |x| x.max(0.0) + (-x.abs()).exp().ln_1p(),
            |x, _| sigmoid(x),
            |x| x.max(0.0) + (-x.abs()).exp().ln_1p(),
        ),
    ),
    ("sqrt", one(f64::sqrt, |_, y| 0.5 / y, |x| x.sqrt())),
    ("tan", one(f64::tan, |_, y| 1.0 + y * y, |x| x.sin() / x.cos())),
    ("tanh", one(f64::tanh, |x, _| x.cosh().powi(-2), |x| x.tanh())),
];

const LOGARITHM: Function = one(|x| unless_pole(x == 0.0, x.ln()), |x, _| 1.0 / x, |x| x.ln());

const fn one(
    value: fn(f64) -> f64,
    slope: fn(f64, f64) -> f64,
    written: fn(Value) -> Value,
) -> Function {
    Function::One(Unary { value, slope, written })
}

/// A pole is outside the domain, although IEEE 754 gives it an infinite value.
fn unless_pole(pole: bool, value: f64) -> f64 {
    if pole { f64::NAN } else { value }
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn angle_slopes(y: f64, x: f64, _: f64) -> [f64; 2] {
    let radius = y.hypot(x);
    [x / radius / radius, -y / radius / radius]
}

fn length_slopes(a: f64, b: f64, length: f64) -> [f64; 2] {
    if length == 0.0 { [0.0, 0.0] } else { [a / length, b / length] }
}

fn choice_slopes(a: f64, _: f64, chosen: f64) -> [f64; 2] {
    if a == chosen { [1.0, 0.0] } else { [0.0, 1.0] }
}
