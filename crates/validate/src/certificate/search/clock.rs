//! When a search stops: by the clock, by cancellation, or when its effort is spent.

use std::cell::Cell;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use levelset_core::Context;

/// Once a search must stop, the time for turning what it has into a proof.
const GRACE: Duration = Duration::from_millis(500);
/// The effort of a search on up to [`EFFORT_ROWS`] rows. Beyond those it grows as the SDP's steps do.
pub(super) const EFFORT: f64 = 45.0;
const EFFORT_ROWS: f64 = 5000.0;

/// Effort is counted in seconds on one core, as reckoned from the sizes of the steps. So it ends a search at
/// the same step on any machine, and only a time limit or cancellation depends on the clock.
pub(super) struct Clock {
    /// Cancelled once the time is up.
    pub(super) searching: Context,
    /// Cancelled a moment later.
    pub(super) finishing: Context,
    start: Instant,
    limit: Option<f64>,
    effort: f64,
    spent: Cell<f64>,
}

impl Clock {
    /// Starts the clock for a search on `rows`. A time `limit` above the usual effort takes its place.
    pub(super) fn new(limit: Option<f64>, rows: usize, cx: &Context) -> Self {
        let (start, outer) = (Instant::now(), cx.clone());
        let is_late = move || limit.is_some_and(|limit| start.elapsed().as_secs_f64() >= limit);
        let searching = cx.cancelled_when(move || outer.check_cancelled().is_err() || is_late());
        let (inner, noticed) = (searching.clone(), OnceLock::new());
        let finishing = cx.cancelled_when(move || {
            inner.check_cancelled().is_err() && noticed.get_or_init(Instant::now).elapsed() > GRACE
        });
        let effort = EFFORT * (rows as f64 / EFFORT_ROWS).max(1.0).powi(2);
        let effort = limit.map_or(effort, |limit| limit.max(effort));
        Self { searching, finishing, start, limit, effort, spent: Cell::new(0.0) }
    }

    pub(super) fn has_run_out(&self) -> bool {
        self.searching.check_cancelled().is_err()
    }

    /// Whether work of this `effort` can end in time, at the pace of the search so far.
    pub(super) fn has_time_for(&self, effort: f64) -> bool {
        let elapsed = self.start.elapsed().as_secs_f64();
        let pace = (elapsed + 1.0) / (self.spent.get() + 1.0);
        let end = elapsed + effort * pace.min(4.0) - GRACE.as_secs_f64() / 2.0;
        !self.has_run_out() && self.limit.is_none_or(|limit| end < limit)
    }

    pub(super) fn spend(&self, effort: f64) {
        self.spent.set(self.spent.get() + effort);
    }

    pub(super) fn effort_left(&self) -> f64 {
        (self.effort - self.spent.get()).max(0.0)
    }
}
