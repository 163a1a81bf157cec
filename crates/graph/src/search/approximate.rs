//! Steers the approximate search by its recall on a sample of rows whose true neighbours are known.
//!
//! Each row is compared with its own cell and then with the cells around it, as far out as the sample
//! says that the target needs. Where that is too far, neighbour descent takes over.

use levelset_core::simd::vectorised;
use levelset_core::{Context, Event, Result, Seed};
use rayon::prelude::*;

use super::cells::Cells;
use super::collect::{Collector, Nearest};
use super::descent::Candidates;
use super::exact::Exact;
use super::keys::{Key, STEP};
use super::lists::Reach;
use super::plan::Planner;
use super::rows::Rows;
use super::sample::Sample;
use super::space::Space;
use super::visits::host;
use crate::Neighbors;

const STAGE: &str = "finding approximate neighbours";
/// Up to this many rows, the automatic choice is exact.
const ALWAYS_EXACT: usize = 50_000;
/// Rows up to this wide are copied, so that near ones lie together in memory.
const COPIED: usize = 256;
/// Rows over eight times as wide as this are first searched on this many principal axes.
const PROJECTED: usize = 128;
/// Visits go all the way to the target if that takes at most this many rounds' worth of work.
const VISITING_ROUNDS: usize = 5;
const MOST_ROUNDS: usize = 40;
/// Lists grow by half, up to this many times, when descent stalls below the target.
const WIDENINGS: usize = 3;
/// Descent has stalled once less than this share of the candidates is fresh.
const STALLED: f64 = 0.1;
/// A round costs each row about as much as scanning this many others.
const ROUND_COST: usize = 8000;
/// The scan is chosen, being exact, unless it costs more than this many rounds.
const SCANNING_ROUNDS: usize = 6;
/// The same for rows too wide to be copied, where time matters more.
const WIDE_SCANNING_ROUNDS: usize = 2;

fn round_cost(width: usize) -> usize {
    ROUND_COST * width.max(32) / 32
}

pub(super) struct Approximate<'a> {
    pub exact: &'a Exact,
    pub rows: &'a Rows<'a>,
    pub k: usize,
    pub seed: Seed,
    pub target: f64,
    pub cx: &'a Context,
}

impl Approximate<'_> {
    /// The length of the lists in descent.
    fn width(&self) -> usize {
        (self.k + 2).max(24).next_multiple_of(STEP)
    }

    fn is_wide(&self) -> bool {
        self.rows.dim() > COPIED
    }

    /// Whether there are enough distinct rows for descent to make sense.
    pub fn is_possible(&self) -> bool {
        (8 * self.width()..Key::PLACES).contains(&self.exact.tree.rows.len())
    }

    /// Whether the scan is expected to do too much work.
    pub fn is_cheaper(&self) -> Result<bool> {
        let Self { exact, rows, k, cx, .. } = *self;
        if exact.tree.rows.len() <= ALWAYS_EXACT || self.target == 1.0 {
            return Ok(false);
        }
        // Where it has much to do, the scan serves two rows with each product.
        let rounds = if self.is_wide() { WIDE_SCANNING_ROUNDS } else { SCANNING_ROUNDS };
        let allowed = 3 * rounds * round_cost(self.width()) / 2;
        let reaches = |rows: &[u32]| rows.iter().map(|_| Reach::new(k + 1)).collect();
        Ok(!exact.scan_is_within(allowed, rows, &exact.tree, reaches, cx)?)
    }

    /// The neighbours and their recall. With `may_yield`, gives `None` instead once the target is
    /// missed and scanning every pair would cost no more than twice what has been spent.
    pub fn run(&self, may_yield: bool) -> Result<Option<(Neighbors, f64)>> {
        let Self { exact, rows, k, cx, .. } = *self;
        cx.step(Event::new(STAGE, 0, MOST_ROUNDS))?;
        let sample = Sample::new(self)?;
        let Some((candidates, recall)) = self.search(&sample, may_yield)? else { return Ok(None) };
        let neighbors = exact.own_nearest(rows.len(), k, |collectors| {
            collectors.par_chunks_mut(256).enumerate().try_for_each(|(run, collectors)| {
                self.measure(256 * run, &candidates, collectors);
                cx.check_cancelled()
            })
        })?;
        Ok(Some((neighbors, recall)))
    }

    fn search(&self, sample: &Sample, may_yield: bool) -> Result<Option<(Candidates, f64)>> {
        let Self { exact, rows, k, cx, .. } = *self;
        let order = &exact.tree.rows[..];
        let frame = &exact.projection.as_ref().expect("this follows the scan's set-up").frame;
        let mut members = None;
        if rows.dim() > 8 * PROJECTED {
            let space = Space::projected(rows, order, PROJECTED, cx)?;
            let cells = Cells::new(&space, 4 * k, cx)?;
            let candidates = self.visit(&space, &cells, self.width(), sample)?;
            if let (recall, true) = self.judge(sample, &candidates, 0)? {
                return Ok(Some((candidates, recall)));
            }
            members = Some(cells.members);
        }
        let space = match self.is_wide() {
            true => Space::in_place(rows, order, frame),
            false => Space::copied(rows, order, frame),
        };
        let cells = match members {
            Some(members) => Cells::around(members, &space),
            None => Cells::new(&space, 4 * k, cx)?,
        };
        let candidates = self.visit(&space, &cells, (k + 1).next_multiple_of(STEP), sample)?;
        match self.judge(sample, &candidates, 1)? {
            (recall, true) => Ok(Some((candidates, recall))),
            _ => self.descend(&space, candidates, sample, may_yield),
        }
    }

    /// Reports the recall after `step`, and returns it with whether the search is done.
    fn judge(&self, sample: &Sample, candidates: &Candidates, step: usize) -> Result<(f64, bool)> {
        let recall = sample.recall(self, candidates);
        self.cx.step(Event::new(STAGE, step + 1, MOST_ROUNDS).with_residual(1.0 - recall.mean))?;
        Ok((recall.mean, recall.assured() >= self.target && candidates.all_hold(self.k)))
    }

    /// Lists of `width`, from the rows' own cells and from their visits to others.
    fn visit(
        &self,
        space: &Space,
        cells: &Cells,
        width: usize,
        sample: &Sample,
    ) -> Result<Candidates> {
        let (cx, mut candidates) = (self.cx, Candidates::new(space.len(), width));
        host(&mut candidates, space, cells, None, cx)?;
        let limits = (0..space.len() as u32).into_par_iter().map(|place| candidates.limit(place));
        let planner = Planner::new(space, cells, limits.collect(), cx)?;
        let round = round_cost(self.width());
        let [start, most] =
            planner.affordable_depths(&sample.few(), [round, VISITING_ROUNDS * round]);
        // The margin is for neighbours that are met, but lost to rounding or to a projection.
        let needed = sample.needed_depth(&planner, self.target + 0.04 * (1.0 - self.target));
        let depth = if needed <= most { needed } else { start };
        // At any positive depth, a row whose own cell cannot fill its list visits all that it may.
        let visitors = planner.visitors(depth.max(1e-3), cx)?;
        drop(planner);
        host(&mut candidates, space, cells, Some(&visitors), cx)?;
        Ok(candidates)
    }

    fn descend(
        &self,
        space: &Space,
        candidates: Candidates,
        sample: &Sample,
        may_yield: bool,
    ) -> Result<Option<(Candidates, f64)>> {
        let mut candidates = candidates.rejoined(space, self.width(), self.cx)?;
        let (mut recall, mut reached) = self.judge(sample, &candidates, 2)?;
        let (mut widenings, mut spent) = (0, round_cost(candidates.width));
        for step in 3..MOST_ROUNDS {
            if reached {
                break;
            }
            if may_yield && spent > space.len() / 4 {
                return Ok(None);
            }
            let fresh = candidates.descend(space, self.seed.split(step), self.cx)?;
            let before = recall;
            (recall, reached) = self.judge(sample, &candidates, step)?;
            spent += round_cost(candidates.width);
            if reached || (fresh > STALLED && recall - before > 0.1 * (self.target - recall)) {
                continue;
            }
            if widenings < WIDENINGS {
                let width = (3 * candidates.width / 2).next_multiple_of(STEP);
                (candidates, widenings) = (candidates.widened(width), widenings + 1);
            } else if fresh < 0.1 * STALLED {
                break;
            }
        }
        Ok(Some((candidates, recall)))
    }

    /// Offers each row, from the place `first` on, its own copies and its candidates at their true
    /// distances.
    pub fn measure(&self, first: usize, from: &Candidates, collectors: &mut [Nearest]) {
        let (rows, order, mut scratch) = (self.rows, &self.exact.tree.rows, self.rows.scratch());
        vectorised(
            #[inline(always)]
            || {
                for (place, to) in (first..).zip(collectors) {
                    let next = (place + 1).min(order.len() - 1);
                    rows.prefetch(order[next]);
                    let mut ahead = from.of(next);
                    to.offer(order[place], 0.0);
                    for other in from.of(place) {
                        if let Some(ahead) = ahead.next() {
                            rows.prefetch(order[ahead]);
                        }
                        let row = order[other];
                        to.offer(row, rows.distance(order[place], rows, row, &mut scratch));
                    }
                }
            },
        );
    }
}
