//! UMAP (McInnes, Healy and Melville, 2018), with the same bits on any number of threads.

mod coarse;
mod curve;
mod edges;
mod forces;
mod layout;
mod memberships;
mod start;

use derive_setters::Setters;
use levelset_core::batch::check_shape;
use levelset_core::{Context, Error, Matrix, Result, Seed, Setting};
use serde::{Deserialize, Serialize};

use super::{Fit, Piece, Query, Training};
use forces::Forces;

/// The settings of UMAP's layout, with the names and defaults of umap-learn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Umap {
    /// The distance within which UMAP counts embedded rows as alike, from 0 to the spread.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().min_dist, help_heading = "Tuning"))]
    pub min_dist: f64,
    /// The distance over which that likeness then fades, from 0.001 to 1,000.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().spread, help_heading = "Tuning"))]
    pub spread: f64,
    /// UMAP's passes over the graph. By default 500 up to 10,000 rows, and 200 beyond.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Tuning"))]
    pub n_epochs: Option<usize>,
    /// UMAP's first step of Adam, which falls to 0.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().learning_rate, help_heading = "Tuning"))]
    pub learning_rate: f64,
    /// Random rows that repel a row in UMAP, for each unit of its edges' weight.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().negative_sample_rate, value_name = "N", help_heading = "Tuning"))]
    pub negative_sample_rate: usize,
    /// The weight of each repelling row.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().repulsion_strength, help_heading = "Tuning"))]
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
            Err(Error::parameter(Setting::new(name), value, format!("from {low} to {high}{limit}")))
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
