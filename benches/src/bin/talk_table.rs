//! The K-means experiments of "Unsupervised Learning: Validation beyond Visualization".
//!
//! `talk_table [PLOT.svg [REPEATS]]` prints the table of unequal clusters, and draws ε against σ for
//! equal ones. ε is the talk's own: the gap times the largest cluster's share.

use std::fmt::Write;

use levelset::certify::{Certified, Certifier, SumOfSquares, Tier};
use levelset::cluster::{KMeans, outliers};
use levelset::ndarray::Axis;
use levelset::{Matrix, Random, Result, Seed};
use rayon::prelude::*;

const SPREADS: [f64; 4] = [0.6, 0.8, 1.0, 1.2];
const SIZES: [usize; 3] = [200, 400, 800];
/// The talk's means: by spread, then normal and non-normal, then size.
const PUBLISHED: [[f64; 6]; 4] = [
    [0.0, 0.0, 0.0, 0.001, 0.001, 0.002],
    [0.01, 0.01, 0.01, 0.006, 0.004, 0.007],
    [0.09, 0.06, 0.07, 0.04, 0.03, 0.03],
    [0.28, 0.21, 0.21, 0.16, 0.14, 0.13],
];
const OUTLIERS: f64 = 0.005;

/// Gamma with shape 2, centred and of variance 1: skewed, with an exponential tail.
fn skewed(random: &mut Random) -> f64 {
    (-(1.0 - random.uniform(0.0, 1.0)).ln() - (1.0 - random.uniform(0.0, 1.0)).ln() - 2.0)
        / 2_f64.sqrt()
}

/// Four clusters about 4eₖ in 15 dimensions, without their outliers, clustered and certified.
fn run(
    rows: usize,
    pattern: &[usize],
    noise: impl Fn(&mut Random) -> f64,
    certifier: &Certifier,
    seed: Seed,
) -> Result<Certified> {
    let (cx, mut random) = (levelset::context(), seed.random());
    let x = Matrix::from_shape_fn((rows, 15), |(row, j)| {
        noise(&mut random) + 4.0 * f64::from(pattern[row % pattern.len()] == j)
    });
    let dropped = outliers(x.view(), OUTLIERS, 1.0 / pattern.len() as f64, &cx)?;
    let x = x.select(Axis(0), &(0..rows).filter(|row| !dropped.contains(row)).collect::<Vec<_>>());
    let partition = KMeans::new(4).with_seed(seed).fit(x.view(), &cx)?.partition;
    certifier.certify(&SumOfSquares::new(x)?, &partition, &cx)
}

fn published_rule(found: &Certified) -> f64 {
    found.certificate.claims().bound.published_epsilon.unwrap_or(f64::NAN)
}

fn table(certifier: &Certifier, repeats: usize) -> Result<()> {
    println!(
        "| σ | Normal, n = 200 | 400 | 800 | Gamma, n = 200 | 400 | 800 |\n|---|---|---|---|---|---|---|"
    );
    for (row, (spread, published)) in SPREADS.into_iter().zip(PUBLISHED).enumerate() {
        print!("| {spread:.1} |");
        for (column, published) in published.into_iter().enumerate() {
            let noise = |random: &mut Random| {
                spread * if column < 3 { random.normal() } else { skewed(random) }
            };
            let seed = |repeat: usize| Seed::new((6 * row + column) as u64).split(repeat);
            let runs = (0..repeats).into_par_iter().map(|repeat| {
                run(
                    SIZES[column % 3],
                    &[0, 1, 1, 2, 2, 2, 3, 3, 3, 3],
                    noise,
                    certifier,
                    seed(repeat),
                )
            });
            let values: levelset::Vector =
                runs.collect::<Result<Vec<_>>>()?.iter().map(published_rule).collect();
            print!(
                " {:.3} ± {:.3} ({published}) |",
                values.sum() / repeats as f64,
                values.std(0.0)
            );
        }
        println!();
    }
    Ok(())
}

fn plot(certifier: &Certifier) -> Result<String> {
    let spreads = [0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2];
    let runs = spreads.par_iter().map(|spread| {
        run(1024, &[0, 1, 2, 3], |random| spread * random.normal(), certifier, Seed::new(100))
    });
    let runs: Vec<Certified> = runs.collect::<Result<_>>()?;
    let place = |spread: f64, epsilon: f64| {
        (60.0 + (spread - 0.6) / 0.6 * 400.0, 280.0 - epsilon / 0.7 * 260.0)
    };
    let mut svg = String::from(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 560 325" font-family="sans-serif" font-size="12"><rect width="560" height="325" fill="white"/>"#,
    );
    for epsilon in [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7] {
        let y = place(0.6, epsilon).1;
        let _ = write!(
            svg,
            r##"<path d="M60 {y:.0}H460" stroke="#ddd"/><text x="52" y="{:.0}" text-anchor="end">{epsilon}</text>"##,
            y + 4.0
        );
    }
    for spread in spreads {
        let _ = write!(
            svg,
            r#"<text x="{:.0}" y="298" text-anchor="middle">{spread}</text>"#,
            place(spread, 0.0).0
        );
    }
    let limit = place(0.6, 0.25).1;
    let _ = write!(
        svg,
        r##"<path d="M60 {limit:.0}H460" stroke="#555" stroke-dasharray="4"/><text x="466" y="{:.0}">valid below</text>"##,
        limit + 4.0
    );
    println!(
        "\n| Tier | {} |\n|---|{}",
        spreads.map(|spread| format!("σ = {spread}")).join(" | "),
        "---:|".repeat(spreads.len())
    );
    for (tier, name, colour) in [
        (Tier::Spectral, "spectral", "#d62728"),
        (Tier::Affine, "affine", "#e8790c"),
        (Tier::Sdp, "SDP", "#1f63b5"),
    ] {
        let epsilon = |found: &Certified| {
            let gap = found.tiers.iter().find(|own| own.tier == tier).map(|own| own.gap);
            published_rule(found)
                * gap
                    .zip(found.certificate.claims().bound.gap)
                    .map_or(1.0, |(own, best)| own / best)
        };
        let points: Vec<(f64, f64)> = spreads
            .iter()
            .zip(&runs)
            .map(|(&spread, found)| place(spread, epsilon(found)))
            .collect();
        let line: Vec<String> = points.iter().map(|(x, y)| format!("{x:.0},{y:.1}")).collect();
        let end = points[points.len() - 1].1 + 4.0;
        let _ = write!(
            svg,
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2"/><text x="466" y="{end:.0}" fill="{colour}">{name}</text>"#,
            line.join(" ")
        );
        println!(
            "| {name} | {} |",
            runs.iter()
                .map(|found| format!("{:.3}", epsilon(found)))
                .collect::<Vec<_>>()
                .join(" | ")
        );
    }
    Ok(
        svg + r#"<text x="260" y="318" text-anchor="middle">σ</text><text x="14" y="154">ε</text></svg>"#
    )
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or("talk.svg".into());
    let repeats = arguments.next().map_or(Ok(5), |text| text.parse())?;
    let certifier = Certifier::default()
        .with_max_tier(Tier::Sdp)
        .with_refine(false)
        .with_fallbacks(false)
        .with_tolerance(2e-3);
    table(&certifier, repeats)?;
    Ok(std::fs::write(path, plot(&certifier)? + "\n")?)
}
