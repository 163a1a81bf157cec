//! The bandwidth of a row whose neighbours are too far for the common one.

use std::array::from_fn;
use std::f64::consts::LOG2_E;

use levelset_core::simd::vectorised;

/// The weight that a row's neighbours must have in all, against its own 1. With much less, the walk
/// stays put there, and the first eigenvectors show that row alone.
const LEAST_WEIGHT: f64 = 3.0;
const LANES: usize = 16;

/// The least bandwidth from `floor` up at which the neighbours at these `distances` weigh enough.
pub(crate) fn widened(distances: &[f64], floor: f64) -> f64 {
    let Some(&nearest) = distances.first() else { return floor };
    let (wanted, unit) = (LEAST_WEIGHT.min(0.4 * distances.len() as f64), nearest.max(floor));
    vectorised(
        #[inline(always)]
        || {
            let (at_floor, mut so_far) = ((unit / floor).powi(2), 0.0);
            for block in distances.chunks(LANES) {
                so_far += Squares::of(block, unit).sums(at_floor).0;
                if so_far >= wanted {
                    return floor;
                }
            }
            // The log of the total is convex in the rate 1/h², so Newton's method from 0 rises to the root.
            let (first, mut rate) = (Squares::of(distances, unit), 0.0);
            for _ in 0..50 {
                let (mut total, mut moment) = first.sums(rate);
                for block in distances.chunks(LANES).skip(1) {
                    let own = Squares::of(block, unit).sums(rate);
                    (total, moment) = (total + own.0, moment + own.1);
                }
                rate += (total / wanted).ln() * total / moment;
                if total < 1.0001 * wanted {
                    break;
                }
            }
            floor.max(unit / rate.sqrt())
        },
    )
}

/// The squares s of up to [`LANES`] distances.
struct Squares {
    values: [f64; LANES],
    /// 1 for a lane that holds one, and otherwise 0.
    present: [f64; LANES],
}

impl Squares {
    #[inline(always)]
    fn of(distances: &[f64], unit: f64) -> Self {
        let (mut values, mut present) = ([0.0; LANES], [0.0; LANES]);
        for lane in 0..LANES {
            values[lane] = (distances.get(lane).unwrap_or(&0.0) / unit).powi(2);
            present[lane] = f64::from(u8::from(lane < distances.len()));
        }
        Self { values, present }
    }

    /// Σw and Σws, where w = exp(−rate·s).
    #[inline(always)]
    fn sums(&self, rate: f64) -> (f64, f64) {
        let (mut weights, mut moments) = ([0.0; LANES], [0.0; LANES]);
        for lane in 0..LANES {
            weights[lane] = self.present[lane] * decay(rate * self.values[lane]);
            moments[lane] = weights[lane] * self.values[lane];
        }
        (halving_sum(weights), halving_sum(moments))
    }
}

#[inline(always)]
fn halving_sum(terms: [f64; LANES]) -> f64 {
    let eight: [f64; 8] = from_fn(|lane| terms[lane] + terms[lane + 8]);
    let four: [f64; 4] = from_fn(|lane| eight[lane] + eight[lane + 4]);
    (four[0] + four[2]) + (four[1] + four[3])
}

/// exp(−x) for x ≥ 0, within 10⁻¹³ of its size, in operations that work on all SIMD lanes at once.
#[inline(always)]
fn decay(x: f64) -> f64 {
    /// Adding 1.5·2⁵² rounds a number to a whole one, which then stands in the lowest bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    // exp(−x) = 2ᵏ·exp(r), with |r| ≤ ½ ln 2.
    let shifted = ROUNDER - x * LOG2_E;
    let r = -x - (shifted - ROUNDER) * std::f64::consts::LN_2;
    let (r2, r4) = (r * r, (r * r) * (r * r));
    // Taylor's series, four terms at a time from the power k on, whose factorial is given.
    let four = |k: f64, factorial: f64| {
        let (a, b) = (factorial.recip(), (factorial * (k + 1.0)).recip());
        (a + b * r) + r2 * (b / (k + 2.0) + b / ((k + 2.0) * (k + 3.0)) * r)
    };
    let series = four(0.0, 1.0) + r4 * (four(4.0, 24.0) + r4 * four(8.0, 40320.0));
    let power = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    if x < 700.0 { series * power } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_decay_is_the_exponential() {
        for x in (0..7000).map(|step| f64::from(step) * 0.0999) {
            assert!((decay(x) / (-x).exp() - 1.0).abs() < 1e-13, "{x}");
        }
        assert_eq!([0.0, 1e300, f64::INFINITY].map(decay), [1.0, 0.0, 0.0]);
    }

    #[test]
    fn a_far_row_is_widened_until_its_neighbours_weigh_enough() {
        let distances: Vec<f64> = (0..30).map(|j| 1e6 + f64::from(j * j * j * j)).collect();
        let width = widened(&distances, 1e-3);
        let total: f64 = distances.iter().map(|d| (-(d / width).powi(2)).exp()).sum();
        assert!((total - LEAST_WEIGHT).abs() < 1e-3);
        assert_eq!(widened(&distances, 1e7), 1e7);
    }
}
