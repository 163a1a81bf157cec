//! Whether a torsion that spreads little visits a second state all the same.

use std::f64::consts::{PI, TAU};

use levelset_core::stats::median;

use crate::spread::wrapped;

/// Of 10° each. Two wells are at least three apart.
const BINS: usize = 36;
const LEAST_APART: usize = 3;
/// The valley between two wells is at most this share of the lower peak, and below it by so many standard errors.
const VALLEY: f64 = 0.7;
const SURE: f64 = 4.0;
/// A flip takes a torsion this far from its well, in radians and in the well's own deviations, in so many frames.
const FLIP: f64 = PI / 3.0;
const FLIP_DEVIATIONS: f64 = 6.0;
const FLIP_FRAMES: usize = 3;

/// The share of the `angles` that lie outside their main well, if they have another.
pub(super) fn second_well(angles: &[f64]) -> Option<f64> {
    let mut counts = [0.0; BINS];
    angles.iter().for_each(|angle| {
        counts[(angle.rem_euclid(TAU) / TAU * BINS as f64) as usize % BINS] += 1.0
    });
    let main = (0..BINS).max_by(|&a, &b| f64::total_cmp(&counts[a], &counts[b]))?;
    let from = |bin: usize, angle: f64| {
        wrapped(angle - (bin as f64 + 0.5) * TAU / BINS as f64, Some(TAU)).abs()
    };
    let share = |is_outside: &dyn Fn(f64) -> bool| {
        angles.iter().filter(|&&angle| is_outside(angle)).count() as f64 / angles.len() as f64
    };

    let count = |step: usize| counts[(main + step) % BINS];
    let is_peak = |&step: &usize| {
        let lowest = |steps: std::ops::Range<usize>| steps.map(count).fold(f64::INFINITY, f64::min);
        let (peak, valley) = (count(step), lowest(1..step).max(lowest(step + 1..BINS)));
        valley <= VALLEY * peak && peak - valley > SURE * (peak + valley).sqrt()
    };
    if let Some(step) = (LEAST_APART..=BINS - LEAST_APART)
        .filter(is_peak)
        .max_by(|&a, &b| count(a).total_cmp(&count(b)))
    {
        return Some(share(&|angle| from((main + step) % BINS, angle) < from(main, angle)));
    }
    // The median distance is 0.674 deviations of a Gaussian.
    let reach =
        FLIP.max(FLIP_DEVIATIONS * median(angles.iter().map(|&angle| from(main, angle))) / 0.674);
    Some(share(&|angle| from(main, angle) > reach))
        .filter(|share| (share * angles.len() as f64).round() >= FLIP_FRAMES as f64)
}

#[cfg(test)]
mod tests {
    use levelset_core::Seed;

    use super::*;

    #[test]
    fn near_wells_and_rare_flips_are_found_and_one_well_is_never_two() {
        let mut random = Seed::new(0).random();
        let mut draw = |count: usize, deviation: f64, moved: usize, by: f64| {
            let angle =
                |k: usize| 3.0 + deviation * random.normal() + if k < moved { by } else { 0.0 };
            second_well(&Vec::from_iter((0..count).map(angle)))
        };
        assert!((draw(2000, 0.15, 600, 0.7).unwrap() - 0.3).abs() < 0.02);
        assert_eq!(draw(10_000, 0.15, 5, PI), Some(0.0005));
        for (count, deviation) in
            [30, 300, 3000, 30_000].into_iter().flat_map(|n| [0.02, 0.1, 0.3].map(|s| (n, s)))
        {
            assert!(
                (0..10).all(|_| draw(count, deviation, 0, 0.0).is_none()),
                "{count} at {deviation}"
            );
        }
    }
}
