//! Farthest-point sampling (Gonzalez, 1985), which evens out the density of a sample.

use levelset_core::small::squared_distance;
use levelset_core::{Context, Event, Matrix, Points, Result, Seed};
use rayon::prelude::*;

/// Below this many numbers to read, threads cost more than they save.
const PARALLEL_WORK: usize = 50_000;

pub(crate) struct Landmarks {
    pub rows: Vec<usize>,
    pub points: Matrix,
    /// The nearest landmark of each row.
    pub owners: Vec<u32>,
    /// No row is farther from its landmark.
    pub radius: f64,
}

/// Rows, each with its squared distance from their landmark.
type Members = Vec<(u32, f64)>;

fn farthest(members: &Members) -> (u32, f64) {
    members.iter().fold((0, 0.0), |best, &member| if member.1 > best.1 { member } else { best })
}

/// Takes out the members that are nearer to `centre`, whose squared distance from theirs is `apart`.
fn defectors(members: &mut Members, apart: f64, centre: &[f64], points: Points) -> Members {
    let (mut taken, mut point) = (Vec::new(), vec![0.0; centre.len()]);
    members.retain(|&(row, own)| {
        // By the triangle inequality, a row within half that distance stays.
        if 4.0 * own <= apart {
            return true;
        }
        points.copy_row(row as usize, &mut point);
        let new = squared_distance(&point, centre);
        if new < own {
            taken.push((row, new));
        }
        new >= own
    });
    if members.capacity() > 4 * members.len() {
        members.shrink_to_fit();
    }
    taken
}

impl Landmarks {
    /// Up to `count` distinct points, each the farthest from those before it.
    pub fn choose(points: Points, count: usize, seed: Seed, cx: &Context) -> Result<Self> {
        let (n, width) = (points.nrows(), points.ncols());
        let mut cells: Vec<Members> = Vec::new();
        let (mut rows, mut centres) = (Vec::new(), Vec::new());
        let mut outermost: Vec<(u32, f64)> = Vec::new();
        let mut next = (seed.random().index(n) as u32, f64::INFINITY);
        let mut centre = vec![0.0; width];
        while rows.len() < count && next.1 > 0.0 {
            if rows.len() % 64 == 0 {
                cx.step(Event::new("choosing landmarks", rows.len(), count))?;
            }
            points.copy_row(next.0 as usize, &mut centre);
            let others = centres.chunks_exact(width).map(|other| squared_distance(other, &centre));
            let mut near: Vec<_> = (others.zip(&mut cells).zip(&mut outermost))
                .filter(|((apart, _), outer)| *apart < 4.0 * outer.1)
                .collect();
            let work = near.iter().map(|((_, cell), _)| cell.len() * width).sum::<usize>();
            let split = |((apart, cell), outer): &mut ((f64, &mut Members), &mut (u32, f64))| {
                let taken = defectors(cell, *apart, &centre, points);
                if !taken.is_empty() {
                    **outer = farthest(cell);
                }
                taken
            };
            let members = if rows.is_empty() {
                let mut all = (0..n as u32).map(|row| (row, f64::INFINITY)).collect();
                defectors(&mut all, 0.0, &centre, points)
            } else if work < PARALLEL_WORK {
                near.iter_mut().flat_map(split).collect()
            } else {
                near.par_iter_mut().flat_map_iter(split).collect()
            };
            rows.push(next.0 as usize);
            centres.extend_from_slice(&centre);
            outermost.push(farthest(&members));
            cells.push(members);
            next = farthest(&outermost);
        }
        let mut owners = vec![0; n];
        for (cell, landmark) in cells.iter().zip(0..) {
            cell.iter().for_each(|&(row, _)| owners[row as usize] = landmark);
        }
        Ok(Self { points: points.gather(&rows), rows, owners, radius: next.1.sqrt() })
    }
}
