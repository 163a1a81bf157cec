//! What is clustered: points or a graph, read the same way by `certify` and by `verify`.

use levelset_core::{Context, Error, Features, Matrix, Message, Result, Setting, Within, message};
use levelset_explain::Featurizer;
use levelset_io::Input;
use levelset_validate::analysis::{Criterion, GraphCorrelation};
use levelset_validate::certificate::{NormalizedCut, SumOfSquares, WeightedSumOfSquares};
use serde::{Deserialize, Serialize};

use super::graph::{Asymmetry, Graph};
use super::input::{Table, read_table};
use super::scope::{Scope, Selection};
use crate::job::{PreparationOptions, Recipe, Rows, blamed, messages, refuse, side_options};
use crate::molecule::{TrajectoryOptions, is_trajectory};

/// How a file becomes a loss. A certificate records it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Reading {
    pub(super) criterion: CriterionName,
    /// Of correlation clustering. If absent, it is the mean weight.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) threshold: Option<f64>,
    pub(super) standardize: bool,
    /// The columns asked for. If empty, the reader chose them.
    pub(super) columns: Vec<String>,
    /// A certificate keeps the featuriser that was fitted, in place of these.
    #[serde(skip)]
    pub(super) trajectory: TrajectoryOptions,
    /// And the recipe in place of these. Standardising alone is left to the loss, which bounds its rounding.
    #[serde(skip)]
    pub(super) preparation: PreparationOptions,
    /// The rows have weights, which `verify` must be given too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) weighted: bool,
}

/// What a certificate keeps of how its points were made.
#[derive(Default)]
pub(super) struct Stored {
    pub(super) featurizer: Option<Featurizer>,
    pub(super) recipe: Recipe,
}

/// A criterion as files name it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CriterionName {
    #[default]
    Kmeans,
    Ncut,
    Correlation,
}

pub(super) struct Subject {
    pub(super) criterion: Box<dyn Criterion>,
    pub(super) scope: Scope,
    /// The features as they were read. The recipe may make others of them.
    pub(super) features: Option<Vec<String>>,
    pub(super) recipe: Recipe,
    /// The ranges of the first features, before the loss centres them.
    pub(super) ranges: Vec<[f64; 2]>,
    pub(super) featurizer: Option<Featurizer>,
    /// What the points or the weights are, as a sentence.
    pub(super) description: String,
    pub(super) notes: Vec<Message>,
}

impl Reading {
    /// Given what a certificate has `stored`, it makes the points with that.
    pub(super) fn read(
        &self,
        input: &Input,
        stored: Option<Stored>,
        selection: Selection,
        cx: &Context,
    ) -> Result<Subject> {
        let (featurizer, recipe) =
            stored.map_or((None, None), |own| (own.featurizer, Some(own.recipe)));
        if let Some((featurizer, x, mut notes)) = self.read_frames(input, featurizer, cx)? {
            refuse("a trajectory", &self.preparation.given()[..2])?;
            let scope =
                selection.apply(Rows::new(input.name(), x.nrows(), selection.drops()), None, cx)?;
            notes.extend(messages(scope.notes()));
            let points = Points {
                input,
                x: scope.rows.keep(x).into(),
                categories: Vec::new(),
                scope,
                notes,
            };
            let mut subject = self.of_points(points, featurizer.names(), recipe, selection, cx)?;
            let made = format!("The points are {featurizer}, as computed in double precision.");
            subject.description =
                [made].into_iter().chain(subject.recipe.sentence()).collect::<Vec<_>>().join(" ");
            return Ok(Subject { featurizer: Some(featurizer), ..subject });
        }
        if self.criterion == CriterionName::Kmeans {
            let for_reader = |options| match &recipe {
                Some(recipe) => recipe.for_reader(options),
                None => self.preparation.for_reader(options),
            };
            let Table { data, features, scope } =
                read_table(input, &self.columns, &for_reader, selection, cx)?;
            let points = Points {
                input,
                x: data.points,
                categories: data.categories,
                scope,
                notes: messages(data.notes),
            };
            return self.of_points(points, features, recipe, selection, cx);
        }
        if self.standardize {
            return Err(Error::input(
                "a graph has no columns to standardise; leave that option out",
            ));
        }
        refuse("a graph", &self.preparation.given())?;
        refuse("a graph", &[("weights", self.weighted)])?;
        self.read_graph(input, selection, cx)
    }

    fn read_graph(&self, input: &Input, selection: Selection, cx: &Context) -> Result<Subject> {
        let is_cut = self.criterion == CriterionName::Ncut;
        let asymmetry = if is_cut { Asymmetry::Added } else { Asymmetry::Refused };
        let Graph { affinity, scope, weights, mut notes } =
            Graph::read(input, &self.columns, asymmetry, selection, cx)?;
        let criterion: Box<dyn Criterion> = if is_cut {
            Box::new(NormalizedCut::new(affinity).within(input.display())?)
        } else {
            let loss = GraphCorrelation::new(affinity, self.threshold).within(input.display())?;
            notes.push(format!(
                "A pair attracts by its weight less the threshold, {}.",
                loss.threshold()
            ));
            Box::new(loss)
        };
        Ok(Subject {
            criterion,
            scope,
            features: None,
            recipe: Recipe::default(),
            ranges: Vec::new(),
            featurizer: None,
            description: weights,
            notes: messages(notes),
        })
    }

    fn read_frames(
        &self,
        input: &Input,
        stored: Option<Featurizer>,
        cx: &Context,
    ) -> Result<Option<(Featurizer, Matrix, Vec<Message>)>> {
        if self.criterion != CriterionName::Kmeans && (stored.is_some() || is_trajectory(input)) {
            return Err(Error::input(message![
                "a trajectory is not a graph; leave out ",
                Setting::new("graph")
            ]));
        }
        let Some(featurizer) = stored else {
            return self.trajectory.features(input, &self.columns, cx);
        };
        let (frames, notes) =
            self.trajectory.frames(input, &self.columns, Some(&featurizer), cx)?;
        let x = featurizer.confirm(&frames, cx).and_then(|()| featurizer.apply(&frames, cx));
        Ok(Some((featurizer, x.within(input.display())?, notes)))
    }

    fn of_points(
        &self,
        Points { input, x, categories, scope, mut notes }: Points,
        features: Vec<String>,
        stored: Option<Recipe>,
        selection: Selection,
        cx: &Context,
    ) -> Result<Subject> {
        let blame = |error| blamed(scope.rows.renumbered(error), input.display());
        let prepared = match stored {
            Some(recipe) => recipe.confirm(x, cx).map(|x| (x, recipe)),
            None => {
                notes.extend(self.preparation.advice(&x));
                self.preparation.fit(x, categories, cx)
            }
        };
        let (x, recipe) = prepared.map_err(blame)?;
        let x = x.into_matrix();
        let ranges = crate::job::clusters::ranges(x.view());
        let loss = match self.standardize {
            true if selection.is_version_1() => SumOfSquares::standardized_with_rounding(x),
            true => SumOfSquares::standardized(x),
            false => SumOfSquares::new(x),
        };
        let loss = loss.within(input.display())?;
        let weights = selection
            .weights
            .map(|file| Ok::<_, Error>((file, read_weights(file, &scope.rows, cx)?)));
        let criterion: Box<dyn Criterion> = match weights.transpose()? {
            // Without weights, stronger proofs apply.
            Some((file, weights)) if weights.iter().any(|&weight| weight != 1.0) => {
                let weighted = WeightedSumOfSquares::new(loss, weights);
                Box::new(
                    weighted
                        .map_err(|error| scope.rows.renumbered(error))
                        .within(file.display())?,
                )
            }
            _ => Box::new(loss),
        };
        let description = recipe.describe(&features);
        Ok(Subject {
            criterion,
            scope,
            features: Some(features),
            recipe,
            ranges,
            featurizer: None,
            description,
            notes,
        })
    }
}

/// The rows that are clustered, before they are prepared.
struct Points<'a> {
    input: &'a Input,
    x: Features,
    categories: Vec<levelset_io::Categories>,
    scope: Scope,
    notes: Vec<Message>,
}

/// One for each of the kept `rows`.
fn read_weights(file: &Input, rows: &Rows, cx: &Context) -> Result<Vec<f64>> {
    let values = rows.read_beside(file, &side_options(&[]), cx)?.values;
    if values.ncols() != 1 {
        let fault = format!(
            "it has {} columns of numbers; name the weights as FILE:COLUMN",
            values.ncols()
        );
        return Err(Error::input(fault).within(file.display()));
    }
    Ok(rows.keep(values).into_iter().collect())
}
