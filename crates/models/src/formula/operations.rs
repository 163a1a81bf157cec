//! The operators and functions of formulas, each beside its derivative.

use std::f64::consts::{LN_2, LN_10};

#[derive(Debug)]
pub(super) struct Unary {
    pub(super) value: fn(f64) -> f64,
    /// From the argument and the value.
    pub(super) slope: fn(f64, f64) -> f64,
}

#[derive(Debug)]
pub(super) struct Binary {
    pub(super) value: fn(f64, f64) -> f64,
    /// From both arguments and the value.
    pub(super) slopes: fn(f64, f64, f64) -> [f64; 2],
}

pub(super) enum Function {
    One(Unary),
    Two(Binary),
    /// Two or more arguments, folded from the left.
    Many(Binary),
}

pub(super) const NEGATE: Unary = Unary { value: |x| -x, slope: |_, _| -1.0 };
pub(super) const ADD: Binary = Binary { value: |a, b| a + b, slopes: |_, _, _| [1.0, 1.0] };
pub(super) const SUBTRACT: Binary = Binary { value: |a, b| a - b, slopes: |_, _, _| [1.0, -1.0] };
pub(super) const MULTIPLY: Binary = Binary { value: |a, b| a * b, slopes: |a, b, _| [b, a] };
pub(super) const DIVIDE: Binary =
    Binary { value: |a, b| unless_pole(b == 0.0, a / b), slopes: |_, b, y| [1.0 / b, -y / b] };
pub(super) const POWER: Binary = Binary {
    value: |a, b| unless_pole(a == 0.0 && b < 0.0, a.powf(b)),
    slopes: |a, b, y| {
        [if b == 0.0 { 0.0 } else { b * a.powf(b - 1.0) }, if y == 0.0 { 0.0 } else { y * a.ln() }]
    },
};

pub(super) static FUNCTIONS: &[(&str, Function)] = &[
    ("abs", one(f64::abs, |x, _| if x == 0.0 { 0.0 } else { x.signum() })),
    ("acos", one(f64::acos, |x, _| -1.0 / ((1.0 - x) * (1.0 + x)).sqrt())),
    ("asin", one(f64::asin, |x, _| 1.0 / ((1.0 - x) * (1.0 + x)).sqrt())),
    ("atan", one(f64::atan, |x, _| 1.0 / (1.0 + x * x))),
    ("atan2", Function::Two(Binary { value: f64::atan2, slopes: angle_slopes })),
    ("cbrt", one(f64::cbrt, |_, y| 1.0 / (3.0 * y * y))),
    ("cos", one(f64::cos, |x, _| -x.sin())),
    ("cosh", one(f64::cosh, |x, _| x.sinh())),
    ("exp", one(f64::exp, |_, y| y)),
    ("expm1", one(f64::exp_m1, |x, _| x.exp())),
    ("hypot", Function::Many(Binary { value: f64::hypot, slopes: length_slopes })),
    ("ln", LOGARITHM),
    ("log", LOGARITHM),
    ("log10", one(|x| unless_pole(x == 0.0, x.log10()), |x, _| 1.0 / (x * LN_10))),
    ("log1p", one(|x| unless_pole(x == -1.0, x.ln_1p()), |x, _| 1.0 / (1.0 + x))),
    ("log2", one(|x| unless_pole(x == 0.0, x.log2()), |x, _| 1.0 / (x * LN_2))),
    ("max", Function::Many(Binary { value: f64::max, slopes: choice_slopes })),
    ("min", Function::Many(Binary { value: f64::min, slopes: choice_slopes })),
    ("pow", Function::Two(POWER)),
    ("relu", one(|x| x.max(0.0), |x, _| if x > 0.0 { 1.0 } else { 0.0 })),
    ("sigmoid", one(sigmoid, |x, y| y * sigmoid(-x))),
    ("sin", one(f64::sin, |x, _| x.cos())),
    ("sinh", one(f64::sinh, |x, _| x.cosh())),
    ("softplus", one(|x| x.max(0.0) + (-x.abs()).exp().ln_1p(), |x, _| sigmoid(x))),
    ("sqrt", one(f64::sqrt, |_, y| 0.5 / y)),
    ("tan", one(f64::tan, |_, y| 1.0 + y * y)),
    ("tanh", one(f64::tanh, |x, _| x.cosh().powi(-2))),
];

const LOGARITHM: Function = one(|x| unless_pole(x == 0.0, x.ln()), |x, _| 1.0 / x);

const fn one(value: fn(f64) -> f64, slope: fn(f64, f64) -> f64) -> Function {
    Function::One(Unary { value, slope })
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
