//! How often `certify -k 2..8` suggests the true number of clusters, or none where there are no clusters.
//!
//! `k_study [FIRST_SEED [DRAWS [NAME]]]` prints a row for each kind of data whose name holds NAME.

use std::error::Error;

use levelset::certify::CertifyJob;
use levelset_core::small::squared_distance;
use levelset_core::{Random, Seed};
use rayon::prelude::*;

/// The rule was chosen on seeds below this one.
const FIRST_SEED: u64 = 1000;

type Rows = Vec<Vec<f64>>;
/// Rows in so many columns, and their number of clusters.
type Draw = fn(usize, &mut Random) -> (Rows, Option<usize>);

fn between(least: usize, most: usize, random: &mut Random) -> usize {
    least + random.index(most - least + 1)
}

/// Each lies `apart` to 1.5 times as far from an earlier one, and no nearer to any other.
fn centres(count: usize, first: Vec<f64>, apart: f64, random: &mut Random) -> Rows {
    let mut centres = vec![first];
    while centres.len() < count {
        let from = &centres[random.index(centres.len())];
        let direction: Vec<f64> = from.iter().map(|_| random.normal()).collect();
        let length = direction.iter().map(|step| step * step).sum::<f64>().sqrt();
        let step = apart * random.uniform(1.0, 1.5) / length;
        let next: Vec<f64> = from.iter().zip(direction).map(|(at, to)| at + step * to).collect();
        if centres.iter().all(|other| squared_distance(other, &next) >= apart * apart) {
            centres.push(next);
        }
    }
    centres
}

/// Gaussians of deviation 1.
fn blobs(centres: &Rows, sizes: &[usize], random: &mut Random) -> (Rows, Option<usize>) {
    let each = centres.iter().zip(sizes).flat_map(|(centre, &size)| vec![centre; size]);
    let rows = each.map(|centre| centre.iter().map(|at| at + random.normal()).collect());
    (rows.collect(), Some(centres.len()))
}

fn sized(sizes: &[usize], dim: usize, random: &mut Random) -> (Rows, Option<usize>) {
    blobs(&centres(sizes.len(), vec![0.0; dim], 8.0, random), sizes, random)
}

fn equal(dim: usize, random: &mut Random) -> (Rows, Option<usize>) {
    let (k, size) = (between(2, 7, random), between(25, 50, random));
    sized(&vec![size; k], dim, random)
}

fn nested(dim: usize, random: &mut Random) -> (Rows, Option<usize>) {
    let [groups, each] = [[2, 2], [2, 3], [3, 2]][random.index(3)];
    let groups = centres(groups, vec![0.0; dim], 50.0, random);
    let all: Rows = groups.into_iter().flat_map(|own| centres(each, own, 8.0, random)).collect();
    blobs(&all, &vec![between(30, 60, random); all.len()], random)
}

fn unequal(dim: usize, random: &mut Random) -> (Rows, Option<usize>) {
    let mut sizes = vec![120, 20];
    sizes.extend((0..random.index(4)).map(|_| between(20, 120, random)));
    sized(&sizes, dim, random)
}

fn one_small(dim: usize, random: &mut Random) -> (Rows, Option<usize>) {
    let mut sizes = vec![between(70, 120, random); between(1, 3, random)];
    sizes.push(between(8, 15, random));
    sized(&sizes, dim, random)
}

fn few_rows(dim: usize, random: &mut Random) -> (Rows, Option<usize>) {
    let sizes: Vec<usize> = (0..between(2, 5, random)).map(|_| between(10, 15, random)).collect();
    sized(&sizes, dim, random)
}

/// Each column is 1 to 4 times as wide as `value` draws it.
fn single(dim: usize, random: &mut Random, value: fn(&mut Random) -> f64) -> (Rows, Option<usize>) {
    let widths: Vec<f64> = (0..dim).map(|_| random.uniform(1.0, 4.0)).collect();
    let rows = 0..between(50, 250, random);
    (rows.map(|_| widths.iter().map(|width| width * value(random)).collect()).collect(), None)
}

const KINDS: [(&str, Draw); 7] = [
    ("Equal clusters", equal),
    ("Nested", nested),
    ("Unequal", unequal),
    ("One small cluster", one_small),
    ("All small", few_rows),
    ("One Gaussian", |dim, random| single(dim, random, Random::normal)),
    ("Uniform", |dim, random| single(dim, random, |random| random.uniform(0.0, 1.0))),
];

/// The true number of clusters, and the suggested one.
fn trial(draw: Draw, seed: Seed) -> Result<[Option<usize>; 2], Box<dyn Error + Send + Sync>> {
    let mut random = seed.random();
    let (rows, truth) = draw([2, 3, 5, 10][random.index(4)], &mut random);
    let line = |row: &Vec<f64>| Vec::from_iter(row.iter().map(f64::to_string)).join(",") + "\n";
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, rows.iter().map(line).collect::<String>())?;
    let result = CertifyJob::new(file.path()).with_n_clusters(2..=8).run(&levelset::context())?;
    let choice = result.choice_of_k.ok_or("no K was compared")?;
    if choice.suggested != truth {
        let at_truth = choice.tried.iter().find(|one| Some(one.k) == truth);
        eprintln!("{:?} in place of {truth:?}: {at_truth:?}", choice.suggested);
    }
    Ok([truth, choice.suggested])
}

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let mut arguments = std::env::args().skip(1);
    let first = arguments.next().map_or(Ok(FIRST_SEED), |text| text.parse())?;
    let draws: u64 = arguments.next().map_or(Ok(50), |text| text.parse())?;
    let wanted = arguments.next().unwrap_or_default();
    println!("| Data | Right, of {draws} | Too few | None | Too many |\n|---|--:|--:|--:|--:|");
    for (number, (name, draw)) in KINDS.iter().enumerate().filter(|own| own.1.0.contains(&wanted)) {
        let seeds = (first..first + draws).into_par_iter().map(|s| Seed::new(s).split(number));
        let trials = seeds.map(|seed| trial(*draw, seed)).collect::<Result<Vec<_>, _>>()?;
        let mut counts = [0; 4];
        for [truth, found] in trials {
            let outcomes = [found == truth, found.is_some() && found < truth, found.is_none()];
            counts[outcomes.iter().position(|&applies| applies).unwrap_or(3)] += 1;
        }
        println!("| {name} | {} |", counts.map(|count| count.to_string()).join(" | "));
    }
    Ok(())
}
