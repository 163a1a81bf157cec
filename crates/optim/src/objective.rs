use levelset_core::batch::check_finite;
use levelset_core::{Context, Error, Result, Vector};
use ndarray::{ArrayView1, Axis};

/// A smooth function to minimise.
pub trait Objective: Send + Sync {
    /// The number of variables.
    fn dim(&self) -> usize;

    /// The value and the gradient at `x`. Outside the function's domain, return a NaN value.
    fn value_and_gradient(&self, x: ArrayView1<f64>, cx: &Context) -> Result<(f64, Vector)>;

    /// An estimate of both from the minibatch that `step` selects; by default, the exact ones.
    fn estimate(&self, x: ArrayView1<f64>, step: usize, cx: &Context) -> Result<(f64, Vector)> {
        let _ = step;
        self.value_and_gradient(x, cx)
    }
}

pub(crate) const STAGE: &str = "training";

pub(crate) fn start(objective: &dyn Objective, warm: Option<&Vector>) -> Result<Vector> {
    let Some(warm) = warm else { return Ok(Vector::zeros(objective.dim())) };
    check_length("the warm start", warm, objective)?;
    check_finite("the warm start", warm.view().insert_axis(Axis(0)))?;
    Ok(warm.clone())
}

pub(crate) fn check_length(what: &str, vector: &Vector, objective: &dyn Objective) -> Result<()> {
    let (found, expected) = (vector.len(), objective.dim());
    if found == expected {
        return Ok(());
    }
    Err(Error::input(format!(
        "{what} has {found} entries, but must have {expected}, one per variable of the objective"
    )))
}

pub(crate) fn undefined_at_start() -> Error {
    Error::input(
        "the objective or its gradient is NaN or infinite at the starting point; give a warm start \
         at which both are finite",
    )
}
