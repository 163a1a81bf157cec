//! The running means of clusters of points.

use crate::points::Points;
use levelset_core::simd::vectorised;

/// The weighted mean of each cluster, kept up to date as points move.
#[derive(Debug, Clone)]
pub struct Centroids {
    sums: Vec<f64>,
    /// One centre after another.
    pub(crate) centres: Vec<f64>,
    pub(crate) masses: Vec<f64>,
    pub(crate) sizes: Vec<usize>,
}

impl Centroids {
    /// `labels` must leave none of the `k` clusters empty.
    pub(crate) fn of(points: &Points, labels: &[u32], k: usize) -> Self {
        let parts = points.map_chunks(|rows| Self::part(points, rows.start, &labels[rows], k));
        Self::whole(parts, points.dim)
    }

    /// The sums over the points from `first` on, which have these `labels`.
    pub(super) fn part(points: &Points, first: usize, labels: &[u32], k: usize) -> Self {
        let (sums, masses, sizes) = (vec![0.0; k * points.dim], vec![0.0; k], vec![0; k]);
        let mut part = Self { sums, centres: Vec::new(), masses, sizes };
        vectorised(
            #[inline(always)]
            || {
                for (i, &label) in (first..).zip(labels) {
                    part.add(points.row(i), label as usize, points.weight(i));
                    part.sizes[label as usize] += 1;
                }
            },
        );
        part
    }

    /// The means from one or more [`part`](Self::part)s.
    pub(super) fn whole(parts: Vec<Self>, dim: usize) -> Self {
        let whole = parts.into_iter().reduce(|mut whole, part| {
            whole.sums.iter_mut().zip(part.sums).for_each(|(total, sum)| *total += sum);
            whole.masses.iter_mut().zip(part.masses).for_each(|(total, mass)| *total += mass);
            whole.sizes.iter_mut().zip(part.sizes).for_each(|(total, size)| *total += size);
            whole
        });
        let mut whole = whole.expect("there is a point");
        whole.centres = whole.sums.clone();
        (0..whole.sizes.len()).for_each(|cluster| whole.recentre(cluster, dim));
        whole
    }

    pub(super) fn centre(&self, cluster: usize, dim: usize) -> &[f64] {
        &self.centres[cluster * dim..][..dim]
    }

    #[inline(always)]
    fn add(&mut self, row: &[f64], cluster: usize, weight: f64) {
        let sums = &mut self.sums[cluster * row.len()..][..row.len()];
        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
        self.masses[cluster] += weight;
    }

    fn recentre(&mut self, cluster: usize, dim: usize) {
        let (span, mass) = (cluster * dim..(cluster + 1) * dim, self.masses[cluster]);
        let pairs = self.centres[span.clone()].iter_mut().zip(&self.sums[span]);
        pairs.for_each(|(centre, sum)| *centre = sum / mass);
    }

    /// Whether a point of this weight may leave: the rest must have a mass that rounding spares.
    pub(crate) fn can_spare(&self, cluster: usize, weight: f64) -> bool {
        self.sizes[cluster] > 1 && self.masses[cluster] > weight * (1.0 + 1e-9)
    }

    pub(crate) fn shift(&mut self, points: &Points, i: usize, from: usize, to: usize) {
        self.add(points.row(i), from, -points.weight(i));
        self.add(points.row(i), to, points.weight(i));
        self.sizes[from] -= 1;
        self.sizes[to] += 1;
        self.recentre(from, points.dim);
        self.recentre(to, points.dim);
    }

    /// Turns a point's squared distances into what it adds to the loss in each cluster, counting
    /// the move of the centre: w·d²·m/(m − w) in its `own`, and w·d²·m/(m + w) in another of mass m.
    pub(crate) fn to_costs(&self, distances: &mut [f64], own: usize, weight: f64) {
        let staying = self.leaving(own, weight) * distances[own];
        for (distance, mass) in distances.iter_mut().zip(&self.masses) {
            *distance *= weight * mass / (mass + weight);
        }
        distances[own] = staying;
    }

    /// The factor on the squared distance to a point's own cluster, in [`to_costs`](Self::to_costs).
    pub(super) fn leaving(&self, own: usize, weight: f64) -> f64 {
        weight * self.masses[own] / (self.masses[own] - weight)
    }

    /// The same for another cluster.
    pub(super) fn joining(&self, other: usize, weight: f64) -> f64 {
        weight * self.masses[other] / (self.masses[other] + weight)
    }
}
