//! The dimension, and the size of neighbourhood that shows it.

use levelset_core::stats::median;
use levelset_core::{Context, Error, Result, Setting};
use rayon::prelude::*;

use crate::scene::Scene;
use crate::{DimensionSource, Explainer};

const PROBES: usize = 100;
const FEWEST_NEIGHBORS: usize = 25;
const MOST_NEIGHBORS: usize = 2000;
/// The largest dimension that is looked for.
const LARGEST_GUESS: usize = 12;
/// Ratios of successive local variances that show a tangent space, and that hint at one.
const CLEAR_GAP: f64 = 5.0;
const WEAK_GAP: f64 = 2.0;

pub(crate) struct Scale {
    pub(crate) dim: usize,
    pub(crate) source: DimensionSource,
    pub(crate) neighbors: usize,
    pub(crate) spectrum: Vec<f64>,
}

struct Spectrum {
    neighbors: usize,
    shares: Vec<f64>,
    /// Entry j is the median ratio of variance j to the next.
    gaps: Vec<f64>,
}

impl Spectrum {
    fn gap(&self, dim: usize) -> f64 {
        self.gaps.get(dim - 1).copied().unwrap_or(0.0)
    }

    /// With fewer than three neighbours per dimension, sampling alone makes gaps.
    fn guesses(&self) -> impl Iterator<Item = usize> + use<> {
        1..=self.gaps.len().min(LARGEST_GUESS).min(self.neighbors / 3)
    }
}

fn spectra(
    scene: &Scene,
    sizes: &[usize],
    count: usize,
    settings: &Explainer,
    cx: &Context,
) -> Result<Vec<Spectrum>> {
    let probes = settings.seed.random().distinct(scene.len(), PROBES);
    let lists = scene.neighbors(&probes, sizes[sizes.len() - 1], cx)?;
    let spectrum = |&neighbors: &usize| {
        cx.check_cancelled()?;
        let variances = (0..probes.len()).into_par_iter().map(|i| {
            let (members, distances) = lists.row(i);
            Ok(scene.patch(&members[..neighbors], &distances[..neighbors], count, cx)?.variances)
        });
        let mut shares = variances.collect::<Result<Vec<_>>>()?;
        shares.retain(|found| found[0] > 0.0);
        for found in &mut shares {
            *found = found.mapv(|variance| (variance / found[0]).max(1e-14));
        }
        let gap = |j: usize| median(shares.iter().map(|at| at[j - 1] / at[j]));
        Ok(Spectrum {
            neighbors,
            gaps: (1..count).map(gap).collect(),
            shares: (0..count).map(|j| median(shares.iter().map(|at| at[j]))).collect(),
        })
    };
    sizes.iter().map(spectrum).collect()
}

/// The first clear gap at the finest scale that has one. The largest gap may only mark the end of
/// the subspace that the manifold curves in.
fn guess(spectra: &[Spectrum], columns: usize) -> (usize, DimensionSource) {
    let gaps = || spectra.iter().flat_map(|at| at.guesses().map(move |dim| (dim, at.gap(dim), at)));
    if let Some((dim, ..)) = gaps().find(|(_, gap, _)| *gap >= CLEAR_GAP) {
        return (dim, DimensionSource::Gap);
    }
    let steady = spectra[spectra.len() - 1].neighbors.min(2 * FEWEST_NEIGHBORS);
    match gaps().filter(|(.., at)| at.neighbors >= steady).max_by(|a, b| a.1.total_cmp(&b.1)) {
        Some((dim, gap, _)) if gap >= WEAK_GAP || columns > LARGEST_GUESS => {
            (dim, DimensionSource::WeakGap)
        }
        _ => (columns.min(LARGEST_GUESS), DimensionSource::Columns),
    }
}

pub(crate) fn check_rows(rows: usize, dim: usize) -> Result<()> {
    let least = (dim + 2).max(8);
    if rows >= least {
        return Ok(());
    }
    Err(Error::input(format!(
        "too few rows or frames ({rows}) for tangent spaces; give at least {least}, and hundreds if you can"
    )))
}

impl Scale {
    /// `noisy` data, such as a molecule's, gets the widest neighbourhoods.
    pub(crate) fn find(
        scene: &Scene,
        known: Option<(usize, DimensionSource)>,
        noisy: bool,
        settings: &Explainer,
        cx: &Context,
    ) -> Result<Self> {
        let (rows, columns) = scene.points.dim();
        let dim = known.map_or(1, |(dim, _)| dim);
        if dim > columns {
            let expected = format!("at most the number of columns ({columns})");
            return Err(Error::parameter(Setting::new("intrinsic_dim"), dim, expected));
        }
        check_rows(rows, dim)?;
        if let Some(k) = settings.n_neighbors.filter(|k| !(dim + 2..=rows).contains(k)) {
            let expected = format!("from {} to the number of rows ({rows})", dim + 2);
            return Err(Error::parameter(Setting::new("n_neighbors"), k, expected));
        }
        let widest = ((4.0 * (rows as f64).sqrt()) as usize).min(MOST_NEIGHBORS).min(rows / 3);
        let widest = widest.max(3 * dim + 1).max(6).min(rows);
        let sizes: Vec<usize> = match settings.n_neighbors {
            Some(k) => vec![k],
            None if noisy => vec![widest],
            None => std::iter::successors(Some(FEWEST_NEIGHBORS.max(3 * dim)), |k| Some(2 * k))
                .take_while(|&k| k < widest)
                .chain([widest])
                .collect(),
        };
        let count = (known.map_or(LARGEST_GUESS, |_| dim + 3) + 1).min(columns);
        let spectra = spectra(scene, &sizes, count, settings, cx)?;
        let (dim, source) = known.unwrap_or_else(|| guess(&spectra, columns));
        let usable = || spectra.iter().filter(|at| at.neighbors >= 3 * dim);
        let chosen = usable()
            .find(|at| at.gap(dim) >= CLEAR_GAP || dim == columns && at.shares[dim - 1] > 1e-9)
            .or_else(|| usable().max_by(|a, b| a.gap(dim).total_cmp(&b.gap(dim))))
            .unwrap_or(&spectra[spectra.len() - 1]);
        Ok(Self { dim, source, neighbors: chosen.neighbors, spectrum: chosen.shares.clone() })
    }
}
