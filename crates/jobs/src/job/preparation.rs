//! The one preparation of rows that are compared by distance: its options, and what is stored of it.

use derive_setters::Setters;
use levelset_core::{Context, Error, Features, Message, Result, Setting, message, with_points};
use levelset_io::{Categories, ReadOptions};
use levelset_prepare::{Preparation, Prepared};
use levelset_report::fixed;
use serde::{Deserialize, Serialize};

/// From this many columns, principal components are worth a mention, and sparse whole numbers look like counts.
const WIDE: usize = 1_000;
const PROBED_ROWS: usize = 20;

/// The distance between rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum RowMetric {
    /// The usual one.
    #[default]
    Euclidean,
    /// The distance between rows scaled to unit length.
    Cosine,
    /// The data is a square matrix of distances, sparse or dense. It is for embed and distortion.
    Precomputed,
}

/// What is done to the rows before distances are taken, in the order of the fields.
#[derive(Debug, Clone, Default, PartialEq, Setters, Serialize, Deserialize)]
#[setters(
    prefix = "with_",
    generate_delegates(ty = "crate::certify::CertifyJob", field = "preparation"),
    generate_delegates(ty = "crate::embed::DistortionJob", method = "preparation_mut"),
    generate_delegates(ty = "crate::embed::EmbedJob", method = "preparation_mut"),
    generate_delegates(ty = "crate::explain::ExplainJob", field = "preparation"),
    generate_delegates(ty = "crate::flow::FlowJob", field = "preparation"),
    generate_delegates(ty = "crate::mixture::MixtureJob", field = "preparation")
)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct PreparationOptions {
    /// Takes these columns as categories. Each category becomes a feature, which is 1 in its rows and otherwise 0.
    #[cfg_attr(feature = "cli", arg(long, value_delimiter = ',', value_name = "A,B", help_heading = HEADING))]
    pub(crate) categorical: Vec<String>,
    /// For raw counts, such as of genes in cells: scales each row to a total of 10,000, and takes ln(1 + x).
    #[cfg_attr(feature = "cli", arg(long, alias = "normalise-counts", help_heading = HEADING))]
    pub(crate) normalize_counts: bool,
    /// Gives each column mean 0 and variance 1.
    #[cfg_attr(feature = "cli", arg(long, alias = "standardise", help_heading = HEADING))]
    pub(crate) standardize: bool,
    /// The distance between rows.
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t, help_heading = HEADING))]
    pub(crate) metric: RowMetric,
    /// Reduces the rows to this many principal components, such as 50. Sparse rows are never made dense for it.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = HEADING))]
    pub(crate) pca: Option<usize>,
}

#[cfg(feature = "cli")]
const HEADING: &str = "Preparing the rows";

/// A preparation as a model or a certificate keeps it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Recipe {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) categories: Vec<Categories>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fitted: Option<Prepared>,
}

impl PreparationOptions {
    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// Each option, with whether it was given.
    pub(crate) fn given(&self) -> [(&'static str, bool); 5] {
        [
            ("categorical", !self.categorical.is_empty()),
            ("normalize_counts", self.normalize_counts),
            ("standardize", self.standardize),
            ("metric", self.metric != RowMetric::Euclidean),
            ("pca", self.pca.is_some()),
        ]
    }

    /// Whether nothing is asked for but, perhaps, standardising. Some methods do that themselves.
    pub(crate) fn at_most_standardizes(&self) -> bool {
        *self == Self { standardize: self.standardize, ..Self::default() }
    }

    /// For a job that needs the points themselves.
    pub(crate) fn refuse_distances(&self) -> Result<()> {
        if self.metric != RowMetric::Precomputed {
            return Ok(());
        }
        Err(Error::parameter(
            Setting::new("metric"),
            "precomputed",
            "euclidean or cosine, since this needs the points themselves",
        ))
    }

    pub(crate) fn for_reader(&self, options: ReadOptions) -> ReadOptions {
        options
            .with_categories(self.categorical.iter().map(Categories::of).collect())
            .with_sparse_kept(self.pca.is_some())
    }

    /// The prepared rows, which are dense, and their recipe. The reader found the `categories`.
    pub(crate) fn fit(
        &self,
        x: Features,
        categories: Vec<Categories>,
        cx: &Context,
    ) -> Result<(Features, Recipe)> {
        let mut recipe = Recipe { categories, fitted: None };
        let steps = Preparation::default()
            .with_normalize_counts(self.normalize_counts)
            .with_standardize(self.standardize)
            .with_unit_length(self.metric == RowMetric::Cosine)
            .with_pca(self.pca)
            .with_indicators(recipe.indicators());
        if steps.is_identity() {
            return Ok((x, recipe));
        }
        let (fitted, y) = steps.fit(x, cx)?;
        recipe.fitted = Some(fitted);
        Ok((y.into(), recipe))
    }

    /// What `x` may need, and was not asked for.
    pub(crate) fn advice(&self, x: &Features) -> Option<Message> {
        let (rows, columns) = x.shape();
        if columns < WIDE {
            return None;
        }
        let probed = (0..rows).step_by(rows.div_ceil(PROBED_ROWS));
        let stored = |i: usize| match x {
            Features::Sparse(matrix) => matrix.row(i).1.to_vec(),
            Features::Dense(cloud) => {
                with_points!(cloud.view(), x => x.row(i).iter().map(|&own| Into::into(own)).collect())
            }
        };
        let filled: Vec<f64> = probed.clone().flat_map(stored).filter(|&own| own != 0.0).collect();
        let are_counts = 2 * filled.len() < probed.count() * columns
            && filled.iter().all(|own| *own > 0.0 && own.fract() == 0.0)
            && filled.contains(&1.0)
            && filled.contains(&2.0);
        let advice = match self.pca {
            _ if are_counts && !self.normalize_counts && self.metric != RowMetric::Cosine => {
                message![
                    "The values look like raw counts, whose distances are mostly about each row's total; ",
                    Setting::new("normalize_counts"),
                    " takes that out."
                ]
            }
            None => message![
                "There are {columns} features; ",
                Setting::new("pca").at(50),
                " is quicker, and often leaves less noise."
            ],
            Some(_) => return None,
        };
        Some(advice)
    }
}

impl Recipe {
    pub(crate) fn is_empty(&self) -> bool {
        self.categories.is_empty() && self.fitted.is_none()
    }

    fn indicators(&self) -> usize {
        self.categories.iter().map(|own| own.levels.len()).sum()
    }

    fn components(&self) -> Option<usize> {
        self.fitted.as_ref()?.steps().pca
    }

    /// How the same columns are read again.
    pub(crate) fn for_reader(&self, options: ReadOptions) -> ReadOptions {
        options
            .with_categories(self.categories.clone())
            .with_sparse_kept(self.components().is_some())
    }

    /// The columns of the file that these `features` were read from.
    pub(crate) fn columns(&self, features: &[String]) -> Vec<String> {
        let numeric = &features[..features.len().saturating_sub(self.indicators())];
        numeric
            .iter()
            .cloned()
            .chain(self.categories.iter().map(|own| own.column.clone()))
            .collect()
    }

    /// What the columns are called afterwards.
    pub(crate) fn names(&self, features: Vec<String>) -> Vec<String> {
        self.components()
            .map_or(features, |count| (1..=count).map(|number| format!("pc_{number}")).collect())
    }

    /// The same, unless the steps leave no units that one column could owe its variance to.
    pub(crate) fn names_with_units(&self, features: Vec<String>) -> Option<Vec<String>> {
        let is_unitless =
            |own: &Preparation| own.standardize || own.normalize_counts || own.unit_length;
        let is_excused = self
            .fitted
            .as_ref()
            .is_some_and(|own| own.steps().pca.is_some() && is_unitless(own.steps()));
        (!is_excused).then(|| self.names(features))
    }

    /// New rows, prepared as the fitted ones were.
    pub(crate) fn apply(&self, x: Features, cx: &Context) -> Result<Features> {
        match &self.fitted {
            Some(fitted) => Ok(fitted.apply(x, cx)?.into()),
            None => Ok(x),
        }
    }

    /// The same for the rows of the fit, which must lead to this recipe.
    pub(crate) fn confirm(&self, x: Features, cx: &Context) -> Result<Features> {
        match &self.fitted {
            Some(fitted) if fitted.steps().indicators != self.indicators() => {
                Err(Error::input("the stored preparation is damaged; fit it again"))
            }
            Some(fitted) => Ok(fitted.confirm(x, cx)?.into()),
            None => Ok(x),
        }
    }

    /// What was done to the features, as a sentence.
    pub(crate) fn sentence(&self) -> Option<String> {
        let fitted = self.fitted.as_ref()?;
        let steps = fitted.steps();
        let reduced = steps.pca.zip(fitted.variance_share()).map(|(count, share)| {
            let unsettled = if fitted.converged() { "" } else { " (their search stopped before it converged)" };
            format!("reduced to {count} principal component(s), which hold {}% of the variance{unsettled}", fixed(100.0 * share, 1))
        });
        let plain = [
            (steps.normalize_counts, "normalised as counts"),
            (steps.standardize, "standardised"),
            (steps.unit_length, "scaled to unit length"),
        ];
        let done: Vec<String> =
            plain.into_iter().filter(|own| own.0).map(|own| own.1.into()).chain(reduced).collect();
        Some(format!("The rows were {}.", done.join(", then ")))
    }

    /// The `features` that were read, and what was done to them, in a sentence or two.
    pub(crate) fn describe(&self, features: &[String]) -> String {
        let sentences = [super::features_sentence(features)].into_iter().chain(self.sentence());
        sentences.collect::<Vec<_>>().join(" ")
    }
}
