//! The data that is embedded or judged.

use levelset_core::{Context, Csr, Error, Result};
use levelset_explain::Featurizer;
use levelset_io::{Input, PointTable, feature_names, read_points, read_sparse_table};
use levelset_manifold::Data;
use serde::{Deserialize, Serialize};

use crate::DominantColumn;
use crate::job::{Rows, data_options};
use crate::molecule::TrajectoryOptions;

/// Where the data is, and how to read it.
#[derive(Debug, Clone, Default)]
pub(super) struct Source {
    pub(super) input: Input,
    pub(super) columns: Vec<String>,
    pub(super) drop_incomplete: bool,
    pub(super) precomputed: bool,
    pub(super) trajectory: TrajectoryOptions,
    /// Columns of the data, or files with its rows, to colour the report by.
    pub(super) colours: Vec<Input>,
    /// The same, for its tooltips.
    pub(super) hover: Vec<Input>,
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
    pub(super) notes: Vec<String>,
    /// What made the rows, if they are a trajectory's frames.
    pub(super) featurizer: Option<Featurizer>,
}

impl Source {
    /// The files that must not be overwritten.
    pub(super) fn files(&self) -> impl Iterator<Item = &Input> {
        let colours = self.colours.iter().chain(&self.hover).filter(|input| input.is_stored());
        colours.chain(&self.trajectory.topology).chain([&self.input])
    }

    /// Every row of the data. [`Labelling::keep`] then drops those that are incomplete.
    pub(super) fn read(&self, cx: &Context) -> Result<(Data, Labelling)> {
        let rows = |count| Rows::new(self.input.name(), count, self.drop_incomplete);
        if let Some((featurizer, x, notes)) =
            self.trajectory.features(&self.input, &self.columns, cx)?
        {
            if self.precomputed {
                let fault = "a trajectory is not a matrix of distances; leave out --metric";
                return Err(Error::input(fault).within(self.input.display()));
            }
            let (names, featurizer) = (Some(featurizer.names()), Some(featurizer));
            let rows = rows(x.nrows());
            return Ok((
                x.into(),
                Labelling { features: names.clone(), names, rows, notes, featurizer },
            ));
        }
        if self.precomputed {
            if !self.columns.is_empty() {
                return Err(Error::input(
                    "a matrix of distances has no columns to pick; leave out --columns",
                ));
            }
            let (distances, identifiers, notes) = read_sparse_table(&self.input, cx)?;
            let rows = rows(distances.shape().0).with_table(identifiers, Default::default());
            return Ok((
                Data::Distances(distances),
                Labelling { rows, notes, ..Labelling::default() },
            ));
        }
        let options =
            data_options(&self.columns, self.drop_incomplete).with_measurements_only(true);
        let PointTable { points, names, identifiers, notes, empty_rows, .. } =
            read_points(&self.input, &options, cx)?;
        let view = points.view();
        let features =
            Some(feature_names(names.as_deref(), &identifiers, &self.columns, view.ncols()));
        let mut rows = rows(view.nrows()).with_table(identifiers, empty_rows);
        rows.drop_incomplete(view, names.as_deref())?;
        Ok((points.into(), Labelling { names, features, rows, notes, featurizer: None }))
    }

    pub(super) fn inputs(&self, labelling: &Labelling) -> Inputs {
        let data = self.input.display().to_string();
        let trajectory = labelling.featurizer.as_ref().map(|_| self.trajectory.clone());
        Inputs {
            data,
            features: labelling.features.clone(),
            precomputed: self.precomputed,
            trajectory,
        }
    }
}

impl Labelling {
    /// `data` without the dropped rows, which are noted.
    pub(super) fn keep(&mut self, data: Data) -> Result<Data> {
        let rows = &self.rows;
        self.notes.extend(rows.note());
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

    /// Names the files, and their rows, in an error about their contents.
    pub(super) fn blame(&self, error: Error, files: impl std::fmt::Display) -> Error {
        match self.rows.renumbered(error) {
            error @ Error::Parameter { .. } => error,
            error => error.within(files),
        }
    }
}
