//! The squared lengths of shortest paths, stored in single precision and summed in double.

use levelset_core::simd::vectorised;
use levelset_core::{Context, Csr, LinearOperator, Matrix, Result, View, ViewMut};
use levelset_graph::map_shortest_paths;
use ndarray::Axis;
use rayon::prelude::*;

use super::centred;

const WIDTH: usize = 32;
/// Nodes whose part of a panel stays in the first cache while every column meets it.
const BLOCK: usize = 64;

/// Up to [`WIDTH`] sources, and for each node its squared lengths from them.
struct Panel {
    sources: Vec<usize>,
    squares: Vec<[f32; WIDTH]>,
}

/// The matrix S of sources × nodes. As an operator, a square one is ½JSJ, where J centres.
pub(super) struct Table {
    shape: (usize, usize),
    panels: Vec<Panel>,
}

impl Table {
    pub(super) fn new(graph: &Csr, sources: &[usize], cx: &Context) -> Result<Self> {
        let starts: Vec<_> = sources.iter().map(|&source| vec![(source, 0.0)]).collect();
        let panel = |(sources, lengths): (&[usize], View)| {
            let squares = lengths.rows().into_iter().map(|row| {
                let row = row.to_slice().expect("a node's lengths are contiguous");
                let mut squares = [0.0; WIDTH];
                squares.iter_mut().zip(row).for_each(|(square, d)| *square = (d * d) as f32);
                squares
            });
            Panel { sources: sources.to_vec(), squares: squares.collect() }
        };
        let groups = map_shortest_paths(graph, &starts, cx, |group, lengths| {
            let parts = group.chunks(WIDTH).zip(lengths.axis_chunks_iter(Axis(1), WIDTH));
            parts.map(panel).collect::<Vec<_>>()
        })?;
        let panels = groups.into_iter().flatten().collect();
        Ok(Self { shape: (sources.len(), graph.shape().0), panels })
    }

    /// The columns of these `nodes`.
    pub(super) fn to_nodes(&self, nodes: &[usize]) -> Self {
        let panels = self.panels.iter().map(|panel| Panel {
            sources: panel.sources.clone(),
            squares: nodes.iter().map(|&node| panel.squares[node]).collect(),
        });
        Self { shape: (self.shape.0, nodes.len()), panels: panels.collect() }
    }

    /// S·x.
    pub(super) fn product(&self, x: View, cx: &Context) -> Result<Matrix> {
        let columns: Vec<Vec<f64>> =
            x.columns().into_iter().map(|column| column.to_vec()).collect();
        let sums = self.panels.par_iter().map(|panel| {
            cx.check_cancelled()?;
            Ok(vectorised(
                #[inline(always)]
                || panel.product(&columns),
            ))
        });
        let mut product = Matrix::zeros((self.shape.0, x.ncols()));
        for (panel, sums) in self.panels.iter().zip(sums.collect::<Result<Vec<_>>>()?) {
            for (k, sums) in sums.iter().enumerate() {
                panel.sources.iter().zip(sums).for_each(|(&i, &sum)| product[[i, k]] = sum);
            }
        }
        Ok(product)
    }

    /// Sᵀ·weights.
    pub(super) fn weighted_sums(&self, weights: View, cx: &Context) -> Result<Matrix> {
        let mut sums = Matrix::zeros((self.shape.1, weights.ncols()));
        let mut by_lane = Matrix::zeros((self.panels.len() * WIDTH, weights.ncols()));
        for (number, panel) in self.panels.iter().enumerate() {
            for (lane, &source) in panel.sources.iter().enumerate() {
                by_lane.row_mut(number * WIDTH + lane).assign(&weights.row(source));
            }
        }
        let blocks = sums.axis_chunks_iter_mut(Axis(0), BLOCK).into_par_iter().enumerate();
        blocks.try_for_each_init(Vec::new, |wide, (index, sums)| {
            cx.check_cancelled()?;
            wide.clear();
            for node in (index * BLOCK..).take(sums.nrows()) {
                self.panels
                    .iter()
                    .for_each(|panel| wide.extend(panel.squares[node].map(f64::from)));
            }
            let squares = View::from_shape((sums.nrows(), by_lane.nrows()), wide);
            cx.backend().gemm(1.0, squares.expect("it was filled so"), by_lane.view(), 0.0, sums)
        })?;
        Ok(sums)
    }
}

impl Panel {
    /// Widening a block in cache, and not the table, halves what a product reads from memory.
    #[inline(always)]
    fn product(&self, columns: &[Vec<f64>]) -> Vec<[f64; WIDTH]> {
        let (mut sums, mut wide) = (vec![[0.0; WIDTH]; columns.len()], [[0.0; WIDTH]; BLOCK]);
        for (index, block) in self.squares.chunks(BLOCK).enumerate() {
            for (wide, &square) in wide.as_flattened_mut().iter_mut().zip(block.as_flattened()) {
                *wide = f64::from(square);
            }
            for (sums, column) in sums.iter_mut().zip(columns) {
                let mut running = *sums;
                for (squares, &x) in wide.iter().zip(&column[index * BLOCK..][..block.len()]) {
                    for lane in 0..WIDTH {
                        running[lane] += squares[lane] * x;
                    }
                }
                *sums = running;
            }
        }
        sums
    }
}

impl LinearOperator for Table {
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn apply(&self, x: View, mut out: ViewMut, cx: &Context) -> Result<()> {
        out.assign(&(centred(self.product(centred(x).view(), cx)?.view()) * 0.5));
        Ok(())
    }
}
