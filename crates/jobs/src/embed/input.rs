//! The data that is embedded or judged.

use derive_setters::Setters;
use levelset_core::{
    Context, Csr, Error, Features, Message, Result, Setting, find_name, message, with_points,
};
use levelset_explain::Featurizer;
use levelset_graph::Distance;
use levelset_io::{Input, PointTable, feature_names, read_distances, read_features};
use levelset_manifold::Data;
use levelset_report::Colouring;
use serde::{Deserialize, Serialize};

use crate::DominantColumn;
use crate::job::{
    DataOptions, Owner, PreparationOptions, Recipe, RowMetric, Rows, Shown, ShownOptions, blamed,
    messages, refuse,
};
use crate::molecule::TrajectoryOptions;

/// The data that `embed` and `distortion` read.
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
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(super) preparation: PreparationOptions,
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
    #[serde(default, skip_serializing_if = "PreparationOptions::is_default")]
    pub(super) preparation: PreparationOptions,
    /// What that came to, as a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) prepared: Option<String>,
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
    pub(super) recipe: Recipe,
}

/// Every row of the data, as it was read.
pub(super) enum Unprepared {
    Rows(Features),
    Distances(Csr),
}

impl EmbeddedData {
    /// The distance that the metric asks for, or else the `settings`' own.
    pub(super) fn distance(&self, settings: Distance) -> Distance {
        if self.method_takes_cosine() { Distance::Cosine } else { settings }
    }

    /// The methods scale rows to unit length themselves, in the rows' own precision, unless components come after that.
    fn method_takes_cosine(&self) -> bool {
        self.preparation.metric == RowMetric::Cosine && self.preparation.pca.is_none()
    }

    pub(super) fn check(&self) -> Result<()> {
        let others =
            self.preparation.given().map(|(name, is_given)| (name, is_given && name != "metric"));
        if self.is_precomputed() { refuse("a matrix of distances", &others) } else { Ok(()) }
    }

    /// The `data` without the dropped rows, which are noted, and prepared.
    pub(super) fn prepare(
        &self,
        data: Unprepared,
        labelling: &mut Labelling,
        cx: &Context,
    ) -> Result<Data> {
        let Labelling { rows, notes, recipe, .. } = labelling;
        notes.extend(messages(rows.note()));
        let x = match data {
            Unprepared::Distances(all) => {
                return Ok(Data::Distances(among_kept(all, rows)?).without_rounding());
            }
            Unprepared::Rows(x) => rows.keep_features(x)?,
        };
        let mut steps = self.preparation.clone();
        notes.extend(steps.advice(&x));
        steps.metric = if self.method_takes_cosine() { RowMetric::Euclidean } else { steps.metric };
        let fitted = steps.fit(x, std::mem::take(&mut recipe.categories), cx);
        let (x, fitted) =
            fitted.map_err(|error| blamed(rows.renumbered(error), self.input.display()))?;
        *recipe = fitted;
        Ok(x.into_cloud().into())
    }

    fn is_precomputed(&self) -> bool {
        self.preparation.metric == RowMetric::Precomputed
    }

    /// The files that must not be overwritten.
    pub(super) fn files(&self) -> impl Iterator<Item = &Input> {
        self.trajectory.frames.files().chain([&self.input])
    }

    /// The columns that `options` ask for. They are taken before a fit consumes the prepared `data`.
    pub(super) fn shown(
        &self,
        options: &ShownOptions,
        data: &Data,
        labelling: &Labelling,
        cx: &Context,
    ) -> Result<Shown> {
        let names = labelling.prepared_names();
        let keeps_units = labelling.recipe.fitted.is_none() || self.preparation.pca.is_some();
        let feature = |name: &str| {
            let (Data::Points(points), true, Some(k)) =
                (data, keeps_units, find_name(&names, name))
            else {
                return None;
            };
            Some(
                with_points!(points.view(), x => Colouring::numbers(&names[k], x.column(k).iter().map(|&v| Into::into(v)))),
            )
        };
        options.read(Owner::Rows(&self.input, &labelling.rows, &feature), None, cx)
    }

    /// Every row of the data. [`prepare`](Self::prepare) then drops those that are incomplete.
    pub(super) fn read(&self, cx: &Context) -> Result<(Unprepared, Labelling)> {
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
            refuse("a trajectory", &self.preparation.given()[..2])?;
            let (names, featurizer) = (Some(featurizer.names()), Some(featurizer));
            let rows = rows(x.nrows());
            return Ok((
                Unprepared::Rows(x.into()),
                Labelling {
                    features: names.clone(),
                    names,
                    rows,
                    notes,
                    featurizer,
                    recipe: Recipe::default(),
                },
            ));
        }
        if self.is_precomputed() {
            if !self.reading.columns.is_empty() {
                return Err(Error::input(message![
                    "a matrix of distances has no columns to pick; leave out ",
                    Setting::new("columns")
                ]));
            }
            let PointTable { points, names, identifiers, notes, .. } =
                read_distances(&self.input, cx)?;
            let rows = rows(points.shape().0).with_table(identifiers, Default::default());
            let labelling =
                Labelling { names, rows, notes: messages(notes), ..Labelling::default() };
            return Ok((Unprepared::Distances(points), labelling));
        }
        let options =
            self.preparation.for_reader(self.reading.for_reader()).with_measurements_only(true);
        let PointTable { points, names, identifiers, notes, empty_rows, categories, .. } =
            read_features(&self.input, &options, cx)?;
        let (count, width) = points.shape();
        let features =
            Some(feature_names(names.as_deref(), &identifiers, &self.reading.columns, width));
        let mut rows = rows(count).with_table(identifiers, empty_rows);
        rows.drop_incomplete_in(&points, names.as_deref())?;
        let (notes, recipe) = (messages(notes), Recipe { categories, fitted: None });
        Ok((
            Unprepared::Rows(points),
            Labelling { names, features, rows, notes, featurizer: None, recipe },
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
            preparation: self.preparation.clone(),
            prepared: labelling.recipe.sentence(),
        }
    }
}

/// The distances between the kept rows. The fit refuses a matrix that is not square.
fn among_kept(all: Csr, rows: &Rows) -> Result<Csr> {
    if rows.dropped().is_empty() || all.shape().1 != rows.total() {
        return Ok(all);
    }
    let kept: Vec<usize> = rows.kept().collect();
    Csr::from_rows(kept.len(), kept.len(), |i, entries| {
        let own = all.entries(kept[i]).filter(|entry| rows.is_kept(entry.0));
        entries.extend(own.map(|(j, distance)| (rows.among_kept(j) as u32, distance)));
    })
}

impl Labelling {
    /// The names of the prepared rows' columns.
    pub(super) fn prepared_names(&self) -> Vec<String> {
        self.recipe.names(self.features.clone().unwrap_or_default())
    }

    /// The feature of `data` that decides its distances, if one does.
    pub(super) fn dominant_column(&self, data: &Data) -> Option<DominantColumn> {
        let Data::Points(points) = data else { return None };
        DominantColumn::of(points.view(), &self.recipe.names_with_units(self.features.clone()?)?)
    }
}
