//! Isomap from landmarks beside full Isomap: `landmark_study ROWS...` prints a table for each size.
//!
//! Every figure is a root mean square distance after the best turn and scale, as a percentage of the
//! picture's own. Those for landmarks are the worst of three seeds.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use levelset_core::{Context, Matrix, Random, Result, Seed, TrainedModel, View};
use levelset_manifold::{Components, Embedder, Method};
use ndarray::{Axis, concatenate, s};

const NEIGHBORS: usize = 10;
const NEW_ROWS: usize = 300;
const SEEDS: u64 = 3;
const FEWER_LANDMARKS: usize = 128;

/// A point, and its true coordinates if the shape is flat.
type Draw = fn(&mut Random) -> (Vec<f64>, Vec<f64>);

/// A name, the shape, the deviation of the noise, and the number of coordinates.
const SHAPES: [(&str, Draw, f64, usize); 12] = [
    ("Roll", |random| roll(random, 0.0), 0.0, 2),
    ("Roll, noise 0.4", |random| roll(random, 0.0), 0.4, 2),
    ("Roll with a hole", |random| roll(random, 0.2), 0.0, 2),
    ("Bent sheet, uneven", |random| bent_box(random, 2, 3), 0.0, 2),
    ("Bent box, 3 dimensions, noise 0.05", |random| bent_box(random, 3, 1), 0.05, 3),
    ("The same, noise 0.2", |random| bent_box(random, 3, 1), 0.2, 3),
    ("Bent box, 6 dimensions, noise 0.05", |random| bent_box(random, 6, 1), 0.05, 6),
    ("Bent box, 12 dimensions, noise 0.05", |random| bent_box(random, 12, 1), 0.05, 12),
    ("Sphere, uneven", sphere, 0.0, 2),
    ("Torus, noise 0.1", torus, 0.1, 3),
    ("Ten clusters in 30 columns", clusters, 1.0, 2),
    ("Gaussian in 20 columns", gaussian, 0.0, 2),
];

fn roll(random: &mut Random, hole: f64) -> (Vec<f64>, Vec<f64>) {
    let (u, v) = (random.uniform(0.0, 1.0), random.uniform(0.0, 1.0));
    if (u - 0.5).abs().max((v - 0.5).abs()) < hole {
        return roll(random, hole);
    }
    let (turn, height) = (1.5 * PI * (1.0 + 2.0 * u), 21.0 * v);
    let arc = 0.5 * (turn * turn.hypot(1.0) + turn.asinh());
    (vec![turn * turn.cos(), height, turn * turn.sin()], vec![arc, height])
}

/// Each side is bent into an arc. A `power` above 1 crowds the rows into one corner.
fn bent_box(random: &mut Random, dim: usize, power: i32) -> (Vec<f64>, Vec<f64>) {
    let side = |k: usize| 3.0 - 1.5 * k as f64 / (dim - 1) as f64;
    let flat: Vec<f64> = (0..dim).map(|k| side(k) * random.uniform(0.0, 1.0).powi(power)).collect();
    (flat.iter().flat_map(|angle| [angle.cos(), angle.sin()]).collect(), flat)
}

fn sphere(random: &mut Random) -> (Vec<f64>, Vec<f64>) {
    let x = [1.3, 1.0, 0.8].map(|spread| spread * random.normal());
    (x.map(|own| own / x[0].hypot(x[1]).hypot(x[2])).to_vec(), Vec::new())
}

fn torus(random: &mut Random) -> (Vec<f64>, Vec<f64>) {
    let (around, tube) = (random.uniform(0.0, TAU), random.uniform(0.0, TAU));
    let radius = 2.0 + tube.cos();
    (vec![radius * around.cos(), radius * around.sin(), tube.sin()], Vec::new())
}

/// The centres of clusters whose shares run from 1% to 19%.
fn clusters(random: &mut Random) -> (Vec<f64>, Vec<f64>) {
    let mut centre = Seed::new(random.index(100).isqrt() as u64).random();
    ((0..30).map(|_| 0.7 * centre.normal()).collect(), Vec::new())
}

fn gaussian(random: &mut Random) -> (Vec<f64>, Vec<f64>) {
    ((0..20).map(|k| (1.5 - 0.05 * f64::from(k)) * random.normal()).collect(), Vec::new())
}

fn apart(a: View, b: View, cx: &Context) -> Result<f64> {
    let [a, b] = [a, b].map(|y| &y - &(y.sum_axis(Axis(0)) / y.nrows() as f64));
    let shared = cx.backend().svd(cx.product(a.t(), b.view())?.view())?.values.sum();
    Ok(100.0 * (1.0 - shared * shared / (a.pow2().sum() * b.pow2().sum())).max(0.0).sqrt())
}

fn study(rows: usize, shape: (&str, Draw, f64, usize), cx: &Context) -> Result<String> {
    let ((name, draw, noise, dim), mut random) = (shape, Seed::new(0).random());
    let drawn: Vec<_> = (0..rows + NEW_ROWS).map(|_| draw(&mut random)).collect();
    let noisy = |(i, j): (usize, usize)| drawn[i].0[j] + noise * random.normal();
    let x = Matrix::from_shape_fn((drawn.len(), drawn[0].0.len()), noisy);
    let truth = Matrix::from_shape_fn((drawn.len(), drawn[0].1.len()), |(i, j)| drawn[i].1[j]);
    let (fitted, new) = (s![..rows, ..], s![rows.., ..]);
    let embed = |neighbors: usize, landmarks: Option<usize>, seed: u64| {
        let isomap = Embedder::default().with_method(Method::Isomap).with_geometry(false);
        let isomap = isomap.with_n_components(dim).with_components(Components::Each);
        let isomap = isomap.with_n_neighbors(neighbors).with_landmarks(landmarks);
        let fit = isomap.with_seed(seed.into()).fit(x.slice(fitted), cx)?;
        let placed = fit.model.expect("it has points").eval(x.slice(new), cx)?;
        Ok(concatenate![Axis(0), fit.coordinates, placed])
    };
    let seeds = |landmarks| -> Result<Vec<Matrix>> {
        (0..SEEDS).map(|seed| embed(NEIGHBORS, landmarks, seed)).collect()
    };
    let (full, wider) =
        ([embed(NEIGHBORS, Some(rows), 0)?], [embed(NEIGHBORS + 1, Some(rows), 0)?]);
    let (few, usual) = (seeds(Some(FEWER_LANDMARKS))?, seeds(None)?);
    let mut cells = vec![name.to_owned()];
    for (pictures, target, part) in [
        (&few[..], &full[0], fitted),
        (&usual, &full[0], fitted),
        (&wider, &full[0], fitted),
        (&usual, &truth, fitted),
        (&full, &truth, fitted),
        (&usual, &truth, new),
        (&full, &truth, new),
    ] {
        let worse = |worst: f64, y: &Matrix| {
            apart(y.slice(part), target.slice(part), cx).map(|own| own.max(worst))
        };
        cells.push(match target.is_empty() {
            true => String::new(),
            false => format!("{:.2}", pictures.iter().try_fold(0.0, worse)?),
        });
    }
    Ok(format!("| {} |", cells.join(" | ")))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cx = Context::new(Arc::new(levelset_linalg::Faer));
    for rows in std::env::args().skip(1) {
        println!(
            "\n| {rows} rows | From full Isomap: {FEWER_LANDMARKS} landmarks | The default \
             | One neighbour more | From the truth: the default | Full | New rows: the default | Full |"
        );
        println!("|---|{}", "--:|".repeat(7));
        for shape in SHAPES {
            println!("{}", study(rows.parse()?, shape, &cx)?);
        }
    }
    Ok(())
}
