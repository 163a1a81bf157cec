//! The holes of the Vietoris-Rips complex at every scale at once.

use levelset_core::batch::row;
use levelset_core::small::squared_distance;
use levelset_core::{Context, Error, Event, Matrix, Result};
use levelset_graph::NeighborSearch;
use rayon::prelude::*;

use super::adjacency::Adjacency;
use crate::cohomology::Classes;
use crate::complex::triangles_fit;
use crate::network::Network;

/// The landmarks whose distances estimate how far the budget of edges reaches.
const PROBES: usize = 128;
/// How many times in all the nodes that no living class touches are found anew.
const SWEEPS: usize = 32;

/// The edge that opens a hole, and the one that fills it.
#[derive(Clone, Copy)]
pub(crate) struct Bar {
    pub birth: usize,
    pub death: Option<usize>,
}

/// The pairs of points within `reach`, shortest first.
pub(crate) struct Filtration {
    pub network: Network,
    pub reach: f64,
}

pub(crate) struct Barcode {
    pub bars: Vec<Bar>,
    /// The edges that join two pieces.
    pub merges: Vec<usize>,
    /// The largest scale examined.
    pub reach: f64,
}

impl Filtration {
    /// With about `budget` edges, or with all.
    pub fn new(points: &Matrix, budget: usize, cx: &Context) -> Result<Self> {
        let n = points.nrows();
        let from = |i| (0..n).map(move |j| squared_distance(row(points, i), row(points, j)).sqrt());
        let probes = (0..n).into_par_iter().step_by(n.div_ceil(PROBES));
        let mut distances: Vec<f64> = probes.flat_map_iter(from).collect();
        let share = 2.0 * budget as f64 / (n * n) as f64;
        let rank = ((share * distances.len() as f64) as usize).min(distances.len() - 1);
        let quantile = *distances.select_nth_unstable_by(rank, f64::total_cmp).1;
        let radius = if share < 1.0 { quantile } else { 2.0 * quantile };
        let reach = if share < 1.0 { radius } else { f64::INFINITY };
        Ok(Self { reach, ..Self::up_to(points, radius, cx)? })
    }

    /// With the edges that are no longer than `radius`.
    pub fn up_to(points: &Matrix, radius: f64, cx: &Context) -> Result<Self> {
        let n = points.nrows();
        let near = NeighborSearch::default().within(points.view().into(), radius, &cx.silent())?;
        let upward = |i: usize| {
            let higher = near.neighbors.entries(i).filter(move |entry| entry.0 > i);
            higher.map(move |(j, length)| (length.to_bits(), [i as u32, j as u32]))
        };
        let mut pairs: Vec<_> = (0..n).flat_map(upward).collect();
        pairs.par_sort_unstable();
        let (lengths, edges) =
            pairs.iter().map(|&(bits, ends)| (f64::from_bits(bits), ends)).unzip();
        Ok(Self { network: Network::new(n, edges, lengths), reach: radius })
    }

    pub fn edges_within(&self, scale: f64) -> usize {
        self.network.lengths.partition_point(|&length| length <= scale)
    }

    /// The scale at which a landmark has this many neighbours on average.
    pub fn scale_of_degree(&self, degree: usize) -> f64 {
        let lengths = &self.network.lengths;
        lengths[(degree * self.network.nodes() / 2).min(lengths.len() - 1)]
    }

    /// The graph at `scale`, unless it has more than `budget` triangles.
    pub fn at(&self, scale: f64, budget: usize, cx: &Context) -> Result<Network> {
        let count = self.edges_within(scale);
        if count == 0 {
            let expected = format!("at least {:.3e}, the least distance", self.scale_of_degree(0));
            return Err(Error::parameter("the scale", scale, expected));
        }
        let network = self.network.first(count);
        if scale <= self.reach && triangles_fit(&network, budget, cx)? {
            return Ok(network);
        }
        let (mut fits, mut exceeds) = (0, count);
        while exceeds - fits > 1 + exceeds / 50 {
            let middle = (fits + exceeds) / 2;
            let fit = triangles_fit(&self.network.first(middle), budget, cx)?;
            *(if fit { &mut fits } else { &mut exceeds }) = middle;
        }
        Err(Error::input(format!(
            "at the scale {scale:.3e}, the {} landmarks make a complex past the budget of {budget} \
             triangles; use a scale of {:.2e} or less, fewer landmarks, or a larger max_triangles",
            self.network.nodes(),
            0.99 * self.network.lengths[fits]
        )))
    }

    /// The shortest loop through the edge that opened a hole, among the edges before it.
    pub fn rim(&self, bar: Bar) -> Vec<usize> {
        let (i, j) = self.network.ends(bar.birth);
        self.network.tree(&[i], bar.birth, Some(j)).path(j)
    }

    /// Whether one of the `nodes` is joined to all the others below `scale`.
    pub fn is_cone(&self, nodes: &[usize], scale: f64) -> bool {
        let network = &self.network;
        let joined = |a, b| network.step(a, b).is_some_and(|step| network.lengths[step.0] < scale);
        nodes.iter().any(|&apex| nodes.iter().all(|&node| node == apex || joined(apex, node)))
    }

    pub fn barcode(&self, cx: &Context) -> Result<Barcode> {
        let network = &self.network;
        let (n, edges) = (network.nodes(), network.edges.len());
        let (mut classes, mut adjacency) = (Classes::new(n, edges), Adjacency::new(n));
        let mut code = Barcode { bars: Vec::new(), merges: Vec::new(), reach: self.reach };
        let (mut degrees, mut apexes) = (vec![0; n], Vec::new());
        // False for a node whose edges all have the label zero.
        let (mut touched, sweep) = (vec![false; n], edges.div_ceil(SWEEPS));
        for (edge, (i, j)) in network.pairs().enumerate() {
            if edge % 4096 == 0 {
                cx.step(Event::new("following the holes", edge, edges))?;
            }
            if classes.is_exhausted() {
                code.reach = network.lengths[edge - 1];
                break;
            }
            if edge % sweep == 0 {
                touched.fill(false);
                for end in classes.labelled_edges(edge).flat_map(|own| network.edges[own]) {
                    touched[end as usize] = true;
                }
            }
            // Away from the classes, an edge that lies in a triangle gets the label zero and fills no hole.
            if touched[i] || touched[j] || !adjacency.share_a_neighbour(i, j) {
                adjacency.one_of_each_group(i, j, &mut apexes);
                let sides = |k: usize| {
                    let ends = [(j, k), (k, i)].into_iter();
                    ends.map(|(from, to)| network.step(from, to).expect("they are neighbours"))
                };
                if let Some((&first, others)) = apexes.split_first() {
                    classes.span((edge, 1.0), sides(first));
                    let triangle = |k: usize| sides(k).chain([(edge, 1.0)]);
                    for class in others.iter().filter_map(|&k| classes.fill(triangle(k))) {
                        code.bars[class].death = Some(edge);
                    }
                } else if classes.join(i, j) {
                    code.merges.push(edge);
                } else {
                    classes.open(edge);
                    code.bars.push(Bar { birth: edge, death: None });
                }
                if classes.is_labelled(edge) {
                    (touched[i], touched[j]) = (true, true);
                }
            }
            adjacency.insert(i, j);
            (degrees[i], degrees[j]) = (degrees[i] + 1, degrees[j] + 1);
            // Once a point is joined to all the others, the complex is a cone and stays one.
            if degrees[i].max(degrees[j]) == n - 1 {
                code.reach = f64::INFINITY;
                break;
            }
        }
        Ok(code)
    }
}
