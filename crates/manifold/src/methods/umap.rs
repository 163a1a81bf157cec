//! UMAP (McInnes, Healy and Melville, 2018), with the same bits on any number of threads.

mod curve;
mod forces;
mod layout;
mod memberships;
mod start;

use levelset_core::batch::check_shape;
use levelset_core::{Context, Error, Matrix, Result, Seed, setters};
use serde::{Deserialize, Serialize};

use super::{Fit, Piece, Query, Training};
use forces::Forces;

/// The settings of UMAP's layout, with the names and defaults of umap-learn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Umap {
    /// The distance within which embedded rows count as alike, from 0 to `spread`; 0.1 by default.
    pub min_dist: f64,
    /// The distance over which likeness then fades, from 0.001 to 1,000; 1 by default.
    pub spread: f64,
    /// Passes over the graph; by default 500 up to 10,000 rows and 200 beyond.
    pub n_epochs: Option<usize>,
    /// The first epoch's step of Adam, which falls to 0; 1 by default.
    pub learning_rate: f64,
    /// Random rows that repel a row, for each unit of its edges' weight; 5 by default.
    pub negative_sample_rate: usize,
    /// The weight of each of those; 1 by default.
    pub repulsion_strength: f64,
}

impl Default for Umap {
    fn default() -> Self {
        Self {
            min_dist: 0.1,
            spread: 1.0,
            n_epochs: None,
            learning_rate: 1.0,
            negative_sample_rate: 5,
            repulsion_strength: 1.0,
        }
    }
}

impl Umap {
    setters! {
        with_min_dist min_dist: f64,
        with_spread spread: f64,
        with_learning_rate learning_rate: f64,
        with_negative_sample_rate negative_sample_rate: usize,
        with_repulsion_strength repulsion_strength: f64,
    }

    levelset_core::optional_setters! {
        with_n_epochs n_epochs: usize,
    }

    /// Fails at the first setting that is out of range.
    pub(crate) fn check(&self) -> Result<()> {
        let ranges = [
            ("spread", self.spread, 1e-3, 1e3),
            ("min_dist", self.min_dist, 0.0, self.spread),
            ("n_epochs", self.n_epochs.unwrap_or(0) as f64, 0.0, 1e6),
            ("learning_rate", self.learning_rate, 1e-6, 1e3),
            ("negative_sample_rate", self.negative_sample_rate as f64, 0.0, 1e3),
            ("repulsion_strength", self.repulsion_strength, 0.0, 1e3),
        ];
        ranges.into_iter().try_for_each(|(name, value, low, high)| {
            if (low..=high).contains(&value) {
                return Ok(());
            }
            let limit = if name == "min_dist" { ", the spread" } else { "" };
            Err(Error::parameter(name, value, format!("from {low} to {high}{limit}")))
        })
    }
}

/// Places a new row by the forces of the fit, with the fitted rows held still.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct UmapMap {
    /// With `n_epochs` filled in.
    settings: Umap,
    seed: Seed,
}

/// Embeds `piece`, whose rows do not count among their own neighbours.
pub(crate) fn fit(piece: Piece, settings: &Umap, cx: &Context) -> Result<Fit<UmapMap>> {
    settings.check()?;
    let n = piece.neighbors.len();
    let epochs = settings.n_epochs.unwrap_or(if n <= 10_000 { 500 } else { 200 });
    let graph = memberships::graph(piece.neighbors)?;
    let start = start::spectral(&graph, piece, cx)?;
    let forces = Forces::new(settings);
    let mut coordinates = layout::fit(&graph, start, &forces, epochs, piece.seed.split(2), cx)?;
    for mut column in coordinates.columns_mut() {
        column -= column.sum() / n as f64;
        column *= column.fold(0.0, |a: f64, &b| if b.abs() > a.abs() { b } else { a }).signum();
    }
    let settings = settings.clone().with_n_epochs(Some(epochs));
    Ok(Fit {
        coordinates,
        state: Matrix::zeros((n, 0)),
        map: UmapMap { settings, seed: piece.seed.split(3) },
        eigenvalues: Vec::new(),
        notes: Vec::new(),
        solver: None,
    })
}

impl UmapMap {
    /// The epochs that the fit ran.
    pub(crate) fn epochs(&self) -> usize {
        self.settings.n_epochs.unwrap_or(0)
    }

    /// Fails if this map cannot have been fitted to `training`.
    pub(crate) fn check(&self, training: Training) -> Result<()> {
        check_shape("the stored state", training.state.dim(), (training.coordinates.nrows(), 0))?;
        self.settings.check()
    }

    /// The coordinates of new rows.
    pub(crate) fn place(
        &self,
        training: Training,
        queries: &[Query],
        cx: &Context,
    ) -> Result<Matrix> {
        let (forces, epochs) = (Forces::new(&self.settings), (self.epochs() / 3).min(100));
        super::local::finite(layout::place(
            training.coordinates,
            queries,
            &forces,
            epochs,
            self.seed,
            cx,
        )?)
    }
}
