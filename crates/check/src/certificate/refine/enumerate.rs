//! The last step: when few sets of moves are left, try them all.

use levelset_core::Matrix;

use super::{Move, State, by_point};

/// The most sets tried, and the most numbers handled in trying them.
const MAX_SETS: f64 = 65_536.0;
const MAX_WORK: f64 = 2e8;
/// The bound on a sum's rounding allows for this many moves.
const MAX_DEPTH: usize = 32;

struct Search<'a, 'b> {
    state: &'a State<'b>,
    points: Vec<&'a [Move]>,
    chosen: Vec<Move>,
    /// The points of every set that is a rival, and the size of the largest.
    movable: std::collections::BTreeSet<u32>,
    most: usize,
    sums: Matrix,
}

impl Search<'_, '_> {
    /// Whether Σ m − E is within the slack, with no cluster emptied.
    fn is_rival(&mut self) -> bool {
        let State { points, centres, sizes, slack, up, .. } = self.state;
        let mut sizes = sizes.to_vec();
        self.sums.fill(0.0);
        for m in &self.chosen {
            for (k, sign) in [(m.from as usize, -1.0), (m.to as usize, 1.0)] {
                sizes[k] += sign;
                ndarray::Zip::from(self.sums.row_mut(k))
                    .and(points.row(m.point as usize))
                    .and(centres.row(k))
                    .for_each(|sum, x, c| *sum += sign * (x - c));
            }
        }
        let energy: f64 =
            self.sums.rows().into_iter().zip(&sizes).map(|(sum, size)| sum.dot(&sum) / size).sum();
        let margins: f64 = self.chosen.iter().map(|m| m.margin).sum();
        sizes.iter().all(|&size| size > 0.0) && margins <= up * (slack + energy)
    }

    fn extend(&mut self, first: usize) {
        if self.is_rival() {
            self.most = self.most.max(self.chosen.len());
            self.movable.extend(self.chosen.iter().map(|m| m.point));
        }
        if self.chosen.len() == self.state.count {
            return;
        }
        for index in first..self.points.len() {
            for &m in self.points[index] {
                self.chosen.push(m);
                self.extend(index + 1);
                self.chosen.pop();
            }
        }
    }
}

impl State<'_> {
    pub(super) fn enumerate(&mut self) {
        if !(1..=MAX_DEPTH).contains(&self.count) || self.moves() as f64 > MAX_SETS {
            return;
        }
        let points: Vec<&[Move]> = self.groups.iter().flat_map(|group| by_point(group)).collect();
        // The number of sets of each size.
        let mut sets = vec![0.0; self.count + 1];
        sets[0] = 1.0;
        for moves in &points {
            (1..sets.len())
                .rev()
                .for_each(|size| sets[size] += sets[size - 1] * moves.len() as f64);
        }
        let work = ((self.sizes.len() + self.count) * self.points.ncols()) as f64;
        if sets.iter().sum::<f64>() > MAX_SETS.min(MAX_WORK / work) {
            return;
        }
        let sums = Matrix::zeros(self.centres.dim());
        let mut search = Search {
            state: self,
            points,
            chosen: Vec::new(),
            movable: Default::default(),
            most: 0,
            sums,
        };
        search.extend(0);
        let Search { movable, most, .. } = search;
        self.count = most;
        self.groups.iter_mut().for_each(|group| group.retain(|m| movable.contains(&m.point)));
    }
}
