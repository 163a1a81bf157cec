//! The tree's search for the nearest rows of its own rows, with a group of them in the SIMD lanes.
//!
//! Each lane keeps its least squared distances in order, with a place in the last bits of each. A row
//! enters all lanes at once and without a branch. Only the rows that last are offered.

use pulp::{Simd, WithSimd};

use super::collect::Collector;
use super::tree::{LEAF, Node, ROUNDING, Tree, Walk};

/// The rows that are searched together, which the tree keeps close.
pub(super) const GROUP: usize = 8;
/// For more rows than this, a query is faster on its own.
pub(super) const MOST_KEPT: usize = 64;
/// Above any squared distance.
const EMPTY: f64 = 1e300;

type Lanes = [f64; GROUP];

/// Serves the `collectors` of the places from `start` on, each of which keeps `count` rows. The tree
/// has fewer axes than `RUNNING_SUMS`, so a plain sum gives the distance.
pub(super) struct Groups<'a, C> {
    pub tree: &'a Tree,
    pub start: usize,
    pub count: usize,
    pub collectors: &'a mut [C],
}

impl<C: Collector> WithSimd for Groups<'_, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { tree, start, count, collectors } = self;
        let mut group = Group::new(tree, count);
        let (mut walk, mut query) = (Walk::new(tree), vec![0.0; tree.dim]);
        for (first, collectors) in (start..).step_by(GROUP).zip(collectors.chunks_mut(GROUP)) {
            group.search(simd, first);
            for (lane, collector) in collectors.iter_mut().enumerate() {
                query.iter_mut().zip(&group.axes).for_each(|(value, axis)| *value = axis[lane]);
                let limit = group.limits[lane];
                // A tie for the last place is left to the collector, which needs to see all of it.
                if f64::from_bits(group.keys[count][lane].to_bits() & !group.place_bits) <= limit {
                    walk.run(&query, limit, collector);
                    continue;
                }
                for keys in &group.keys[..count] {
                    let place = (keys[lane].to_bits() & group.place_bits) as usize;
                    let axes = tree.leaf_coordinates(place / LEAF).iter().zip(&query);
                    let gaps = axes.map(|(axis, value)| value - axis[place % LEAF]);
                    collector.offer(tree.rows[place], gaps.fold(0.0, |sum, d| sum + d * d).sqrt());
                }
            }
        }
    }
}

struct Group<'a> {
    tree: &'a Tree,
    place_bits: u64,
    /// The coordinates of the queries.
    axes: Vec<Lanes>,
    /// Ascending, and one more than are kept.
    keys: Vec<Lanes>,
    /// No row past these squared distances matters.
    limits: Lanes,
    pending: Vec<Node>,
    entering: [Lanes; LEAF],
}

impl<'a> Group<'a> {
    fn new(tree: &'a Tree, count: usize) -> Self {
        Self {
            tree,
            place_bits: tree.rows.len().next_power_of_two() as u64 - 1,
            axes: vec![[0.0; GROUP]; tree.dim],
            keys: vec![[EMPTY; GROUP]; count + 1],
            limits: [EMPTY; GROUP],
            pending: Vec::new(),
            entering: [[0.0; GROUP]; LEAF],
        }
    }

    /// Searches from the places from `first` on: their own leaf, then each sibling on the way up.
    #[inline(always)]
    fn search<S: Simd>(&mut self, simd: S, first: usize) {
        let (tree, leaf) = (self.tree, first / LEAF);
        for (own, axis) in self.axes.iter_mut().zip(tree.leaf_coordinates(leaf)) {
            own.copy_from_slice(&axis[first % LEAF..][..GROUP]);
        }
        self.keys.fill([EMPTY; GROUP]);
        self.limits = [EMPTY; GROUP];
        let exists = |node: &Node| node.index * (LEAF << node.level) < tree.rows.len();
        let siblings = (0..tree.root().level).map(|level| Node { level, index: leaf >> level ^ 1 });
        self.pending.extend(siblings.rev().filter(exists));
        self.pending.push(Node { level: 0, index: leaf });
        while let Some(node) = self.pending.pop() {
            if !self.reaches(simd, &self.to_box(simd, node)) {
                continue;
            }
            let Some(level) = node.level.checked_sub(1) else {
                self.take_leaf(simd, node.index);
                continue;
            };
            let [left, right] = [0, 1].map(|side| Node { level, index: 2 * node.index + side });
            if exists(&right) {
                let (a, b) = (self.to_box(simd, left), self.to_box(simd, right));
                let swap = usize::from(a.iter().sum::<f64>() <= b.iter().sum::<f64>());
                self.pending.push(Node { level, index: left.index + swap });
                self.pending.push(Node { level, index: right.index - swap });
            } else {
                self.pending.push(left);
            }
        }
    }

    /// Whether any lane is within its limit.
    #[inline(always)]
    fn reaches<S: Simd>(&self, simd: S, squares: &Lanes) -> bool {
        let mut any = false;
        for (&square, &limit) in vectors::<S>(squares).iter().zip(vectors::<S>(&self.limits)) {
            any |= simd.first_true_m64s(simd.less_than_or_equal_f64s(square, limit)) < S::F64_LANES;
        }
        any
    }

    #[inline(always)]
    fn to_box<S: Simd>(&self, simd: S, node: Node) -> Lanes {
        let mut sums = [0.0; GROUP];
        for (axis, &[low, high]) in self.axes.iter().zip(self.tree.bounds(node)) {
            for (sum, &value) in vectors_mut::<S>(&mut sums).iter_mut().zip(vectors::<S>(axis)) {
                let raised = simd.max_f64s(value, simd.splat_f64s(low));
                let gap = simd.sub_f64s(value, simd.min_f64s(raised, simd.splat_f64s(high)));
                *sum = simd.mul_add_e_f64s(gap, gap, *sum);
            }
        }
        sums
    }

    #[inline(always)]
    fn take_leaf<S: Simd>(&mut self, simd: S, leaf: usize) {
        // A known length unrolls the loop over axes.
        let entering = match self.axes[..] {
            [x, y] => self.sift(simd, &[x, y], leaf),
            [x, y, z] => self.sift(simd, &[x, y, z], leaf),
            _ => {
                let axes = std::mem::take(&mut self.axes);
                let entering = self.sift(simd, &axes, leaf);
                self.axes = axes;
                entering
            }
        };
        // Two rows enter together, which halves the loads and stores.
        if let Some(spare) = self.entering.get_mut(entering) {
            *spare = [2.0 * EMPTY; GROUP];
        }
        for [first, second] in self.entering[..entering.next_multiple_of(2)].as_chunks::<2>().0 {
            for part in 0..GROUP / S::F64_LANES {
                let (first, second) = (vectors::<S>(first)[part], vectors::<S>(second)[part]);
                let (mut before, mut between) = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
                for keys in &mut self.keys {
                    let key = &mut vectors_mut::<S>(keys)[part];
                    let once = simd.min_f64s(simd.max_f64s(before, first), *key);
                    let twice = simd.min_f64s(simd.max_f64s(between, second), once);
                    (before, between, *key) = (*key, once, twice);
                }
            }
        }
        let last = &self.keys[self.keys.len() - 2];
        for (limit, key) in self.limits.iter_mut().zip(last) {
            *limit = f64::from_bits(key.to_bits() | self.place_bits) * ROUNDING + f64::MIN_POSITIVE;
        }
    }

    /// Writes the keys of the rows of `leaf` that some query reaches, and returns their number.
    #[inline(always)]
    fn sift<S: Simd>(&mut self, simd: S, queries: &[Lanes], leaf: usize) -> usize {
        let (axes, mut entering) = (&self.tree.leaf_coordinates(leaf)[..queries.len()], 0);
        let kept = simd.splat_f64s(f64::from_bits(!self.place_bits));
        for at in 0..self.tree.leaf_rows(leaf).len().min(LEAF) {
            let mut sums = [0.0; GROUP];
            for (query, axis) in queries.iter().zip(axes) {
                for (sum, &own) in vectors_mut::<S>(&mut sums).iter_mut().zip(vectors::<S>(query)) {
                    let gap = simd.sub_f64s(own, simd.splat_f64s(axis[at]));
                    *sum = simd.mul_add_e_f64s(gap, gap, *sum);
                }
            }
            let reached = self.reaches(simd, &sums);
            let place = simd.splat_f64s(f64::from_bits((leaf * LEAF + at) as u64));
            for sum in vectors_mut::<S>(&mut sums) {
                *sum = simd.or_f64s(simd.and_f64s(*sum, kept), place);
            }
            self.entering[entering % LEAF] = sums;
            entering += usize::from(reached);
        }
        entering
    }
}

#[inline(always)]
fn vectors<S: Simd>(lanes: &Lanes) -> &[S::f64s] {
    S::as_simd_f64s(lanes).0
}

#[inline(always)]
fn vectors_mut<S: Simd>(lanes: &mut Lanes) -> &mut [S::f64s] {
    S::as_mut_simd_f64s(lanes).0
}
