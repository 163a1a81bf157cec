//! The bound on the distance between the parameters of two mixtures that are close in law.
//!
//! Matched components are within a total variation t. That bounds how far their means and deviations
//! are apart, which separates each from the other mixture's remaining components, which lowers t.
//! Every number is rounded to its safe side.

use levelset_check::rounding::gamma;
use levelset_cluster::SphericalMixture;
use levelset_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::chi_squared::enclose;
use super::distance::length;

/// Ratios of deviations are tried from the first of these on, in steps of the second.
const GRID: (f64, f64) = (1.1, 1.01);
/// A normal law has less than 1e-18 beyond this many deviations.
const FAR: f64 = 9.0;

/// Covers the rounding of a short formula with no cancellation.
fn up(value: f64) -> f64 {
    value * (1.0 + gamma(16))
}

fn down(value: f64) -> f64 {
    value * (1.0 - gamma(16))
}

/// A point up to `high` at which `holds` was seen to be true, near the least.
fn least(mut low: f64, mut high: f64, steps: usize, holds: impl Fn(f64) -> bool) -> Option<f64> {
    holds(high).then(|| {
        for _ in 0..steps {
            let middle = (low + high) / 2.0;
            *(if holds(middle) { &mut high } else { &mut low }) = middle;
        }
        high
    })
}

/// At least Φ(−z).
fn tail(z: f64) -> f64 {
    up((1.0 - enclose(1, 0.0, z.min(FAR).powi(2)).0) / 2.0)
}

/// Bounds on the total variation between N(0, I) and N(u·e₁, x²I), for x > 1: the difference in their
/// probabilities of the ball where the first is denser. Any ball gives the lower bound.
fn variation(dim: usize, u: f64, x: f64) -> (f64, f64) {
    let spread = (x - 1.0) * (x + 1.0);
    let centre = u / spread;
    let radius = centre * centre + 2.0 * dim as f64 * libm::log(x) / spread;
    let narrow = enclose(dim, centre * centre, x * x * radius);
    let wide = enclose(dim, ((centre + u) / x).powi(2), radius);
    (down(narrow.0 - wide.1), up(narrow.1 - wide.0))
}

/// How two components within a total variation t can differ.
#[derive(Clone, Copy)]
struct Reach {
    /// ‖μ − μ′‖ ≤ s(σ + σ′).
    s: f64,
    /// Neither deviation is more than η times the other.
    eta: f64,
}

impl Reach {
    fn at(t: f64, dim: usize) -> Option<Self> {
        let s = least(0.0, FAR, 50, |s| enclose(1, 0.0, s * s).0 > t)?;
        let log = least(0.0, 30.0, 50, |log| variation(dim, 0.0, libm::exp(log)).0 > t)?;
        Some(Self { s, eta: libm::exp(log) })
    }

    /// An r with ‖μ − μ′‖ ≤ r·min(σ, σ′).
    fn radius(self) -> f64 {
        up(self.s * (1.0 + self.eta))
    }

    /// A smaller one: components that differ much in deviation cannot differ as much in mean.
    fn sharpened(self, t: f64, dim: usize) -> f64 {
        // By the triangle inequality, this covers the ratios between those tried.
        let level = up(t + variation(dim, 0.0, up(GRID.1)).1);
        let (mut r, mut x) = (up(self.s * (1.0 + GRID.0)), GRID.0);
        while x < self.eta {
            let (most, beyond) =
                (up(self.s * (1.0 + x * GRID.1)), |u| variation(dim, u, x).0 > level);
            if most > r && !beyond(r) {
                r = least(r, most, 24, beyond).unwrap_or(most);
            }
            x *= GRID.1;
        }
        r.min(self.radius())
    }
}

/// Which other mixtures a bound is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ComponentCount {
    /// Those with any number of components that keep the class's least weight and separation.
    Free,
    /// Those with at most K components, whatever their weights and separation.
    Fixed,
}

/// The mixtures of K spherical Gaussians with wᵢ ≥ w_min and ‖μᵢ − μⱼ‖ ≥ c(σᵢ + σⱼ).
///
/// The class and the distance are those of Zhang and Meilă, "The parametric stability of
/// well-separated spherical Gaussian mixtures" (2023). The bounds are levelset's own.
///
/// ```
/// use levelset_validate::mixture::{ComponentCount, MixtureClass};
///
/// let bound = MixtureClass::new(2, 5, 0.4, 3.0).bound(0.02, ComponentCount::Free)?;
/// assert!(bound.distance.is_some_and(|distance| distance < 0.21));
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MixtureClass {
    /// K.
    pub n_components: usize,
    /// The dimension.
    pub dim: usize,
    /// w_min.
    pub min_weight: f64,
    /// c.
    pub separation: f64,
}

/// How far another mixture's parameters can be. Without a guarantee the four bounds are `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MixtureBound {
    /// The other has K components too, and d_param is at most this: the sum of the next three.
    pub distance: Option<f64>,
    /// A bound on |w − w′| for matched components.
    pub weight: Option<f64>,
    /// A bound on ‖μ − μ′‖/max(σ, σ′).
    pub mean: Option<f64>,
    /// A bound on max(σ/σ′, σ′/σ) − 1.
    pub deviation: Option<f64>,
    /// Any separation above this gives a guarantee. `None` if none does, because the total
    /// variation is not below the least weight.
    pub separation_needed: Option<f64>,
}

impl MixtureClass {
    /// The class with these K, dimension, w_min and c.
    pub fn new(n_components: usize, dim: usize, min_weight: f64, separation: f64) -> Self {
        Self { n_components, dim, min_weight, separation }
    }

    /// The narrowest class that holds `mixture`, and the decimals that it was rounded from.
    pub fn of(mixture: &SphericalMixture) -> Self {
        let (means, sigmas) = (mixture.means(), mixture.deviations());
        let (k, dim) = means.dim();
        let separation = |(i, j): (usize, usize)| {
            let (a, b) = (means.row(i), means.row(j));
            let unread = gamma(2) * (length(a.iter().copied()) + length(b.iter().copied()));
            let apart = length(a.iter().zip(b).map(|(a, b)| a - b)) * (1.0 - gamma(dim + 8));
            down((apart - unread).max(0.0) / (sigmas[i] + sigmas[j]))
        };
        let pairs = (0..k).flat_map(|i| (0..i).map(move |j| (i, j)));
        let lightest = mixture.weights().iter().copied().fold(1.0, f64::min);
        Self::new(
            k,
            dim,
            lightest * (1.0 - gamma(k + 4)),
            pairs.map(separation).fold(f64::MAX, f64::min),
        )
    }

    fn check(&self, total_variation: f64) -> Result<()> {
        let Self { n_components: k, dim, min_weight, separation } = *self;
        Err(match () {
            () if k < 2 => Error::parameter("the number of components", k, "at least 2"),
            () if !(1..=1_000_000).contains(&dim) => {
                Error::parameter("the dimension", dim, "from 1 to a million")
            }
            () if !(min_weight > 0.0 && down(min_weight) * k as f64 <= 1.0) => Error::parameter(
                "the least weight",
                min_weight,
                format!("above 0 and at most 1/{k}"),
            ),
            () if !(0.0..f64::INFINITY).contains(&separation) => {
                Error::parameter("the separation", separation, "a finite number, 0 or more")
            }
            () if !(0.0..f64::INFINITY).contains(&total_variation) => Error::parameter(
                "the total variation",
                total_variation,
                "a finite number, 0 or more",
            ),
            () => return Ok(()),
        })
    }

    /// Bounds the distance from any mixture of this class to every one of the `others` whose law is
    /// within `total_variation` of its own. Two mixtures within T of one law are within 2T.
    ///
    /// # Errors
    /// If a number is out of range.
    pub fn bound(&self, total_variation: f64, others: ComponentCount) -> Result<MixtureBound> {
        self.check(total_variation)?;
        let (tau, w, c) = (up(total_variation), down(self.min_weight), down(self.separation));
        let (k, dim, free) = (self.n_components as f64, self.dim, others == ComponentCount::Free);
        // Every component overlaps one of the other mixture by at least this.
        let overlap = down((w - tau) / if free { 1.0 } else { 1.0 + (k - 1.0) * w });
        let mut t = up(1.0 - overlap);
        let Some(mut reach) = Reach::at(t, dim) else { return Ok(MixtureBound::default()) };
        let mut r = reach.sharpened(t, dim);
        let refused =
            MixtureBound { separation_needed: Some(up(up(r))), ..MixtureBound::default() };
        if c <= r {
            return Ok(refused);
        }
        // A half-space parts a component from each unmatched one, with errors of at most q.
        let error = |r: f64, reach: Reach| {
            let b = (c - r) / reach.eta;
            tail(down(if free { (c + b) / 2.0 } else { b }))
        };
        for _ in 0..200 {
            let q = error(r, reach);
            let next = up((tau + (1.0 + (k - 1.0 - f64::from(free)) * w) * q) / w);
            let Some(nearer) = (next < t * (1.0 - 1e-7)).then(|| Reach::at(next, dim)).flatten()
            else {
                break;
            };
            (t, reach, r) = (next, nearer, r.min(nearer.radius()));
        }
        let heaviest = 1.0 - down((k - 1.0) * w);
        let leaks = if free { 1.0 - w + (k - 1.0) * heaviest } else { k };
        let parts = [up(tau + leaks * error(r, reach)), 2.0 * reach.s, up(reach.eta - 1.0)];
        let [weight, mean, deviation] = parts.map(Some);
        Ok(MixtureBound {
            distance: Some(up(parts.iter().sum())),
            weight,
            mean,
            deviation,
            ..refused
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_steps_give_the_worked_figures() {
        for (t, dim, plain, sharp) in [(0.62, 5, 2.444, 1.888), (0.82, 2, 7.535, 3.985)] {
            let reach = Reach::at(t, dim).unwrap();
            assert!(
                (reach.radius() - plain).abs() < 1e-3
                    && (reach.sharpened(t, dim) - sharp).abs() < 1e-3
            );
        }
        let (low, high) = variation(2, 2.0, 2.0);
        assert!((low - 0.6302).abs() < 5e-5 && high - low < 1e-10);
    }
}
