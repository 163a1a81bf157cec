//! A k-d tree whose nodes are the aligned runs of `LEAF · 2^level` rows, so that it needs no links.

use levelset_core::simd::vectorised;
use levelset_core::{Context, Result};
use rayon::prelude::*;

use super::collect::Collector;
use super::group::{GROUP, Groups, MOST_KEPT};
use super::rows::{RUNNING_SUMS, squared};

/// The rows in a leaf.
pub(super) const LEAF: usize = 32;
/// Covers the rounding of a sum of squares, in whatever order, and of its root.
pub(super) const ROUNDING: f64 = 1.0 + 1e-9;

/// The rows at places `index · size..(index + 1) · size`, where size is `LEAF << level`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Node {
    pub level: usize,
    pub index: usize,
}

#[derive(Debug, Clone)]
pub(crate) struct Tree {
    pub(super) dim: usize,
    /// The row at each place.
    pub rows: Vec<u32>,
    /// Where that row stood in the list that the tree was built from.
    pub sources: Vec<u32>,
    /// Leaf by leaf, one entry per axis. The last leaf is filled up with its last row.
    coordinates: Vec<[f64; LEAF]>,
    /// Level by level and node by node, the least and greatest value on each axis.
    boxes: Vec<Vec<[f64; 2]>>,
}

impl Tree {
    /// The tree of `rows` (at least one), whose coordinates lie end to end in `values`.
    pub(super) fn new(values: &[f64], dim: usize, rows: &[u32], cx: &Context) -> Result<Self> {
        let mut items: Vec<(f64, u32)> = (0..rows.len() as u32).map(|i| (0.0, i)).collect();
        split(&mut items, values, dim, cx)?;
        let mut coordinates = vec![[0.0; LEAF]; rows.len().div_ceil(LEAF) * dim];
        coordinates.par_chunks_mut(dim).zip(items.par_chunks(LEAF)).for_each(|(leaf, items)| {
            for lane in 0..LEAF {
                let row = &values[items[lane.min(items.len() - 1)].1 as usize * dim..][..dim];
                leaf.iter_mut().zip(row).for_each(|(axis, &value)| axis[lane] = value);
            }
        });
        let cover = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        let range = |axis: &[f64; LEAF]| axis.iter().fold([axis[0]; 2], |r, &v| cover(r, [v; 2]));
        let mut boxes: Vec<Vec<_>> = vec![coordinates.par_iter().map(range).collect()];
        while let Some(below) = boxes.last().filter(|level| level.len() > dim) {
            let pairs = below.chunks(2 * dim);
            let joined = pairs.flat_map(|p| (0..dim).map(|a| cover(p[a], p[p.len() - dim + a])));
            boxes.push(joined.collect());
        }
        let rows = items.iter().map(|item| rows[item.1 as usize]).collect();
        Ok(Self {
            dim,
            rows,
            sources: items.iter().map(|item| item.1).collect(),
            coordinates,
            boxes,
        })
    }

    pub(super) fn root(&self) -> Node {
        Node { level: self.boxes.len() - 1, index: 0 }
    }

    /// The nodes at the lower `level` that make up `node`.
    #[inline(always)]
    pub(super) fn below(&self, node: Node, level: usize) -> impl Iterator<Item = Node> + use<> {
        let (shift, nodes) = (node.level - level, self.rows.len().div_ceil(LEAF << level));
        let indices = node.index << shift..nodes.min((node.index + 1) << shift);
        indices.map(move |index| Node { level, index })
    }

    #[inline(always)]
    pub(super) fn bounds(&self, node: Node) -> &[[f64; 2]] {
        &self.boxes[node.level][node.index * self.dim..][..self.dim]
    }

    #[inline(always)]
    pub(super) fn leaf_coordinates(&self, leaf: usize) -> &[[f64; LEAF]] {
        &self.coordinates[leaf * self.dim..][..self.dim]
    }

    #[inline(always)]
    pub(super) fn leaf_rows(&self, leaf: usize) -> &[u32] {
        &self.rows[leaf * LEAF..self.rows.len().min((leaf + 1) * LEAF)]
    }

    /// Level by level, the label that all the rows of a node share, if there is one.
    pub fn common_labels(&self, labels: &[u32]) -> Vec<Vec<Option<u32>>> {
        let common = |rows: &[u32]| {
            let label = labels[rows[0] as usize];
            rows.iter().all(|&row| labels[row as usize] == label).then_some(label)
        };
        let mut levels: Vec<Vec<_>> = vec![self.rows.par_chunks(LEAF).map(common).collect()];
        while let Some(below) = levels.last().filter(|level| level.len() > 1) {
            let pairs = below.chunks(2);
            levels.push(pairs.map(|p| p[0].filter(|_| p[0] == p[p.len() - 1])).collect());
        }
        levels
    }

    /// Offers rows to the collectors of the places from `start` on in the tree `queries`.
    pub(super) fn search<C: Collector>(&self, queries: &Self, start: usize, collectors: &mut [C]) {
        if let Some(count) = collectors[0].count().filter(|&count| count <= MOST_KEPT)
            && std::ptr::eq(self, queries)
            && self.dim < RUNNING_SUMS
        {
            return pulp::Arch::new().dispatch(Groups { tree: self, start, count, collectors });
        }
        let (mut walk, mut query) = (Walk::new(self), vec![0.0; self.dim]);
        vectorised(
            #[inline(always)]
            || {
                for (place, collector) in (start..).zip(collectors) {
                    let axes = queries.leaf_coordinates(place / LEAF);
                    query.iter_mut().zip(axes).for_each(|(q, axis)| *q = axis[place % LEAF]);
                    walk.run(&query, f64::INFINITY, collector);
                }
            },
        );
    }
}

/// Orders `items` so that each node is cut across the axis along which it varies most.
fn split(items: &mut [(f64, u32)], values: &[f64], dim: usize, cx: &Context) -> Result<()> {
    if items.len() <= if dim < RUNNING_SUMS { GROUP } else { LEAF } {
        return Ok(());
    }
    let value = |item: &(f64, u32), axis: usize| values[item.1 as usize * dim + axis];
    let sample = items.iter().step_by(items.len().div_ceil(64));
    let variation = |axis: usize| {
        let shifted = sample.clone().map(|item| value(item, axis) - value(&items[0], axis));
        let (sum, squares) = shifted.fold((0.0, 0.0), |(s, q), v| (s + v, q + v * v));
        (squares - sum * sum / sample.len() as f64, axis)
    };
    let axis = (0..dim).map(variation).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |best| best.1);
    items.iter_mut().for_each(|item| item.0 = value(item, axis));
    let middle = items.len().next_power_of_two() / 2;
    items.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
    let (left, right) = items.split_at_mut(middle);
    if middle < 4096 {
        return split(left, values, dim, cx).and_then(|()| split(right, values, dim, cx));
    }
    cx.check_cancelled()?;
    let halves = rayon::join(|| split(left, values, dim, cx), || split(right, values, dim, cx));
    halves.0.and(halves.1)
}

/// A squared distance that no row within `reach` can exceed. Negative if `reach` is.
#[inline(always)]
pub(super) fn squared_limit(reach: f64) -> f64 {
    reach * reach.abs() * ROUNDING + f64::MIN_POSITIVE
}

/// How far `value` lies outside `range`.
#[inline(always)]
pub(super) fn gap(value: f64, [low, high]: [f64; 2]) -> f64 {
    let raised = if value > low { value } else { low };
    value - if raised < high { raised } else { high }
}

/// One query's descent, nearer child first.
pub(super) struct Walk<'a> {
    tree: &'a Tree,
    pending: Vec<(f64, Node)>,
    row: Vec<f64>,
}

impl<'a> Walk<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, pending: Vec::new(), row: vec![0.0; tree.dim] }
    }

    /// Offers the rows in reach, but none whose squared distance is above `most`.
    #[inline(always)]
    pub fn run(&mut self, query: &[f64], most: f64, collector: &mut impl Collector) {
        // A known length unrolls the loops over axes.
        match *query {
            [x, y] => self.descend(&[x, y], most, collector),
            [x, y, z] => self.descend(&[x, y, z], most, collector),
            _ => self.descend(query, most, collector),
        }
    }

    #[inline(always)]
    fn descend(&mut self, query: &[f64], most: f64, collector: &mut impl Collector) {
        let tree = self.tree;
        let to_box = |node: Node| {
            let gaps = query.iter().zip(&tree.bounds(node)[..query.len()]);
            gaps.fold(0.0, |sum, (&value, &range)| sum + gap(value, range).powi(2))
        };
        self.pending.push((0.0, tree.root()));
        while let Some((mut least, mut node)) = self.pending.pop() {
            let limit = squared_limit(collector.reach()).min(most);
            while least <= limit && collector.wants_node(node) {
                let Some(level) = node.level.checked_sub(1) else {
                    self.leaf(query, node.index, limit, collector);
                    break;
                };
                let right = Node { level, index: 2 * node.index + 1 };
                node = Node { level, index: 2 * node.index };
                if right.index * (LEAF << level) < tree.rows.len() {
                    let (a, b) = ((to_box(node), node), (to_box(right), right));
                    let (near, far) = if a.0 <= b.0 { (a, b) } else { (b, a) };
                    (least, node) = near;
                    self.pending.push(far);
                }
            }
        }
    }

    #[inline(always)]
    fn leaf(&mut self, query: &[f64], leaf: usize, limit: f64, collector: &mut impl Collector) {
        let (axes, rows) = (self.tree.leaf_coordinates(leaf), self.tree.leaf_rows(leaf));
        let mut sums = [0.0; LEAF];
        for (value, axis) in query.iter().zip(&axes[..query.len()]) {
            (0..LEAF).for_each(|lane| sums[lane] += (value - axis[lane]) * (value - axis[lane]));
        }
        let near = (0..LEAF).fold(0, |mask, lane| mask | u32::from(sums[lane] <= limit) << lane);
        for lane in set_bits(near & u32::MAX >> (LEAF - rows.len())) {
            if query.len() >= RUNNING_SUMS {
                self.row.iter_mut().zip(axes).for_each(|(value, axis)| *value = axis[lane]);
                sums[lane] = squared(query, &self.row);
            }
            if collector.wants_row(rows[lane]) {
                collector.offer(rows[lane], sums[lane].sqrt());
            }
        }
    }
}

/// The positions of the ones in `mask`, ascending.
#[inline(always)]
pub(super) fn set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}
