//! The machine's product rate and memory bandwidth, and the share of them that each hot kernel reaches.

use std::hint::black_box;

use levelset::cluster::sum_of_squares;
use levelset::graph::{NeighborSearch, SearchMethod};
use levelset::internal::best_time;
use levelset::models::{Activation, Mlp, OnnxModel};
use levelset::{Csr, LinearOperator, Matrix, Partition, Result, Seed, TrainedModel};
use rayon::prelude::*;

/// Billions of `units` a second.
fn rate<T>(units: usize, work: impl FnMut() -> Result<T>) -> Result<f64> {
    Ok(units as f64 / best_time(1.0, work)?.0 / 1e9)
}

fn main() -> Result<()> {
    let (cx, mut random) = (&levelset::context(), Seed::new(0).random());
    let square = random.normal_matrix(1536, 1536);
    let (narrow, mut out) = (square.mapv(|v| v as f32), square.mapv(|_| 0.0_f32));
    let operations = 2 * square.len() * square.nrows();
    let single = rate(operations, || {
        cx.backend().gemm_f32(1.0, narrow.view(), narrow.view(), 0.0, out.view_mut())
    })?;
    let double = rate(operations, || cx.product(square.view(), square.view()))?;
    let tall = random.normal_matrix(4_000_000, 15);
    let values = tall.as_slice().expect("a new matrix is contiguous");
    let read = |block: &[f64]| block.iter().fold(0, |bits, value| bits ^ value.to_bits());
    let bandwidth =
        rate(8 * tall.len(), || Ok(black_box(values).par_chunks(1 << 16).map(read).max()))?;
    println!(
        "Products: {single:.0} GFLOP/s in single precision and {double:.0} in double. Reading: {bandwidth:.1} GB/s.\n"
    );
    println!("| Kernel | Rate | Share |\n|---|--:|--:|");
    let show = |name: &str, unit: &str, peak: f64, rate: f64| {
        println!("| {name} | {rate:.1} {unit} | {:.0}% |", 100.0 * rate / peak)
    };

    let points = random.normal_matrix(20_000, 100);
    let search = NeighborSearch::default().with_method(SearchMethod::Scan);
    let each_pair_once = points.len() * points.nrows();
    show(
        "Neighbour scan, D = 100",
        "GFLOP/s",
        single,
        rate(each_pair_once, || search.nearest(points.view().into(), 15, cx))?,
    );
    let network = Mlp::new(&[100, 256, 256, 4], Activation::Relu, Seed::new(1))?;
    let (model, operations) =
        (OnnxModel::from_mlp(&network)?, 2 * network.parameters().len() * points.nrows());
    show(
        "ONNX forward, MLP",
        "GFLOP/s",
        single,
        rate(operations, || model.eval(points.view(), cx))?,
    );
    let features = random.normal_matrix(20_000, 304);
    show(
        "Gram matrix of radial features",
        "GFLOP/s",
        double,
        rate(features.len() * 305, || cx.backend().gram(features.view()))?,
    );

    let labels = Partition::new((0..tall.nrows() as u32).map(|row| row % 4).collect())?;
    show(
        "K-means loss, two passes",
        "GB/s",
        bandwidth,
        rate(16 * tall.len(), || sum_of_squares(tall.view(), &labels))?,
    );
    let (side, n) = (1000, 1_000_000);
    let mesh = Csr::from_rows(n, n, |i, row| {
        row.extend((0..16).map(|k| (((i + k % 4 + k / 4 * side) % n) as u32, 1.0)))
    })?;
    let (block, mut image) = (random.normal_matrix(n, 4), Matrix::zeros((n, 4)));
    let bytes = 12 * mesh.nnz() + 16 * block.len();
    show(
        "Sparse product, four vectors",
        "GB/s",
        bandwidth,
        rate(bytes, || mesh.apply(block.view(), image.view_mut(), cx))?,
    );
    Ok(())
}
