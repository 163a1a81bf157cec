//! The bandwidths of a Gaussian kernel.

use levelset_core::stats::quantile;
use levelset_core::{Context, Points, Result, Seed, Setting, message};
use levelset_graph::{KERNEL_REACH, Neighbors};
use rayon::prelude::*;
use statrs::function::gamma::checked_gamma_lr;

use super::longest_edges;
use super::widening::widened;
use crate::survey::SURVEYED;
use crate::{Findings, geometric_consistency};

/// The widest bandwidth tried leaves this many bandwidths within the lists of three rows in four.
const LEAST_REACH: f64 = 2.0;
const GRID: usize = 12;

/// The most neighbours that a row gets. In high dimension a kernel hardly decays across any
/// affordable number, so more would only blur.
pub(super) fn affordable_neighbors(rows: usize, dim: usize) -> usize {
    if dim > 4 { SURVEYED } else { (3_000_000 / rows).clamp(SURVEYED, 200) }
}

/// The bandwidth with the best geometric consistency, among those whose kernel does not reach across
/// the `gap`. Without points, the widest that the lists allow.
pub(super) fn choose_bandwidth(
    points: Option<Points>,
    lists: &Neighbors,
    gap: f64,
    seed: Seed,
    findings: &mut Findings,
    cx: &Context,
) -> Result<f64> {
    let listed = longest_edges(lists, 0.25) / LEAST_REACH;
    let widest = listed.min(gap / KERNEL_REACH);
    let nearest = quantile((0..lists.len()).filter_map(|i| lists.row(i).1.first().copied()), 0.5);
    let Some(points) = points else {
        let tenth =
            (0..lists.len()).filter_map(|i| lists.row(i).1.iter().take(10).next_back().copied());
        return Ok(widest.min(quantile(tenth, 0.5)));
    };
    let ratio = (nearest / widest).clamp(0.02, 0.33);
    let grid: Vec<f64> =
        (0..GRID).rev().map(|step| widest * ratio.powf(step as f64 / (GRID - 1) as f64)).collect();
    findings.bandwidth_curve = geometric_consistency(points, lists, &grid, seed, cx)?;
    let best = findings.bandwidth_curve.iter().rev().min_by(|a, b| a.score.total_cmp(&b.score));
    let bandwidth = best.map_or(widest, |best| best.bandwidth);
    if bandwidth == widest && widest < listed {
        findings
            .notes
            .push("The bandwidth was kept from reaching across a gap in the data.".into());
    } else if bandwidth == widest {
        let cure = message!["; ", Setting::new("n_neighbors"), " allows wider ones"].offered();
        findings.notes.push(message!["The best bandwidth was the widest tried", cure, "."]);
    } else if bandwidth == grid[0] {
        let cure = message!["; ", Setting::new("bandwidth"), " sets any other"].offered();
        findings.notes.push(message!["The best bandwidth was the narrowest tried", cure, "."]);
    }
    Ok(bandwidth)
}

/// A bandwidth for each row. An edge takes the wider of its ends'.
pub(crate) struct Widths {
    /// That of every row that is not in a sparse region.
    pub(crate) bandwidth: f64,
    own: Option<Vec<f64>>,
    /// The distance at which a typical row's kernel is cut off.
    reach: f64,
}

impl Widths {
    pub(super) fn fixed(bandwidth: f64, reach: f64) -> Self {
        Self { bandwidth, own: None, reach }
    }

    /// Widens the kernel of each row until its neighbours weigh enough, and the `least` nearest are
    /// in reach. If that widens most rows, the bandwidth of all rises to their median.
    pub(super) fn adapted(lists: &Neighbors, bandwidth: f64, least: usize) -> Self {
        let own = |i: usize| {
            let distances = lists.row(i).1;
            let kept = distances.iter().take(least).next_back().copied().unwrap_or(0.0);
            // Rounding must not cut off the last neighbour.
            widened(distances, bandwidth.max(kept / KERNEL_REACH * (1.0 + 1e-12)))
        };
        let mut own: Vec<f64> = (0..lists.len()).into_par_iter().map(own).collect();
        let bandwidth = quantile(own.iter().copied(), 0.5);
        own.iter_mut().for_each(|own| *own = own.max(bandwidth));
        Self { bandwidth, own: Some(own), reach: longest_edges(lists, 0.5) }
    }

    pub(crate) fn of(&self, row: usize) -> f64 {
        self.own.as_ref().map_or(self.bandwidth, |own| own[row])
    }

    pub(crate) fn is_adapted(&self) -> bool {
        self.own.is_some()
    }

    pub(super) fn widened(&self) -> usize {
        self.own.iter().flatten().filter(|&&own| own > self.bandwidth).count()
    }

    /// 4/(κh²), which makes the walk's generator the Laplacian. Cutting the kernel off at t·h leaves
    /// it the share κ = F_{d+2}(2t²)/F_d(2t²) of its variance, with F the χ² distribution.
    pub(crate) fn scale(&self, dim: usize) -> f64 {
        let cutoff = (self.reach / self.bandwidth).min(KERNEL_REACH).powi(2);
        let below = |dim: usize| checked_gamma_lr(dim as f64 / 2.0, cutoff).unwrap_or(0.0);
        let kappa = Some(below(dim + 2) / below(dim)).filter(|kappa| kappa.is_normal());
        4.0 / (kappa.unwrap_or(2.0 * cutoff / (dim + 2) as f64) * self.bandwidth.powi(2))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cutoff_shrinks_the_variance_by_the_known_shares() {
        for (dim, reach, kappa) in [(2, 3.0, 0.9989), (10, 3.0, 0.936), (2, 1.0, 0.418)] {
            assert!((4.0 / Widths::fixed(1.0, reach).scale(dim) - kappa).abs() < 5e-4);
        }
    }
}
