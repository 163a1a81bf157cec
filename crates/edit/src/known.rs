//! The factors of some rows.

use std::collections::{BTreeMap, BTreeSet};

use levelset_core::batch::{check_finite, check_shape};
use levelset_core::{Context, Error, Matrix, Representation, Result, View, find_name};

/// The fewest rows that can be fitted and audited.
const MIN_ROWS: usize = 100;
const MAX_FACTORS: usize = 64;
/// The principal axes of more columns would take minutes.
const MAX_COLUMNS: usize = 4096;

/// The value of each factor in each row, whether it was recovered or measured.
///
/// A block has the columns `NAME_0`, `NAME_1` and so on. A column of the whole numbers 0 to K − 1, for K up
/// to 12, is taken for classes.
#[derive(Debug, Clone)]
pub struct KnownFactors {
    pub(crate) names: Vec<String>,
    pub(crate) values: Matrix,
    pub(crate) classes: BTreeSet<String>,
    pub(crate) periods: BTreeMap<String, f64>,
}

impl KnownFactors {
    /// `values` has a column for each of the `names`.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>, values: Matrix) -> Self {
        let names = names.into_iter().map(Into::into).collect();
        Self { names, values, classes: BTreeSet::new(), periods: BTreeMap::new() }
    }

    /// What `factors` gives for the rows `x`.
    ///
    /// # Errors
    /// If it cannot take those rows.
    pub fn of(factors: &dyn Representation, x: View, cx: &Context) -> Result<Self> {
        Ok(Self::new(factors.names(), factors.eval(x, cx)?))
    }

    /// Takes each value of `factor` for a class.
    #[must_use]
    pub fn with_classes(mut self, factor: impl Into<String>) -> Self {
        self.classes.insert(factor.into());
        self
    }

    /// Takes `factor` for an angle of this `period`.
    #[must_use]
    pub fn with_periodic(mut self, factor: impl Into<String>, period: f64) -> Self {
        self.periods.insert(factor.into(), period);
        self
    }

    /// The column of `factor`, or those of a block.
    pub(crate) fn columns_of(&self, factor: &str) -> Result<Vec<usize>> {
        let axes = (0..).map_while(|axis| find_name(&self.names, &format!("{factor}_{axis}")));
        let columns =
            find_name(&self.names, factor).map_or_else(|| axes.collect(), |own| vec![own]);
        if columns.is_empty() {
            let names = self.names.join(", ");
            return Err(Error::input(format!(
                "there is no factor '{factor}'; choose one of {names}"
            )));
        }
        Ok(columns)
    }

    /// Fails unless these are usable factors of the `rows`.
    pub(crate) fn check_beside(&self, rows: View) -> Result<()> {
        check_shape("the factors", self.values.dim(), (rows.nrows(), self.names.len()))?;
        check_finite("the rows", rows)?;
        check_finite("the factors", self.values.view())?;
        if rows.nrows() < MIN_ROWS {
            let count = rows.nrows();
            return Err(Error::input(format!(
                "there are {count} rows, and at least {MIN_ROWS} are needed (2,000 or more for a good answer); add rows"
            )));
        }
        if rows.ncols() > MAX_COLUMNS {
            let expected =
                format!("at most {MAX_COLUMNS}; use a narrower layer, or its principal components");
            return Err(Error::parameter("the number of columns", rows.ncols(), expected));
        }
        if self.names.len() > MAX_FACTORS {
            return Err(Error::parameter(
                "the number of factors",
                self.names.len(),
                format!("at most {MAX_FACTORS}"),
            ));
        }
        for (name, &period) in &self.periods {
            if !(period.is_finite() && period > 0.0) {
                return Err(Error::parameter(format!("the period of {name}"), period, "above 0"));
            }
        }
        self.classes
            .iter()
            .chain(self.periods.keys())
            .try_for_each(|name| self.columns_of(name).map(drop))
    }
}
