//! How often the audit is right, on seeded problems with known factors.
//!
//! `audit_study [FIRST_SEED [COUNT]]` prints a table, and one CSV line per factor to standard error.

mod ceiling;
mod factors;
mod kind;
mod monotone;
mod problem;
mod quality;
mod table;
mod training;

use levelset::disentangle::{Disentangler, FactorFindings, Method, TableRow};
use levelset::{Result, Seed};
use rayon::prelude::*;

use kind::{KINDS, Kind};
use monotone::monotone_r2;
use problem::Problem;

/// A factor is good when its R² reaches this share of the supervised ceiling, and is at least a half.
const GOOD: f64 = 0.8;
/// How far a factor may fall below a model of it alone.
const BELOW_GAUGE: f64 = 0.01;

struct Outcome {
    kind: Kind,
    good: bool,
    trusted: bool,
    /// The outputs can test it.
    fair: bool,
    is_angle: bool,
    given_as_angle: bool,
    /// How far its R² is below that of a model of it alone, if it has one.
    below_gauge: Option<f64>,
}

struct Run {
    outcomes: Vec<Outcome>,
    kind: Kind,
    /// The given cells are right.
    is_given_right: bool,
    /// Every factor can be tested.
    is_fair: bool,
    /// A given cell was changed.
    is_changed: bool,
    /// The table that was used is the true one, and has no rival.
    is_right: bool,
    lacks_a_factor: bool,
}

fn figures(factor: &FactorFindings) -> String {
    let checks = factor.checks.map(|c| {
        let [unexplained, cross, bend] =
            [c.unexplained, c.cross, c.bend].map(Option::unwrap_or_default);
        [c.fit, c.ratio, c.leftover, unexplained, cross, bend]
    });
    checks.unwrap_or_default().map(|figure| format!("{figure:.4}")).join(",")
}

fn run(seed: u64) -> Result<Run> {
    let cx = levelset::context();
    let (kind, name) = KINDS[seed as usize % KINDS.len()];
    let problem = Problem::draw(kind, Seed::new(seed), &cx)?;
    let mut settings = Disentangler::default().with_method(Method::Joint);
    if kind == Kind::Block {
        settings = settings.with_block(table::factor_name(0), 2);
    }
    let fit = settings.fit(problem.x.view(), &problem.tasks, &cx)?;
    let is_angle = |j: usize| kind == Kind::Angle && j == 0;
    let mut targets = problem.factors.clone();
    targets.column_mut(0).assign(&problem.first_code.column(0));
    let ceiling = ceiling::supervised_r2(problem.outputs.view(), targets.view(), &cx)?;
    let matches = quality::matches(&problem, kind, &fit, &cx)?;
    let outcomes = fit.findings.factors.iter().zip(&matches).map(|(factor, &(j, r2))| {
        let (truth, given_as_angle) = (problem.factors.column(j), factor.period.is_some());
        let gauge = problem.given.iter().position(|row| *row == [j]);
        let gauge = gauge.filter(|_| kind == Kind::Gauge);
        let below_gauge = gauge.map(|i| monotone_r2(problem.outputs.column(i), truth) - r2);
        let doubts: Vec<String> = factor.doubts.iter().map(|doubt| format!("{doubt:?}")).collect();
        eprintln!(
            "{seed},{name},{},{j},{r2:.3},{:.3},{},{},{},{:?},{:?},{},{:.3}",
            problem.label,
            ceiling[j],
            problem.fair[j],
            factor.trusted,
            doubts.join(" "),
            factor.method,
            factor.kind,
            figures(factor),
            below_gauge.unwrap_or(f64::NAN)
        );
        Outcome {
            kind,
            good: r2 >= (GOOD * ceiling[j]).max(0.5),
            trusted: factor.trusted,
            fair: problem.fair[j],
            is_angle: is_angle(j),
            given_as_angle,
            below_gauge,
        }
    });
    let (findings, names) = (&fit.findings, &fit.findings.table_factors);
    let is_true = |row: &TableRow| {
        let true_name =
            |name| matches[names.iter().position(|own| own == name).expect("a factor")].0;
        let mut used = Vec::from_iter(row.depends_on.iter().chain(&row.unknown).map(true_name));
        used.sort_unstable();
        row.name.parse::<usize>().is_ok_and(|index| used == problem.rows[index])
    };
    Ok(Run {
        outcomes: outcomes.collect(),
        kind,
        is_given_right: problem.rows == problem.given,
        is_fair: problem.fair.iter().all(|&fair| fair),
        is_changed: !findings.table.corrected.is_empty(),
        is_right: findings.table.rivals.is_empty() && findings.table.rows.iter().all(is_true),
        lacks_a_factor: findings.missing_factors > 0,
    })
}

fn print_group(name: &str, outcomes: &[&Outcome]) {
    let count = |keep: fn(&Outcome) -> bool| outcomes.iter().filter(|own| keep(own)).count();
    let share = |part: usize, whole: usize| {
        format!("{part} of {whole} ({:.1}%)", 100.0 * part as f64 / whole.max(1) as f64)
    };
    println!(
        "| {name} | {} | {} | {} | {} |",
        outcomes.len(),
        share(count(|o| o.trusted && !o.good), count(|o| o.trusted)),
        share(count(|o| o.good && o.fair && o.trusted), count(|o| o.good && o.fair)),
        count(|o| o.given_as_angle && !o.is_angle)
    );
}

fn main() -> Result<()> {
    let mut numbers =
        std::env::args().skip(1).map(|text| text.parse::<u64>().expect("a whole number"));
    let (first, count) = (numbers.next().unwrap_or(200_000), numbers.next().unwrap_or(1260));
    eprintln!(
        "seed,kind,setting,factor,r2,ceiling,fair,trusted,doubts,method,given_as,fit,ratio,leftover,\
         unexplained,cross,bend,below_gauge"
    );
    let runs: Vec<Run> = (first..first + count).into_par_iter().map(run).collect::<Result<_>>()?;
    let all: Vec<&Outcome> = runs.iter().flat_map(|run| &run.outcomes).collect();
    println!(
        "| Problems | Factors | Poor, of those trusted | Trusted, of those good and testable | False angles |\n\
         |---|---:|---:|---:|---:|"
    );
    for (kind, name) in KINDS {
        let own: Vec<&Outcome> = all.iter().copied().filter(|own| own.kind == kind).collect();
        print_group(name, &own);
    }
    print_group("all", &all);

    let angles = all.iter().filter(|own| own.is_angle);
    let found = angles.clone().filter(|own| own.given_as_angle).count();
    println!("\nUndeclared angles: {}, of which {found} are given as angles.", angles.count());
    let gaps: Vec<f64> = all.iter().filter_map(|own| own.below_gauge).collect();
    println!(
        "\nFactors with a model of their own: {}, of which {} are more than {BELOW_GAUGE} below it (at most {:.3}).",
        gaps.len(),
        gaps.iter().filter(|&&gap| gap > BELOW_GAUGE).count(),
        gaps.iter().copied().fold(0.0, f64::max)
    );
    let tally = |words: &str, among: &dyn Fn(&Run) -> bool, test: fn(&Run) -> bool| {
        let own = Vec::from_iter(runs.iter().filter(|run| among(run)));
        println!("{words}: {} of {}.", own.iter().filter(|run| test(run)).count(), own.len());
    };
    println!();
    for (kind, name) in KINDS
        .into_iter()
        .filter(|own| [Kind::WrongTable, Kind::UnknownCells, Kind::NoTable].contains(&own.0))
    {
        tally(
            &format!("True tables, of the testable ones with {name}"),
            &|run| run.kind == kind && run.is_fair,
            |run| run.is_right,
        );
    }
    tally("Right tables that were changed", &|run| run.is_given_right, |run| run.is_changed);
    tally("Wrong tables changed into other wrong ones", &|run| !run.is_given_right, |run| {
        run.is_changed && !run.is_right
    });
    tally("Nuisances reported", &|run| run.kind == Kind::Nuisance, |run| run.lacks_a_factor);
    tally("Missing factors reported elsewhere", &|run| run.kind != Kind::Nuisance, |run| {
        run.lacks_a_factor
    });
    Ok(())
}
