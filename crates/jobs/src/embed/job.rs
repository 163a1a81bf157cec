//! `levelset embed`.

use std::path::Path;
use std::sync::Arc;

use derive_setters::Setters;
use levelset_core::{Context, Matrix, Result, Vector};
use levelset_io::{Input, OutputFile, TextColumn};
use levelset_manifold::{Embedder, Embedding, Metric};
use levelset_validate::Preservation;
use ndarray::{Axis, concatenate};
use rayon::prelude::*;

use super::input::{EmbeddedData, Labelling};
use super::misplaced::Misplaced;
use super::result::{EMBED, EmbedResult};
use super::sample::Scored;
use super::{page, store};
use crate::job::{DataOptions, PreparationOptions, Rows, ShownOptions, blamed};
use crate::runner::{Destination, Job, Outcome, Run, file_name};

/// Past this many coordinates, the table of metrics is not written.
const MOST_METRIC_COORDINATES: usize = 6;

/// Embeds data.
#[derive(Debug, Clone, Default, Setters)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct EmbedJob {
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(super) source: EmbeddedData,
    /// How to embed.
    #[cfg_attr(feature = "cli", command(flatten))]
    settings: Embedder,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) shown: ShownOptions,
    /// Where the results are written.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) destination: Destination,
}

impl EmbedJob {
    /// Embeds the rows of `data` with the default settings.
    pub fn new(data: impl Into<Input>) -> Self {
        Self {
            source: EmbeddedData { input: data.into(), ..EmbeddedData::default() },
            ..Self::default()
        }
    }

    pub(crate) fn reading_mut(&mut self) -> &mut DataOptions {
        &mut self.source.reading
    }

    pub(crate) fn preparation_mut(&mut self) -> &mut PreparationOptions {
        &mut self.source.preparation
    }
}

impl Job for EmbedJob {
    type Result = EmbedResult;

    const FILES: &[&str] = &[
        "embedding",
        "distortion",
        "metric",
        "pieces",
        "model.json",
        "model.points.npy",
        "model.table.npy",
    ];

    fn inputs(&self) -> Vec<&Input> {
        self.source.files().chain(self.shown.files()).collect()
    }

    fn check(&self) -> Result<()> {
        self.source.check().and_then(|()| self.settings.check())
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<EmbedResult>> {
        let settings =
            &self.settings.clone().with_distance(self.source.distance(self.settings.distance));
        let (data, mut labelling) = self.source.read(cx)?;
        let data = self.source.prepare(data, &mut labelling, cx)?;
        let preservation = Preservation::default().with_seed(settings.seed);
        let scored =
            settings.geometry.then(|| Scored::take(&data, settings.distance, preservation));
        let shown = self.source.shown(&self.shown, &data, &labelling, cx)?;
        let features = page::Features::take(&data, &labelling, run.wants_report);
        let dominant_column = labelling.dominant_column(&data);

        run.compute_on(&labelling.rows);
        let embedding =
            settings.fit(data, cx).map_err(|error| blamed(error, self.source.input.display()))?;
        let scores = scored
            .map(|scored| scored.score(embedding.coordinates.view(), cx))
            .transpose()?
            .flatten();
        let mut findings = embedding.findings.clone();
        findings.notes.splice(0..0, labelling.notes.iter().cloned());
        labelling.rows.renumber(&mut findings.placed_rows);
        labelling.rows.renumber(&mut findings.left_out_rows);
        let result = EmbedResult {
            stamp: EMBED.stamp(),
            rows: embedding.coordinates.nrows(),
            dropped_rows: labelling.rows.dropped().to_vec(),
            distortion: findings.local_distortion.as_ref().map(|local| local.mean),
            preserved: scores.as_ref().map(|scores| scores.preserved.clone()),
            misplaced: embedding
                .misplacement
                .as_ref()
                .map(|by_row| Misplaced::of(by_row, &shown, &labelling.rows))
                .unwrap_or_default(),
            dominant_column,
            eigenvalues: findings.pieces[0].eigenvalues.clone(),
            findings,
            settings: settings.clone(),
            backend: cx.backend().name().to_owned(),
            inputs: self.source.inputs(&labelling),
            files: Vec::new(),
        };
        let mut outcome = Outcome::new(result);
        if !run.wants_files {
            return Ok(outcome);
        }
        outcome.report = run.report(|| {
            page::of_embed(&outcome.result, &embedding, &shown, features, scores.as_ref())
        })?;
        add_files(&mut outcome, embedding, labelling)?;
        Ok(outcome)
    }
}

fn add_files(
    outcome: &mut Outcome<EmbedResult>,
    embedding: Embedding,
    Labelling { names, features, rows, featurizer, recipe, .. }: Labelling,
) -> Result<()> {
    let Embedding { coordinates, metric, misplacement, findings, pieces, model, .. } = embedding;
    let shape = coordinates.dim();
    outcome.add("embedding", rows.table(outcome.result.settings.names(), coordinates));
    if let Some((metric, misplacement)) = metric.zip(misplacement) {
        add_metric(outcome, &rows, &metric, &misplacement, shape);
    }
    if findings.pieces.len() + findings.placed_rows.len() + findings.left_out_rows.len() > 1 {
        let mut table = Matrix::from_shape_fn((shape.0, 2), |(row, column)| match pieces[row] {
            Some(piece) => [f64::from(piece), 1.0][column],
            None => [f64::NAN, 0.0][column],
        });
        findings.placed_rows.iter().for_each(|&row| table[[row, 1]] = 0.0);
        outcome.add("pieces", rows.table(["piece", "fitted"], table));
    }
    let Some(model) = model.map(Arc::new) else { return Ok(()) };
    // Without a header, the model must know the positions of its columns to pass over a counter.
    let is_counter = |column: &TextColumn| column.cells[0].parse::<f64>().is_ok();
    let positions = features.filter(|_| rows.identifiers.iter().any(is_counter));
    let reads = store::Reads { columns: names.or(positions), featurizer, recipe };
    let (json, arrays) = store::outline(Path::new("model.json"), &model, reads)?;
    if let Some([points, table]) = arrays {
        outcome.add(&file_name(points), OutputFile::points(model.clone(), |model| model.parts().1));
        outcome.add(&file_name(table), OutputFile::points(model, |model| model.parts().2.into()));
    }
    outcome.add("model.json", OutputFile::bytes(json));
    Ok(())
}

/// Adds each row's distortion and misplacement, and its metric if that is small.
pub(super) fn add_metric<R>(
    outcome: &mut Outcome<R>,
    rows: &Rows,
    metric: &Metric,
    misplacement: &Vector,
    (count, m): (usize, usize),
) {
    let stretch = metric.stretch();
    let extremes = stretch.select(Axis(1), &[0, metric.rank() - 1]);
    let table = concatenate![
        Axis(1),
        metric.distortion().insert_axis(Axis(1)),
        extremes,
        misplacement.view().insert_axis(Axis(1))
    ];
    outcome.add(
        "distortion",
        rows.table(["distortion", "most_stretch", "least_stretch", "misplacement"], table),
    );
    if m <= MOST_METRIC_COORDINATES {
        let upper: Vec<[usize; 2]> = (0..m).flat_map(|a| (a..m).map(move |b| [a, b])).collect();
        let mut table = Matrix::zeros((count, upper.len()));
        table.axis_iter_mut(Axis(0)).into_par_iter().enumerate().for_each(|(row, mut out)| {
            let metric = metric.at(row);
            out.iter_mut().zip(&upper).for_each(|(out, &at)| *out = metric[at]);
        });
        let names = upper.iter().map(|[a, b]| format!("g_{}_{}", a + 1, b + 1));
        outcome.add("metric", rows.table(names, table));
    }
}
