//! Runs collectors against fixed points, by the tree or the scan.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use levelset_core::{Context, Error, Event, Result};
use rayon::prelude::*;

use super::SearchMethod;
use super::block::{BLOCK, Block, PANELS};
use super::collect::Collector;
use super::copies::Copies;
use super::narrowed::Leaf;
use super::projection::Projection;
use super::rows::Rows;
use super::scan::{Scan, Side};
use super::tree::{LEAF, Tree};

/// Up to this many columns the tree is the faster, however the rows lie.
const TREE_COLUMNS: usize = 7;
/// The tree copies the data, so beyond those columns it takes no more values than this.
const TREE_VALUES: usize = 250_000_000;
/// The principal axes on which the scan rules out leaves.
const AXES: usize = 16;
/// The scan copies the rows only if they have at most this many values, and if their squared
/// distances from the centre are at most `FAR` squared reaches, so that the copy costs few digits.
const COPY_VALUES: usize = 1 << 25;
const FAR: f32 = 4.0;
/// A trial of the scan compares a query with this many rows, which brings its reach close to the
/// last one, and only counts the rest.
const TRIAL: usize = 3000;

/// The distinct rows of some points, arranged for search.
#[derive(Debug, Clone)]
pub(crate) struct Exact {
    pub copies: Copies,
    pub tree: Tree,
    /// With a projection, the tree holds projected rows and guides the scan.
    pub(super) projection: Option<Projection>,
}

impl Exact {
    pub fn new(rows: &Rows, method: SearchMethod, cx: &Context) -> Result<Self> {
        let narrow = rows.dim() <= TREE_COLUMNS;
        if method == SearchMethod::Tree && !narrow && rows.len() * rows.dim() > TREE_VALUES {
            let expected = format!("auto, scan or approximate for over {TREE_VALUES} values");
            return Err(Error::parameter("the search method", "tree", expected));
        }
        cx.check_cancelled()?;
        let (copies, firsts) = Copies::find(rows);
        let by_tree = method == SearchMethod::Tree || (method == SearchMethod::Auto && narrow);
        let projection =
            (!by_tree).then(|| Projection::fit(rows, &firsts, AXES, cx)).transpose()?;
        Ok(Self { copies, tree: arrange(projection.as_ref(), rows, &firsts, cx)?, projection })
    }

    pub fn method(&self) -> SearchMethod {
        if self.projection.is_some() { SearchMethod::Scan } else { SearchMethod::Tree }
    }

    /// Orders the queries `chosen` (at least one) so that near ones are searched together.
    pub fn arrange(&self, queries: &Rows, chosen: &[u32], cx: &Context) -> Result<Tree> {
        arrange(self.projection.as_ref(), queries, chosen, cx)
    }

    /// Offers `points` to the collectors, one for each place in the tree of the `queries`.
    pub fn run<C: Collector>(
        &self,
        points: &Rows,
        queries: (&Rows, &Tree),
        collectors: &mut [C],
        stage: &str,
        cx: &Context,
    ) -> Result<()> {
        self.run_briefly(usize::MAX, points, queries, collectors, stage, cx)
    }

    /// As [`run`](Self::run), but the scan stops after about `allowed` rows for each query.
    pub fn run_briefly<C: Collector>(
        &self,
        allowed: usize,
        points: &Rows,
        queries: (&Rows, &Tree),
        collectors: &mut [C],
        stage: &str,
        cx: &Context,
    ) -> Result<()> {
        let (total, done) = (collectors.len(), AtomicUsize::new(0));
        let report = |count: usize| {
            cx.step(Event::new(stage, done.fetch_add(count, Ordering::Relaxed) + count, total))
        };
        let Some(projection) = &self.projection else {
            return collectors.par_chunks_mut(BLOCK).enumerate().try_for_each(|(index, block)| {
                self.tree.search(queries.1, index * BLOCK, block);
                report(block.len())
            });
        };
        let points = Side { rows: points, tree: &self.tree };
        let queries = Side { rows: queries.0, tree: queries.1 };
        let blocks =
            collectors.chunks_mut(BLOCK).map(|own| Block::new(own, projection.frame.scale));
        let blocks: Vec<_> = blocks.map(Mutex::new).collect();
        let peers = if std::ptr::eq(points.tree, queries.tree) { &blocks[..] } else { &[] };
        let lock = |index: usize| blocks[index].lock().expect("no search panics");
        (0..peers.len()).into_par_iter().try_for_each(|index| {
            Scan::new(points, queries, index, projection, &[]).start(&mut lock(index));
            cx.check_cancelled()
        })?;
        // In the frame, a typical row is 1 from the centre.
        let reaches_far = |index: usize, norm: f32| FAR * lock(index).middle_limit() >= norm.abs();
        let far = (0..peers.len()).filter(|&index| reaches_far(index, 1.0)).count();
        let copy = match far > (peers.len() / 2).max(4) && total * points.rows.dim() <= COPY_VALUES
        {
            true => Leaf::all(points.rows, points.tree, &projection.frame),
            false => Vec::new(),
        };
        // Early blocks do the most for their peers, so they are handed out one at a time.
        (0..blocks.len()).into_par_iter().with_max_len(1).try_for_each(|index| {
            let suits =
                copy.get(index * PANELS).is_some_and(|own| reaches_far(index, own.norms[0]));
            let copy = if suits { &copy[..] } else { &[] };
            let mut scan = Scan::new(points, queries, index, projection, copy);
            let mut block = lock(index);
            let budget = allowed.saturating_mul(block.collectors.len().next_multiple_of(LEAF));
            scan.finish(&mut block, peers, budget, cx)?;
            report(block.collectors.len())
        })
    }

    /// Whether the scan compares a query with at most `allowed` rows on average, going by a few
    /// blocks. `collectors` makes those of some of the `queries`, which are rows of `points`.
    pub fn scan_is_within<C: Collector>(
        &self,
        allowed: usize,
        points: &Rows,
        queries: &Tree,
        collectors: impl Fn(&[u32]) -> Vec<C> + Sync,
        cx: &Context,
    ) -> Result<bool> {
        let Some(projection) = self.projection.as_ref().filter(|_| self.tree.rows.len() > allowed)
        else {
            return Ok(true);
        };
        let blocks: Vec<_> = queries.rows.chunks(BLOCK).enumerate().collect();
        let step = blocks.len().div_ceil(8);
        let probed = blocks.par_iter().skip(step / 2).step_by(step).map(|&(index, rows)| {
            let (side, mut collectors) = (|tree| Side { rows: points, tree }, collectors(rows));
            let mut scan = Scan::new(side(&self.tree), side(queries), index, projection, &[]);
            let budget = allowed.saturating_mul(3 * rows.len() / 2);
            scan.multiplied = TRIAL * rows.len();
            scan.finish(&mut Block::new(&mut collectors, projection.frame.scale), &[], budget, cx)?;
            Ok(scan.pairs / rows.len())
        });
        let probed: Vec<usize> = probed.collect::<Result<_>>()?;
        Ok(probed.iter().sum::<usize>() / probed.len() <= allowed)
    }
}

fn arrange(by: Option<&Projection>, rows: &Rows, chosen: &[u32], cx: &Context) -> Result<Tree> {
    if let Some(by) = by {
        return Tree::new(&by.apply(rows, chosen, |value| value, cx)?, by.width(), chosen, cx);
    }
    let mut values = vec![0.0; chosen.len() * rows.dim()];
    values.par_chunks_mut(rows.dim()).zip(chosen).for_each_init(
        || rows.scratch(),
        |scratch, (out, &row)| out.copy_from_slice(rows.get(row, scratch)),
    );
    Tree::new(&values, rows.dim(), chosen, cx)
}
