//! The evidence for a valley of the density, along the line between two clusters.
//!
//! Under a single mode, no interval has a lower density than both an interval to its left and one to its right.

use levelset_core::Matrix;
use ndarray::Axis;

/// A valley's density is at most this share of each peak's. Shallower ones arise between the wedges of one disc.
const DEPTH: f64 = 0.75;
/// A peak is the interval round a cluster's median that holds one of these shares of it.
const PEAK_SHARES: [f64; 4] = [0.5, 0.75, 0.9, 1.0];
/// A valley starts and ends at one of this many steps between the medians.
const STEPS: usize = 20;

#[derive(Clone, Copy)]
struct Interval {
    from: f64,
    to: f64,
    count: f64,
}

/// The greatest log likelihood ratio of a valley against the weaker of its two peaks.
pub(super) fn evidence(mut first: Matrix, mut second: Matrix) -> f64 {
    let [Some(start), Some(end)] = [&first, &second].map(|own| own.mean_axis(Axis(0))) else {
        return 0.0;
    };
    let direction = &end - &start;
    let length = direction.dot(&direction);
    if first.nrows().min(second.nrows()) < 3 || length == 0.0 {
        return 0.0;
    }
    // Each row is measured along the line that the others give. In many columns its own pull on the mean
    // would open a valley.
    let places = |offsets: &Matrix, centre: f64, inward: f64| {
        let others = (offsets.nrows() - 1) as f64;
        let place = |row: ndarray::ArrayView1<f64>| {
            centre + (row.dot(&direction) + inward * row.dot(&row) / others) / length
        };
        sorted(offsets.rows().into_iter().map(place).collect())
    };
    first -= &start;
    second -= &end;
    let sides = [places(&first, 0.0, 1.0), places(&second, 1.0, -1.0)];
    let all = sorted(sides.concat());
    let interval = |from: f64, to: f64| {
        let count = all.partition_point(|&own| own <= to) - all.partition_point(|&own| own < from);
        Interval { from, to, count: count as f64 }
    };
    let medians = [0, 1].map(|side| sides[side][sides[side].len() / 2]);
    let [left, right] = [0, 1].map(|side| {
        let radii = sorted(sides[side].iter().map(|place| (place - medians[side]).abs()).collect());
        PEAK_SHARES.map(|share| {
            let radius = radii[(share * (radii.len() - 1) as f64).round() as usize] + 1e-9;
            let peak = interval(medians[side] - radius, medians[side] + radius);
            // One row only marks the interval's end.
            Interval { count: peak.count - 1.0, ..peak }
        })
    });
    let step = |k: usize| medians[0] + (medians[1] - medians[0]) * k as f64 / STEPS as f64;
    let ends = (1..STEPS).flat_map(|a| (a + 1..STEPS).map(move |b| (step(a), step(b))));
    let of_valley = |valley: Interval| {
        let best = |peaks: &[Interval], is_clear: &dyn Fn(&&Interval) -> bool| {
            peaks.iter().filter(is_clear).map(|&peak| log_ratio(peak, valley)).fold(0.0, f64::max)
        };
        best(&left, &|peak| peak.to <= valley.from)
            .min(best(&right, &|peak| peak.from >= valley.to))
    };
    ends.filter(|(from, to)| from < to)
        .map(|(from, to)| of_valley(interval(from, to)))
        .fold(0.0, f64::max)
}

/// For two Poisson counts: their own densities, against a valley with exactly [`DEPTH`] of the peak's.
fn log_ratio(peak: Interval, valley: Interval) -> f64 {
    let widths = [peak.to - peak.from, DEPTH * (valley.to - valley.from)];
    if peak.count * widths[1] <= valley.count * widths[0] {
        return 0.0;
    }
    let term =
        |count: f64, width: f64| if count > 0.0 { count * (count / width).ln() } else { 0.0 };
    term(peak.count, widths[0]) + term(valley.count, widths[1])
        - term(peak.count + valley.count, widths[0] + widths[1])
}

fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_unstable_by(f64::total_cmp);
    values
}
