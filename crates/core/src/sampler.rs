use crate::{Context, Matrix, Result, Vector, View};

/// Draws points from level sets: the auxiliary samplers M1 and M2 of Aux2samp.
pub trait Sampler: Send + Sync {
    /// For each row, a point on the level set through `on` and close to `near`.
    fn sample(&self, on: View, near: View, cx: &Context) -> Result<Samples>;
}

/// What a [`Sampler`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Samples {
    /// One point per row.
    pub points: Matrix,
    /// For each point, the distance of its outputs from the level asked for.
    pub residuals: Vector,
}

impl Samples {
    /// Points with their residuals.
    pub fn new(points: Matrix, residuals: Vector) -> Self {
        Self { points, residuals }
    }
}
