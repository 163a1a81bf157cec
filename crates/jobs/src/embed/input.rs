//! The data that is embedded or judged.

use derive_setters::Setters;
use levelset_core::{Context, Csr, Error, Message, Result, Setting, message};
use levelset_explain::Featurizer;
use levelset_graph::Distance;
use levelset_io::{Input, PointTable, feature_names, read_points, read_sparse_table};
use levelset_manifold::Data;
use serde::{Deserialize, Serialize};

use crate::DominantColumn;
use crate::job::{DataOptions, Rows, messages};
use crate::molecule::TrajectoryOptions;

/// The distance between rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum RowMetric {
    /// The usual one.
    #[default]
    Euclidean,
    /// The distance between rows scaled to unit length.
    Cosine,
    /// The data is a square matrix of distances, sparse or dense.
    Precomputed,
}

/// The data that `embed` and `distortion` read, and what their reports show of it.
#[derive(Debug, Clone, Default, Setters)]
#[setters(
    prefix = "with_",
    generate_delegates(ty = "super::DistortionJob", field = "source"),
    generate_delegates(ty = "super::EmbedJob", field = "source")
)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(super) struct EmbeddedData {
    /// The rows: a table, an array, a sparse matrix or a trajectory.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(id = "data", value_name = "DATA"))]
    pub(super) input: Input,
    /// The distance between rows.
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub(super) metric: RowMetric,
    /// Colours the report by these columns of the data, or by those of a table with its rows, and summarises the
    /// misplacement by their groups.
    #[setters(rename = "with_colors")]
    #[cfg_attr(feature = "cli", arg(long = "color", alias = "colour", value_name = "NAME|FILE"))]
    pub(super) colours: Vec<Input>,
    /// Shows these columns of the data, or those of a table with its rows, in the report's tooltips.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME|FILE"))]
    pub(super) hover: Vec<Input>,
    /// How a trajectory is read.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(super) trajectory: TrajectoryOptions,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(super) reading: DataOptions,
}

/// What a result records of its data.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Inputs {
    pub(super) data: String,
    pub(super) features: Option<Vec<String>>,
    pub(super) precomputed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) trajectory: Option<TrajectoryOptions>,
}

/// What a file holds beside its numbers.
#[derive(Default)]
pub(super) struct Labelling {
    pub(super) names: Option<Vec<String>>,
    /// Those names or, without a header, the features' positions in the file.
    pub(super) features: Option<Vec<String>>,
    pub(super) rows: Rows,
    pub(super) notes: Vec<Message>,
    /// What made the rows, if they are a trajectory's frames.
    pub(super) featurizer: Option<Featurizer>,
}

impl EmbeddedData {
    /// The distance that the metric asks for, or else the `settings`' own.
    pub(super) fn distance(&self, settings: Distance) -> Distance {
        if self.metric == RowMetric::Cosine { Distance::Cosine } else { settings }
    }

    fn is_precomputed(&self) -> bool {
        self.metric == RowMetric::Precomputed
    }

    /// The files that must not be overwritten.
    pub(super) fn files(&self) -> impl Iterator<Item = &Input> {
        let colours = self.colours.iter().chain(&self.hover).filter(|input| input.is_stored());
        colours.chain(&self.trajectory.topology).chain([&self.input])
    }

    /// Every row of the data. [`Labelling::keep`] then drops those that are incomplete.
    pub(super) fn read(&self, cx: &Context) -> Result<(Data, Labelling)> {
        let rows = |count| Rows::new(self.input.name(), count, self.reading.drop_incomplete);
        if let Some((featurizer, x, notes)) =
            self.trajectory.features(&self.input, &self.reading.columns, cx)?
        {
            if self.is_precomputed() {
                let fault = message![
                    "a trajectory is not a matrix of distances; leave out ",
                    Setting::new("metric")
                ];
                return Err(Error::input(fault).within(self.input.display()));
            }
            let (names, featurizer) = (Some(featurizer.names()), Some(featurizer));
            let rows = rows(x.nrows());
            return Ok((
                x.into(),
                Labelling { features: names.clone(), names, rows, notes, featurizer },
            ));
        }
        if self.is_precomputed() {
            if !self.reading.columns.is_empty() {
                return Err(Error::input(message![
                    "a matrix of distances has no columns to pick; leave out ",
                    Setting::new("columns")
                ]));
            }
            let (distances, identifiers, notes) = read_sparse_table(&self.input, cx)?;
            let rows = rows(distances.shape().0).with_table(identifiers, Default::default());
            return Ok((
                Data::Distances(distances),
                Labelling { rows, notes: messages(notes), ..Labelling::default() },
            ));
        }
        let options = self.reading.for_reader().with_measurements_only(true);
        let PointTable { points, names, identifiers, notes, empty_rows, .. } =
            read_points(&self.input, &options, cx)?;
        let view = points.view();
        let features = Some(feature_names(
            names.as_deref(),
            &identifiers,
            &self.reading.columns,
            view.ncols(),
        ));
        let mut rows = rows(view.nrows()).with_table(identifiers, empty_rows);
        rows.drop_incomplete(view, names.as_deref())?;
        Ok((
            points.into(),
            Labelling { names, features, rows, notes: messages(notes), featurizer: None },
        ))
    }

    pub(super) fn inputs(&self, labelling: &Labelling) -> Inputs {
        let data = self.input.display().to_string();
        let trajectory = labelling.featurizer.as_ref().map(|_| self.trajectory.clone());
        Inputs {
            data,
            features: labelling.features.clone(),
            precomputed: self.is_precomputed(),
            trajectory,
        }
    }
}

impl Labelling {
    /// `data` without the dropped rows, which are noted.
    pub(super) fn keep(&mut self, data: Data) -> Result<Data> {
        let rows = &self.rows;
        self.notes.extend(messages(rows.note()));
        Ok(match data {
            Data::Points(points) => rows.keep_points(points).into(),
            // The fit refuses a matrix that is not square.
            Data::Distances(all) if !rows.dropped().is_empty() && all.shape().1 == rows.total() => {
                let kept: Vec<usize> = rows.kept().collect();
                Data::Distances(Csr::from_rows(kept.len(), kept.len(), |i, entries| {
                    let own = all.entries(kept[i]).filter(|entry| rows.is_kept(entry.0));
                    entries.extend(own.map(|(j, distance)| (rows.among_kept(j) as u32, distance)));
                })?)
            }
            data => data,
        })
    }

    /// The feature of `data` that decides its distances, if one does.
    pub(super) fn dominant_column(&self, data: &Data) -> Option<DominantColumn> {
        let Data::Points(points) = data else { return None };
        DominantColumn::of(points.view(), self.features.as_ref()?)
    }
}
