use std::fmt;
use std::sync::Arc;

use levelset_core::{Context, Differentiable, Matrix, Result, TrainedModel, View};
use ndarray::Array3;

use crate::rows::{into_jacobians, map_rows};

type RowFunction = Arc<dyn Fn(&[f64], &mut [f64]) + Send + Sync>;

/// A Rust function of one row, as a model. Rows are evaluated in parallel.
///
/// ```
/// use std::sync::Arc;
///
/// use levelset_core::{Context, Differentiable};
/// use levelset_models::Closure;
/// use ndarray::array;
///
/// let area = Closure::new(2, 1, |x, out| out[0] = x[0] * x[1])
///     .with_jacobian(|x, jacobian| jacobian.copy_from_slice(&[x[1], x[0]]));
/// let cx = Context::new(Arc::new(levelset_linalg::Faer));
/// let (values, jacobians) = area.jacobian(array![[2.0, 3.0]].view(), &cx)?;
/// assert_eq!((values, jacobians), (array![[6.0]], array![[[3.0, 2.0]]]));
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Closure {
    input_dim: usize,
    output_dim: usize,
    function: RowFunction,
}

impl Closure {
    /// `function(x, out)` reads `input_dim` numbers and writes `output_dim`, which start at zero.
    pub fn new(
        input_dim: usize,
        output_dim: usize,
        function: impl Fn(&[f64], &mut [f64]) + Send + Sync + 'static,
    ) -> Self {
        Self { input_dim, output_dim, function: Arc::new(function) }
    }

    /// Adds derivatives. `jacobian(x, out)` writes that of output `i` with respect to input `j` to
    /// `out[i * input_dim + j]`, which starts at zero.
    #[must_use]
    pub fn with_jacobian(
        self,
        jacobian: impl Fn(&[f64], &mut [f64]) + Send + Sync + 'static,
    ) -> DifferentiableClosure {
        DifferentiableClosure { values: self, jacobian: Arc::new(jacobian) }
    }
}

impl fmt::Debug for Closure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Closure")
            .field("input_dim", &self.input_dim)
            .field("output_dim", &self.output_dim)
            .finish_non_exhaustive()
    }
}

impl TrainedModel for Closure {
    fn input_dim(&self) -> usize {
        self.input_dim
    }

    fn output_dim(&self) -> usize {
        self.output_dim
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        map_rows(x, self.input_dim, self.output_dim, cx, |(): &mut (), x, out| {
            (self.function)(x, out)
        })
    }
}

/// A [`Closure`] with its Jacobian.
#[derive(Clone)]
pub struct DifferentiableClosure {
    values: Closure,
    jacobian: RowFunction,
}

impl fmt::Debug for DifferentiableClosure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DifferentiableClosure").field(&self.values).finish_non_exhaustive()
    }
}

impl TrainedModel for DifferentiableClosure {
    fn input_dim(&self) -> usize {
        self.values.input_dim
    }

    fn output_dim(&self) -> usize {
        self.values.output_dim
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        self.values.eval(x, cx)
    }
}

impl Differentiable for DifferentiableClosure {
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)> {
        let (inputs, outputs) = (self.input_dim(), self.output_dim());
        let flat = map_rows(x, inputs, outputs * inputs, cx, |(): &mut (), x, out| {
            (self.jacobian)(x, out)
        })?;
        Ok((self.eval(x, cx)?, into_jacobians(flat, (x.nrows(), outputs, inputs))))
    }
}
