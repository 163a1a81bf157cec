//! Formulas, parsed, evaluated and differentiated.

use levelset::models::Formula;
use levelset::ndarray::array;
use levelset::{Differentiable, Random, TrainedModel};

use crate::mutate::one_of;

const FUNCTIONS: &str = "sqrt cbrt exp expm1 log ln log10 log2 log1p sin cos tan asin acos atan sinh \
                         cosh tanh abs relu sigmoid softplus";

pub fn seeds() -> Vec<Vec<u8>> {
    let calls = FUNCTIONS.split(' ').map(|name| format!("{name}(a / b)"));
    let others = [
        "-a^2**-b + .5e-3 * pi",
        "`waist ``(cm)` / Größe",
        "hypot(a, b, 1) - min(a, B) * max(a, 0, b) + atan2(a, b) + pow(a, b)",
    ];
    calls.chain(others.map(String::from)).map(String::into_bytes).collect()
}

/// Nests or repeats the formula, at times up to its limits.
pub fn mutate(old: &[u8], random: &mut Random) -> Option<Vec<u8>> {
    let old = str::from_utf8(old).ok().filter(|_| random.index(2) == 0)?;
    let call = format!("{}(", one_of(&Vec::from_iter(FUNCTIONS.split(' ')), random));
    let around = [(&*call, ")"), ("(", ")"), ("-", ""), ("a^", ""), ("", "*b"), ("max(a,", ")")];
    let ((before, after), times) =
        (one_of(&around, random), one_of(&[1, 1, 1, 2, 99, 3000], random));
    Some([&before.repeat(times), old, &after.repeat(times)].concat().into_bytes())
}

/// The value is the same with and without derivatives, and after its text is parsed again.
pub fn check(file: &[u8]) {
    let columns = ["a", "b", "Größe", "waist `(cm)", "ab", "AB"].map(String::from);
    let Ok(formula) = Formula::parse(&String::from_utf8_lossy(file), &columns) else { return };
    let x = array![[0.5, 2.0, -1.0, 3.0, 1.0, 1.0], [0.0, -0.0, 1e300, f64::NAN, 1e-300, 0.0]];
    let cx = levelset::context();
    let values = formula.eval(x.view(), &cx).unwrap();
    let again = Formula::parse(formula.text(), &columns).unwrap();
    let (same, slopes) = again.jacobian(x.view(), &cx).unwrap();
    assert_eq!(slopes.dim(), (2, 1, 6));
    assert!(values.iter().zip(&same).all(|(a, b)| a == b || a.is_nan() && b.is_nan()));
}
