//! From the arcs of a graph to its loops and the parts of its net flow.

use derive_setters::Setters;
use levelset_core::{Context, Error, Result, Row, Seed, Vector, message};
use serde::{Deserialize, Serialize};

use crate::complex::MAX_TRIANGLES;
use crate::{Decomposition, Helmholtzian, Loops, Smoothing};

/// The Hodge decomposition of the net flow on a graph's edges.
///
/// Every triangle of the graph is filled, and all edges weigh the same, so the potential is the
/// least-squares ranking of the nodes. Time and memory are about linear in the triangles.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
pub struct GraphFlow {
    /// The strength α of the smoothing. By default it is cross-validated if some flows are unknown,
    /// and is otherwise 0.
    #[setters(into)]
    pub smoothing: Option<f64>,
    /// A graph with more triangles is refused before they are stored; 10,000,000 by default.
    pub max_triangles: usize,
    /// Decides the folds.
    pub seed: Seed,
}

/// What a [`GraphFlow`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct GraphFlowFit {
    /// The operator, with the edges and the Betti number.
    pub helmholtzian: Helmholtzian,
    /// The shortest loops that no triangles fill.
    pub loops: Loops,
    /// The net flow on each edge, smoothed and filled in.
    pub flow: Vector,
    /// Its sum along each of the loops, in the order of their nodes.
    pub circulations: Vec<f64>,
    /// How it was smoothed.
    pub smoothing: Smoothing,
    /// Its parts.
    pub parts: Decomposition,
}

impl Default for GraphFlow {
    fn default() -> Self {
        Self { smoothing: None, max_triangles: MAX_TRIANGLES, seed: Seed::default() }
    }
}

impl GraphFlow {
    /// Takes `(source, target, amount)` arcs among so many `nodes`. A negative amount runs the other
    /// way, and NaN is unknown.
    ///
    /// # Errors
    /// As [`Helmholtzian::of_graph`] and [`Helmholtzian::smooth`], or if an amount is beyond ±1e100.
    pub fn fit(
        &self,
        nodes: usize,
        arcs: &[(u32, u32, f64)],
        cx: &Context,
    ) -> Result<GraphFlowFit> {
        if let Some(at) = arcs.iter().position(|arc| arc.2.abs() > 1e100) {
            let flow = arcs[at].2;
            return Err(Error::input(message![
                "the flow of row ",
                Row(at),
                " (counting from 0) is {flow:e}, beyond ±1e100; change the units"
            ]));
        }
        let ends = arcs.iter().map(|&(source, target, _)| (source, target));
        let helmholtzian = Helmholtzian::of_graph(nodes, ends, Some(self.max_triangles), cx)?;
        let observed = helmholtzian.net_flow(arcs.iter().copied())?;
        let strength = self.smoothing.or((!observed.sum().is_nan()).then_some(0.0));
        let smoothed = helmholtzian.smooth(observed.view(), strength, self.seed, cx)?;
        let (flow, loops) = (smoothed.flow, helmholtzian.loops(cx)?);
        Ok(GraphFlowFit {
            parts: helmholtzian.decompose(flow.view(), cx)?,
            circulations: loops.loops.iter().map(|l| helmholtzian.circulation(&flow, l)).collect(),
            smoothing: smoothed.smoothing,
            helmholtzian,
            loops,
            flow,
        })
    }
}
