//! The split-sample test, against populations of a few atoms whose good centres can all be listed.

use levelset_core::{Error, Matrix, Seed};
use levelset_validate::certificate::{Certifier, Tier};
use levelset_validate::population::{PopulationCertificate, PopulationTest, PopulationTested};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::{cases, column, context};

/// Places on a line, ascending, with their probabilities.
type Atoms = [(f64, f64)];

fn draw(atoms: &Atoms, rows: usize, seed: Seed) -> Matrix {
    let mut random = seed.random();
    Matrix::from_shape_simple_fn((rows, 1), || {
        let mut left = random.uniform(0.0, 1.0);
        let spent = |atom: &&(f64, f64)| {
            left -= atom.1;
            left < 0.0
        };
        atoms.iter().find(spent).unwrap_or(&atoms[0]).0
    })
}

fn run(test: PopulationTest, x: &Matrix, slack: f64) -> PopulationTested {
    let search = Certifier::default().with_max_tier(Tier::Spectral).with_slack(slack);
    let tested = test.run(x.view(), &search, &context()).unwrap();
    let stored: PopulationCertificate = serde_json::from_value(json!(tested.certificate)).unwrap();
    assert_eq!(stored.verify(x.view(), &context()).unwrap().epsilon, tested.claims.epsilon);
    assert_eq!(tested.reason.is_some(), tested.claims.epsilon.is_none());
    tested
}

/// The largest share of the population that good centres label otherwise than `centres`. Two cells
/// on a line are a cut, and none does better there than with its means.
fn farthest(atoms: &Atoms, centres: [f64; 2], slack: f64) -> f64 {
    let squares = |x: f64| centres.map(|centre| (x - centre).powi(2));
    let level =
        atoms.iter().map(|&(x, p)| p * squares(x)[0].min(squares(x)[1])).sum::<f64>() + slack;
    let spread = |part: &Atoms| {
        let mean = part.iter().map(|(x, p)| x * p).sum::<f64>()
            / part.iter().map(|atom| atom.1).sum::<f64>();
        part.iter().map(|(x, p)| p * (x - mean).powi(2)).sum::<f64>()
    };
    let own: f64 =
        atoms.iter().filter(|atom| 2.0 * atom.0 < centres[0] + centres[1]).map(|atom| atom.1).sum();
    let good = (0..=atoms.len())
        .filter(|&cut| spread(&atoms[..cut]) + spread(&atoms[cut..]) <= level + 1e-12);
    let moved = good.map(|cut| (atoms[..cut].iter().map(|atom| atom.1).sum::<f64>() - own).abs());
    moved.map(|moved| moved.min(1.0 - moved)).fold(0.0, f64::max)
}

#[test]
fn no_population_violates_a_claim() {
    let ratios = (0..cases(150)).into_par_iter().filter_map(|seed| {
        let mut random = Seed::new(seed).random();
        // The middle atom is at or near a tie, so good centres do differ.
        let (middle, end) =
            (random.uniform(0.0, 0.3), random.uniform(0.0, 0.1) * (seed % 2) as f64);
        let side = (1.0 - middle) / 2.0;
        let atoms = [(-1.0, side), (random.uniform(-end, end), middle), (1.0, side)];
        let (x, slack) = (
            draw(&atoms, [500, 2000, 8000][seed as usize % 3], Seed::new(seed).split(99)),
            end / 5.0,
        );
        let tested = run(PopulationTest::new(2, 1.0).with_seed(Seed::new(seed)), &x, slack);
        let centres = [0, 1].map(|k| tested.certificate.centres()[[k, 0]]);
        Some(farthest(&atoms, centres, slack) / tested.claims.epsilon?)
    });
    let ratios: Vec<f64> = ratios.collect();
    let worst = ratios.iter().copied().fold(0.0, f64::max);
    println!("{} claims, worst ratio {worst:.3}", ratios.len());
    assert!(ratios.len() as u64 > cases(150) / 4 && (0.3..=1.0).contains(&worst));
}

#[test]
fn the_slack_is_counted_from_the_cells_own_means() {
    let x = draw(&[(-1.0, 0.3), (-0.6, 0.2), (0.7, 0.2), (1.0, 0.3)], 3000, Seed::new(0));
    let tested = run(PopulationTest::new(2, 1.0).with_fit_share(0.003), &x, 0.0);
    let (claims, sample) = (&tested.claims, tested.claims.sample.as_ref().unwrap());
    let (n, slack) =
        (claims.tested_rows as f64, json!(tested.certificate)["sample"]["slack"].as_f64().unwrap());
    assert!(sample.loss < 0.99 * n * claims.loss, "nine rows fit the centres poorly");
    assert!((1.0..1.0 + 1e-8).contains(&((sample.loss + slack) / (n * claims.level))));
}

#[test]
fn broken_conditions_give_a_reason_and_no_number() {
    let reason = |test: PopulationTest, x: &Matrix| run(test, x, 0.0).reason.unwrap();
    let x = draw(&[(4.0, 0.5), (6.0, 0.5)], 2000, Seed::new(0));
    let about_five = |radius: f64| PopulationTest::new(2, radius).with_centre(vec![5.0]);
    assert!(run(about_five(1.0), &x, 0.0).claims.epsilon.is_some());
    assert!(reason(about_five(0.999_999), &x).contains("outside the stated radius"));
    assert!(reason(about_five(50.0), &x).contains("not proved stable"));
    // The one row away from the others is fitted, so no tested row is nearest to its centre.
    let fitted = run(about_five(1.0), &x, 0.0).tested.iter().position(|tested| !tested).unwrap();
    let lone: Vec<f64> = (0..2000).map(|row| if row == fitted { 4.0 } else { 6.0 }).collect();
    assert!(reason(about_five(1.0), &column(&lone)).contains("cell is empty"));
    for test in [
        about_five(f64::NAN),
        about_five(1.0).with_confidence(1.0),
        about_five(1.0).with_fit_share(1e-9),
    ] {
        assert!(test.run(x.view(), &Certifier::default(), &context()).is_err());
    }
}

#[test]
fn no_edit_makes_a_bolder_claim_pass() {
    let x = draw(&[(-1.0, 0.3), (-0.8, 0.2), (0.9, 0.5)], 2000, Seed::new(0));
    let stored = json!(run(PopulationTest::new(2, 1.0), &x, 0.0).certificate);
    let edits: [fn(&mut Value); 11] = [
        |c| c["epsilon"] = json!(c["epsilon"].as_f64().unwrap() * 0.999),
        |c| c["slack"] = json!(0.001),
        |c| c["test"]["radius"] = json!(1.01),
        |c| c["test"]["radius"] = json!(0.99),
        |c| c["test"]["confidence"] = json!(0.951),
        |c| c["test"]["seed"] = json!(1),
        |c| c["test"]["n_clusters"] = json!(3),
        |c| c["centres"]["data"][0] = json!(c["centres"]["data"][0].as_f64().unwrap() * 0.9),
        |c| c["labels"][0] = json!(7),
        |c| c["sample"]["slack"] = json!(0.0),
        |c| c["sample"] = json!(null),
    ];
    for (index, edit) in edits.iter().enumerate() {
        let mut edited = stored.clone();
        edit(&mut edited);
        let edited: PopulationCertificate = serde_json::from_value(edited).unwrap();
        assert!(
            matches!(edited.verify(x.view(), &context()), Err(Error::Rejected(_))),
            "edit {index}"
        );
    }
}
