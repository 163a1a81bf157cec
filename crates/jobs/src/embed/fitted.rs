//! A stored embedding with its preparation, as one map from the rows of a file.

use levelset_core::{Context, Features, Matrix, Result, TrainedModel, View};
use levelset_manifold::{EmbeddingModel, Placed};

use crate::job::Recipe;

#[derive(Debug)]
pub(crate) struct FittedEmbedding {
    pub(crate) recipe: Recipe,
    pub(crate) model: EmbeddingModel,
}

impl FittedEmbedding {
    pub(crate) fn place(&self, x: Features, cx: &Context) -> Result<Placed> {
        self.model.place_features(self.recipe.apply(x, cx)?, cx)
    }

    pub(crate) fn place_view(&self, x: View, cx: &Context) -> Result<Placed> {
        if self.recipe.fitted.is_some() {
            self.place(x.to_owned().into(), cx)
        } else {
            self.model.place(x, cx)
        }
    }

    /// The change in each column that moves a row by about the graph's longest edge.
    pub(crate) fn scales(&self) -> Vec<f64> {
        let units = self
            .recipe
            .fitted
            .as_ref()
            .map_or_else(|| vec![1.0; self.input_dim()], |own| own.units());
        units.into_iter().map(|unit| unit * self.model.longest_edge()).collect()
    }
}

impl TrainedModel for FittedEmbedding {
    fn input_dim(&self) -> usize {
        self.recipe.fitted.as_ref().map_or(self.model.input_dim(), |own| own.input_dim())
    }

    fn output_dim(&self) -> usize {
        self.model.output_dim()
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        Ok(self.place_view(x, cx)?.coordinates)
    }
}
