use std::sync::Arc;

use levelset_core::{Context, Differentiable, Matrix, Result, Seed, TrainedModel, Vector, View};
use levelset_linalg::{Faer, Nalgebra, Ndarray};
use levelset_models::{Activation, Closure, FiniteDifference, Formula, Mlp};
use levelset_optim::Objective;
use levelset_properties::Laws;
use ndarray::{Array3, ArrayView1, Axis};

use crate::{assert_breaks, context};

const ARCHITECTURES: [&[usize]; 6] =
    [&[3, 1], &[3, 2], &[3, 9, 1], &[1, 7, 4], &[4, 6, 5, 1], &[2, 5, 1, 3]];

fn rows(count: usize, width: usize) -> Matrix {
    Seed::new(7).random().normal_matrix(count, width)
}

/// Networks of every shape, whose biases are not zero.
fn networks() -> impl Iterator<Item = Mlp> {
    ARCHITECTURES.into_iter().flat_map(|widths| {
        [Activation::Relu, Activation::Tanh].map(|activation| {
            let network = Mlp::new(widths, activation, Seed::new(1)).unwrap();
            let parameters = network.parameters();
            let noise = rows(1, parameters.len());
            network.with_parameters((parameters + 0.3 * &noise.row(0)).view()).unwrap()
        })
    })
}

fn spiral() -> Closure {
    Closure::new(2, 2, |x, out| out.copy_from_slice(&[x[0] * x[1].cos(), x[0] * x[1].sin()]))
}

#[test]
fn closures_and_differences_obey_the_laws() {
    let exact = spiral().with_jacobian(|x, out| {
        let (sin, cos) = x[1].sin_cos();
        out.copy_from_slice(&[cos, -x[0] * sin, sin, x[0] * cos]);
    });
    let differences = FiniteDifference::new(Arc::new(spiral()));
    for model in [&exact as &dyn Differentiable, &differences] {
        Laws::default().differentiable(model, rows(150, 2).view(), &context()).unwrap();
    }
}

#[test]
fn networks_obey_the_laws_on_every_backend() {
    let backends = [
        context(),
        Context::new(Arc::new(Nalgebra)),
        Context::new(Arc::new(Ndarray::new(Arc::new(Faer)))),
    ];
    for network in networks() {
        let x = rows(600, network.input_dim());
        for cx in &backends {
            Laws::default().with_cases(8).differentiable(&network, x.view(), cx).unwrap();
        }
    }
}

#[test]
fn every_function_of_a_formula_obeys_the_laws() {
    let unary = "abs acos asin atan cbrt cos cosh exp expm1 ln log log10 log1p log2 relu sigmoid \
                 sin sinh softplus sqrt tan tanh";
    let calls = unary.split(' ').map(|name| format!("{name}(a * b)"));
    let binary = ["atan2", "hypot", "max", "min", "pow"].map(|name| format!("{name}(a, b)"));
    let others = ["-a / b - a", "(a - 1)^3", "abs(a - b) + relu(a - b)", "max(a, b, 0.5)", "2"];
    let x = rows(30, 2).mapv(|v| 0.5 + 0.4 * v.tanh());
    for text in calls.chain(binary).chain(others.map(String::from)) {
        let formula = Formula::parse(&text, &["a".into(), "b".into()]).unwrap();
        let outcome = Laws::default().with_cases(4).differentiable(&formula, x.view(), &context());
        assert_eq!(outcome, Ok(()), "{text}");
    }
}

/// A loss that couples the rows, as a function of a network's parameters.
struct Training {
    network: Mlp,
    gradient_factor: f64,
}

impl Objective for Training {
    fn dim(&self) -> usize {
        self.network.parameters().len()
    }

    fn value_and_gradient(&self, p: ArrayView1<f64>, cx: &Context) -> Result<(f64, Vector)> {
        let loss = |y: View| {
            let total = y.sin().sum();
            (total * total, self.gradient_factor * total * y.cos())
        };
        let x = rows(21, self.network.input_dim());
        self.network.with_parameters(p)?.loss_gradient(x.view(), &loss, cx)
    }
}

#[test]
fn parameter_gradients_match_differences_and_wrong_ones_do_not() {
    for network in networks() {
        let at = network.parameters().insert_axis(Axis(0));
        let check = |gradient_factor| {
            let training = Training { network: network.clone(), gradient_factor };
            Laws::default().objective(&training, at.view(), &context())
        };
        check(2.0).unwrap();
        assert_breaks(check(2.02), "the gradient matches differences");
    }
}

/// The identity on two columns, with one fault.
#[derive(PartialEq)]
enum Faulty {
    CentresItsBatch,
    TakesAnyWidth,
    NegatesVjp,
}

impl TrainedModel for Faulty {
    fn input_dim(&self) -> usize {
        2
    }

    fn output_dim(&self) -> usize {
        2
    }

    fn eval(&self, x: View, _: &Context) -> Result<Matrix> {
        if *self != Self::TakesAnyWidth {
            levelset_core::batch::check_width(x, 2)?;
        }
        Ok(&x - if *self == Self::CentresItsBatch { x.mean().unwrap_or(0.0) } else { 0.0 })
    }
}

impl Differentiable for Faulty {
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)> {
        Ok((self.eval(x, cx)?, Array3::zeros((x.nrows(), 2, 2)) + Matrix::eye(2)))
    }

    fn vjp(&self, _: View, cotangent: View, _: &Context) -> Result<Matrix> {
        Ok(&cotangent * if *self == Self::NegatesVjp { -1.0 } else { 1.0 })
    }
}

#[test]
fn faulty_models_are_caught() {
    let transposed = spiral().with_jacobian(|x, out| {
        let (sin, cos) = x[1].sin_cos();
        out.copy_from_slice(&[cos, sin, -x[0] * sin, x[0] * cos]);
    });
    for (model, law) in [
        (&Faulty::CentresItsBatch as &dyn Differentiable, "rows are independent"),
        (&Faulty::TakesAnyWidth, "a wrong width is an error"),
        (&Faulty::NegatesVjp, "vjp is the cotangent times the Jacobian"),
        (&transposed, "the Jacobian matches differences"),
    ] {
        assert_breaks(Laws::default().differentiable(model, rows(20, 2).view(), &context()), law);
    }
}
