//! Generated data spaces whose chart Φ = (Z, Y) and its inverse are known.
//!
//! Coordinate 0 is the wanted factor z₁; the other factors Z̄ follow, and then the spurious
//! coordinates Y. The data fill the box `[−½, ½]ⁿ` of the chart, which is the paper's set Oᵢ.

use std::ops::Range;
use std::sync::Arc;

use levelset_core::{Differentiable, Matrix, Random, Vector, View};
use levelset_models::{Closure, FiniteDifference};
use ndarray::{ArrayView1, s};
use proptest::prelude::*;

use crate::dense::{orthonormal, uniform, well_conditioned};

pub(super) const HALF_WIDTH: f64 = 0.5;
/// The distance from the polar axis to the middle of the box.
const RADIUS: f64 = 3.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Geometry {
    /// Rotated axes, each stretched unevenly.
    Straight,
    /// Cylindrical coordinates, with z₂ as the radius and z₁ as the angle.
    WantedAngle,
    /// Cylindrical coordinates, with z₂ as the radius and y₁ as the angle.
    SpuriousAngle,
    /// Axes that do not meet at right angles. Only here does the nearest point of a level set in
    /// the data space differ from the nearest in the chart.
    Skewed,
}

pub(super) const ORTHOGONAL: &[Geometry] =
    &[Geometry::Straight, Geometry::WantedAngle, Geometry::SpuriousAngle];

#[derive(Debug, Clone, Copy)]
pub(super) struct Plan {
    geometry: Geometry,
    factors: usize,
    spurious: usize,
    /// Models beyond the fewest that make Fⁱ injective.
    spare_models: usize,
}

pub(super) fn plans(geometries: &'static [Geometry]) -> impl Strategy<Value = Plan> {
    (proptest::sample::select(geometries), 2..=4_usize, 1..=3_usize, 0..=2_usize).prop_map(
        |(geometry, factors, spurious, spare_models)| Plan {
            geometry,
            factors,
            spurious,
            spare_models,
        },
    )
}

/// The paper's two samplers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Keeps all of Z, through F.
    M1,
    /// Keeps Z̄, through Fⁱ.
    M2,
}

#[derive(Debug, Clone)]
pub(super) struct World {
    plan: Plan,
    /// From the data space to straight axes, and back.
    axes: Matrix,
    inverse_axes: Matrix,
    /// One row per model of Fⁱ, acting on Z̄; its columns are independent.
    mixing: Matrix,
    /// How the one model of Fᵈ leans on Z̄.
    leaning: Vector,
}

impl World {
    pub(super) fn new(plan: Plan, random: &mut Random) -> Self {
        let (dim, others) = (plan.factors + plan.spurious, plan.factors - 1);
        let rotation = orthonormal(dim, dim, random);
        // The shear I + u·vᵀ with v ⊥ u has the inverse I − u·vᵀ. It tilts y₁ and z₁ towards z₂.
        let mut shear = Matrix::zeros((dim, dim));
        if plan.geometry == Geometry::Skewed {
            shear[[0, 1]] = random.uniform(0.5, 1.0);
            shear[[plan.factors, 1]] = random.uniform(0.5, 1.0);
        }
        Self {
            plan,
            axes: (Matrix::eye(dim) + &shear).dot(&rotation),
            inverse_axes: rotation.t().dot(&(Matrix::eye(dim) - &shear)),
            mixing: well_conditioned(others + plan.spare_models, others, random),
            leaning: Vector::from_shape_simple_fn(others, || random.uniform(-0.5, 0.5)),
        }
    }

    pub(super) fn dim(&self) -> usize {
        self.axes.nrows()
    }

    /// The coordinates that `role` takes from its first argument.
    pub(super) fn kept(&self, role: Role) -> Range<usize> {
        usize::from(role == Role::M2)..self.plan.factors
    }

    /// The coordinates to which the loss of `role` makes a function blind.
    pub(super) fn erased(&self, role: Role) -> Range<usize> {
        match role {
            Role::M1 => self.plan.factors..self.dim(),
            Role::M2 => 1..self.plan.factors,
        }
    }

    /// Coordinates of random points in the box.
    pub(super) fn draw(&self, rows: usize, random: &mut Random) -> Matrix {
        uniform((rows, self.dim()), -HALF_WIDTH, HALF_WIDTH, random)
    }

    /// Φ.
    pub(super) fn coordinates(&self, x: View) -> Matrix {
        by_row(x, |x| self.chart(x))
    }

    /// Φ⁻¹.
    pub(super) fn points(&self, coordinates: View) -> Matrix {
        by_row(coordinates, |coordinates| {
            let mut u = coordinates.mapv(f64::asinh);
            if let Some(angular) = self.angular() {
                let (radius, angle) = (RADIUS + u[1], u[angular]);
                (u[1], u[angular]) = (radius * angle.cos(), radius * angle.sin());
            }
            self.inverse_axes.dot(&u)
        })
    }

    /// The coordinates of `M(on, near)` by equations 22 and 23.
    pub(super) fn spliced(&self, role: Role, on: &Matrix, near: &Matrix) -> Matrix {
        let mut spliced = near.clone();
        spliced.slice_mut(s![.., self.kept(role)]).assign(&on.slice(s![.., self.kept(role)]));
        spliced
    }

    /// F∘Z for M1 and Fⁱ∘Z for M2: nonlinear, and injective in the factors that they read.
    pub(super) fn models(&self, role: Role) -> Arc<dyn Differentiable> {
        let (world, blind) = (self.clone(), self.mixing.nrows());
        let outputs = blind + usize::from(role == Role::M1);
        let models = Closure::new(self.dim(), outputs, move |x, out| {
            let z = world.chart(x.into());
            let others = z.slice(s![1..world.plan.factors]);
            let mixed =
                world.mixing.dot(&others).into_iter().chain([z[0] + world.leaning.dot(&others)]);
            out.iter_mut().zip(mixed).for_each(|(out, u)| *out = u + 0.3 * u.sin());
        });
        Arc::new(FiniteDifference::new(Arc::new(models)))
    }

    fn angular(&self) -> Option<usize> {
        match self.plan.geometry {
            Geometry::WantedAngle => Some(0),
            Geometry::SpuriousAngle => Some(self.plan.factors),
            Geometry::Straight | Geometry::Skewed => None,
        }
    }

    fn chart(&self, x: ArrayView1<f64>) -> Vector {
        let mut u = self.axes.dot(&x);
        if let Some(angular) = self.angular() {
            (u[1], u[angular]) = (u[1].hypot(u[angular]) - RADIUS, u[angular].atan2(u[1]));
        }
        u.mapv_into(f64::sinh)
    }
}

fn by_row(x: View, map: impl Fn(ArrayView1<f64>) -> Vector) -> Matrix {
    let mut out = Matrix::zeros(x.dim());
    out.outer_iter_mut().zip(x.outer_iter()).for_each(|(mut out, x)| out.assign(&map(x)));
    out
}
