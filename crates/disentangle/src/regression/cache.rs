use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use levelset_core::{Context, Matrix, Result, Seed, View};
use rayon::prelude::*;

use super::{Basis, RIDGE, Smoother};

/// With fewer rows for each landmark, a smoother reproduces noise and every start fits.
const ROWS_PER_LANDMARK: usize = 8;

/// Standardised columns, with a smoother for any set of them. Factors share most of their views,
/// so each smoother is built once.
pub(crate) struct Smoothers {
    y: Matrix,
    landmarks: Vec<usize>,
    built: Mutex<HashMap<Vec<usize>, Arc<Smoother>>>,
}

impl Smoothers {
    pub(crate) fn new(y: Matrix, landmarks: usize, seed: Seed) -> Self {
        let count = landmarks.min(y.nrows() / ROWS_PER_LANDMARK);
        Self { landmarks: seed.random().distinct(y.nrows(), count), y, built: Mutex::default() }
    }

    pub(crate) fn y(&self) -> View<'_> {
        self.y.view()
    }

    pub(crate) fn basis(&self, columns: &[usize], cx: &Context) -> Result<Basis> {
        Basis::new(self.y(), columns, &self.landmarks, cx)
    }

    /// A smoother that is not kept.
    pub(crate) fn build(&self, columns: &[usize], ridge: f64, cx: &Context) -> Result<Smoother> {
        Smoother::new(self.basis(columns, cx)?, self.y(), ridge, None, cx)
    }

    fn built(&self) -> MutexGuard<'_, HashMap<Vec<usize>, Arc<Smoother>>> {
        self.built.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn on(&self, columns: &[usize], cx: &Context) -> Result<Arc<Smoother>> {
        if let Some(smoother) = self.built().get(columns) {
            return Ok(smoother.clone());
        }
        // The lock is not held while building: a waiting rayon thread may take up another task that
        // needs it. Two threads that race build the same smoother.
        let smoother = Arc::new(self.build(columns, RIDGE, cx)?);
        self.built().insert(columns.to_vec(), smoother.clone());
        Ok(smoother)
    }

    pub(crate) fn on_each(&self, sets: &[Vec<usize>], cx: &Context) -> Result<Vec<Arc<Smoother>>> {
        sets.par_iter().map(|columns| self.on(columns, cx)).collect()
    }
}
