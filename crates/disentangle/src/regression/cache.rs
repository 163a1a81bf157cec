use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use levelset_core::{Context, Matrix, Result, Seed, View};
use rayon::prelude::*;

use super::{Basis, RIDGE, Smoother};

/// With fewer distinct rows for each landmark, a smoother reproduces noise and every start fits.
const ROWS_PER_LANDMARK: usize = 8;

/// The most memory in smoothers that are kept for later. One of 20,000 rows takes about 12 MB.
const KEPT_BYTES: usize = 400_000_000;

/// Standardised columns, with a smoother for any set of them. Factors share most of their views,
/// so the smoothers that were used last are kept.
pub(crate) struct Smoothers {
    y: Matrix,
    /// How many rows are left when near-copies count once.
    distinct_rows: usize,
    seed: Seed,
    landmarks: usize,
    /// The rows that the landmarks are means of.
    sample: Vec<usize>,
    /// The one used last comes last.
    built: Mutex<Vec<Arc<Smoother>>>,
}

impl Smoothers {
    pub(crate) fn new(y: Matrix, landmarks: usize, distinct_rows: usize, seed: Seed) -> Self {
        let distinct_rows = distinct_rows.min(y.nrows());
        let landmarks = landmarks.min(distinct_rows / ROWS_PER_LANDMARK);
        let copies = y.nrows().div_ceil(distinct_rows.max(1));
        let sample = seed.random().distinct(y.nrows(), landmarks * ROWS_PER_LANDMARK * copies);
        Self { y, distinct_rows, seed, landmarks, sample, built: Mutex::default() }
    }

    /// Smoothers on other columns of these rows, or of some of them.
    pub(crate) fn beside(&self, y: Matrix, landmarks: usize) -> Self {
        Self::new(y, landmarks, self.distinct_rows, self.seed)
    }

    /// The smoother on all of such columns.
    pub(crate) fn on_all(&self, y: View, landmarks: usize, cx: &Context) -> Result<Smoother> {
        self.beside(y.to_owned(), landmarks).build(&Vec::from_iter(0..y.ncols()), RIDGE, cx)
    }

    pub(crate) fn landmarks(&self) -> usize {
        self.landmarks
    }

    pub(crate) fn distinct_rows(&self) -> usize {
        self.distinct_rows
    }

    pub(crate) fn y(&self) -> View<'_> {
        self.y.view()
    }

    pub(crate) fn basis(&self, columns: &[usize], cx: &Context) -> Result<Basis> {
        Basis::new(self.y(), columns, &self.sample, self.landmarks, cx)
    }

    /// A smoother that is not kept.
    pub(crate) fn build(&self, columns: &[usize], ridge: f64, cx: &Context) -> Result<Smoother> {
        Smoother::new(self.basis(columns, cx)?, self.y(), ridge, None, cx)
    }

    fn built(&self) -> MutexGuard<'_, Vec<Arc<Smoother>>> {
        self.built.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn on(&self, columns: &[usize], cx: &Context) -> Result<Arc<Smoother>> {
        let known = self.built().iter().find(|kept| kept.columns() == columns).cloned();
        // The lock is not held while building: a waiting rayon thread may take up another task that
        // needs it. Two threads that race build the same smoother.
        let smoother = known.map_or_else(|| self.build(columns, RIDGE, cx).map(Arc::new), Ok)?;
        let mut built = self.built();
        built.retain(|kept| kept.columns() != columns);
        built.push(smoother.clone());
        while built.iter().map(|kept| kept.bytes()).sum::<usize>() > KEPT_BYTES {
            built.remove(0);
        }
        Ok(smoother)
    }

    /// Builds the smoothers on `sets` before the factors that share them race to, if all can be kept.
    pub(crate) fn prepare(&self, sets: &[Vec<usize>], cx: &Context) -> Result<()> {
        let features: usize = sets.iter().map(|columns| columns.len() + self.landmarks).sum();
        if features * self.y.nrows() * size_of::<i16>() <= KEPT_BYTES {
            self.on_each(sets, cx)?;
        }
        Ok(())
    }

    pub(crate) fn on_each(&self, sets: &[Vec<usize>], cx: &Context) -> Result<Vec<Arc<Smoother>>> {
        sets.par_iter().map(|columns| self.on(columns, cx)).collect()
    }
}
