//! What is clustered: points or a graph, read the same way by `certify` and by `verify`.

use levelset_core::{Context, Error, Matrix, Message, Result, Setting, Within, message};
use levelset_explain::Featurizer;
use levelset_io::Input;
use levelset_validate::analysis::{Criterion, GraphCorrelation};
use levelset_validate::certificate::{NormalizedCut, SumOfSquares};
use serde::{Deserialize, Serialize};

use super::graph::{Asymmetry, Graph};
use super::input::{Table, read_features};
use super::scope::{Scope, Selection};
use crate::job::{Rows, features_sentence, messages};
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
    pub(super) features: Option<Vec<String>>,
    pub(super) featurizer: Option<Featurizer>,
    /// What the points or the weights are, as a sentence.
    pub(super) description: String,
    pub(super) notes: Vec<Message>,
}

impl Reading {
    /// Given the featuriser of a certificate, it reads a trajectory with that.
    pub(super) fn read(
        &self,
        input: &Input,
        stored: Option<Featurizer>,
        selection: Selection,
        cx: &Context,
    ) -> Result<Subject> {
        if let Some((featurizer, x, mut notes)) = self.read_frames(input, stored, cx)? {
            let scope =
                selection.apply(Rows::new(input.name(), x.nrows(), selection.drops()), None, cx)?;
            let x = scope.rows.keep(x);
            notes.extend(messages(scope.notes()));
            let (criterion, features) = (
                self.sum_of_squares(x, selection).within(input.display())?,
                Some(featurizer.names()),
            );
            let description =
                format!("The points are {featurizer}, as computed in double precision.");
            return Ok(Subject {
                criterion,
                scope,
                features,
                featurizer: Some(featurizer),
                description,
                notes,
            });
        }
        if self.criterion == CriterionName::Kmeans {
            return self.read_points(input, selection, cx);
        }
        if self.standardize {
            return Err(Error::input(
                "a graph has no columns to standardise; leave that option out",
            ));
        }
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
        let (frames, notes) = self.trajectory.frames(input, &self.columns, cx)?;
        let x = featurizer.confirm(&frames, cx).and_then(|()| featurizer.apply(&frames, cx));
        Ok(Some((featurizer, x.within(input.display())?, notes)))
    }

    fn sum_of_squares(&self, x: Matrix, selection: Selection) -> Result<Box<dyn Criterion>> {
        let loss = match self.standardize {
            true if selection.is_version_1() => SumOfSquares::standardized_with_rounding(x),
            true => SumOfSquares::standardized(x),
            false => SumOfSquares::new(x),
        };
        Ok(Box::new(loss?))
    }

    fn read_points(&self, input: &Input, selection: Selection, cx: &Context) -> Result<Subject> {
        let Table { data, features, scope } = read_features(input, &self.columns, selection, cx)?;
        let (criterion, description) = (
            self.sum_of_squares(data.values, selection).within(input.display())?,
            features_sentence(&features),
        );
        Ok(Subject {
            criterion,
            scope,
            features: Some(features),
            featurizer: None,
            description,
            notes: messages(data.notes),
        })
    }
}
