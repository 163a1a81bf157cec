//! A ready input for `flow`.

use std::path::Path;

use levelset_core::{Matrix, Result, Seed};
use levelset_io::Output;

const ROWS: usize = 4000;
/// The place along the plate, the radius and the circulation over 2π of each island.
const ISLANDS: [[f64; 3]; 2] = [[2.0, 0.8, 1.0], [5.5, 1.0, -1.2]];
const SPRING: [f64; 2] = [3.7, 1.2];
const EDDY: [f64; 2] = [7.9, -0.9];

/// Round each island, out of a spring, and in an eddy.
fn current(x: f64, y: f64) -> [f64; 2] {
    let bump = |[cx, cy]: [f64; 2]| {
        let (dx, dy) = (x - cx, y - cy);
        [dx, dy].map(|offset| 3.0 * offset * (-2.0 * (dx * dx + dy * dy)).exp())
    };
    let (spring, eddy) = (bump(SPRING), bump(EDDY));
    ISLANDS.iter().fold([spring[0] - eddy[1], spring[1] + eddy[0]], |[u, v], [centre, _, turn]| {
        let speed = turn / ((x - centre).powi(2) + y * y);
        [u - speed * y, v + speed * (x - centre)]
    })
}

/// A noisy current in a 9 × 4 basin.
pub(crate) fn islands(folder: &Path, seed: Seed) -> Result<Vec<String>> {
    let (mut places, mut noise) = (seed.random(), seed.split(0).random());
    let draws = std::iter::repeat_with(|| (places.uniform(0.0, 9.0), places.uniform(-2.0, 2.0)));
    let afloat =
        draws.filter(|(x, y)| ISLANDS.iter().all(|[at, radius, _]| (x - at).hypot(*y) > *radius));
    let row = |(x, y)| {
        let [u, v] = current(x, y).map(|speed| speed + 0.2 * noise.normal());
        [x, y, u, v].map(|value| (value * 1e4).round() / 1e4)
    };
    let table = Matrix::from(afloat.take(ROWS).map(row).collect::<Vec<_>>());
    let [data, out] = ["data.csv", "result"].map(|name| folder.join(name));
    let mut output = Output::new(&[]);
    output.csv(&data, &[], &["x", "y", "u", "v"].map(String::from), table.view())?;
    output.commit_without_replacing()?;
    let [data, out] = [data, out].map(|path| path.display().to_string());
    let words = ["levelset", "flow", &data, "--position", "x,y", "--vector", "u,v", "--out", &out];
    Ok(words.map(String::from).to_vec())
}
