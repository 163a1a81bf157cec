//! Arithmetic on named columns.

mod operations;
mod parser;
mod tokens;

use levelset_core::{Context, Differentiable, Error, Matrix, Result, TrainedModel, View};
use ndarray::{Array3, s};

use self::operations::{Binary, Unary};
use crate::rows::{into_jacobians, map_rows};
use crate::writing::{Operand, Value};

const MAX_CHARACTERS: usize = 10_000;

/// A formula over named columns, such as `weight / height^2`, with exact derivatives.
///
/// It has `+ - * /`, powers (`^` or `**`), `pi` and the usual functions; `docs/formulas.md` lists
/// them. A name matches a column exactly, or else in any case if only one column does; backticks
/// enclose a name with spaces or symbols. Outside the formula's domain, the value and the gradient
/// are NaN.
///
/// ```
/// use std::sync::Arc;
///
/// use levelset_core::{Context, Differentiable};
/// use levelset_models::Formula;
/// use ndarray::array;
///
/// let columns = ["length".to_owned(), "width (cm)".to_owned()];
/// let area = Formula::parse("length * `width (cm)`", &columns)?;
/// let cx = Context::new(Arc::new(levelset_linalg::Faer));
/// let (values, jacobians) = area.jacobian(array![[2.0, 3.0]].view(), &cx)?;
/// assert_eq!((values, jacobians), (array![[6.0]], array![[[3.0, 2.0]]]));
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Formula {
    text: String,
    input_dim: usize,
    /// Operands come before their operation, and the result comes last.
    nodes: Vec<Node>,
}

/// A step of the calculation. Operands are indices of earlier nodes.
#[derive(Debug, Clone, Copy)]
enum Node {
    Constant(f64),
    Column(usize),
    Unary(&'static Unary, usize),
    Binary(&'static Binary, usize, usize),
}

impl Formula {
    /// Reads `text` as a function of all the `columns`.
    ///
    /// # Errors
    /// For bad syntax or an unknown name, with its position; for more than 10,000 characters or 100
    /// levels of nesting.
    pub fn parse(text: &str, columns: &[String]) -> Result<Self> {
        if text.chars().nth(MAX_CHARACTERS).is_some() {
            return Err(Error::input(format!(
                "the formula is longer than the limit of {MAX_CHARACTERS} characters; shorten it"
            )));
        }
        let nodes = parser::parse(text, columns)?;
        Ok(Self { text: text.to_owned(), input_dim: columns.len(), nodes })
    }

    /// The text that was parsed.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The columns that it names, once for each time that it does.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().filter_map(|node| match node {
            Node::Column(column) => Some(*column),
            _ => None,
        })
    }

    /// Its value for the rows `x`.
    #[doc(hidden)]
    pub fn written<'a>(&self, x: Value<'a>) -> Value<'a> {
        let mut values: Vec<Value> = Vec::new();
        for node in &self.nodes {
            values.push(match *node {
                Node::Constant(value) => value.beside(x),
                Node::Column(column) => x.columns([column]),
                Node::Unary(operation, a) => (operation.written)(values[a]),
                Node::Binary(operation, a, b) => (operation.written)(values[a], values[b]),
            });
        }
        values[values.len() - 1]
    }

    /// The formula's value, leaving every node's in `values`.
    fn forward(&self, x: &[f64], values: &mut Vec<f64>) -> f64 {
        values.clear();
        for node in &self.nodes {
            let value = match *node {
                Node::Constant(value) => value,
                Node::Column(column) => x[column],
                Node::Unary(operation, a) => (operation.value)(values[a]),
                Node::Binary(operation, a, b) => (operation.value)(values[a], values[b]),
            };
            // Every node feeds the result, and `max` or `pow` would hide a NaN.
            if value.is_nan() {
                return f64::NAN;
            }
            values.push(value);
        }
        values[values.len() - 1]
    }

    /// Adds the gradient to `gradient`, by reverse accumulation.
    fn backward(&self, values: &[f64], adjoints: &mut Vec<f64>, gradient: &mut [f64]) {
        adjoints.resize(values.len(), 0.0);
        adjoints[values.len() - 1] = 1.0;
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let (adjoint, value) = (adjoints[index], values[index]);
            // A branch that does not count may have an infinite slope.
            let times = |slope: f64| if adjoint == 0.0 { 0.0 } else { adjoint * slope };
            // Each node is the operand of one other, so each adjoint is written once.
            match *node {
                Node::Constant(_) => {}
                Node::Column(column) => gradient[column] += adjoint,
                Node::Unary(operation, a) => {
                    adjoints[a] = times((operation.slope)(values[a], value))
                }
                Node::Binary(operation, a, b) => {
                    [adjoints[a], adjoints[b]] =
                        (operation.slopes)(values[a], values[b], value).map(times);
                }
            }
        }
    }
}

impl TrainedModel for Formula {
    fn input_dim(&self) -> usize {
        self.input_dim
    }

    fn output_dim(&self) -> usize {
        1
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        map_rows(x, self.input_dim, 1, cx, |values, x, out| out[0] = self.forward(x, values))
    }
}

impl Differentiable for Formula {
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)> {
        let value_then_gradient =
            |(values, adjoints): &mut (Vec<f64>, Vec<f64>), x: &[f64], out: &mut [f64]| {
                out[0] = self.forward(x, values);
                if out[0].is_nan() {
                    out.fill(f64::NAN);
                } else {
                    self.backward(values, adjoints, &mut out[1..]);
                }
            };
        let both = map_rows(x, self.input_dim, 1 + self.input_dim, cx, value_then_gradient)?;
        let (values, gradients) = (both.slice(s![.., ..1]), both.slice(s![.., 1..]));
        Ok((
            values.to_owned(),
            into_jacobians(gradients.to_owned(), (x.nrows(), 1, self.input_dim)),
        ))
    }
}
