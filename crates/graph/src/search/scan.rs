//! Exact search in high dimension: a block of queries against one leaf of rows at a time.
//!
//! A tree on the leading principal axes rules out leaves. Single-precision products then bound each
//! remaining distance from below, and only the pairs that pass can be measured. Rows are narrowed as
//! they are needed, about a query of the block, so nothing is copied and offsets cost no digits.
//! Where neighbours are about as far as the data's centre, one copy about that centre serves instead.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Mutex;

use levelset_core::{Context, Result};
use pulp::{Arch, Simd, WithSimd};

use super::block::{BLOCK, BLOCK_LEVEL, Block, PANELS};
use super::collect::Collector;
use super::kernel::{Frame, Hits, Lanes, Panels, at_most, prefetch, squares_by_products};
use super::narrowed::{Leaf, kept_share};
use super::projection::Projection;
use super::rows::Rows;
use super::tree::{LEAF, Node, Tree, gap, set_bits, squared_limit};

/// Rows, and the tree of their projections.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub rows: &'a Rows<'a>,
    pub tree: &'a Tree,
}

/// The search for one block of queries.
pub(super) struct Scan<'a> {
    points: Side<'a>,
    queries: Side<'a>,
    index: usize,
    frame: Frame,
    panels: Panels,
    norms: [Lanes; PANELS],
    slack: [f64; BLOCK],
    /// The squared reach of each query among the projections.
    projected_limits: [[f64; LEAF]; PANELS],
    /// All the points in the projection's frame, if they are also the queries. Otherwise empty.
    copy: &'a [Leaf],
    /// Without a copy, the leaf at hand.
    leaf: Leaf,
    scratch: Vec<f64>,
    /// While tests of leaves rule nothing out, they are left off for some blocks.
    futile_tests: usize,
    untested: usize,
    /// The pairs of rows compared so far.
    pub pairs: usize,
    /// Past so many pairs, the rest are only counted.
    pub multiplied: usize,
}

impl<'a> Scan<'a> {
    pub fn new(
        points: Side<'a>,
        queries: Side<'a>,
        index: usize,
        by: &Projection,
        copy: &'a [Leaf],
    ) -> Self {
        let (dim, mut scratch) = (points.rows.dim(), points.rows.scratch());
        let own = &queries.tree.rows[index * BLOCK..];
        let own = &own[..own.len().min(BLOCK)];
        let centre = queries.rows.get(own[own.len() / 2], &mut scratch).to_vec();
        let mut scan = Self {
            points,
            queries,
            index,
            frame: Frame { centre, scale: by.frame.scale },
            panels: Panels::new(own.len().div_ceil(LEAF), dim),
            norms: [[0.0; LEAF]; PANELS],
            slack: [0.0; BLOCK],
            projected_limits: [[-1.0; LEAF]; PANELS],
            copy,
            leaf: Leaf::new(dim),
            scratch,
            futile_tests: 0,
            untested: 0,
            pairs: 0,
            multiplied: usize::MAX,
        };
        for (panel, rows) in own.chunks(LEAF).enumerate() {
            let leaf = copy.get(index * PANELS + panel).unwrap_or_else(|| {
                queries.rows.warm(rows.iter().copied());
                scan.leaf.read(queries.rows, rows, &scan.frame, &mut scan.scratch);
                &scan.leaf
            });
            scan.norms[panel] = leaf.norms;
            scan.panels.fill(panel, &leaf.values);
            for (place, &row) in (panel * LEAF..).zip(rows) {
                scan.slack[place] = by.slack(queries.rows.get(row, &mut scan.scratch));
            }
        }
        scan
    }

    /// Offers a block its own rows, so that it has a reach before others serve it.
    pub fn start<C: Collector>(&mut self, block: &mut Block<C>) {
        block.open();
        self.refresh(block, u32::MAX);
        let own = Node { level: BLOCK_LEVEL.min(self.points.tree.root().level), index: self.index };
        self.visit(own, u32::MAX, block, None);
        block.served.push(self.index);
    }

    /// Offers `block` all that it still needs, nearest nodes first, or gives up past `budget` pairs.
    /// `peers` are all the blocks if the points are the queries, and otherwise empty.
    pub fn finish<C: Collector>(
        &mut self,
        block: &mut Block<C>,
        peers: &[Mutex<Block<C>>],
        budget: usize,
        cx: &Context,
    ) -> Result<()> {
        let tree = self.points.tree;
        block.open();
        self.refresh(block, u32::MAX);
        block.finished = true;
        block.served.sort_unstable();
        let all = u32::MAX >> (32 - block.collectors.len().div_ceil(LEAF));
        let mut pending = BinaryHeap::from([(Reverse([0; 2]), tree.root(), all)]);
        while let Some((_, node, panels)) = pending.pop().filter(|_| self.pairs <= budget) {
            if node.level > BLOCK_LEVEL {
                for child in tree.below(node, node.level - 1) {
                    let (panels, order) = self.needing(child, panels, block.collectors);
                    if panels != 0 {
                        pending.push((Reverse(order.map(f64::to_bits)), child, panels));
                    }
                }
            } else if block.served.binary_search(&node.index).is_err() {
                cx.check_cancelled()?;
                self.visit(node, panels, block, peers.get(node.index));
            }
        }
        Arch::new().dispatch(Settle { scan: self, block });
        Ok(())
    }

    /// Offers the rows of one block of points.
    fn visit<C: Collector>(
        &mut self,
        node: Node,
        panels: u32,
        block: &mut Block<C>,
        peer: Option<&Mutex<Block<C>>>,
    ) {
        let collectors = &*block.collectors;
        let all = u32::MAX >> (32 - collectors.len().div_ceil(LEAF));
        let leaves = self.points.tree.below(node, 0);
        let tested = self.untested == 0;
        let need = |leaf| match tested {
            true => self.needing(leaf, panels & all, collectors),
            false => (panels & all, [0.0; 2]),
        };
        let mut needs: Vec<_> = leaves.map(|leaf| (leaf.index, need(leaf))).collect();
        needs.sort_by(|a, b| a.1.1[1].total_cmp(&b.1.1[1]));
        let tiles: u32 = needs.iter().map(|need| need.1.0.count_ones()).sum();
        if tested {
            let futile = tiles == needs.len() as u32 * all.count_ones();
            self.futile_tests = if futile { self.futile_tests + 1 } else { 0 };
        }
        self.untested = if tested { (self.futile_tests / 2).min(8) } else { self.untested - 1 };
        let counting = self.pairs > self.multiplied;
        self.pairs += tiles as usize * LEAF * LEAF;
        if counting {
            return;
        }
        let mut peer = peer
            .filter(|_| 8 * tiles > 5 * needs.len() as u32 * all.count_ones())
            .and_then(|peer| peer.try_lock().ok())
            .filter(|peer| !peer.finished);
        needs.iter_mut().filter(|_| peer.is_some()).for_each(|need| need.1.0 = all);
        needs.retain(|need| need.1.0 != 0);
        if let Some(&(leaf, _)) = needs.first().filter(|_| self.copy.is_empty()) {
            self.points.rows.warm(self.points.tree.leaf_rows(leaf).iter().copied());
        }
        for (at, &(leaf, (panels, _))) in needs.iter().enumerate() {
            let next = needs.get(at + 1).map(|next| next.0);
            let theirs = peer.as_deref_mut();
            Arch::new().dispatch(Compare { scan: self, leaf, next, panels, block, theirs });
        }
        if self.untested == 0 {
            self.refresh(block, needs.iter().fold(0, |panels, need| panels | need.1.0));
        }
        if let Some(peer) = &mut peer {
            peer.served.push(self.index);
        }
    }

    /// Those of `panels` with a query that may reach into `node`; then the least and the mean of the
    /// squared distances from their queries to its box.
    fn needing<C: Collector>(&self, node: Node, panels: u32, collectors: &[C]) -> (u32, [f64; 2]) {
        Arch::new().dispatch(Needing { scan: self, node, panels, collectors })
    }

    /// Carries the reaches of the queries in `panels` over to the projections.
    fn refresh<C: Collector>(&mut self, block: &Block<C>, panels: u32) {
        let places = set_bits(panels).flat_map(|panel| panel * LEAF..(panel + 1) * LEAF);
        for place in places.take_while(|&place| place < block.collectors.len()) {
            let reach = block.reach(place);
            self.projected_limits[place / LEAF][place % LEAF] = if reach < 0.0 {
                -1.0
            } else {
                squared_limit(reach * (1.0 + 1e-6) + self.slack[place])
            };
        }
    }
}

/// Measures what is left in the shortlists or in doubt.
struct Settle<'s, 'a, 'c, C> {
    scan: &'s mut Scan<'a>,
    block: &'s mut Block<'c, C>,
}

impl<C: Collector> WithSimd for Settle<'_, '_, '_, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { scan, block } = self;
        let (points, queries, mut waiting) = (scan.points.rows, scan.queries, Vec::new());
        let own = &queries.tree.rows[scan.index * BLOCK..][..block.collectors.len()];
        for (place, &query) in own.iter().enumerate() {
            waiting.extend(block.waiting(place));
            let mut ahead = Vec::new();
            if place + 1 < own.len() {
                ahead.extend(block.waiting(place + 1));
            }
            for key in waiting.drain(..) {
                if let Some(ahead) = ahead.pop() {
                    points.prefetch(ahead.tag());
                }
                if key.squared() <= block.limit(place) {
                    let row = key.tag();
                    let distance = queries.rows.distance(query, points, row, &mut scan.scratch);
                    block.offer(place, row, distance);
                }
            }
        }
        for (place, key) in block.close() {
            if key.squared() <= block.limit(place) {
                let distance =
                    queries.rows.distance(own[place], points, key.tag(), &mut scan.scratch);
                block.offer(place, key.tag(), distance);
            }
        }
    }
}

/// The work of [`Scan::needing`].
struct Needing<'s, 'a, C> {
    scan: &'s Scan<'a>,
    node: Node,
    panels: u32,
    collectors: &'s [C],
}

impl<C: Collector> WithSimd for Needing<'_, '_, C> {
    type Output = (u32, [f64; 2]);

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Self::Output {
        let Self { scan, node, panels, collectors } = self;
        let (mut needing, mut least, mut total) = (0, [f64::INFINITY; LEAF], [0.0; LEAF]);
        for panel in set_bits(panels) {
            let axes = scan.queries.tree.leaf_coordinates(scan.index * PANELS + panel);
            let mut sums = [0.0; LEAF];
            for (axis, &range) in axes.iter().zip(scan.points.tree.bounds(node)) {
                for lane in 0..LEAF {
                    sums[lane] += gap(axis[lane], range).powi(2);
                }
            }
            for (lane, &sum) in sums.iter().enumerate() {
                least[lane] = if sum < least[lane] { sum } else { least[lane] };
                total[lane] += sum;
            }
            let mut queries =
                collectors[panel * LEAF..].iter().zip(&sums).zip(&scan.projected_limits[panel]);
            let needs = queries.any(|((query, sum), limit)| sum <= limit && query.wants_node(node));
            needing |= u32::from(needs) << panel;
        }
        let mean = total.iter().sum::<f64>() / f64::from(panels.count_ones().max(1));
        (needing, [least.into_iter().fold(f64::INFINITY, f64::min), mean])
    }
}

/// Compares some panels with one leaf, whose own block `theirs` is served if given.
struct Compare<'s, 'a, 'c, 'p, C> {
    scan: &'s mut Scan<'a>,
    leaf: usize,
    /// The leaf that comes after it.
    next: Option<usize>,
    panels: u32,
    block: &'s mut Block<'c, C>,
    theirs: Option<&'s mut Block<'p, C>>,
}

impl<C: Collector> WithSimd for Compare<'_, '_, '_, '_, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { scan, leaf, next, panels, block, mut theirs } = self;
        let (points, queries) = (scan.points, scan.queries);
        let rows = points.tree.leaf_rows(leaf);
        if let Some(theirs) = &theirs {
            theirs.prefetch(leaf % PANELS);
        }
        let narrow = scan.copy.get(leaf).unwrap_or_else(|| {
            scan.leaf.read(points.rows, rows, &scan.frame, &mut scan.scratch);
            &scan.leaf
        });
        // A square lies above its bound by at most the share taken off, and half as much again.
        let kept = kept_share(points.rows.dim());
        let doubt = 1.6 * (1.0 - kept) / kept;
        let (mut bounds, mut hits) = ([[0.0; LEAF]; LEAF], Hits::default());
        let (dim, each) = (points.rows.dim(), LEAF.div_ceil(panels.count_ones() as usize));
        let mut ahead = next.map_or(&[][..], |next| points.tree.leaf_rows(next)).iter().enumerate();
        let copied_next = next.and_then(|next| scan.copy.get(next));
        for panel in set_bits(panels) {
            for (r, &row) in ahead.by_ref().take(each) {
                match copied_next {
                    Some(next) => prefetch(&next.values[r * dim..][..dim]),
                    None => points.rows.prefetch(row),
                }
            }
            let own = queries.tree.leaf_rows(scan.index * PANELS + panel);
            let side = (scan.panels.get(panel), &scan.norms[panel], own.len());
            squares_by_products(
                simd,
                side,
                (&narrow.values, &narrow.norms, rows.len()),
                &mut bounds,
            );
            let their_limits = theirs
                .as_ref()
                .map_or(&[f32::NEG_INFINITY; LEAF], |own| &own.limits[leaf % PANELS]);
            for (r, bounds) in bounds[..rows.len()].iter().enumerate() {
                let near = at_most(simd, bounds, &block.limits[panel], their_limits[r]);
                hits.add(r, near & u32::MAX >> (LEAF - own.len()));
            }
            for (r, lane) in hits.drain() {
                let (query, row, mut measured) = (own[lane], rows[r], None);
                let error = doubt * (scan.norms[panel][lane] + narrow.norms[r]).abs();
                let (place, square) = (panel * LEAF + lane, [bounds[r][lane], error]);
                if let Some(due) = block.sift(simd, place, row, square) {
                    let distance =
                        queries.rows.distance(query, points.rows, due, &mut scan.scratch);
                    block.offer(place, due, distance);
                    measured = Some(distance).filter(|_| due == row);
                }
                let place = leaf % PANELS * LEAF + r;
                if let Some(theirs) = &mut theirs
                    && let Some(due) = theirs.sift(simd, place, query, square)
                {
                    let distance = match measured {
                        Some(distance) if due == query => distance,
                        _ => points.rows.distance(row, points.rows, due, &mut scan.scratch),
                    };
                    theirs.offer(place, due, distance);
                }
            }
        }
    }
}
