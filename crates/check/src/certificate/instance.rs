//! The problem that witnesses are about, checked against the contract of a [`Relaxation`].

use levelset_core::{Error, Partition, Result, Vector};

use crate::losses::SumOfSquares;
use crate::{Relaxation, Space};

/// The clustering that witnesses are about: that of all rows, or of those that were kept.
pub struct Instance<'a> {
    whole: &'a dyn Relaxation,
    /// Where rows were removed, the loss on the others.
    part: Option<SumOfSquares>,
    /// The clustering of the rows that were kept.
    pub partition: Partition,
    /// The rows of each cluster.
    pub members: Vec<Vec<u32>>,
    /// The square roots of the weights.
    pub roots: Vector,
    /// The weight of each cluster.
    pub volumes: Vec<f64>,
}

impl<'a> Instance<'a> {
    pub(super) fn new(
        whole: &'a dyn Relaxation,
        partition: &Partition,
        removed: &[usize],
    ) -> Result<Self> {
        let (n, k) = (whole.size(), partition.n_clusters());
        if partition.len() != n {
            return Err(Error::input(format!(
                "there are {} labels for {n} rows; give one label per row",
                partition.len()
            )));
        }
        if !(2..=usize::from(u16::MAX)).contains(&k) {
            return Err(Error::parameter("the number of clusters", k, "from 2 to 65535"));
        }
        let weighted = whole
            .weights()
            .is_none_or(|w| w.len() == n && w.iter().all(|w| (1e-100..=1e100).contains(w)));
        let pointed = whole.points().is_none_or(|points| {
            points.nrows() == n && points.is_standard_layout() && whole.weights().is_none()
        });
        let bare = whole.weights().is_none() && whole.points().is_none();
        if !(weighted
            && pointed
            && (bare || whole.space() == Space::Projection)
            && whole.error() >= 0.0)
        {
            return Err(Error::input(
                "the relaxation's weights, points or error do not meet its contract",
            ));
        }
        let (mut partition, mut part) = (partition.clone(), None);
        if let Some(&last) = removed.last() {
            let points = whole.points().filter(|_| last < n && removed.is_sorted_by(|a, b| a < b));
            let points = points.ok_or_else(|| {
                Error::input("only points can be removed, by their rows in ascending order")
            })?;
            let rows: Vec<usize> =
                (0..n).filter(|row| removed.binary_search(row).is_err()).collect();
            let rest = Partition::new(rows.iter().map(|&row| partition.labels()[row]).collect());
            partition = rest
                .ok()
                .filter(|rest| rest.n_clusters() == k)
                .ok_or_else(|| Error::input("the removed rows empty a cluster; remove fewer"))?;
            part = Some(SumOfSquares::of_rows(points, whole.error(), &rows));
        }
        let weight = |row: usize| whole.weights().map_or(1.0, |weights| weights[row]);
        let (mut members, mut volumes) = (vec![Vec::new(); k], vec![0.0; k]);
        for (row, &label) in partition.labels().iter().enumerate() {
            members[label as usize].push(row as u32);
            volumes[label as usize] += weight(row);
        }
        let roots = (0..partition.len()).map(|row| weight(row).sqrt()).collect();
        Ok(Self { whole, part, partition, members, roots, volumes })
    }

    /// Whether the witnesses are about only some of the rows.
    pub fn has_removed_rows(&self) -> bool {
        self.part.is_some()
    }

    /// The clusters that can be bounded one by one. With removed rows there are none, since such a
    /// bound would say nothing of a rival on all the rows.
    pub fn single_clusters(&self) -> std::ops::Range<usize> {
        0..if self.has_removed_rows() { 0 } else { self.volumes.len() }
    }

    /// The loss on the rows that were kept.
    pub fn problem(&self) -> &dyn Relaxation {
        self.part.as_ref().map_or(self.whole, |part| part)
    }

    /// The weight of the lightest cluster.
    pub fn least_volume(&self) -> f64 {
        self.volumes.iter().copied().fold(f64::INFINITY, f64::min)
    }

    /// How far rounding in L can move the difference between two clusterings' losses.
    pub(crate) fn loss_error(&self) -> f64 {
        2.0 * (self.volumes.len() as f64).sqrt() * self.problem().error()
    }
}
