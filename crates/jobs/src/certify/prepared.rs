//! The points that are clustered, for a caller that labels new rows by their nearest centre.

use levelset_core::{Context, Error, Matrix, Result, Within};
use levelset_io::{PointTable, read_features};
use serde::{Deserialize, Serialize};

use super::CertifyJob;
use crate::job::{Recipe, Rows};

#[derive(Serialize, Deserialize)]
struct Stored {
    columns: Vec<String>,
    recipe: Recipe,
}

impl CertifyJob {
    /// The data's rows once they are prepared, with NaN for a dropped one, and the preparation as JSON. That is
    /// fitted, unless it is given as `stored`.
    #[doc(hidden)]
    pub fn prepared_rows(&self, stored: Option<&str>, cx: &Context) -> Result<(Matrix, String)> {
        let external = |error: serde_json::Error| Error::External(error.into());
        let stored: Option<Stored> =
            stored.map(serde_json::from_str).transpose().map_err(external)?;
        let options = match &stored {
            Some(own) => {
                own.recipe.for_reader(self.reading.for_reader()).with_columns(own.columns.clone())
            }
            None => {
                let options = self.preparation.for_reader(self.reading.for_reader());
                options.with_measurements_only(true)
            }
        };
        let PointTable { points, names, categories, .. } = read_features(&self.data, &options, cx)?;
        let mut rows = Rows::new(self.data.name(), points.shape().0, self.reading.drop_incomplete);
        rows.drop_incomplete_in(&points, names.as_deref())?;
        let x = rows.keep_features(points)?;
        let prepared = match stored {
            Some(own) => own.recipe.apply(x, cx).map(|x| (x, own)),
            None => self.preparation.fit(x, categories, cx).map(|(x, recipe)| {
                let by_name = names.filter(|_| !recipe.categories.is_empty());
                (
                    x,
                    Stored {
                        columns: by_name.map(|own| recipe.columns(&own)).unwrap_or_default(),
                        recipe,
                    },
                )
            }),
        };
        let (x, stored) =
            prepared.map_err(|error| rows.renumbered(error)).within(self.data.display())?;
        Ok((rows.spread(x.into_matrix()), serde_json::to_string(&stored).map_err(external)?))
    }
}
