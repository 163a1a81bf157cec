//! How often the audit is right, on seeded problems with known factors.
//!
//! `audit_study [FIRST_SEED [COUNT]]` prints a table, and one CSV line per factor to standard error.

mod ceiling;
mod factors;
mod kind;
mod monotone;
mod problem;
mod table;
mod training;

use std::f64::consts::TAU;

use levelset::disentangle::{Disentangler, FactorFindings, Method};
use levelset::validate::Scoring;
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
    /// Its table is right, and can be tested.
    fair: bool,
    is_angle: bool,
    given_as_angle: bool,
    /// How far its R² is below that of a model of it alone, if it has one.
    below_gauge: Option<f64>,
}

struct Run {
    outcomes: Vec<Outcome>,
    /// Rows that the table has wrong.
    wrong_rows: usize,
    /// Whether the repair, if one was suggested, restores a true row.
    repair: Option<bool>,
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
    let fit = Disentangler::default().with_method(Method::Joint);
    let fit = fit.fit(problem.x.view(), &problem.tasks, &cx)?;
    let is_angle = |j: usize| kind == Kind::Angle && j == 0;
    let periods = (0..problem.fair.len()).map(|j| is_angle(j).then_some(TAU)).collect();
    let scoring = Scoring::default().with_code_periods(fit.model.periods());
    let r2 = scoring.with_factor_periods(periods);
    let r2 = r2.r2_matrix(fit.values.view(), problem.factors.view(), &cx)?;
    let mut targets = problem.factors.clone();
    if kind == Kind::Angle {
        targets.column_mut(0).mapv_inplace(f64::cos);
    }
    let ceiling = ceiling::supervised_r2(problem.outputs.view(), targets.view(), &cx)?;
    let repair = fit.findings.repair.as_ref().map(|repair| {
        let row = &problem.rows[repair.output.parse::<usize>().expect("tasks are numbered")];
        row.iter().map(|&j| table::factor_name(j)).eq(repair.depends_on.iter().cloned())
    });
    let outcomes = fit.findings.factors.iter().enumerate().map(|(j, factor)| {
        let (truth, given_as_angle) = (problem.factors.column(j), factor.period.is_some());
        let r2 = if is_angle(j) || given_as_angle {
            r2[[j, j]]
        } else {
            monotone_r2(fit.values.column(j), truth)
        };
        let gauge = problem.given.iter().position(|row| *row == [j]);
        let gauge = gauge.filter(|_| kind == Kind::Gauge);
        let below_gauge = gauge.map(|i| monotone_r2(problem.outputs.column(i), truth) - r2);
        let doubts: Vec<String> = factor.doubts.iter().map(|doubt| format!("{doubt:?}")).collect();
        eprintln!(
            "{seed},{name},{},{j},{r2:.3},{:.3},{},{},{},{:?},{given_as_angle},{},{:.3}",
            problem.label,
            ceiling[j],
            problem.fair[j],
            factor.trusted,
            doubts.join(" "),
            factor.method,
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
    let wrong_rows = problem.rows.iter().zip(&problem.given).filter(|(a, b)| a != b).count();
    Ok(Run { outcomes: outcomes.collect(), wrong_rows, repair })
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
    let (first, count) = (numbers.next().unwrap_or(200_000), numbers.next().unwrap_or(1200));
    eprintln!(
        "seed,kind,setting,factor,r2,ceiling,fair,trusted,doubts,method,angle,fit,ratio,leftover,\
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
    for (wrong_rows, tables) in [(1, "Tables with one wrong row"), (0, "Right tables")] {
        let own = runs.iter().filter(|run| run.wrong_rows == wrong_rows);
        let count = |repair: bool| own.clone().filter(|run| run.repair == Some(repair)).count();
        println!(
            "\n{tables}: {}, of which {} get the true row as a repair, and {} another.",
            own.clone().count(),
            count(true),
            count(false)
        );
    }
    Ok(())
}
