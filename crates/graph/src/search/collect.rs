//! What one query keeps of the rows that a search offers it.

use super::copies::Copies;
use super::tree::Node;

/// In place of a row, for a query that is not one of the points.
pub(super) const NO_ROW: u32 = u32::MAX;

/// A search offers each wanted row within reach once, in any order, and may offer others too.
pub(crate) trait Collector: Send {
    /// No row farther than this matters. It never grows, and is negative once nothing matters.
    fn reach(&self) -> f64;

    /// Takes `row`, which stands for its later copies too.
    fn offer(&mut self, row: u32, distance: f64);

    /// If given, it wants every row, and none farther than the nearest so many that it is offered.
    fn count(&self) -> Option<usize> {
        None
    }

    fn wants_row(&self, _row: u32) -> bool {
        true
    }

    fn wants_node(&self, _node: Node) -> bool {
        true
    }
}

/// The first rows by distance and then index, other than `own`.
pub(super) struct Nearest<'a> {
    indices: &'a mut [u32],
    distances: &'a mut [f64],
    own: u32,
    len: u32,
    reach: f64,
    copies: &'a Copies,
}

impl<'a> Nearest<'a> {
    /// An empty list, as long as the slices when it is full.
    pub fn new(lists: (&'a mut [u32], &'a mut [f64]), own: u32, copies: &'a Copies) -> Self {
        Self { indices: lists.0, distances: lists.1, own, len: 0, reach: f64::INFINITY, copies }
    }

    /// Returns whether the row was near enough.
    #[inline(always)]
    fn insert(&mut self, row: u32, distance: f64) -> bool {
        let k = self.indices.len();
        let (indices, distances) = (&mut *self.indices, &mut self.distances[..k]);
        let mut at = self.len as usize;
        if at < k {
            self.len += 1;
        } else if (distance, row) < (self.reach, indices[k - 1]) {
            at = k - 1;
        } else {
            return false;
        }
        if at > 64 {
            let farther = distances[..at].partition_point(|&other| other <= distance);
            distances.copy_within(farther..at, farther + 1);
            indices.copy_within(farther..at, farther + 1);
            at = farther;
        }
        while at > 0 && distances[at - 1] >= distance {
            if distances[at - 1] == distance && indices[at - 1] < row {
                break;
            }
            (distances[at], indices[at]) = (distances[at - 1], indices[at - 1]);
            at -= 1;
        }
        (distances[at], indices[at]) = (distance, row);
        if self.len as usize == k {
            self.reach = distances[k - 1];
        }
        true
    }
}

impl Collector for Nearest<'_> {
    #[inline(always)]
    fn reach(&self) -> f64 {
        self.reach
    }

    /// One of them may be its own row.
    fn count(&self) -> Option<usize> {
        Some(self.indices.len() + 1)
    }

    #[inline(always)]
    fn offer(&mut self, row: u32, distance: f64) {
        for copy in self.copies.of(row) {
            if copy != self.own && !self.insert(copy, distance) {
                break;
            }
        }
    }
}

/// Every row within `radius`, in no order.
pub(super) struct Ball<'a> {
    pub found: &'a mut Vec<(u32, f64)>,
    pub radius: f64,
    pub copies: &'a Copies,
}

impl Collector for Ball<'_> {
    #[inline(always)]
    fn reach(&self) -> f64 {
        self.radius
    }

    #[inline(always)]
    fn offer(&mut self, row: u32, distance: f64) {
        if distance <= self.radius {
            self.found.extend(self.copies.of(row).map(|copy| (copy, distance)));
        }
    }
}

/// The items at these distinct `places`, in that order.
pub(super) fn pick<T>(items: impl Iterator<Item = T>, places: &[u32]) -> Vec<T> {
    let mut items: Vec<Option<T>> = items.map(Some).collect();
    places.iter().map(|&at| items[at as usize].take().expect("places are distinct")).collect()
}
