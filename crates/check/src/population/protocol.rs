//! What a split-sample test fixes before it sees the data, and the split that follows from it.

use levelset_core::batch::check_finite;
use levelset_core::{Error, Result, Seed, View};
use serde::{Deserialize, Serialize};

use crate::rounding::gamma;

/// The settings of a split-sample test as its certificate records them. They state the assumptions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Protocol {
    /// K.
    pub n_clusters: usize,
    /// The radius of a ball that holds the whole population, and not merely the sample.
    pub radius: f64,
    /// That ball's centre. If empty, it is the origin.
    pub centre: Vec<f64>,
    /// A false claim is made with probability at most 1 less this.
    pub confidence: f64,
    /// The share of the rows that the centres are fitted on. The rest test them.
    pub fit_share: f64,
    /// Decides the split.
    pub seed: Seed,
}

/// δ = 1 − `confidence`, rounded down.
pub fn risk(confidence: f64) -> Result<f64> {
    if !(confidence > 0.0 && confidence <= 1.0 - 1e-12) {
        return Err(Error::parameter(
            "the confidence",
            confidence,
            "between 0 and 1, such as 0.95",
        ));
    }
    Ok(1.0 - confidence - gamma(1))
}

impl Protocol {
    /// Fails if a setting is out of range.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        if !(2..=usize::from(u16::MAX)).contains(&self.n_clusters) {
            return Err(Error::parameter(
                "the number of clusters",
                self.n_clusters,
                "from 2 to 65535",
            ));
        }
        if !(1e-90..=1e90).contains(&self.radius) {
            return Err(Error::parameter("the radius", self.radius, "from 1e-90 to 1e90"));
        }
        if let Some(value) = self.centre.iter().find(|value| !(-1e90..=1e90).contains(*value)) {
            return Err(Error::parameter(
                "a coordinate of the centre",
                value,
                "from -1e90 to 1e90",
            ));
        }
        if !(self.fit_share > 0.0 && self.fit_share < 1.0) {
            return Err(Error::parameter(
                "the share of rows to fit",
                self.fit_share,
                "between 0 and 1",
            ));
        }
        risk(self.confidence).map(|_| ())
    }

    /// Whether each row is tested. It depends on the seed and the number of rows alone.
    #[doc(hidden)]
    pub fn split(&self, x: View) -> Result<Vec<bool>> {
        self.check()?;
        check_finite("the data", x)?;
        let (n, k) = (x.nrows(), self.n_clusters);
        if !self.centre.is_empty() && self.centre.len() != x.ncols() {
            let expected = format!("{}, one for each column", x.ncols());
            return Err(Error::parameter(
                "the number of the centre's coordinates",
                self.centre.len(),
                expected,
            ));
        }
        let fitted = (self.fit_share * n as f64).round() as usize;
        if fitted.min(n - fitted) < k {
            return Err(Error::input(format!(
                "{fitted} of the {n} rows would be fitted and the rest tested, but each part needs \
                 at least {k}; a guarantee takes thousands of rows"
            )));
        }
        let mut random = self.seed.split(0).random();
        let mut order: Vec<(f64, usize)> =
            (0..n).map(|row| (random.uniform(0.0, 1.0), row)).collect();
        order.select_nth_unstable_by(fitted, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let mut tested = vec![true; n];
        order[..fitted].iter().for_each(|&(_, row)| tested[row] = false);
        Ok(tested)
    }
}
