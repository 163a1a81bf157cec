//! Conversions between element types.

use half::{bf16, f16};
use levelset_core::Result;

use super::Call;
use super::Operator::{self, One};
use crate::onnx::engine::{Kind, Tensor, map};
use crate::onnx::proto::data_type::*;

pub fn find(name: &str) -> Option<Operator> {
    Some(One(match name {
        "Cast" => |c| cast(c, c.node.required_int("to")? as i32),
        "CastLike" => |c| match c.input(1)?.integer_type {
            Some(to) => cast(c, to),
            None => c.run.cast(c.x()?, c.input(1)?.kind()),
        },
        _ => return None,
    }))
}

/// The kind that holds an ONNX element type.
pub fn kind_of(code: i32) -> Result<Kind> {
    match code {
        FLOAT | FLOAT16 | BFLOAT16 => Ok(Kind::F32),
        DOUBLE => Ok(Kind::F64),
        BOOL => Ok(Kind::Bool),
        INT8 | INT16 | INT32 | INT64 | UINT8 | UINT16 | UINT32 | UINT64 => Ok(Kind::Int),
        STRING => Err(fault!("text is supported only as class labels")),
        _ => Err(fault!("the element type number {code} is not supported")),
    }
}

fn cast(c: &Call, to: i32) -> Result<Tensor> {
    let run = c.run;
    let wide = run.cast(c.x()?, kind_of(to)?)?;
    let wrap = |narrow: fn(i64) -> i64| map(run, &wide, narrow);
    let round = |narrow: fn(f32) -> f32| {
        Ok(run.link(map(run, &wide, narrow)?, &wide, |_, gradient| Ok(gradient.clone())))
    };
    let narrow = match to {
        INT8 => wrap(|x| (x as i8).into()),
        INT16 => wrap(|x| (x as i16).into()),
        INT32 => wrap(|x| (x as i32).into()),
        UINT8 => wrap(|x| (x as u8).into()),
        UINT16 => wrap(|x| (x as u16).into()),
        UINT32 => wrap(|x| (x as u32).into()),
        FLOAT16 => round(|x| f16::from_f32(x).to_f32()),
        BFLOAT16 => round(|x| bf16::from_f32(x).to_f32()),
        _ => Ok(wide),
    };
    Ok(narrow?.of_integer_type(to))
}
