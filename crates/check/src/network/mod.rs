//! The checker of a [`NetworkCertificate`]: from a witness and the graph to a bound on the gap.
//!
//! Eigenvalues are ordered by magnitude, and U holds the K leading eigenvectors of L. The witness's
//! vectors locate K eigenvalues by their residual. Its [`Ceiling`] shows that no other is as large,
//! which no Ritz value can. A NaN anywhere proves nothing.

pub mod inertia;
mod model;
mod polynomial;
mod stored;

use levelset_core::{Context, Error, LinearOperator, Matrix, Partition, Result, Vector};
use serde::{Deserialize, Serialize};

use crate::factor::factor_whole;
use crate::rounding::{gamma, squares};
use crate::{Bound, Claims};
use model::Fit;
pub use model::{Network, NetworkModel};
pub use stored::NetworkCertificate;

/// The most memory that a check may take.
pub const MAX_BYTES: f64 = 16e9;
/// The most terms of a polynomial.
pub const MAX_DEGREE: usize = 1000;

/// Any values are safe: poor ones prove less.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Witness {
    /// Near the K leading eigenvalues of the scaled L.
    pub values: Vec<f64>,
    /// Near their eigenvectors.
    pub vectors: Matrix,
    /// How to show that the other eigenvalues are smaller.
    pub ceiling: Ceiling,
}

/// A way to bound |λ_{K+1}|.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ceiling {
    /// Count the eigenvalues beyond ±`shift`, eliminating the nodes by these `blocks`.
    Inertia {
        /// Between |λ_{K+1}| and |λ_K|.
        shift: f64,
        /// Every node once, in the order of elimination.
        blocks: Vec<Vec<u32>>,
    },
    /// Measure a Chebyshev polynomial that is small within ±`width`.
    Polynomial {
        /// A little above |λ_{K+1}|.
        width: f64,
        /// A higher one gives a tighter bound, at the cost of more products.
        degree: usize,
    },
}

/// Proves claims about one clustering of a graph.
pub struct Checker<'a> {
    /// The graph and its model.
    pub network: &'a Network,
    /// The clustering.
    pub partition: &'a Partition,
    fit: Fit,
    /// ζ, which exceeds the relative error of any one quantity here. The worst is ‖B‖², which has
    /// no negative terms and goes through 12n + 2K + 30 roundings, those in L included, and four
    /// times those of a weight that is a sum of repeated edges.
    pub(crate) unit: f64,
    /// An upper bound on ‖LY − YB‖₂, for a preference frame.
    leak: Option<f64>,
}

/// What the witness's vectors show, if no eigenvalue but K of them reaches `floor`.
pub struct Leading {
    /// K eigenvalues have at least this magnitude.
    pub floor: f64,
    /// Their squares sum to at most this.
    squares: f64,
    /// At least ‖LQ − QΘ‖, for the orthonormal Q nearest to the vectors.
    pub(crate) residual: f64,
    /// At least the norm of the part of Y outside Q.
    pub(crate) outside: f64,
}

impl<'a> Checker<'a> {
    /// When `issuing`, every allowance is doubled, so that another processor confirms the claims.
    pub fn new(
        network: &'a Network,
        partition: &'a Partition,
        issuing: bool,
        cx: &Context,
    ) -> Result<Self> {
        let fit = network.fit(partition)?;
        let unit = gamma(8 * partition.len() + 32 + 4 * network.graph().additions())
            * if issuing { 2.0 } else { 1.0 };
        let mut leak = None;
        if let Some((gram, largest)) = &fit.leak {
            // The estimate counts once a Cholesky factorisation confirms it. The trace always does.
            let (trial, trace) = (largest * (1.0 + 1e-9), gram.diag().sum());
            let rest = Matrix::eye(gram.nrows()) * trial - gram;
            let square = factor_whole(rest.view(), cx)?.map_or(trace, |(_, error)| trial + error);
            let k = gram.nrows() as f64;
            leak = Some((square + 2.0 * unit * trace).sqrt() + 3.0 * unit * k.sqrt());
        }
        Ok(Self { network, partition, fit, unit, leak })
    }

    /// The misfit of the clustering's model.
    pub fn misfit(&self) -> f64 {
        self.fit.misfit
    }

    /// `None` unless the vectors are nearly orthonormal.
    pub fn leading(
        &self,
        values: &[f64],
        vectors: &Matrix,
        cx: &Context,
    ) -> Result<Option<Leading>> {
        let (n, k, unit) = (self.partition.len(), self.partition.n_clusters(), self.unit);
        if values.len() != k || vectors.dim() != (n, k) {
            return Err(Error::input("its witness has the wrong size"));
        }
        let (v, size) = (vectors.view(), k as f64);
        let norm = |x: Matrix| squares(x.view()).sqrt() * (1.0 + unit);
        // Each singular value has |σ − 1| ≤ |σ² − 1|, so this bounds ‖V − Q‖.
        let skew = norm(cx.product(v.t(), v)? - Matrix::eye(k)) + 2.0 * unit * size;
        if !(skew < 0.01 && values.iter().all(|value| value.abs() <= 2.0)) {
            return Ok(None);
        }
        let mut image = Matrix::zeros((n, k));
        self.network.matrix.apply(v, image.view_mut(), cx)?;
        image -= &(vectors * &Vector::from(values.to_vec()));
        let residual = norm(image) + 4.0 * unit * size.sqrt() + 3.0 * skew;

        let mut y = Matrix::zeros((n, k));
        for (i, (&label, &entry)) in
            self.partition.labels().iter().zip(&self.fit.entries).enumerate()
        {
            y[[i, label as usize]] = entry;
        }
        let along = cx.product(v.t(), y.view())?;
        cx.backend().gemm(-1.0, v, along.view(), 1.0, y.view_mut())?;
        // By Kahan's theorem, K eigenvalues of L pair off with the values, each within the residual.
        let sizes = values.iter().map(|value| value.abs());
        Ok(Some(Leading {
            floor: sizes.clone().fold(2.0, f64::min) - residual - unit,
            squares: sizes.map(|size| (size + residual).powi(2)).sum::<f64>() * (1.0 + unit),
            residual,
            outside: norm(y) + 3.0 * unit * size,
        }))
    }

    /// A proved bound on |λ_{K+1}|, for a witness whose vectors passed [`leading`](Self::leading).
    pub fn ceiling(&self, witness: &Witness, cx: &Context) -> Result<Option<f64>> {
        let (matrix, k) = (&self.network.matrix, self.partition.n_clusters());
        let bound = match witness.ceiling {
            Ceiling::Inertia { shift, ref blocks } if (0.0..=2.0).contains(&shift) => {
                let plan = inertia::Plan::new(matrix, blocks, MAX_BYTES)?;
                let plan = plan.ok_or_else(|| Error::input("its check would need over 16 GB"))?;
                let Some((above, first)) = plan.count(shift, 1.0, k, cx)? else { return Ok(None) };
                let below = plan.count(shift, -1.0, k - above, cx)?;
                below.map(|(_, second)| shift + first.max(second) * self.unit)
            }
            Ceiling::Polynomial { width, degree }
                if (1e-9..=2.0).contains(&width) && (1..=MAX_DEGREE).contains(&degree) =>
            {
                polynomial::norm_bound(matrix, witness, width, degree, self.unit, cx)?
            }
            _ => return Err(Error::input("a number in its witness is out of range")),
        };
        Ok(bound.map(|bound| (bound + 2.0 * self.unit) * (1.0 + self.unit)))
    }

    /// A bound on K − ‖YᵀY′‖² over the rivals, if |λ_{K+1}| ≤ `ceiling`.
    pub fn gap(&self, leading: &Leading, ceiling: f64, slack: f64) -> Option<f64> {
        let Leading { floor, squares, residual, outside } = *leading;
        let (unit, scale, apart) = (self.unit, self.network.scale, floor - ceiling);
        // The first is √δ′, which bounds the part of a rival's Y′ outside U.
        let (rival, room) = match self.leak {
            None => {
                let spare = squares - self.fit.explained * (1.0 - unit) + slack / scale / scale;
                ((spare / (apart * (floor + ceiling))).sqrt(), apart)
            }
            Some(leak) => {
                let allowed = leak + slack / scale;
                // With degree correction, the roots of the degrees lie in both U and Y′.
                let rank = self.fit.volumes.len() - usize::from(self.network.weights().is_some());
                let room = apart - allowed - unit;
                ((rank as f64).sqrt() * allowed / room, room)
            }
        };
        // From Y to Q, to U by the theorem of Davis and Kahan, and on to Y′.
        let gap = (outside + residual / apart + rival).powi(2) * (1.0 + unit);
        (room > 0.0 && gap.is_finite()).then_some(gap)
    }

    /// What follows from a true bound on the gap.
    pub fn claims(&self, gap: Option<f64>) -> Claims {
        let (volumes, weights) = (&self.fit.volumes, self.network.weights());
        let bound = gap.map_or(Bound::NONE, |gap| Bound::of_gap(gap, volumes, weights));
        Claims::of(self.fit.misfit, bound)
    }
}
