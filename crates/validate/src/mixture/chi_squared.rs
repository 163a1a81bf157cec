//! Two numbers that enclose a χ² probability, whatever the rounding.
//!
//! With y = x/2, P(χ²_{d,λ} ≤ x) = Σⱼ p(d/2 + j)·P(Poisson(λ/2) ≤ j), where p(a) = yᵃe⁻ʸ/Γ(a + 1). No term
//! is negative. Each is the exponential of a running sum, whose error is summed beside it. `libm`'s
//! exp and log are good to one unit in the last place, and have the same bits everywhere.

use levelset_check::rounding::gamma;

/// ln Γ(3/2).
const LOG_GAMMA: f64 = -0.120_782_237_635_245_22;
/// The series is cut off once the rest is below half of this.
const TAIL: f64 = 1e-18;

/// Bounds on the probability that χ² with `dim` degrees of freedom and noncentrality `lambda` is at
/// most `x`. They hold for any arguments within 16 roundings of those given.
pub(super) fn enclose(dim: usize, lambda: f64, x: f64) -> (f64, f64) {
    let (y, mean) = (x / 2.0, lambda / 2.0);
    if !((1e-300..1e8).contains(&y) && (0.0..1e8).contains(&mean)) {
        return (0.0, 1.0);
    }
    let odd = dim % 2 == 1;
    let (mut a, mut log_term) =
        if odd { (0.5, 0.5 * libm::log(y) - y - LOG_GAMMA) } else { (0.0, -y) };
    let mut drift = gamma(24) * (y + mean + log_term.abs() + 1.0);
    let mut advance = |log: &mut f64, ratio: f64| {
        let step = libm::log(ratio);
        *log += step;
        drift += gamma(16) + gamma(2) * (step.abs() + log.abs());
    };
    for _ in 0..dim / 2 {
        a += 1.0;
        advance(&mut log_term, y / a);
    }
    let (mut sum, mut log_poisson, mut poisson) = (0.0, -mean, libm::exp(-mean));
    for count in 1.. {
        let term = libm::exp(log_term);
        sum += term * poisson;
        a += 1.0;
        // From here on the terms fall faster than a geometric series with the ratio y/a.
        if a > y && term * a / (a - y) < TAIL / 4.0 {
            break;
        }
        advance(&mut log_term, y / a);
        // A mean too small to divide has e^(−mean) = 1 already.
        if mean > 1e-200 {
            advance(&mut log_poisson, mean / f64::from(count));
            poisson += libm::exp(log_poisson);
        }
    }
    // Each step's γ₁₆ also covers its share of the two sums' rounding.
    let error = 2.0 * drift * sum + TAIL;
    if drift < 0.1 { ((sum - error).max(0.0), (sum + error).min(1.0)) } else { (0.0, 1.0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reference_values_are_enclosed_tightly() {
        // From mpmath, at 40 digits.
        for (dim, lambda, x, exact) in [
            (1, 0.0, 1e-12, 7.978845608027324e-07),
            (1, 0.0, 1.0, 0.6826894921370859),
            (1, 0.0, 49.0, 0.9999999999974404),
            (2, 0.0, 3.0, 0.7768698398515702),
            (5, 0.0, 4.0, 0.4505840486472198),
            (1000, 0.0, 1040.0, 0.8153088509012564),
            (2, 0.5, 7.0, 0.9410301565868973),
            (35, 20.0, 50.0, 0.36311987095289683),
            (3, 1800.0, 1750.0, 0.2685697438580563),
        ] {
            let (low, high) = enclose(dim, lambda, x);
            assert!(
                low <= exact && exact <= high && high - low < 1e-8,
                "{dim} {lambda} {x}: {low} {high}"
            );
        }
        assert_eq!(enclose(3, 0.0, f64::NAN), (0.0, 1.0));
    }
}
