//! The three backends on the same matrices: `cargo bench -p levelset-benches --bench kernels`.
//!
//! Products use the rayon pool, so set `RAYON_NUM_THREADS=1` to compare single cores.

use std::sync::Arc;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput};
use levelset_core::{Backend, Matrix, Result, Seed};
use levelset_linalg::{Faer, Nalgebra, Ndarray};
use ndarray::Array2;

/// Rows, inner length and columns: two square products and a tall, thin one.
const PRODUCTS: [(usize, usize, usize); 3] = [(64, 64, 64), (512, 512, 512), (16_384, 32, 64)];
const GRAMS: [(usize, usize); 2] = [(512, 512), (4096, 300)];
const RECTANGLES: [(usize, usize); 2] = [(256, 256), (4096, 32)];
const SYMMETRIC_SIZES: [usize; 2] = [32, 300];

fn random(rows: usize, columns: usize) -> Matrix {
    Seed::new(0).random().normal_matrix(rows, columns)
}

/// Times `work` on each backend. A product states its `operations`, which gives its rate; a
/// decomposition has none.
fn compare<T>(
    criterion: &mut Criterion,
    kernel: &str,
    size: &str,
    operations: Option<usize>,
    mut work: impl FnMut(&dyn Backend) -> Result<T>,
) {
    let ndarray = Ndarray::new(Arc::new(Faer));
    let label = if operations.is_some() { "ndarray" } else { "ndarray (faer's decomposition)" };
    let mut group = criterion.benchmark_group(kernel);
    if let Some(operations) = operations {
        group.throughput(Throughput::Elements(operations as u64));
    }
    for (name, backend) in
        [("faer", &Faer as &dyn Backend), ("nalgebra", &Nalgebra), (label, &ndarray)]
    {
        group.bench_function(BenchmarkId::new(name, size), |bencher| {
            bencher.iter(|| work(backend).expect("the input is valid"));
        });
    }
    group.finish();
}

fn products(criterion: &mut Criterion) {
    for (rows, inner, columns) in PRODUCTS {
        let (size, operations) =
            (format!("{rows}x{inner}x{columns}"), Some(2 * rows * inner * columns));
        let (a, b) = (random(rows, inner), random(inner, columns));
        let mut c = Matrix::zeros((rows, columns));
        compare(criterion, "gemm_f64", &size, operations, |backend| {
            backend.gemm(1.0, a.view(), b.view(), 0.0, c.view_mut())
        });
        let (a, b) = (a.mapv(|v| v as f32), b.mapv(|v| v as f32));
        let mut c = Array2::zeros((rows, columns));
        compare(criterion, "gemm_f32", &size, operations, |backend| {
            backend.gemm_f32(1.0, a.view(), b.view(), 0.0, c.view_mut())
        });
    }
    for (rows, columns) in GRAMS {
        let (a, size) = (random(rows, columns), format!("{rows}x{columns}"));
        // One triangle is all that has to be computed.
        let operations = Some(rows * columns * (columns + 1));
        compare(criterion, "gram", &size, operations, |backend| backend.gram(a.view()));
    }
}

fn decompositions(criterion: &mut Criterion) {
    for (rows, columns) in RECTANGLES {
        let (a, size) = (random(rows, columns), format!("{rows}x{columns}"));
        compare(criterion, "svd", &size, None, |backend| backend.svd(a.view()));
        compare(criterion, "qr", &size, None, |backend| backend.qr(a.view()));
    }
    for side in SYMMETRIC_SIZES {
        let a = Faer.gram(random(2 * side, side).view()).expect("any matrix has a Gram matrix");
        let size = format!("{side}x{side}");
        compare(criterion, "eigh", &size, None, |backend| backend.eigh(a.view()));
        compare(criterion, "cholesky", &size, None, |backend| backend.cholesky(a.view()));
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(800))
        .sample_size(10)
        .configure_from_args();
    products(&mut criterion);
    decompositions(&mut criterion);
    criterion.final_summary();
}
