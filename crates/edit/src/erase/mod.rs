//! Hiding a factor: the least change of a representation after which a probe no longer reads it.

mod map;
mod reset;

use derive_setters::Setters;
use levelset_core::{Context, Error, Event, Matrix, Result, Seed, Setting, TrainedModel, View};
use ndarray::{Axis, s};
use serde::{Deserialize, Serialize};

use crate::autoencoder::Autoencoder;
use crate::codes::{Code, Codes};
use crate::frame::Spectrum;
use crate::probe::{questions, readable};
use crate::snap::Snap;
use crate::surface::Surface;
use crate::{KnownFactors, shuffled};
pub use map::Erasure;
pub(crate) use map::finite;
use map::{Map, Reader};
use reset::Reset;

/// A map passes when its leak is within this of the floor.
const TOLERANCE: f64 = 0.04;
const MAX_STEPS: usize = 1_000_000;

/// How a factor is hidden.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum ErasureMethod {
    /// The one of the others that passes the audit with the least change, or else that leaks least.
    #[default]
    Auto,
    /// The least change that leaves no column correlated with the factor (LEACE).
    Linear,
    /// Takes away what a smooth regression on the factors owes to this one.
    Smoother,
    /// Rebuilds each row from the other factors and a few units that hold the rest.
    Autoencoder,
    /// For classes: the autoencoder, with those units moved to a few centres that all classes use equally.
    Snapped,
}

/// Fits a map that hides one factor in a representation: see [`fit`](Self::fit).
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Eraser {
    /// The factor to hide. The name of a block stands for all its columns.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub factor: String,
    /// How to hide it.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().method, value_enum))]
    pub method: ErasureMethod,
    /// From 0 to 1: how much of their correlation with it the other factors give up. At 0 they stay whole, and
    /// still tell of it. At 1 they no longer do.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().correlated, value_name = "SHARE"))]
    pub correlated: f64,
    /// Steps of the autoencoder's training.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().steps, value_name = "N", help_heading = "Tuning"))]
    pub steps: usize,
    /// The seed of every random choice.
    #[cfg_attr(feature = "cli", arg(from_global))]
    pub seed: Seed,
}

impl Default for Eraser {
    fn default() -> Self {
        Self {
            factor: String::new(),
            method: ErasureMethod::Auto,
            correlated: 0.0,
            steps: 2000,
            seed: Seed::default(),
        }
    }
}

/// One map that was tried.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// Its kind.
    pub method: ErasureMethod,
    /// The squared change of the rows, as a share of their variance.
    pub change: f64,
    /// Its leak, unless a map with less change had passed.
    pub leak: Option<f64>,
}

/// The evidence on a map that hides a factor. Each R² is a probe's, on rows that neither it nor the map was fitted to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ErasureFindings {
    /// The map that was kept.
    pub method: ErasureMethod,
    /// The leak is within 0.04 of the floor. A stronger probe, or one with more rows, may still read more.
    pub passed: bool,
    /// The largest R² with which the factor is read from the mapped rows.
    pub leak: f64,
    /// The same from the other factors alone. No map that keeps those can leak less.
    pub floor: f64,
    /// The same from the rows as they were given.
    pub before: f64,
    /// The rows that the probe learned from.
    pub probe_rows: usize,
    /// The squared change of the rows, as a share of their variance.
    pub change: f64,
    /// Each other factor, with its R² from the rows as they were given, and from the mapped ones.
    pub kept: Vec<(String, f64, f64)>,
    /// Every map, by its change.
    pub attempts: Vec<Attempt>,
}

/// The mapped rows, the map, and the evidence.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EraserFit {
    /// One row for each that was given, with the same columns.
    pub values: Matrix,
    /// The same map, for new rows.
    pub model: Erasure,
    /// How much can still be read.
    pub findings: ErasureFindings,
}

impl Eraser {
    /// For the `factor` of this name.
    pub fn new(factor: impl Into<String>) -> Self {
        Self { factor: factor.into(), ..Self::default() }
    }

    fn check(&self) -> Result<()> {
        if !(0.0..=1.0).contains(&self.correlated) {
            return Err(Error::parameter(
                Setting::new("correlated"),
                self.correlated,
                "from 0 to 1",
            ));
        }
        if !(1..=MAX_STEPS).contains(&self.steps) {
            return Err(Error::parameter(
                Setting::new("steps"),
                self.steps,
                format!("from 1 to {MAX_STEPS}"),
            ));
        }
        Ok(())
    }

    /// The maps that are asked for, fitted to `rows` with the codes `z`. The factor has these `columns`.
    fn maps(
        &self,
        (rows, z): (View, View),
        codes: &Codes,
        columns: &[usize],
        reset: &Reset,
        cx: &Context,
    ) -> Result<Vec<(ErasureMethod, Map)>> {
        use ErasureMethod::{Auto, Linear, Smoother, Snapped};
        let is_classes = matches!((&codes.0[columns[0]], columns), (Code::Classes(_), [_]));
        if self.method == Snapped && !is_classes {
            return Err(Error::parameter(
                Setting::new("method"),
                "snapped",
                "another, since the factor is not classes",
            ));
        }
        let (wants, spectrum) =
            (|method| [Auto, method].contains(&self.method), Spectrum::of(rows, cx)?);
        let mut maps = Vec::new();
        if wants(Linear) {
            maps.push((
                Linear,
                Map::linear(&spectrum, rows, z.select(Axis(1), &reset.own).view(), cx)?,
            ));
        }
        if self.method == Linear {
            return Ok(maps);
        }
        let frame = spectrum.frame();
        let autoencoder = Autoencoder::fit(
            frame.of_rows(rows, cx)?.view(),
            z,
            self.steps,
            self.seed.split(1),
            cx,
        )?;
        let reader = Reader { frame, codes: codes.clone(), autoencoder, reset: reset.clone() };
        if wants(Smoother) {
            let surface =
                Surface::fit(codes, z, spectrum.varying(rows).view(), self.seed.split(2), cx)?;
            maps.push((Smoother, Map::Smoother { reader: reader.clone(), surface }));
        }
        if wants(Snapped) && is_classes {
            let (units, marks) = (reader.read(rows, cx)?.1, z.select(Axis(1), &reset.own));
            // Without units, or with too few distinct ones, there is nothing to snap.
            let snap = match Snap::fit(units.view(), marks.view(), self.seed.split(3), cx) {
                Err(Error::Parameter { .. } | Error::Input(_)) => None,
                snap => Some(snap?),
            };
            maps.push((Snapped, Map::Autoencoder { reader: reader.clone(), snap }));
        }
        if wants(ErasureMethod::Autoencoder) {
            maps.push((ErasureMethod::Autoencoder, Map::Autoencoder { reader, snap: None }));
        }
        Ok(maps)
    }

    /// Hides the factor in `rows`, which are any representation of the rows that the `factors` belong to.
    ///
    /// At most 12,000 random rows are used, of which up to a quarter are kept for the audit. All are mapped.
    ///
    /// # Errors
    /// If there is no such factor, a value is not finite, there are fewer than 100 rows or more than 4,096
    /// columns, or a setting is out of range.
    pub fn fit(&self, rows: View, factors: &KnownFactors, cx: &Context) -> Result<EraserFit> {
        self.check()?;
        factors.check_beside(rows)?;
        let (columns, codes) = (factors.columns_of(&self.factor)?, Codes::of(factors, &[])?);
        let (order, trained) = shuffled(rows.nrows(), self.seed);
        let (sample, z) = (
            rows.select(Axis(0), &order),
            codes.apply(factors.values.select(Axis(0), &order).view()),
        );
        let fitted = (sample.slice(s![..trained, ..]), z.slice(s![..trained, ..]));
        let reset = Reset::fit(&codes, &columns, fitted.1, self.correlated, cx)?;

        let variance = sample.var_axis(Axis(0), 0.0).sum() * sample.nrows() as f64;
        let mut tried = Vec::new();
        for (method, map) in self.maps(fitted, &codes, &columns, &reset, cx)? {
            let mapped = map.apply(sample.view(), &cx.silent())?;
            tried.push((
                Attempt { method, change: (&mapped - &sample).pow2().sum() / variance, leak: None },
                map,
                mapped,
            ));
        }
        tried.sort_by(|a, b| a.0.change.total_cmp(&b.0.change));

        let (answers, seed) = (questions(&codes, &columns, z.view()), self.seed.split(4));
        let leak_of = |rows: View| readable(rows, answers.view(), trained, seed, cx);
        let others = Vec::from_iter((0..z.ncols()).filter(|place| !reset.own.contains(place)));
        let (rest, _) = reset.each(z.view()).next().expect("there are references");
        let (floor, count) = (leak_of(rest.select(Axis(1), &others).view())?, tried.len());
        for (done, (attempt, _, mapped)) in tried.iter_mut().enumerate() {
            cx.step(Event::new("probing", done, count))?;
            if *attempt.leak.insert(leak_of(mapped.view())?) <= floor + TOLERANCE {
                break;
            }
        }
        let attempts = Vec::from_iter(tried.iter().map(|own| own.0.clone()));
        // Probing ends at the first that passes, which then leaks least.
        let probed = tried
            .into_iter()
            .filter_map(|(attempt, map, mapped)| Some((attempt.leak?, attempt, map, mapped)));
        let (leak, Attempt { method, change, .. }, map, mapped) =
            probed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("one was probed");

        let [given, left] = [&sample, &mapped].map(|rows| {
            crate::probe::each_factor(rows.view(), &codes, z.view(), trained, seed, cx)
        });
        let (given, left) = (given?, left?);
        let before = columns.iter().map(|&column| given[column]).fold(leak, f64::max);
        let kept = (0..codes.0.len()).filter(|column| !columns.contains(column));
        let kept = kept
            .map(|column| (factors.names[column].clone(), given[column], left[column]))
            .collect();
        let passed = leak <= floor + TOLERANCE;
        let findings = ErasureFindings {
            method,
            passed,
            leak,
            floor,
            before,
            probe_rows: trained,
            change,
            kept,
            attempts,
        };
        let model = Erasure::new(map, rows.ncols());
        Ok(EraserFit { values: model.eval(rows, cx)?, model, findings })
    }
}
