//! Matrix products.

use levelset_core::Result;

use super::Call;
use super::Operator::{self, One};
use crate::onnx::engine::{Run, Tensor};

pub fn find(name: &str) -> Option<Operator> {
    Some(One(match name {
        "Gemm" => gemm,
        "MatMul" => |c| matmul(c.run, c.x()?, c.input(1)?),
        _ => return None,
    }))
}

fn gemm(c: &Call) -> Result<Tensor> {
    let (run, node) = (c.run, c.node);
    let y =
        run.product(c.x()?, node.flag("transA", false), c.input(1)?, node.flag("transB", false))?;
    let y = run.scale(&y, node.float("alpha", 1.0))?;
    let Some(term) = c.optional(2) else { return Ok(y) };
    run.add(&y, &run.scale(term, node.float("beta", 1.0))?)
}

/// A vector counts as a row on the left and as a column on the right, and that axis is dropped.
pub fn matmul(run: &Run, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let left = if a.rank() == 1 { a.reshape(&[1, a.count()])? } else { a.clone() };
    let right = if b.rank() == 1 { b.reshape(&[b.count(), 1])? } else { b.clone() };
    let y = run.matmul(&left, &right)?;
    let mut shape = y.shape().to_vec();
    if a.rank() == 1 {
        shape.remove(y.rank() - 2);
    }
    if b.rank() == 1 {
        shape.pop();
    }
    y.reshape(&shape)
}
