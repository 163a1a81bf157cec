//! Random samples of shapes whose first Betti number is known.

use std::f64::consts::TAU;

use levelset_core::Random;

pub struct Shape {
    pub name: &'static str,
    pub betti_1: usize,
    /// A small and a large sample.
    pub sizes: [usize; 2],
    pub draw: fn(&mut Random) -> Vec<f64>,
}

fn angle(random: &mut Random) -> f64 {
    random.uniform(0.0, TAU)
}

/// Nine times as dense on one side as on the other.
fn uneven_angle(random: &mut Random) -> f64 {
    let even = angle(random);
    even + 0.8 * even.sin()
}

fn on_circle(angle: f64) -> Vec<f64> {
    vec![angle.cos(), angle.sin()]
}

fn normal(random: &mut Random, dim: usize) -> Vec<f64> {
    (0..dim).map(|_| random.normal()).collect()
}

/// With noise in `dim` coordinates.
fn noisy(mut point: Vec<f64>, dim: usize, deviation: f64, random: &mut Random) -> Vec<f64> {
    point.resize(dim, 0.0);
    point.iter().map(|value| value + deviation * random.normal()).collect()
}

fn on_sphere(direction: Vec<f64>) -> Vec<f64> {
    let length = direction.iter().map(|value| value * value).sum::<f64>().sqrt();
    direction.iter().map(|value| value / length).collect()
}

fn doughnut(random: &mut Random) -> Vec<f64> {
    let (round, across) = (angle(random), angle(random));
    let radius = 2.0 + 0.8 * across.cos();
    vec![radius * round.cos(), radius * round.sin(), 0.8 * across.sin()]
}

/// 9 × 3.4, less holes of (centre, radius). The density rises by the factor 1 + `tilt` along it.
fn plate(holes: &[(f64, f64)], tilt: f64, random: &mut Random) -> Vec<f64> {
    loop {
        let (x, y) = (random.uniform(0.0, 9.0), random.uniform(-1.7, 1.7));
        let kept = random.uniform(0.0, 1.0 + tilt) < 1.0 + tilt * x / 9.0;
        if kept && holes.iter().all(|(centre, radius)| (x - centre).hypot(y) > *radius) {
            return vec![x, y];
        }
    }
}

fn disc(inner: f64, random: &mut Random) -> Vec<f64> {
    let radius = random.uniform(inner * inner, 1.0).sqrt();
    on_circle(angle(random)).iter().map(|value| radius * value).collect()
}

const THREE_HOLES: [(f64, f64); 3] = [(1.5, 0.6), (4.2, 0.8), (7.2, 1.0)];

const fn shape(
    name: &'static str,
    betti_1: usize,
    sizes: [usize; 2],
    draw: fn(&mut Random) -> Vec<f64>,
) -> Shape {
    Shape { name, betti_1, sizes, draw }
}

pub const SHAPES: [Shape; 24] = [
    shape("Circle, few points", 1, [20, 30], |r| on_circle(angle(r))),
    shape("Circle, noise 0.15 in 20 columns", 1, [400, 2000], |r| {
        noisy(on_circle(angle(r)), 20, 0.15, r)
    }),
    shape("Circle", 1, [60, 2000], |r| on_circle(angle(r))),
    shape("Circle, uneven", 1, [200, 2000], |r| on_circle(uneven_angle(r))),
    shape("Circle, noise 0.1", 1, [200, 3000], |r| noisy(on_circle(angle(r)), 2, 0.1, r)),
    shape("Circle, noise 0.05 in 30 columns", 1, [200, 2000], |r| {
        noisy(on_circle(angle(r)), 30, 0.05, r)
    }),
    shape("Figure of eight", 2, [200, 2000], |r| {
        let along = angle(r);
        vec![along.sin(), along.sin() * along.cos()]
    }),
    shape("Annulus", 1, [300, 3000], |r| disc(0.5, r)),
    shape("Sphere", 0, [300, 3000], |r| on_sphere(normal(r, 3))),
    shape("Sphere, uneven, noise 0.03", 0, [500, 3000], |r| {
        noisy(on_sphere(noisy(vec![0.8], 3, 1.0, r)), 3, 0.03, r)
    }),
    shape("Torus", 2, [1000, 4000], doughnut),
    shape("Torus, noise 0.05", 2, [1500, 4000], |r| noisy(doughnut(r), 3, 0.05, r)),
    shape("Flat torus", 2, [500, 3000], |r| [on_circle(angle(r)), on_circle(angle(r))].concat()),
    shape("Plate, one hole", 1, [600, 3000], |r| plate(&[(4.5, 1.0)], 0.0, r)),
    shape("Plate, three holes", 3, [1000, 4000], |r| plate(&THREE_HOLES, 0.0, r)),
    shape("Plate, three holes, uneven", 3, [2000, 4000], |r| plate(&THREE_HOLES, 4.0, r)),
    shape("Plate, no hole", 0, [300, 3000], |r| plate(&[], 4.0, r)),
    shape("Disc", 0, [100, 3000], |r| disc(0.0, r)),
    shape("Line, noise 0.01", 0, [100, 2000], |r| noisy(vec![r.uniform(0.0, 1.0)], 2, 0.01, r)),
    shape("Three quarters of a circle", 0, [100, 2000], |r| on_circle(0.75 * angle(r))),
    shape("Swiss roll", 0, [1000, 3000], |r| {
        let turn = r.uniform(0.75 * TAU, 2.25 * TAU);
        vec![turn * turn.cos(), r.uniform(0.0, 21.0), turn * turn.sin()]
    }),
    shape("Gaussian, 2 columns", 0, [200, 4000], |r| normal(r, 2)),
    shape("Gaussian, 3 columns", 0, [200, 3000], |r| normal(r, 3)),
    shape("Gaussian, 10 columns", 0, [200, 2000], |r| normal(r, 10)),
];
