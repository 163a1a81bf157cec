//! The running means of clusters of points.

use crate::points::Points;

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
        let zero = || Self {
            sums: vec![0.0; k * points.dim],
            centres: Vec::new(),
            masses: vec![0.0; k],
            sizes: vec![0; k],
        };
        let parts = points.map_chunks(|rows| {
            let mut part = zero();
            for i in rows {
                part.add(points.row(i), labels[i] as usize, points.weight(i));
                part.sizes[labels[i] as usize] += 1;
            }
            part
        });
        let mut whole = zero();
        for part in parts {
            whole.sums.iter_mut().zip(part.sums).for_each(|(total, sum)| *total += sum);
            whole.masses.iter_mut().zip(part.masses).for_each(|(total, mass)| *total += mass);
            whole.sizes.iter_mut().zip(part.sizes).for_each(|(total, size)| *total += size);
        }
        whole.centres = whole.sums.clone();
        (0..k).for_each(|cluster| whole.recentre(cluster, points.dim));
        whole
    }

    #[inline]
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
        for (cluster, (distance, mass)) in distances.iter_mut().zip(&self.masses).enumerate() {
            *distance *= weight * mass / if cluster == own { mass - weight } else { mass + weight };
        }
    }
}
