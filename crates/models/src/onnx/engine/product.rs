//! Matrix products, through the backend.

use levelset_core::Result;
use ndarray::{ArrayView2, ArrayViewMut2};

use super::element::{Kind, Real};
use super::layout::{Layout, broadcast_shape};
use super::run::Run;
use super::tensor::Tensor;

/// The start of `values` as a row-major matrix.
pub(super) fn matrix<T>(values: &[T], rows: usize, columns: usize) -> ArrayView2<'_, T> {
    ArrayView2::from_shape((rows, columns), &values[..rows * columns]).expect("the sizes agree")
}

pub(super) fn matrix_mut<T>(values: &mut [T], rows: usize, columns: usize) -> ArrayViewMut2<'_, T> {
    let values = &mut values[..rows * columns];
    ArrayViewMut2::from_shape((rows, columns), values).expect("the sizes agree")
}

/// A factor's leading axes, and the rows and columns that it has once transposed.
fn split(x: &Tensor, transposed: bool) -> Result<(&[usize], usize, usize)> {
    match x.shape() {
        [stack @ .., columns, rows] if transposed => Ok((stack, *rows, *columns)),
        [stack @ .., rows, columns] => Ok((stack, *rows, *columns)),
        shape => Err(fault!("a matrix is needed, but the shape is {shape:?}")),
    }
}

fn factor<T>(values: &[T], rows: usize, columns: usize, transposed: bool) -> ArrayView2<'_, T> {
    if transposed {
        matrix(values, columns, rows).reversed_axes()
    } else {
        matrix(values, rows, columns)
    }
}

impl Run<'_> {
    pub fn matmul(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.product(a, false, b, false)
    }

    /// Multiplies stacks of matrices, transposing `a` if `ta` and `b` if `tb`.
    pub fn product(&self, a: &Tensor, ta: bool, b: &Tensor, tb: bool) -> Result<Tensor> {
        let (a, b) = self.unify(a, b)?;
        if !a.is_real() {
            return self.cast(&self.product(&self.cast(&a, Kind::F64)?, ta, &b, tb)?, Kind::Int);
        }
        let ((a_stack, m, k), (b_stack, depth, n)) = (split(&a, ta)?, split(&b, tb)?);
        ensure!(k == depth, "the shapes {:?} and {:?} cannot be multiplied", a.shape, b.shape);
        let stack = broadcast_shape(a_stack, b_stack)?;
        let shape = [&stack[..], &[m, n]].concat();
        if b_stack.is_empty() && !a_stack.is_empty() && !ta {
            let tall = a.reshape(&[a_stack.iter().product::<usize>() * m, k])?;
            return self.product(&tall, false, &b, tb)?.reshape(&shape);
        }
        let y = with_real!(a.kind(), {
            let mut out = self.zeros::<T>(&shape)?;
            if let Some(backend) = self.backend() {
                let pairs = Layout::broadcast(a_stack, &stack)?
                    .positions()
                    .zip(Layout::broadcast(b_stack, &stack)?.positions());
                for (out, (i, j)) in out.chunks_exact_mut((m * n).max(1)).zip(pairs) {
                    let left = factor(&a.values::<T>()?[i * m * k..], m, k, ta);
                    let right = factor(&b.values::<T>()?[j * k * n..], k, n, tb);
                    T::gemm(backend, left, right, 0.0, matrix_mut(out, m, n))?;
                }
            }
            Tensor::new(&shape, out)?
        });
        let other = b.clone();
        let y = self.link_broadcast(y, &a, move |run, g| {
            if ta { run.product(&other, tb, g, true) } else { run.product(g, false, &other, !tb) }
        });
        Ok(self.link_broadcast(y, &b, move |run, g| {
            if tb { run.product(g, true, &a, ta) } else { run.product(&a, !ta, g, false) }
        }))
    }
}
