//! One node of the search: a box for each mean, and the rows that those boxes decide.
//!
//! A node stands for the settled rivals whose means lie in its boxes and whose pinned rows have their
//! labels. Their clusters are numbered by the first coordinate of the means. No step here loses one of them.

use std::rc::Rc;

use super::cells::{Cells, Extent, Totals};

/// With no more open rows than this, a row is branched on. Halving would never separate a tie.
const FEW_ROWS: f64 = 12.0;
const MOST_PINNED: usize = 256;
/// An open cell is split while it is wider than this share of the widest box.
const GRAIN: f64 = 0.25;

/// What the search allows for the loss and for rounding.
pub(super) struct Limits {
    /// No rival's computed loss is above this.
    pub(super) level: f64,
    /// How much nearer another mean can seem to a row of a settled rival.
    pub(super) tie: f64,
    /// More than the relative error of any sum of positive terms.
    pub(super) rounding: f64,
    /// More than the error of any coordinate of a mean.
    pub(super) pad: f64,
}

/// The box of one cluster's mean, and the rows that are known to be in that cluster.
#[derive(Clone, Copy)]
struct Cluster<const D: usize> {
    mean: Extent<D>,
    decided: Totals<D>,
}

impl<const D: usize> Cluster<D> {
    /// Shrinks the box, given the number of `open` rows that can join and how far they are `beyond` it in all.
    /// The loss can rise by at most `room` over its bound. Returns false if no mean is left.
    fn shrink(&mut self, open: f64, beyond: [[f64; D]; 2], room: f64, pad: f64) -> bool {
        let (count, known) = (self.decided.count, self.decided.mean());
        let [below, above] = self.mean.exceeded_by(&Extent::point(known));
        let Extent { low, high } = &mut self.mean;
        for j in 0..D {
            // The members' Σ (x − high) is at most that of the decided rows and of the open ones above the box.
            // Where that is negative, the mean is least far below `high` if all the open rows join.
            let fall = (count * (known[j] - high[j]) + beyond[1][j]) / (count + open);
            let rise = (count * (known[j] - low[j]) - beyond[0][j]) / (count + open);
            // The decided rows add count·|known − mean|² to the loss.
            let radius = (room / count + (below[j] + above[j] + pad).powi(2)).sqrt() + pad;
            high[j] = high[j].min(high[j] + fall + pad).min(known[j] + radius);
            low[j] = low[j].max(low[j] + rise - pad).max(known[j] - radius);
        }
        count + open > 0.0 && (0..D).all(|j| low[j] <= high[j])
    }
}

#[derive(Clone)]
pub(super) struct Node<const D: usize> {
    clusters: Vec<Cluster<D>>,
    /// The cells that are not decided, each with a bit for every cluster that its rows can be in.
    open: Rc<[(u32, u16)]>,
    /// Cells of one row that were decided by branching, with their labels.
    pinned: Vec<(u32, u8)>,
}

impl<const D: usize> Node<D> {
    /// Every mean lies within the points' own box.
    pub(super) fn root(cells: &Cells<D>, k: usize) -> Self {
        Self {
            clusters: vec![Cluster { mean: cells.all[0].extent, decided: Totals::EMPTY }; k],
            open: Rc::new([(0, u16::MAX >> (16 - k))]),
            pinned: Vec::new(),
        }
    }

    /// Whether so many rows tie that trying their labels one by one could never end.
    pub(super) fn is_hopeless(&self) -> bool {
        self.pinned.len() > MOST_PINNED
    }

    pub(super) fn is_leaf(&self) -> bool {
        self.open.is_empty()
    }

    /// The cluster, the coordinate and the length of the widest side of any box.
    pub(super) fn widest(&self) -> (usize, usize, f64) {
        let sides = self.clusters.iter().map(|cluster| cluster.mean.widest()).enumerate();
        sides.fold(
            (0, 0, 0.0),
            |widest, (k, (j, side))| if side > widest.2 { (k, j, side) } else { widest },
        )
    }

    /// Those of the `allowed` clusters whose mean can be the nearest to a point of `cell`, and the least distance to one.
    #[inline(always)]
    fn candidates(&self, cell: &Extent<D>, allowed: u16, limits: &Limits) -> (u16, f64) {
        let (mut nears, mut far) = ([0.0; 16], f64::INFINITY);
        for (near, cluster) in nears.iter_mut().zip(&self.clusters) {
            let reach = cluster.mean.reach(cell);
            (*near, far) = (reach[0], if reach[1] < far { reach[1] } else { far });
        }
        let (most, mut bits, mut least) =
            (far * (1.0 + limits.rounding) + limits.tie, 0, f64::INFINITY);
        for (k, &near) in nears.iter().enumerate().take(self.clusters.len()) {
            let is_possible = (allowed >> k & 1 == 1) & (near <= most);
            bits |= u16::from(is_possible) << k;
            least = if is_possible & (near < least) { near } else { least };
        }
        (bits, least)
    }

    /// Decides cells, and counts its `visits` to them. Then it bounds the loss and shrinks the boxes. Returns false
    /// if the node stands for no rival.
    pub(super) fn narrow(
        &mut self,
        cells: &mut Cells<D>,
        limits: &Limits,
        visits: &mut usize,
    ) -> bool {
        *visits += self.pinned.len();
        for &(cell, k) in &self.pinned {
            cells.all[cell as usize].label = Some(k);
            if self.candidates(&cells.all[cell as usize].extent, 1 << k, limits).0 == 0 {
                return false;
            }
        }
        let grain = self.widest().2 * GRAIN;
        let mut joining = vec![(0.0, [[0.0; D]; 2]); self.clusters.len()];
        let (mut waiting, mut open, mut distances) = (self.open.to_vec(), Vec::new(), 0.0);
        while let Some((index, allowed)) = waiting.pop() {
            *visits += 1;
            let cell = &mut cells.all[index as usize];
            let (bits, least) = self.candidates(&cell.extent, allowed, limits);
            if bits == 0 {
                return false;
            } else if bits.is_power_of_two() {
                cell.label = Some(bits.trailing_zeros() as u8);
                self.clusters[bits.trailing_zeros() as usize].decided.absorb(&cell.totals);
            } else if cell.width > grain {
                waiting.extend(cells.split(index).map(|half| (half, bits)));
            } else {
                open.push((index, bits));
                let rows = cell.totals.count;
                distances += rows * least;
                for (k, (cluster, (count, sums))) in
                    self.clusters.iter().zip(&mut joining).enumerate()
                {
                    let (rows, beyond) =
                        (rows * f64::from(bits >> k & 1), cluster.mean.exceeded_by(&cell.extent));
                    *count += rows;
                    for (sums, beyond) in sums.iter_mut().zip(beyond) {
                        (0..D).for_each(|j| sums[j] += rows * beyond[j]);
                    }
                }
            }
        }
        self.open = open.into();

        let mut scatter = 0.0;
        for Cluster { mean, decided } in &self.clusters {
            scatter += decided.scatter();
            distances += decided.count * mean.reach(&Extent::point(decided.mean()))[0];
        }
        let room = (limits.level - scatter - distances * (1.0 - limits.rounding))
            * (1.0 + limits.rounding);
        let mut clusters = self.clusters.iter_mut().zip(joining);
        room >= 0.0
            && clusters.all(|(own, (open, beyond))| own.shrink(open, beyond, room, limits.pad))
            && self.keep_in_order()
    }

    /// The means ascend in their first coordinate. Returns false if they cannot.
    fn keep_in_order(&mut self) -> bool {
        let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
        for Cluster { mean, .. } in &mut self.clusters {
            low = low.max(mean.low[0]);
            mean.low[0] = low;
        }
        for Cluster { mean, .. } in self.clusters.iter_mut().rev() {
            high = high.min(mean.high[0]);
            mean.high[0] = high;
        }
        self.clusters.iter().all(|cluster| cluster.mean.low[0] <= cluster.mean.high[0])
    }

    /// Nodes that together stand for the same rivals: one for each half of a box, or for each label of a row.
    pub(super) fn branches(self, cells: &mut Cells<D>, limits: &Limits) -> Vec<Self> {
        let (k, j, width) = self.widest();
        let rows = |cells: &Cells<D>, cell: u32| cells.all[cell as usize].totals.count;
        let some_rows: f64 =
            self.open.iter().take(FEW_ROWS as usize + 1).map(|own| rows(cells, own.0)).sum();
        if some_rows > FEW_ROWS && width > 100.0 * limits.pad {
            let middle = self.clusters[k].mean.low[j] + width / 2.0;
            let mut halves = vec![self.clone(), self];
            (halves[0].clusters[k].mean.high[j], halves[1].clusters[k].mean.low[j]) =
                (middle, middle);
            halves.retain_mut(Self::keep_in_order);
            return halves;
        }
        let ((mut cell, bits), mut rest) = (self.open[0], self.open[1..].to_vec());
        while rows(cells, cell) > 1.0 {
            let [first, second] = cells.split(cell);
            rest.push((second, bits));
            cell = first;
        }
        let open = Rc::<[_]>::from(rest);
        let with_label = |k: usize| {
            let mut branch = Self { open: open.clone(), ..self.clone() };
            branch.clusters[k].decided.absorb(&cells.all[cell as usize].totals);
            branch.pinned.push((cell, k as u8));
            branch
        };
        (0..self.clusters.len()).filter(|k| bits >> k & 1 == 1).map(with_label).collect()
    }
}
