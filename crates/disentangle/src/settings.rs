//! What a user can choose.

use std::collections::BTreeMap;

use derive_setters::Setters;
use levelset_core::Seed;
use serde::{Deserialize, Serialize};

use crate::Aux2samp;
use crate::table::strings;

/// Which method recovers the factors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Method {
    /// The joint method where the table identifies a factor, and the paper's elsewhere.
    #[default]
    Auto,
    /// Alternating regression between views. It needs the models' outputs only.
    Joint,
    /// Aux2samp. It needs the models' gradients.
    Paper,
}

/// Recovers factors from trained models: see [`fit`](Self::fit).
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Disentangler {
    /// How to recover the factors.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().method, value_enum))]
    pub method: Method,
    /// The factors to return. By default, all of them.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long = "factor", value_name = "NAME", value_delimiter = ','))]
    pub factors: Vec<String>,
    /// Factors that you assert to be statistically independent of all the others. Where the table
    /// does not identify one, it is recovered from that assumption.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", value_delimiter = ','))]
    pub assume_independent: Vec<String>,
    /// Factors that are angles, each with the period that it is to be given in.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub periodic: BTreeMap<String, f64>,
    /// The test that returns an undeclared factor as an angle when the outputs show it to be one.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().detect_periodic, help_heading = "Tuning"))]
    pub detect_periodic: bool,
    /// Factors that are classes, each with their number if that is known.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub classes: BTreeMap<String, Option<usize>>,
    /// The test that returns an undeclared factor as classes when the outputs show it to be that.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().detect_classes, help_heading = "Tuning"))]
    pub detect_classes: bool,
    /// Factors of several dimensions, each with their number.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub blocks: BTreeMap<String, usize>,
    /// The test that returns an undeclared factor as a block when the outputs show it to have several dimensions.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().detect_blocks, help_heading = "Tuning"))]
    pub detect_blocks: bool,
    /// Keeps every 0 and 1 of the table, even one that the outputs contradict. A correction is then only suggested.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().hold_table))]
    pub hold_table: bool,
    /// Also runs Aux2samp for a factor that did not pass the audit at once. It changes no verdict, and can take many
    /// times as long as the fit.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().second_opinion, help_heading = "Tuning"))]
    pub second_opinion: bool,
    /// The most rows used to fit. With more, a random sample is fitted and all rows are mapped.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().fit_rows, value_name = "N", help_heading = "Tuning"))]
    pub fit_rows: usize,
    /// The most radial features in each of the joint method's regressions. There is at most one for every eight rows.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().landmarks, value_name = "N", help_heading = "Tuning"))]
    pub landmarks: usize,
    /// The most rounds of the joint method.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().max_iterations, value_name = "N", help_heading = "Tuning"))]
    pub max_iterations: usize,
    /// Settings of the paper's method.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub paper: Aux2samp,
    /// The seed of every random choice.
    #[cfg_attr(feature = "cli", arg(from_global))]
    pub seed: Seed,
}

impl Default for Disentangler {
    fn default() -> Self {
        Self {
            method: Method::Auto,
            factors: Vec::new(),
            assume_independent: Vec::new(),
            periodic: BTreeMap::new(),
            detect_periodic: true,
            classes: BTreeMap::new(),
            detect_classes: true,
            blocks: BTreeMap::new(),
            detect_blocks: true,
            hold_table: false,
            second_opinion: false,
            fit_rows: 20_000,
            landmarks: 300,
            max_iterations: 40,
            paper: Aux2samp::default(),
            seed: Seed::default(),
        }
    }
}

impl Disentangler {
    /// Returns only these factors.
    #[must_use]
    pub fn with_factors(mut self, factors: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.factors = strings(factors);
        self
    }

    /// Sets [`assume_independent`](Self::assume_independent).
    #[must_use]
    pub fn with_assume_independent(
        mut self,
        factors: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.assume_independent = strings(factors);
        self
    }

    /// Declares `factor` to be an angle, to be given from 0 to `period`.
    #[must_use]
    pub fn with_periodic(mut self, factor: impl Into<String>, period: f64) -> Self {
        self.periodic.insert(factor.into(), period);
        self
    }

    /// Declares `factor` to be classes: so many, or with `None` as many as the outputs show.
    #[must_use]
    pub fn with_classes(
        mut self,
        factor: impl Into<String>,
        count: impl Into<Option<usize>>,
    ) -> Self {
        self.classes.insert(factor.into(), count.into());
        self
    }

    /// Declares `factor` to be a block of this `dimension`, such as 2 for a position in a plane.
    #[must_use]
    pub fn with_block(mut self, factor: impl Into<String>, dimension: usize) -> Self {
        self.blocks.insert(factor.into(), dimension);
        self
    }
}
