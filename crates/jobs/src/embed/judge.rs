//! `levelset distortion`.

use levelset_core::{Context, Message, Result};
use levelset_io::{Dataset, Input};
use levelset_manifold::Distortion;
use levelset_validate::Preservation;

use super::input::Source;
use super::job::{file_setters, write_metric};
use super::misplaced::Misplaced;
use super::page;
use super::result::{DISTORTION, DistortionResult};
use super::sample::Scored;
use super::shown::Shown;
use crate::Destination;
use crate::job::{Rows, side_options, start_reading};

/// Judges anyone's embedding of a data file.
#[derive(Debug, Clone)]
pub struct DistortionJob {
    source: Source,
    embedding: Input,
    embedding_columns: Vec<String>,
    settings: Distortion,
    preservation: Preservation,
    destination: Option<Destination>,
}

impl DistortionJob {
    /// Judges the table `embedding`, whose rows are those of `data`.
    pub fn new(data: impl Into<Input>, embedding: impl Into<Input>) -> Self {
        Self {
            source: Source { input: data.into(), ..Source::default() },
            embedding: embedding.into(),
            embedding_columns: Vec::new(),
            settings: Distortion::default(),
            preservation: Preservation::default(),
            destination: None,
        }
    }

    file_setters!();

    /// Takes these columns of the embedding as its coordinates.
    #[must_use]
    pub fn with_embedding_columns(mut self, columns: Vec<String>) -> Self {
        self.embedding_columns = columns;
        self
    }

    /// Measures the local distortion with these settings.
    #[must_use]
    pub fn with_settings(mut self, settings: Distortion) -> Self {
        self.settings = settings;
        self
    }

    /// Scores neighbourhoods with these settings.
    #[must_use]
    pub fn with_preservation(mut self, preservation: Preservation) -> Self {
        self.preservation = preservation;
        self
    }

    /// Reads, measures and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<DistortionResult> {
        let (settings, to) = (&self.settings, self.destination.as_ref());
        let inputs = self.source.files().chain([&self.embedding]);
        let mut output = Destination::prepare(to, inputs, &["distortion", "metric"])?;
        start_reading(cx)?;
        let (data, mut labelling) = self.source.read(cx)?;
        let (rows, columns) = (&mut labelling.rows, &self.embedding_columns);
        let mut embedding = rows.read_beside(&self.embedding, &side_options(columns), cx)?;
        without_identifiers(&mut embedding, rows, columns);
        let names = embedding.names.as_deref().unwrap_or(columns);
        rows.require_all(self.embedding.name(), embedding.values.view(), names)?;
        embedding.values = rows.keep(embedding.values);
        let data = labelling.keep(data)?;
        let files = format!("{} with {}", self.source.input.display(), self.embedding.display());
        let blame = |error| labelling.blame(error, &files);
        let scored = Scored::take(&data, settings.distance, self.preservation.clone());
        let shown = Shown::take(&self.source, &data, &labelling, to, settings.seed, cx)?;
        let dominant_column = labelling.dominant_column(&data);

        let y = embedding.values.view();
        let geometry = settings.measure(data, y, cx).map_err(blame)?;
        let scores = scored.score(y, cx)?;
        let mut result = DistortionResult {
            stamp: DISTORTION.stamp(),
            rows: y.nrows(),
            dropped_rows: labelling.rows.dropped().to_vec(),
            n_components: y.ncols(),
            distortion: geometry.distortion.mean,
            preserved: scores.as_ref().map(|scores| scores.preserved.clone()),
            placement: Some(geometry.placement),
            misplaced: Misplaced::of(&geometry.misplacement, &shown, &labelling.rows),
            dominant_column,
            local_distortion: geometry.distortion,
            intrinsic_dim: geometry.intrinsic_dim,
            dimension_curve: geometry.dimension_curve,
            search: geometry.search,
            repeated_rows: geometry.repeated_rows,
            parted_rows: geometry.parted_rows,
            notes: [&labelling.notes[..], &embedding.notes]
                .concat()
                .iter()
                .map(Message::from)
                .collect(),
            settings: settings.clone(),
            backend: cx.backend().name().to_owned(),
            inputs: self.source.inputs(&labelling),
            embedding: self.embedding.display().to_string(),
            files: Vec::new(),
        };
        let Some(to) = to else { return Ok(result) };

        write_metric(
            &mut output,
            to,
            &labelling.rows,
            &geometry.metric,
            &geometry.misplacement,
            y.dim(),
        )?;
        result.files = to.files(&output);
        let measured = (&geometry.metric, &geometry.misplacement);
        let page = || page::of_distortion(&result, &embedding, measured, shown, scores.as_ref());
        let notes = to.save(output, &result, page, cx)?.record(&mut result.stamp);
        result.notes.extend(notes);
        Ok(result)
    }
}

/// An embedding's file repeats the data's identifiers, and those that are numbers are no coordinates.
fn without_identifiers(embedding: &mut Dataset, rows: &Rows, chosen: &[String]) {
    if chosen.is_empty() {
        embedding.retain_features(|name| rows.identifiers.iter().all(|column| column.name != name));
    }
}
