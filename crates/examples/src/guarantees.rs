//! Ready inputs for the guarantees about networks, mixtures and populations.

use std::path::Path;

use levelset_cluster::SphericalMixture;
use levelset_core::{Matrix, Result, Seed};
use levelset_io::Output;
use ndarray::array;

/// Writes one table, and returns the words of `command` with it and `options`.
fn written(
    folder: &Path,
    file: &str,
    header: &[&str],
    values: Matrix,
    command: &str,
    options: &str,
) -> Result<Vec<String>> {
    let header: Vec<String> = header.iter().map(|&name| name.to_owned()).collect();
    let mut output = Output::new(&[]);
    output.csv(&folder.join(file), &[], &header, ((values * 1e4).round() / 1e4).view())?;
    output.commit_without_replacing()?;
    let [data, out] = [file, "result"].map(|name| folder.join(name).display().to_string());
    let words =
        ["levelset", command, &data].into_iter().chain(options.split(' ')).chain(["--out", &out]);
    Ok(words.map(String::from).collect())
}

/// 600 nodes in three communities, with edge rates of 0.3 within them and 0.03 between.
pub(crate) fn communities(folder: &Path, seed: Seed) -> Result<Vec<String>> {
    let mut random = seed.random();
    let pairs = (0..600).flat_map(|i| (0..i).map(move |j| [i, j]));
    let edges = pairs
        .filter(|[i, j]| random.uniform(0.0, 1.0) < if i / 200 == j / 200 { 0.3 } else { 0.03 });
    let edges = Matrix::from(edges.map(|ends| ends.map(f64::from)).collect::<Vec<_>>());
    written(
        folder,
        "edges.csv",
        &["source", "target"],
        edges,
        "certify",
        "--graph --criterion block-model -k 3",
    )
}

/// Three spherical Gaussians of unequal weight and width.
pub(crate) fn gaussians(folder: &Path, seed: Seed) -> Result<Vec<String>> {
    let means = array![[0.0, 0.0, 0.0], [12.0, 0.0, 2.0], [4.0, 14.0, -3.0]];
    let x = SphericalMixture::new(vec![0.25, 0.35, 0.4], means, vec![1.0, 0.8, 1.5])?
        .sample(20_000, seed);
    written(folder, "data.csv", &["x", "y", "z"], x, "mixture", "-k 3 --tv 0.02")
}

/// Three squares of uniform points, which cannot leave the unit disc.
pub(crate) fn population(folder: &Path, seed: Seed) -> Result<Vec<String>> {
    let mut random = seed.random();
    let point = |_| {
        [[-0.6, -0.35], [0.6, -0.35], [0.0, 0.7]][random.index(3)]
            .map(|x| x + random.uniform(-0.18, 0.18))
    };
    let x = Matrix::from((0..30_000).map(point).collect::<Vec<_>>());
    written(folder, "data.csv", &["x", "y"], x, "certify", "--population --radius 1 -k 3")
}
