//! What the scan knows of a block of queries: how far each still reaches, and what it has yet to
//! measure.
//!
//! Most rows that come within a query's reach are pushed out again by nearer ones. So a query that
//! keeps a fixed count of rows holds the least lower bounds in a shortlist, takes its reach from
//! them and their error, and measures only those that last, or that fall off and stay in doubt.

use pulp::Simd;

use super::collect::Collector;
use super::kernel::{Lanes, prefetch};
use super::keys::{Key, STEP};
use super::tree::LEAF;

pub(super) const BLOCK_LEVEL: usize = 3;
pub(super) const PANELS: usize = 1 << BLOCK_LEVEL;
/// The queries that are searched together.
pub(super) const BLOCK: usize = PANELS * LEAF;
/// Once a block has so many rows in doubt, as with ties, the rest are measured at once.
const MOST_DOUBTFUL: usize = 6 * BLOCK;

/// The collectors of one block. When the points are their own queries, a block that needs most of
/// another serves it from the same products.
pub(super) struct Block<'a, C> {
    pub collectors: &'a mut [C],
    /// The blocks whose rows have been offered here.
    pub served: Vec<usize>,
    pub finished: bool,
    /// For each query, a squared distance in the frame's unit past which nothing matters.
    pub limits: [Lanes; PANELS],
    scale: f64,
    /// Covers underflow, in the products and in the distances that are measured.
    floor: f32,
    /// The rows that each query keeps, or 0 if there are no shortlists.
    count: usize,
    shortlists: Vec<Key>,
    /// For each query, the most that a square in its shortlist may lie above its bound.
    errors: Vec<f32>,
    /// Rows that fell off a shortlist while in doubt, each with its query.
    doubtful: Vec<(usize, Key)>,
}

impl<'a, C: Collector> Block<'a, C> {
    /// `scale` turns a distance into the frame's unit.
    pub fn new(collectors: &'a mut [C], scale: f64) -> Self {
        let mut limits = [[f32::NEG_INFINITY; LEAF]; PANELS];
        limits.as_flattened_mut()[..collectors.len()].fill(f32::INFINITY);
        Self {
            count: collectors[0].count().unwrap_or(0),
            collectors,
            served: Vec::new(),
            finished: false,
            limits,
            scale,
            floor: (2e-30 + 2e6 * (1e-150 * scale).powi(2)) as f32,
            shortlists: Vec::new(),
            errors: Vec::new(),
            doubtful: Vec::new(),
        }
    }

    /// Gets ready for rows.
    pub fn open(&mut self) {
        let queries = self.collectors.len();
        self.shortlists.resize(queries * self.width(), Key::EMPTY);
        self.errors.resize(queries, 0.0);
        (0..queries).for_each(|place| self.follow_collector(place));
    }

    /// Frees the shortlists, once their rows have been offered, and gives up the rows in doubt.
    pub fn close(&mut self) -> Vec<(usize, Key)> {
        (self.shortlists, self.errors) = (Vec::new(), Vec::new());
        std::mem::take(&mut self.doubtful)
    }

    #[inline(always)]
    fn width(&self) -> usize {
        self.count.next_multiple_of(STEP)
    }

    #[inline(always)]
    pub fn limit(&self, place: usize) -> f32 {
        self.limits.as_flattened()[place]
    }

    /// The limit of one query, to stand for them all.
    pub fn middle_limit(&self) -> f32 {
        self.limit(self.collectors.len() / 2)
    }

    /// How far the query at `place` reaches, in the data's unit.
    #[inline(always)]
    pub fn reach(&self, place: usize) -> f64 {
        let listed = f64::from(self.limit(place).max(0.0)).sqrt() / self.scale;
        self.collectors[place].reach().min(listed)
    }

    /// Asks for the shortlists of one panel ahead of their use.
    #[inline(always)]
    pub fn prefetch(&self, panel: usize) {
        let lists = self.shortlists.get(panel * LEAF * self.width()..).unwrap_or_default();
        lists.chunks(4 * self.width().max(1)).take(LEAF / 4).for_each(prefetch);
        prefetch(&self.errors[panel * LEAF..self.errors.len().min((panel + 1) * LEAF)]);
    }

    /// Notes a `row` whose squared distance is at least `bound`, and at most `error` more. Returns
    /// a row that must be measured and offered now, which may be an earlier one.
    #[inline(always)]
    pub fn sift<S: Simd>(
        &mut self,
        simd: S,
        place: usize,
        row: u32,
        [bound, error]: [f32; 2],
    ) -> Option<u32> {
        if bound > self.limit(place) {
            return None;
        }
        if self.count == 0 {
            return self.collectors[place].wants_row(row).then_some(row);
        }
        let (width, key) = (self.width(), Key::tagged(bound, row));
        let list = &mut self.shortlists[place * width..][..width];
        let fallen = key.max(list[width - 1]);
        let last = list[..self.count - 1].last().map_or(key, |&before| key.max(before));
        let last = last.min(list[self.count - 1]);
        key.enter(simd, list);
        let error = if error > self.errors[place] { error } else { self.errors[place] };
        self.errors[place] = error;
        self.lower_limit(place, (last.squared() + error) * (1.0 + 1e-5) + self.floor);
        if fallen >= Key::EMPTY || fallen.squared() > self.limit(place) {
            return None;
        }
        if self.doubtful.len() == MOST_DOUBTFUL {
            return Some(fallen.tag());
        }
        self.doubtful.push((place, fallen));
        None
    }

    /// The rows in the shortlist of `place` that are within its reach, least bound first.
    #[inline(always)]
    pub fn waiting(&self, place: usize) -> impl Iterator<Item = Key> + '_ {
        let (list, limit) = (&self.shortlists[place * self.width()..], self.limit(place));
        let keys = list[..self.width()].iter().copied();
        keys.take_while(move |&key| key < Key::EMPTY && key.squared() <= limit)
    }

    #[inline(always)]
    pub fn offer(&mut self, place: usize, row: u32, distance: f64) {
        self.collectors[place].offer(row, distance);
        self.follow_collector(place);
    }

    /// Lowers the limit to the collector's reach, rounded up past any underflow in the products.
    #[inline(always)]
    fn follow_collector(&mut self, place: usize) {
        let reach = self.collectors[place].reach();
        let scaled = (reach + 1e-150) * self.scale;
        let limit = (scaled * scaled * (1.0 + 1e-6) + 1e-30) as f32;
        self.lower_limit(place, if reach < 0.0 { f32::NEG_INFINITY } else { limit });
    }

    #[inline(always)]
    fn lower_limit(&mut self, place: usize, to: f32) {
        let limit = &mut self.limits.as_flattened_mut()[place];
        *limit = if to < *limit { to } else { *limit };
    }
}
