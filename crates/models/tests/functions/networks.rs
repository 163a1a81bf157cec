use levelset_core::{Differentiable, Matrix, Seed, TrainedModel, View};
use levelset_models::{Activation, Mlp};
use ndarray::{array, s};

use crate::{assert_refused, context};

/// `2·relu(u − v) + 3·relu(2u + 1) − 1`.
const STORED: &str = concat!(
    r#"{"activation":"relu","layers":[{"weights":[[1.0,2.0],[-1.0,0.0]],"bias":[0.0,1.0]},"#,
    r#"{"weights":[[2.0],[3.0]],"bias":[-1.0]}]}"#
);

fn stored() -> Mlp {
    serde_json::from_str(STORED).unwrap()
}

#[test]
fn the_stored_format_gives_the_network_worked_by_hand() {
    let (values, slopes) =
        stored().jacobian(array![[1.0, 0.0], [1.0, 4.0]].view(), &context()).unwrap();
    assert_eq!((values, slopes), (array![[10.0], [8.0]], array![[[8.0, -2.0]], [[6.0, 0.0]]]));
    assert_eq!(stored().parameters(), array![1.0, 2.0, -1.0, 0.0, 0.0, 1.0, 2.0, 3.0, -1.0]);
    assert_eq!(serde_json::to_string(&stored()).unwrap(), STORED);
}

#[test]
fn a_damaged_network_is_refused_on_load() {
    for (from, to, words) in [
        ("[-1.0,0.0]", "[-1.0]", "layer 0: row 1"),
        ("[[2.0],[3.0]]", "[[2.0]]", "layer 1: the weight matrix is 1 × 1"),
        ("[[2.0],[3.0]]", "[]", "at least one input"),
        ("relu", "gelu", "unknown variant"),
    ] {
        let message =
            serde_json::from_str::<Mlp>(&STORED.replace(from, to)).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn bad_arguments_are_named() {
    for widths in [&[3][..], &[3, 0, 1], &[usize::MAX, 2]] {
        assert_refused(Mlp::new(widths, Activation::Relu, Seed::new(0)), "widths");
    }
    assert_refused(Mlp::from_layers(Vec::new(), Activation::Relu), "at least one layer");
    assert_refused(stored().with_parameters(array![1.0].view()), "must be 9");
    assert_refused(
        stored().with_parameters((stored().parameters() / 0.0).view()),
        "parameter 0 is inf",
    );
    let loss = |_: View| (0.0, Matrix::zeros((1, 2)));
    assert_refused(
        stored().loss_gradient(array![[1.0, 1.0]].view(), &loss, &context()),
        "gradient is 1 × 2",
    );
}

#[test]
fn a_relu_does_not_hide_a_nan() {
    assert!(stored().eval(array![[f64::NAN, 0.0]].view(), &context()).unwrap()[[0, 0]].is_nan());
}

#[test]
fn first_weights_have_the_variance_of_he_or_of_glorot() {
    for (activation, variance) in [(Activation::Relu, 2.0 / 200.0), (Activation::Tanh, 2.0 / 300.0)]
    {
        let parameters = Mlp::new(&[200, 100, 1], activation, Seed::new(0)).unwrap().parameters();
        // The variance of 20,000 draws has a standard error of 1%.
        assert!((parameters.slice(s![..20_000]).var(0.0) / variance - 1.0).abs() < 0.05);
    }
}
