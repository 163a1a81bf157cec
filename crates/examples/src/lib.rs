//! Ready inputs for the commands, made from a seed.

mod case;
mod ethanol;
mod factors;
mod guarantees;
mod islands;
mod training;

use std::path::Path;

use levelset_core::{Context, Matrix, Result, Seed};
use levelset_io::Output;
use ndarray::s;

const ROWS: usize = 3000;

/// An input that levelset can make for itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Example {
    /// Boxes seen through noisy sensors, with nine trained networks. All three sides are identifiable.
    Boxes,
    /// Pebbles on a tray, with a class, a position and a size, and a table with unknown cells.
    Pebbles,
    /// The paper's rectangles (section 4.1), as formulas. The length is not identifiable.
    Rectangles,
    /// The paper's random ReLU networks (section 6.2), with its own table, which identifies nothing.
    ReluNetwork,
    /// Four overlapping Gaussian clusters in 15 dimensions, for `certify`.
    Blobs,
    /// A graph with three planted communities, for a block model's certificate.
    Communities,
    /// Three spherical Gaussians, for `mixture`.
    Gaussians,
    /// A large sample from within the unit disc, for the population test.
    Population,
    /// A swiss roll with a rectangular hole, for `embed`, with its true flat coordinates.
    SwissRoll,
    /// Frames of a model of ethanol whose methyl and hydroxyl groups turn, for `explain`.
    Ethanol,
    /// A noisy current round two islands, with a spring and an eddy, for `flow`.
    Islands,
}

fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (1..=count).map(|i| format!("{prefix}{i}")).collect()
}

/// Unit noise about the centres 4eₖ, with shares 0.1, 0.2, 0.3 and 0.4.
fn blobs(folder: &Path, seed: Seed) -> Result<Vec<String>> {
    let mut x = seed.random().normal_matrix(1000, 15);
    for (row, mut point) in x.rows_mut().into_iter().enumerate() {
        point[[0, 1, 1, 2, 2, 2, 3, 3, 3, 3][row % 10]] += 4.0;
    }
    let mut output = Output::new(&[]);
    output.csv(
        &folder.join("data.csv"),
        &[],
        &numbered("x", 15),
        ((x * 1e4).round() / 1e4).view(),
    )?;
    output.commit_without_replacing()?;
    let [data, out] = ["data.csv", "result"].map(|name| folder.join(name).display().to_string());
    Ok(["levelset", "certify", &data, "-k", "4", "--out", &out].map(String::from).to_vec())
}

/// The spiral (t cos t, t sin t) for t from 1.5π to 4.5π, 21 high, sampled evenly by area.
fn swiss_roll(folder: &Path, seed: Seed) -> Result<Vec<String>> {
    let (mut random, pi) = (seed.random(), std::f64::consts::PI);
    let draws = std::iter::repeat_with(|| {
        (pi * random.uniform(2.25, 20.25).sqrt(), random.uniform(0.0, 21.0))
    });
    let outside =
        draws.filter(|(t, height)| !((9.5..11.5).contains(t) && (7.0..14.0).contains(height)));
    let row = |(t, height): (f64, f64)| {
        let length = 0.5 * (t * t.hypot(1.0) + t.asinh());
        [t * t.cos(), height, t * t.sin(), length, height].map(|value| (value * 1e6).round() / 1e6)
    };
    let table = Matrix::from(outside.take(ROWS).map(row).collect::<Vec<_>>());
    let [data, truth, out] = ["data.csv", "truth.csv", "result"].map(|name| folder.join(name));
    let mut output = Output::new(&[]);
    output.csv(&data, &[], &["x", "y", "z"].map(String::from), table.slice(s![.., ..3]))?;
    output.csv(&truth, &[], &["length", "height"].map(String::from), table.slice(s![.., 3..]))?;
    output.commit_without_replacing()?;
    let [data, truth, out] = [data, truth, out].map(|path| path.display().to_string());
    Ok(["levelset", "embed", &data, "--color", &truth, "--out", &out].map(String::from).to_vec())
}

impl Example {
    /// Writes `data.csv`, and any table, truth, labels, models and predictions, to `folder`, and returns the words
    /// of the command to run on them.
    ///
    /// # Errors
    /// If one of those files exists with other contents: it may be the user's own.
    pub fn write(self, folder: impl AsRef<Path>, seed: Seed, cx: &Context) -> Result<Vec<String>> {
        Output::new(&[]).plan(&folder.as_ref().join("data.csv"))?;
        let folder = folder.as_ref();
        match self {
            Self::Islands => islands::islands(folder, seed),
            Self::Blobs => blobs(folder, seed),
            Self::Communities => guarantees::communities(folder, seed),
            Self::Gaussians => guarantees::gaussians(folder, seed),
            Self::Population => guarantees::population(folder, seed),
            Self::SwissRoll => swiss_roll(folder, seed),
            Self::Ethanol => ethanol::write(folder, seed),
            Self::Boxes => factors::boxes(seed, cx)?.write(folder, cx),
            Self::Pebbles => factors::pebbles(seed, cx)?.write(folder, cx),
            Self::Rectangles => factors::rectangles(seed).write(folder, cx),
            Self::ReluNetwork => factors::relu_network(seed, cx)?.write(folder, cx),
        }
    }
}
