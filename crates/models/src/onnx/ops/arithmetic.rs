//! Arithmetic and the elementary functions.

use std::f64::consts::FRAC_2_SQRT_PI;

use levelset_core::Result;

use super::Call;
use super::Operator::{self, One};
use crate::onnx::engine::{Kind, Real, Run, Tensor, map};

pub fn find(name: &str) -> Option<Operator> {
    Some(One(match name {
        "Add" | "Sum" => |c| fold(c, |run, a, b| run.add(a, b)),
        "Sub" => |c| fold(c, |run, a, b| run.sub(a, b)),
        "Mul" => |c| fold(c, |run, a, b| run.mul(a, b)),
        "Div" => |c| fold(c, |run, a, b| run.div(a, b)),
        "Max" => |c| fold(c, |run, a, b| run.max(a, b)),
        "Min" => |c| fold(c, |run, a, b| run.min(a, b)),
        "Mean" => |c| {
            let sum = fold(c, |run, a, b| run.add(a, b))?;
            c.run.div(&sum, &sum.like(c.inputs.len() as f64))
        },
        "Pow" => pow,
        "Mod" => modulo,
        "Neg" => |c| c.run.scale(c.x()?, -1.0),
        "Abs" => |c| c.run.abs(c.x()?),
        "Sqrt" => |c| c.run.sqrt(c.x()?),
        "Exp" => |c| c.run.exp(c.x()?),
        "Log" => |c| c.run.ln(c.x()?),
        "Log1p" => |c| curve!(c.run, c.x()?, [], |x| x.ln_1p(), |x, _| 1.0 / (1.0 + x)),
        "Expm1" => |c| curve!(c.run, c.x()?, [], |x| x.exp_m1(), |_, y| y + 1.0),
        "Reciprocal" => |c| curve!(c.run, c.x()?, [], |x| x.recip(), |_, y| -y * y),
        "Erf" => |c| {
            let peak = FRAC_2_SQRT_PI;
            curve!(c.run, c.x()?, [peak], |x| x.error_function(), |x, _| peak
                * (-x * x).exponential())
        },
        "Sin" => |c| curve!(c.run, c.x()?, [], |x| x.sin(), |x, _| x.cos()),
        "Cos" => |c| curve!(c.run, c.x()?, [], |x| x.cos(), |x, _| -x.sin()),
        "Tan" => |c| curve!(c.run, c.x()?, [], |x| x.tan(), |_, y| 1.0 + y * y),
        "Asin" => |c| curve!(c.run, c.x()?, [], |x| x.asin(), |x, _| 1.0 / (1.0 - x * x).sqrt()),
        "Acos" => |c| curve!(c.run, c.x()?, [], |x| x.acos(), |x, _| -1.0 / (1.0 - x * x).sqrt()),
        "Atan" => |c| curve!(c.run, c.x()?, [], |x| x.atan(), |x, _| 1.0 / (1.0 + x * x)),
        "Sinh" => |c| curve!(c.run, c.x()?, [], |x| x.sinh(), |x, _| x.cosh()),
        "Cosh" => |c| curve!(c.run, c.x()?, [], |x| x.cosh(), |x, _| x.sinh()),
        "Asinh" => |c| curve!(c.run, c.x()?, [], |x| x.asinh(), |x, _| 1.0 / x.hypot(1.0)),
        "Acosh" => |c| curve!(c.run, c.x()?, [], |x| x.acosh(), |x, _| 1.0 / (x * x - 1.0).sqrt()),
        "Atanh" => |c| curve!(c.run, c.x()?, [], |x| x.atanh(), |x, _| 1.0 / (1.0 - x * x)),
        "Floor" => |c| staircase(c, f64::floor),
        "Ceil" => |c| staircase(c, f64::ceil),
        "Round" => |c| staircase(c, f64::round_ties_even),
        "Sign" => |c| staircase(c, |x| if x == 0.0 { 0.0 } else { x.signum() }),
        _ => return None,
    }))
}

fn fold(c: &Call, combine: fn(&Run, &Tensor, &Tensor) -> Result<Tensor>) -> Result<Tensor> {
    ensure!(c.node.int("axis").is_none(), "the broadcasting of opsets before 7 is not supported");
    (1..c.inputs.len()).try_fold(c.x()?.clone(), |a, index| combine(c.run, &a, c.input(index)?))
}

/// A function whose derivative is zero wherever it has one.
fn staircase(c: &Call, step: fn(f64) -> f64) -> Result<Tensor> {
    let x = c.x()?;
    c.run.cast(&map(c.run, &c.run.cast(x, Kind::F64)?, step)?, x.kind())
}

fn pow(c: &Call) -> Result<Tensor> {
    let (run, base, exponent) = (c.run, c.x()?, c.input(1)?);
    let one_exponent = exponent.count() == 1 && exponent.rank() <= base.rank();
    if base.is_real() && one_exponent && !exponent.is_tracked() {
        return run.power(base, exponent.item()?);
    }
    let kind = if base.is_real() { base.kind().max(exponent.kind()) } else { Kind::F64 };
    let (a, b) = (run.cast(base, kind)?, run.cast(exponent, kind)?);
    let y = with_real!(kind, {
        let (y, left, right) = (run.zip(&a, &b, T::powf)?, a.clone(), b.clone());
        let by_base = |a: T, b: T| if b == 0.0 { 0.0 } else { b * a.powf(b - 1.0) };
        let by_exponent = |a: T, b: T| if a == 0.0 { 0.0 } else { a.powf(b) * a.ln() };
        let y =
            run.link_broadcast(y, &a, move |run, g| run.mul(g, &run.zip(&left, &right, by_base)?));
        run.link_broadcast(y, &b.clone(), move |run, g| run.mul(g, &run.zip(&a, &b, by_exponent)?))
    });
    if base.is_real() { Ok(y) } else { run.cast(&y, Kind::Int) }
}

/// The remainder has the dividend's sign with `fmod`, and otherwise the divisor's.
fn modulo(c: &Call) -> Result<Tensor> {
    let (run, truncate) = (c.run, c.node.flag("fmod", false));
    let (a, b) = run.unify(c.x()?, c.input(1)?)?;
    if !a.is_real() {
        ensure!(!b.values::<i64>()?.contains(&0), "an integer is divided by zero");
        return run.zip(&a, &b, |a: i64, b: i64| {
            let rest = a.wrapping_rem(b);
            if truncate || rest == 0 || (rest < 0) == (b < 0) { rest } else { rest + b }
        });
    }
    with_real!(a.kind(), {
        let remainder = move |a: T, b: T| {
            let rest = a % b;
            if truncate || rest == 0.0 || (rest < 0.0) == (b < 0.0) { rest } else { rest + b }
        };
        let y = run.link_broadcast(run.zip(&a, &b, remainder)?, &a, |_, g| Ok(g.clone()));
        Ok(run.link_broadcast(y, &b.clone(), move |run, g| {
            run.mul(g, &run.zip(&a, &b, |a: T, b: T| ((remainder(a, b) - a) / b).round())?)
        }))
    })
}
