//! `levelset distortion`.

use derive_setters::Setters;
use levelset_core::{Context, Result};
use levelset_io::{Dataset, Input};
use levelset_manifold::Distortion;
use levelset_validate::Preservation;

use super::input::EmbeddedData;
use super::job::add_metric;
use super::misplaced::Misplaced;
use super::page;
use super::result::{DISTORTION, DistortionResult};
use super::sample::Scored;
use crate::job::{
    DataOptions, PreparationOptions, Rows, ShownOptions, blamed, messages, side_options,
};
use crate::runner::{Destination, Job, Outcome, Run};

/// Judges anyone's embedding of a data file.
#[derive(Debug, Clone, Default, Setters)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct DistortionJob {
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(super) source: EmbeddedData,
    /// The coordinates of the data's rows, in the same order.
    #[setters(skip)]
    embedding: Input,
    /// Takes only these columns of the embedding as its coordinates.
    #[cfg_attr(feature = "cli", arg(long, value_delimiter = ',', value_name = "A,B"))]
    embedding_columns: Vec<String>,
    /// How the local distortion is measured. Its seed serves for the scores too.
    #[cfg_attr(feature = "cli", command(flatten))]
    settings: Distortion,
    /// How neighbourhoods are scored.
    #[cfg_attr(feature = "cli", command(flatten))]
    preservation: Preservation,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) shown: ShownOptions,
    /// Where the results are written.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) destination: Destination,
}

impl DistortionJob {
    /// Judges the table `embedding`, whose rows are those of `data`.
    pub fn new(data: impl Into<Input>, embedding: impl Into<Input>) -> Self {
        let source = EmbeddedData { input: data.into(), ..EmbeddedData::default() };
        Self { source, embedding: embedding.into(), ..Self::default() }
    }

    pub(crate) fn reading_mut(&mut self) -> &mut DataOptions {
        &mut self.source.reading
    }

    pub(crate) fn preparation_mut(&mut self) -> &mut PreparationOptions {
        &mut self.source.preparation
    }
}

impl Job for DistortionJob {
    type Result = DistortionResult;

    const FILES: &[&str] = &["distortion", "metric"];

    fn inputs(&self) -> Vec<&Input> {
        self.source.files().chain(self.shown.files()).chain([&self.embedding]).collect()
    }

    fn check(&self) -> Result<()> {
        self.source.check()
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<DistortionResult>> {
        let settings =
            &self.settings.clone().with_distance(self.source.distance(self.settings.distance));
        let (data, mut labelling) = self.source.read(cx)?;
        let (rows, columns) = (&mut labelling.rows, &self.embedding_columns);
        let mut embedding = rows.read_beside(&self.embedding, &side_options(columns), cx)?;
        without_identifiers(&mut embedding, rows, columns);
        let names = embedding.names.as_deref().unwrap_or(columns);
        rows.require_all(self.embedding.name(), embedding.values.view(), names)?;
        embedding.values = rows.keep(embedding.values);
        let data = self.source.prepare(data, &mut labelling, cx)?;
        let files = format!("{} with {}", self.source.input.display(), self.embedding.display());

        let scored = Scored::take(
            &data,
            settings.distance,
            self.preservation.clone().with_seed(settings.seed),
        );
        let shown = self.source.shown(&self.shown, &data, &labelling, cx)?;
        let features = page::Features::take(&data, &labelling, run.wants_report);
        let dominant_column = labelling.dominant_column(&data);

        let y = embedding.values.view();
        run.compute_on(&labelling.rows);
        let geometry = settings.measure(data, y, cx).map_err(|error| blamed(error, &files))?;
        let scores = scored.score(y, cx)?;
        let result = DistortionResult {
            stamp: DISTORTION.stamp(),
            rows: y.nrows(),
            dropped_rows: labelling.rows.dropped().to_vec(),
            n_components: y.ncols(),
            distortion: geometry.distortion.mean,
            preserved: scores.as_ref().map(|scores| scores.preserved.clone()),
            placement: Some(geometry.placement.clone()),
            misplaced: Misplaced::of(&geometry.misplacement, &shown, &labelling.rows),
            dominant_column,
            local_distortion: geometry.distortion.clone(),
            intrinsic_dim: geometry.intrinsic_dim,
            dimension_curve: geometry.dimension_curve.clone(),
            search: geometry.search,
            repeated_rows: geometry.repeated_rows,
            parted_rows: geometry.parted_rows,
            notes: [labelling.notes.clone(), messages(embedding.notes.clone())].concat(),
            settings: settings.clone(),
            backend: cx.backend().name().to_owned(),
            inputs: self.source.inputs(&labelling),
            embedding: self.embedding.display().to_string(),
            files: Vec::new(),
        };
        let mut outcome = Outcome::new(result);
        if !run.wants_files {
            return Ok(outcome);
        }
        outcome.report = run.report(|| {
            page::of_distortion(
                &outcome.result,
                &embedding,
                &geometry,
                &shown,
                features,
                scores.as_ref(),
            )
        })?;
        add_metric(
            &mut outcome,
            &labelling.rows,
            &geometry.metric,
            &geometry.misplacement,
            y.dim(),
        );
        Ok(outcome)
    }
}

/// An embedding's file repeats the data's identifiers, and those that are numbers are no coordinates.
fn without_identifiers(embedding: &mut Dataset, rows: &Rows, chosen: &[String]) {
    if chosen.is_empty() {
        embedding.retain_features(|name| rows.identifiers.iter().all(|column| column.name != name));
    }
}
