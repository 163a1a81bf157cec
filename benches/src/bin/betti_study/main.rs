//! How often the default settings find the first Betti number of a raw random sample, or of a grid.
//!
//! `betti_study [FIRST_SEED [SEEDS [NAME]]]` prints a row for each shape whose name holds NAME.

mod grids;
mod shapes;

use std::error::Error;
use std::ops::RangeInclusive;
use std::sync::Arc;

use levelset_core::{Context, Matrix, Seed};
use levelset_flow::FlowAnalysis;
use levelset_linalg::Faer;
use rayon::prelude::*;

use grids::GRIDS;
use shapes::{SHAPES, Shape};

/// The defaults were chosen on seeds below this one.
const FIRST_SEED: u64 = 1000;

const SIDES: RangeInclusive<u32> = 10..=60;

/// Whether the answer is right, and whether it was called stable.
fn trial(points: &Matrix, betti_1: usize, cx: &Context) -> levelset_core::Result<[bool; 2]> {
    // The spectrum has no part in the count.
    let fit = FlowAnalysis::default().with_n_eigenvalues(0).fit(points.view().into(), None, cx)?;
    Ok([fit.helmholtzian.betti_1() == betti_1, fit.topology.stable])
}

fn sample(shape: &Shape, rows: usize, seed: u64) -> Matrix {
    let mut random = Seed::new(seed).split(rows).random();
    let values: Vec<f64> = (0..rows).flat_map(|_| (shape.draw)(&mut random)).collect();
    Matrix::from_shape_vec((rows, values.len() / rows), values).expect("equal rows")
}

/// Those that are right, stable, and stable but wrong.
fn counts(trials: &[[bool; 2]]) -> [usize; 3] {
    let count = |test: fn(&&[bool; 2]) -> bool| trials.iter().filter(test).count();
    [count(|t| t[0]), count(|t| t[1]), count(|t| t[1] && !t[0])]
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let first = arguments.next().map_or(Ok(FIRST_SEED), |text| text.parse())?;
    let seeds: u64 = arguments.next().map_or(Ok(20), |text| text.parse())?;
    let name = arguments.next().unwrap_or_default();
    let cx = Context::new(Arc::new(Faer));
    println!("| Shape | β₁ | Points | Right, of {seeds} | Called stable | Stable but wrong |");
    println!("|---|---:|---:|---:|---:|---:|");
    for shape in SHAPES.iter().filter(|shape| shape.name.contains(&name)) {
        let mut cells = [const { Vec::new() }; 4];
        for rows in shape.sizes {
            let of_seed = |seed| trial(&sample(shape, rows, seed), shape.betti_1, &cx);
            let trials = (first..first + seeds).into_par_iter().map(of_seed);
            let [right, stable, misleading] = counts(&trials.collect::<Result<Vec<_>, _>>()?);
            let counts = [rows, right, stable, misleading];
            cells.iter_mut().zip(counts).for_each(|(cell, count)| cell.push(count.to_string()));
        }
        let cells = cells.map(|cell| cell.join(" / ")).join(" | ");
        println!("| {} | {} | {cells} |", shape.name, shape.betti_1);
    }
    println!("\n| Grid | β₁ | Right, of {} | Called stable | Stable but wrong |", SIDES.count());
    println!("|---|---:|---:|---:|---:|");
    for grid in GRIDS.iter().filter(|grid| grid.name.contains(&name)) {
        let trials =
            SIDES.into_par_iter().map(|side| trial(&grid.points(side).into(), grid.betti_1, &cx));
        let cells = counts(&trials.collect::<Result<Vec<_>, _>>()?).map(|count| count.to_string());
        println!("| {} | {} | {} |", grid.name, grid.betti_1, cells.join(" | "));
    }
    Ok(())
}
