use std::f64::consts::{E, FRAC_PI_2, LN_2, PI};

use levelset_core::{Differentiable, Matrix, Result, Seed, TrainedModel};
use levelset_models::Formula;
use ndarray::array;

use crate::{assert_refused, context};

fn parse(text: &str, columns: &[&str]) -> Result<Formula> {
    Formula::parse(text, &columns.iter().map(|&name| name.to_owned()).collect::<Vec<_>>())
}

fn value_and_slope(text: &str, x: f64) -> (f64, f64) {
    let (values, slopes) =
        parse(text, &["x"]).unwrap().jacobian(array![[x]].view(), &context()).unwrap();
    (values[[0, 0]], slopes[[0, 0, 0]])
}

#[test]
fn operators_and_functions_have_their_usual_meaning() {
    for (text, expected) in [
        ("-x^2", -4.0),
        ("x^3^2", 512.0),
        ("x**3**2", 512.0),
        ("x^-1*4", 2.0),
        ("1e-3*x + .5E+1 + 1.", 6.002),
        ("8/x/x - 1 - 1", 0.0),
        ("1 + x*3 - -(+x)", 9.0),
        ("SQRT(8*x) + cbrt(-27) + abs(-x)", 3.0),
        ("exp(1) + expm1(ln(x))", E + 1.0),
        ("log(x) + log1p(1) + softplus(0)", 3.0 * LN_2),
        ("log10(1000) * log2(16)", 12.0),
        ("sin(pi/6) + 4*cos(pi/3) + tan(pi/4)", 3.5),
        ("asin(1) + 2*acos(-1) + 4*atan(1)", 3.5 * PI),
        ("atan2(x, 0)", FRAC_PI_2),
        ("sinh(ln(x)) + 10*cosh(ln(x)) + tanh(ln(x))", 13.85),
        ("min(5, x, 3) + 10*max(x, 3)", 32.0),
        ("pow(x, 3) + hypot(x, 3, 6)", 15.0),
        ("sigmoid(ln(3)) + relu(-x) + relu(x)", 2.75),
        ("1/(1 + exp(1000)) + softplus(1000)", 1000.0),
    ] {
        assert!((value_and_slope(text, 2.0).0 - expected).abs() < 1e-12, "{text}");
    }
}

#[test]
fn slopes_are_finite_where_the_formula_is_smooth_or_has_a_kink() {
    for (text, x, expected) in [
        ("x^2", -3.0, (9.0, -6.0)),
        ("x^2 + x^1 + x^0", 0.0, (1.0, 1.0)),
        ("0^x", 2.0, (0.0, 0.0)),
        ("max(1, sqrt(x))", 0.0, (1.0, 0.0)),
        ("abs(x) + relu(x) + hypot(x, 0)", 0.0, (0.0, 0.0)),
        ("max(x, 2*x)", 0.0, (0.0, 1.0)),
    ] {
        assert_eq!(value_and_slope(text, x), expected, "{text}");
    }
}

#[test]
fn nothing_hides_a_value_outside_the_domain() {
    for text in [
        "sqrt(x-1)",
        "log(x)",
        "1/x",
        "x^-1",
        "(x-1)^0.5",
        "max(1, asin(2))",
        "log(x)^0",
        "relu(0/x)",
    ] {
        let (value, slope) = value_and_slope(text, 0.0);
        assert!(value.is_nan() && slope.is_nan(), "{text}");
    }
}

#[test]
fn names_find_their_columns() {
    let columns =
        ["a", "A", "Größe", "waist (cm)", "लंबाई", "Sepal.Length", "PI", "x`y", "sin", "2"];
    let row = Matrix::from_shape_fn((1, columns.len()), |(_, j)| j as f64);
    let texts =
        ["a", "A", "GRÖßE", "`Waist (cm)`", "लंबाई", "sepal.length", "`pi`", "`x``y`", "sin", "`2`"];
    for (text, expected) in texts.into_iter().zip(row.iter().copied()).chain([("pi", PI)]) {
        let value = parse(text, &columns).unwrap().eval(row.view(), &context()).unwrap();
        assert_eq!(value[[0, 0]], expected, "{text}");
    }
}

#[test]
fn errors_give_the_position_and_the_cure() {
    for (text, position, words) in [
        ("", 0, "found the end"),
        ("é + widht", 4, "the columns are é, `a b`, Ab, aB"),
        ("ab", 0, "column 2 (\"Ab\") or column 3"),
        ("2é", 1, "expected an operator"),
        ("(é", 2, "\")\""),
        ("é)", 1, "found \")\""),
        ("é % 2", 2, "backticks"),
        ("1 + `a b", 4, "never closed"),
        ("1.2.3", 0, "not a finite number"),
        ("1e999", 0, "not a finite number"),
        ("sine(é)", 0, "the functions are abs"),
        ("atan2(é)", 0, "takes 2 arguments, not 1"),
    ] {
        assert_refused(
            parse(text, &["é", "a b", "Ab", "aB"]),
            &format!("at character {position} "),
        );
        assert_refused(parse(text, &["é", "a b", "Ab", "aB"]), words);
    }
}

#[test]
fn long_and_deep_formulas_work_up_to_the_limits() {
    for (open, close) in [("(", ")"), ("-", ""), ("1^", ""), ("abs(", ")")] {
        let nested = |depth| format!("{}x{}", open.repeat(depth), close.repeat(depth));
        assert_eq!(value_and_slope(&nested(100), 1.0).0, 1.0);
        assert_refused(parse(&nested(101), &["x"]), "limit of 100 levels");
    }
    assert_eq!(value_and_slope(&["x"; 5000].join("+"), 2.0), (10_000.0, 5000.0));
    assert_refused(parse(&["x"; 5001].join("+"), &["x"]), "limit of 10000 characters");
}

#[test]
fn random_text_is_a_formula_or_an_error_with_a_position() {
    let pieces =
        ["x", "é", "1", "e", ".", "-", "+", "*", "^", "/", "(", ")", ",", "`", " ", "max(", "²"];
    let (mut random, cx, mut accepted) = (Seed::new(0).random(), context(), 0);
    for _ in 0..20_000 {
        let text: String =
            (0..random.index(9)).map(|_| pieces[random.index(pieces.len())]).collect();
        match parse(&text, &["x", "é"]) {
            Ok(formula) => {
                accepted += formula.jacobian(array![[1.0, 2.0]].view(), &cx).unwrap().0.len()
            }
            Err(error) => assert!(error.to_string().starts_with("at character"), "{text}"),
        }
    }
    assert!(accepted > 200);
}
