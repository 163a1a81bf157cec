//! `levelset embed`.

use levelset_core::{Context, Event, Matrix, Result, Vector};
use levelset_io::{Input, Output};
use levelset_manifold::{Embedder, Embedding, Metric};
use levelset_validate::Preservation;
use ndarray::{Axis, concatenate};
use rayon::prelude::*;

use super::input::{Labelling, Source};
use super::misplaced::Misplaced;
use super::result::{EMBED, EmbedResult};
use super::sample::Scored;
use super::shown::Shown;
use super::{page, store};
use crate::Destination;
use crate::job::{Rows, start_reading};

/// Past this many coordinates, the table of metrics is not written.
const MOST_METRIC_COORDINATES: usize = 6;
const FILES: [&str; 7] = [
    "embedding",
    "distortion",
    "metric",
    "pieces",
    "model.json",
    "model.points.npy",
    "model.table.npy",
];

/// Embeds a data file.
#[derive(Debug, Clone)]
pub struct EmbedJob {
    source: Source,
    settings: Embedder,
    destination: Option<Destination>,
}

/// The setters of a job's [`Source`] and [`Destination`].
macro_rules! file_setters {
    () => {
        /// Takes these columns as the features, in this order.
        #[must_use]
        pub fn with_columns(mut self, columns: Vec<String>) -> Self {
            self.source.columns = columns;
            self
        }

        crate::job::drop_incomplete_setter!(source.drop_incomplete);

        /// Reads the data as a square matrix of distances, sparse or dense.
        #[must_use]
        pub fn with_precomputed(mut self, precomputed: bool) -> Self {
            self.source.precomputed = precomputed;
            self
        }

        /// Reads a trajectory in this way.
        #[must_use]
        pub fn with_trajectory(mut self, trajectory: crate::molecule::TrajectoryOptions) -> Self {
            self.source.trajectory = trajectory;
            self
        }

        /// Shows these in the report's tooltips: columns of the data, or tables with its rows.
        #[must_use]
        pub fn with_hover(
            mut self,
            hover: impl IntoIterator<Item = impl Into<levelset_io::Input>>,
        ) -> Self {
            self.source.hover = hover.into_iter().map(Into::into).collect();
            self
        }

        /// Offers the same first as the report's colours, and summarises the misplacement by their groups.
        #[must_use]
        pub fn with_colors(
            mut self,
            colors: impl IntoIterator<Item = impl Into<levelset_io::Input>>,
        ) -> Self {
            self.source.colours = colors.into_iter().map(Into::into).collect();
            self
        }

        /// Writes the results there.
        #[must_use]
        pub fn with_destination(mut self, destination: Destination) -> Self {
            self.destination = Some(destination);
            self
        }
    };
}
pub(super) use file_setters;

impl EmbedJob {
    /// Embeds the rows of `data` with the default settings.
    pub fn new(data: impl Into<Input>) -> Self {
        let source = Source { input: data.into(), ..Source::default() };
        Self { source, settings: Embedder::default(), destination: None }
    }

    file_setters!();

    /// Uses these settings.
    #[must_use]
    pub fn with_settings(mut self, settings: Embedder) -> Self {
        self.settings = settings;
        self
    }

    /// Reads, embeds and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<EmbedResult> {
        let (settings, to) = (&self.settings, self.destination.as_ref());
        settings.check()?;
        let mut output = Destination::prepare(to, self.source.files(), &FILES)?;
        start_reading(cx)?;
        let (data, mut labelling) = self.source.read(cx)?;
        let data = labelling.keep(data)?;
        let preservation = Preservation::default().with_seed(settings.seed);
        let scored =
            settings.geometry.then(|| Scored::take(&data, settings.distance, preservation));
        let shown = Shown::take(&self.source, &data, &labelling, to, settings.seed, cx)?;
        let dominant_column = labelling.dominant_column(&data);

        let embedding = settings
            .fit(data, cx)
            .map_err(|error| labelling.blame(error, self.source.input.display()))?;
        let scores = scored
            .map(|scored| scored.score(embedding.coordinates.view(), cx))
            .transpose()?
            .flatten();
        let mut findings = embedding.findings.clone();
        findings.notes.splice(0..0, labelling.notes.iter().map(Into::into));
        labelling.rows.renumber(&mut findings.placed_rows);
        labelling.rows.renumber(&mut findings.left_out_rows);
        let mut result = EmbedResult {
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
        let Some(to) = to else { return Ok(result) };

        cx.step(Event::new("writing", 0, 1))?;
        self.write_tables(&mut output, to, &embedding, &labelling)?;
        result.files = to.files(&output);
        let page = || page::of_embed(&result, &embedding, shown, scores.as_ref());
        let notes = to.save(output, &result, page, cx)?.record(&mut result.stamp);
        result.findings.notes.extend(notes);
        Ok(result)
    }

    fn write_tables(
        &self,
        output: &mut Output,
        to: &Destination,
        embedding: &Embedding,
        Labelling { names, features, rows, featurizer, .. }: &Labelling,
    ) -> Result<()> {
        let y = embedding.coordinates.view();
        rows.write(output, &to.table("embedding"), &self.settings.names(), y)?;
        if let Some((metric, misplacement)) =
            embedding.metric.as_ref().zip(embedding.misplacement.as_ref())
        {
            write_metric(output, to, rows, metric, misplacement, y.dim())?;
        }
        let findings = &embedding.findings;
        if findings.pieces.len() + findings.placed_rows.len() + findings.left_out_rows.len() > 1 {
            let mut table = Matrix::from_shape_fn((y.nrows(), 2), |(row, column)| match embedding
                .pieces[row]
            {
                Some(piece) => [f64::from(piece), 1.0][column],
                None => [f64::NAN, 0.0][column],
            });
            findings.placed_rows.iter().for_each(|&row| table[[row, 1]] = 0.0);
            rows.write(
                output,
                &to.table("pieces"),
                &["piece", "fitted"].map(String::from),
                table.view(),
            )?;
        }
        if let Some(model) = &embedding.model {
            // Without a header, the model must know the positions of its columns to pass over a counter.
            let is_counter =
                |column: &levelset_io::TextColumn| column.cells[0].parse::<f64>().is_ok();
            let positions = features.clone().filter(|_| rows.identifiers.iter().any(is_counter));
            let reads = store::Reads {
                columns: names.clone().or(positions),
                featurizer: featurizer.clone(),
            };
            store::write(output, &to.file("model.json"), model, reads)?;
        }
        Ok(())
    }
}

/// Stages each row's distortion and misplacement, and its metric if that is small.
pub(super) fn write_metric(
    output: &mut Output,
    to: &Destination,
    rows: &Rows,
    metric: &Metric,
    misplacement: &Vector,
    (count, m): (usize, usize),
) -> Result<()> {
    let stretch = metric.stretch();
    let extremes = stretch.select(Axis(1), &[0, metric.rank() - 1]);
    let table = concatenate![
        Axis(1),
        metric.distortion().insert_axis(Axis(1)),
        extremes,
        misplacement.view().insert_axis(Axis(1))
    ];
    let names = ["distortion", "most_stretch", "least_stretch", "misplacement"].map(String::from);
    rows.write(output, &to.table("distortion"), &names, table.view())?;
    if m <= MOST_METRIC_COORDINATES {
        let upper: Vec<[usize; 2]> = (0..m).flat_map(|a| (a..m).map(move |b| [a, b])).collect();
        let mut table = Matrix::zeros((count, upper.len()));
        table.axis_iter_mut(Axis(0)).into_par_iter().enumerate().for_each(|(row, mut out)| {
            let metric = metric.at(row);
            out.iter_mut().zip(&upper).for_each(|(out, &at)| *out = metric[at]);
        });
        let names: Vec<String> =
            upper.iter().map(|[a, b]| format!("g_{}_{}", a + 1, b + 1)).collect();
        rows.write(output, &to.table("metric"), &names, table.view())?;
    }
    Ok(())
}
