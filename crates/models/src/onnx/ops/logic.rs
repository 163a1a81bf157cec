//! Comparisons and Boolean operators.

use super::Operator::{self, One};
use crate::onnx::engine::{Kind, map};

pub fn find(name: &str) -> Option<Operator> {
    Some(One(match name {
        "Equal" => |c| compare!(c.run, c.x()?, c.input(1)?, eq),
        "Greater" => |c| compare!(c.run, c.x()?, c.input(1)?, gt),
        "GreaterOrEqual" => |c| compare!(c.run, c.x()?, c.input(1)?, ge),
        "Less" => |c| compare!(c.run, c.x()?, c.input(1)?, lt),
        "LessOrEqual" => |c| compare!(c.run, c.x()?, c.input(1)?, le),
        "And" => |c| c.run.zip(c.x()?, c.input(1)?, |a: bool, b| a & b),
        "Or" => |c| c.run.zip(c.x()?, c.input(1)?, |a: bool, b| a | b),
        "Xor" => |c| c.run.zip(c.x()?, c.input(1)?, |a: bool, b| a ^ b),
        "Not" => |c| map(c.run, c.x()?, |a: bool| !a),
        "IsNaN" => |c| with_real!(c.x()?.kind(), map(c.run, c.x()?, T::is_nan)),
        "IsInf" => |c| {
            let wanted = ["detect_negative", "detect_positive"].map(|sign| c.node.flag(sign, true));
            let x = c.run.cast(c.x()?, Kind::F64)?;
            map(c.run, &x, |x: f64| x.is_infinite() && wanted[usize::from(x > 0.0)])
        },
        "Where" => |c| c.run.select(c.x()?, c.input(1)?, c.input(2)?),
        _ => return None,
    }))
}
