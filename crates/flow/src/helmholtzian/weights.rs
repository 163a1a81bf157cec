//! The weights of nodes, edges and cells, and the constants of the operator.

use crate::complex::Complex;

/// The kernel's bandwidth, as a share of the scale.
const BANDWIDTH: f64 = 2.0 / 3.0;
/// The same for the kernel that measures volumes, and the steps of Sinkhorn's iteration with it.
const NARROW: f64 = 0.4;
const VOLUME_SWEEPS: usize = 10;
/// A third would make up all that a border lacks, since a triangle has three corners.
const BORDER_POWER: f64 = 0.2;
/// The perimeter, in scales, up to which a polygon is as stiff as its edges in series.
const SMALL_POLYGON: f64 = 3.0;

pub(super) struct Weights {
    pub nodes: Vec<f64>,
    pub edges: Vec<f64>,
    pub cells: Vec<f64>,
    /// The constant a.
    pub down: f64,
    /// The constant b.
    pub up: f64,
}

fn node_sums(complex: &Complex, values: &[f64]) -> Vec<f64> {
    let network = &complex.network;
    (0..network.nodes()).map(|i| network.star(i).map(|(_, edge)| values[edge]).sum()).collect()
}

/// The volume that each node stands for, such that a narrow kernel sums them to the same at every node. One over
/// the density would leave a few percent of its variation, which a triangle cubes.
fn volumes(complex: &Complex, scale: f64) -> Vec<f64> {
    let network = &complex.network;
    let kernel: Vec<f64> =
        network.lengths.iter().map(|length| (-(length / (NARROW * scale)).powi(2)).exp()).collect();
    let mut volumes = vec![1.0; network.nodes()];
    for _ in 0..VOLUME_SWEEPS {
        let seen = |i: usize| {
            volumes[i] + network.star(i).map(|(j, edge)| kernel[edge] * volumes[j]).sum::<f64>()
        };
        volumes = (0..network.nodes()).map(|i| volumes[i] / seen(i)).collect();
    }
    volumes
}

/// A landmark at a border lacks the triangles beyond it, so a corner would count for too little of a field's energy.
/// Making up all of the lack would move the border outwards, and lower the eigenvalues.
fn raise_borders(complex: &Complex, volumes: &[f64], triangles: &mut [f64]) {
    let mut held = vec![0.0; volumes.len()];
    for (corners, weight) in complex.triangles.iter().zip(&*triangles) {
        corners.iter().for_each(|&i| held[i as usize] += weight / volumes[i as usize]);
    }
    let inside = *held.clone().select_nth_unstable_by(3 * volumes.len() / 4, f64::total_cmp).1;
    let gains: Vec<f64> =
        held.iter().map(|own| (inside / own).powf(BORDER_POWER).clamp(1.0, 2.0)).collect();
    for (corners, weight) in complex.triangles.iter().zip(triangles) {
        corners.iter().for_each(|&i| *weight *= gains[i as usize]);
    }
}

impl Weights {
    pub fn unit(complex: &Complex) -> Self {
        let (cells, edges) = complex.cells.shape();
        let [nodes, edges, cells] = [complex.network.nodes(), edges, cells].map(|n| vec![1.0; n]);
        Self { nodes, edges, cells, down: 1.0, up: 1.0 }
    }

    /// A triangle weighs the product of its edges' kernels, and of the volumes that its corners
    /// stand for. An edge weighs the sum of its triangles. [`Self::set_edges`] weighs the nodes.
    pub fn of_kernel(complex: &Complex, scale: f64) -> Self {
        let network = &complex.network;
        let gaussian = |length: &f64| (-(length / (BANDWIDTH * scale)).powi(2)).exp();
        let mut kernel: Vec<f64> = network.lengths.iter().map(gaussian).collect();
        let volumes = volumes(complex, scale);
        for (value, (i, j)) in kernel.iter_mut().zip(network.pairs()) {
            *value *= (volumes[i] * volumes[j]).sqrt();
        }
        let sides = |cell: usize| complex.cells.entries(cell).map(|step| step.0);
        let triangles = 0..complex.triangles.len();
        let mut cells: Vec<f64> =
            triangles.map(|t| sides(t).map(|e| kernel[e]).product()).collect();
        raise_borders(complex, &volumes, &mut cells);
        let mut edges = vec![0.0; kernel.len()];
        for (triangle, weight) in cells.iter().enumerate() {
            sides(triangle).for_each(|edge| edges[edge] += weight);
        }
        // An edge in no triangle would weigh nothing, which would hide a thin loop.
        edges.iter_mut().zip(&kernel).filter(|(w, _)| **w == 0.0).for_each(|(w, k)| *w = k * k);
        // The curl that a circulation stands for falls with the area, and so with the square of the
        // perimeter. The edges in series give one such factor.
        let polygon = |p: usize| {
            let perimeter: f64 = sides(p).map(|edge| network.lengths[edge]).sum();
            let series = 1.0 / sides(p).map(|edge| 1.0 / edges[edge]).sum::<f64>();
            series * (SMALL_POLYGON * scale / perimeter).min(1.0)
        };
        cells.extend((cells.len()..complex.cells.shape().0).map(polygon));
        Self { nodes: Vec::new(), edges, cells, down: 1.0, up: 1.0 }
    }

    /// Sets the weights of the edges. A node weighs the sum of its edges.
    pub fn set_edges(&mut self, complex: &Complex, edges: Vec<f64>) {
        self.nodes = node_sums(complex, &edges);
        self.nodes.iter_mut().filter(|weight| **weight == 0.0).for_each(|weight| *weight = 1.0);
        self.edges = edges;
    }

    /// For a smooth form in `dim` dimensions, the two Rayleigh quotients are its eigenvalue times
    /// Σw₁ℓ²/(2d·Σw₁) and 2Σw₂A²/((d−1)·Σw₁ℓ²), where ℓ is a length and A an area.
    pub fn measure_constants(&mut self, complex: &Complex, scale: f64, dim: usize) {
        let squared = |edge: usize| (complex.network.lengths[edge] / scale).powi(2);
        let squared_area = |triangle: usize| {
            let [a, b, c] = [0, 1, 2].map(|k| squared(complex.cells.row(triangle).0[k] as usize));
            (4.0 * a * b - (a + b - c).powi(2)).max(0.0) / 16.0
        };
        let lengths: f64 = self.edges.iter().enumerate().map(|(e, w)| w * squared(e)).sum();
        let areas: f64 =
            (0..complex.triangles.len()).map(|t| self.cells[t] * squared_area(t)).sum();
        let (d, unit) = (dim as f64, scale * scale);
        self.down = 2.0 * d * self.edges.iter().sum::<f64>() / lengths / unit;
        // A curve has no areas. It takes the ratio of an uncut Gaussian kernel.
        self.up = if dim > 1 && areas > 1e-6 * lengths {
            (d - 1.0) * lengths / (2.0 * areas) / unit
        } else {
            4.0 * self.down
        };
    }
}
