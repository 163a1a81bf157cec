//! `levelset distortion`.

use std::path::PathBuf;

use levelset_core::{Context, Error, Result};
use levelset_io::{ReadOptions, read_dataset};
use levelset_manifold::Distortion;
use levelset_validate::Preservation;

use super::input::Source;
use super::job::{file_setters, write_metric};
use super::page;
use super::result::{DISTORTION, DistortionResult};
use super::sample::{Scored, Shown};
use crate::Destination;
use crate::job::check_order;

/// Judges anyone's embedding of a data file.
#[derive(Debug, Clone)]
pub struct DistortionJob {
    source: Source,
    embedding: PathBuf,
    embedding_columns: Vec<String>,
    settings: Distortion,
    preservation: Preservation,
    destination: Option<Destination>,
}

impl DistortionJob {
    /// Judges the table `embedding`, whose rows are those of `data`.
    pub fn new(data: impl Into<PathBuf>, embedding: impl Into<PathBuf>) -> Self {
        Self {
            source: Source { path: data.into(), ..Source::default() },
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
        let inputs = [self.source.files(), vec![self.embedding.clone()]].concat();
        let mut output = Destination::prepare(to, &inputs, &["distortion", "metric"])?;
        let (data, labelling) = self.source.read(cx)?;
        let embedding = read_dataset(
            &self.embedding,
            &ReadOptions::default().with_columns(self.embedding_columns.clone()),
        )?;
        let blame = |error: Error| match error {
            Error::Parameter { .. } => error,
            _ => error.within(format!(
                "{} with {}",
                self.source.path.display(),
                self.embedding.display()
            )),
        };
        check_order(&labelling.identifiers, &embedding.identifiers, "the embedding")
            .map_err(blame)?;
        let scored = Scored::take(&data, settings.distance, self.preservation.clone());
        let shown = to
            .filter(|to| to.report)
            .map(|_| Shown::take(&self.source, &data, &labelling, settings.seed))
            .transpose()?;

        let y = embedding.values.view();
        let geometry = settings.measure(data, y, cx).map_err(blame)?;
        let scores = scored.score(y, cx)?;
        let mut result = DistortionResult {
            stamp: DISTORTION.stamp(),
            rows: y.nrows(),
            n_components: y.ncols(),
            distortion: geometry.distortion.mean,
            preserved: scores.as_ref().map(|scores| scores.preserved.clone()),
            local_distortion: geometry.distortion,
            intrinsic_dim: geometry.intrinsic_dim,
            dimension_curve: geometry.dimension_curve,
            search: geometry.search,
            repeated_rows: geometry.repeated_rows,
            parted_rows: geometry.parted_rows,
            notes: labelling.notes.clone(),
            settings: settings.clone(),
            backend: cx.backend().name().to_owned(),
            inputs: self.source.inputs(&labelling),
            embedding: self.embedding.display().to_string(),
            files: Vec::new(),
        };
        result
            .notes
            .extend(embedding.notes.iter().filter(|note| !labelling.notes.contains(note)).cloned());
        let Some(to) = to else { return Ok(result) };

        write_metric(&mut output, to, &labelling.identifiers, &geometry.metric, y.dim())?;
        result.files = to.files(&output);
        let page = || {
            let shown = shown.expect("it was taken for the report");
            page::of_distortion(&result, &embedding, &geometry.metric, shown, scores.as_ref())
        };
        let notes = to.save(output, &result, page, cx)?;
        result.notes.extend(notes);
        Ok(result)
    }
}
