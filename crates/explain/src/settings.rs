use derive_setters::Setters;
use levelset_core::{Error, Result, Seed, Setting};
use serde::{Deserialize, Serialize};

const MOST_DIMENSIONS: usize = 64;

/// Selects the few functions of a dictionary that parametrise the data's manifold, after Koelle,
/// Zhang, Meilă and Chen (JMLR 2022, AISTATS 2024). No setting is required.
///
/// Each draw takes some points, finds their tangent spaces, and regresses on the functions'
/// gradients with a group lasso. The answer that comes up most often is then tested. Time is linear in
/// the rows, and memory is that of the data and of `draws·n_points·functions·dimension` numbers.
///
/// ```
/// use std::sync::Arc;
///
/// use levelset_core::{Context, Matrix, Seed};
/// use levelset_explain::{Explainer, Functions, Verdict};
///
/// let mut random = Seed::new(0).random();
/// let angles: Vec<f64> = (0..500).map(|_| random.uniform(-3.14, 3.14)).collect();
/// let circle = Matrix::from_shape_fn((500, 2), |(i, j)| [angles[i].cos(), angles[i].sin()][j]);
/// let columns = ["x", "y"].map(String::from);
/// let mut dictionary = Functions::default();
/// for formula in ["x", "x*y", "atan2(y, x)"] {
///     dictionary = dictionary.with_formula(formula, &columns)?;
/// }
/// let cx = Context::new(Arc::new(levelset_linalg::Faer));
/// let findings = Explainer::default().tslasso(circle.view(), &dictionary, &cx)?.findings;
/// assert_eq!((findings.verdict, &*findings.selected[0].name), (Verdict::Explained, "atan2(y, x)"));
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Explainer {
    /// The manifold's dimension. By default a molecule's rotors, or the gap in the local spectrum.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "D"))]
    pub intrinsic_dim: Option<usize>,
    /// Explains the slow motions: those that last for about this many rows or more. The rows are then in order of time.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "ROWS"))]
    pub lag: Option<usize>,
    /// If the rows are in order of time: the first row of each run but the first. Rows that are close in time then do
    /// not count as evidence for each other.
    #[setters(into)]
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub restarts: Option<Vec<usize>>,
    /// Functions to select. By default the dimension or, for a given embedding, as few as explain it.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "S", help_heading = "Tuning"))]
    pub n_functions: Option<usize>,
    /// Rows in a neighbourhood. By default the fewest that show the tangent space, up to 4√n.
    #[setters(into)]
    #[cfg_attr(
        feature = "cli",
        arg(long, alias = "n-neighbours", value_name = "K", help_heading = "Tuning")
    )]
    pub n_neighbors: Option<usize>,
    /// Points in each draw; at most half of the rows.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().n_points, value_name = "N", help_heading = "Tuning"))]
    pub n_points: usize,
    /// Draws of points, each of which votes for an answer.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().draws, value_name = "N", help_heading = "Tuning"))]
    pub draws: usize,
    /// Divides each column by its standard deviation before distances are taken.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub standardize: bool,
    /// The screen that leaves out near-constant functions and merges near-copies.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().screen, help_heading = "Tuning"))]
    pub screen: bool,
    /// The search for an answer that fits better than the lasso's.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().refine, help_heading = "Tuning"))]
    pub refine: bool,
    /// Decides every random choice.
    #[cfg_attr(feature = "cli", arg(from_global))]
    pub seed: Seed,
}

impl Default for Explainer {
    fn default() -> Self {
        Self {
            intrinsic_dim: None,
            lag: None,
            restarts: None,
            n_functions: None,
            n_neighbors: None,
            n_points: 100,
            draws: 20,
            standardize: false,
            screen: true,
            refine: true,
            seed: Seed::default(),
        }
    }
}

impl Explainer {
    /// Fails if a setting is out of range.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        let counts = [
            ("intrinsic_dim", self.intrinsic_dim, 1, MOST_DIMENSIONS),
            ("lag", self.lag, 1, 1_000_000_000),
            ("n_functions", self.n_functions, 1, MOST_DIMENSIONS),
            ("n_neighbors", self.n_neighbors, 3, 20_000),
            ("n_points", Some(self.n_points), 1, 1_000_000),
            ("draws", Some(self.draws), 1, 1000),
        ];
        for (name, count, least, most) in counts {
            if let Some(count) = count.filter(|count| !(least..=most).contains(count)) {
                return Err(Error::parameter(
                    Setting::new(name),
                    count,
                    format!("from {least} to {most}"),
                ));
            }
        }
        Ok(())
    }
}
