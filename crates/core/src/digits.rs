//! Numbers as text. Bounds get four digits, and are rounded so that what is printed is still true.

/// `value` with this many decimals, and no sign if those show it as zero.
pub fn fixed(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    if text.parse() == Ok(0.0) { text.replace('-', "") } else { text }
}

/// The nearest number of four digits on the side of `value` that `sign` gives.
fn rounded(value: f64, sign: f64) -> String {
    let nearest = |value: f64| format!("{value:.3e}").parse().unwrap_or(value);
    let mut shown: f64 = nearest(value);
    if sign * shown < sign * value {
        let exponent =
            format!("{value:e}").split_once('e').and_then(|(_, exponent)| exponent.parse().ok());
        shown = nearest(shown + sign * 10_f64.powi(exponent.unwrap_or(0) - 3));
    }
    if shown == 0.0 || (1e-4..1e7).contains(&shown.abs()) {
        shown.to_string()
    } else {
        format!("{shown:e}")
    }
}

/// An upper bound, as text.
pub fn rounded_up(value: f64) -> String {
    rounded(value, 1.0)
}

/// A lower bound, as text.
pub fn rounded_down(value: f64) -> String {
    rounded(value, -1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printed_bounds_stay_on_their_side() {
        for (value, down, up) in [
            (0.12341, "0.1234", "0.1235"),
            (0.16, "0.16", "0.16"),
            (0.99996, "0.9999", "1"),
            (1.00001e-9, "1e-9", "1.001e-9"),
            (0.0, "0", "0"),
        ] {
            assert_eq!((rounded_down(value), rounded_up(value)), (down.into(), up.into()));
        }
    }
}
