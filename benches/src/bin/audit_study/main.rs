//! How often the audit is right, on seeded problems with known factors.
//!
//! `audit_study [FIRST_SEED [COUNT]]` prints a table, and one CSV line per factor to standard error.

mod ceiling;
mod problem;
mod training;

use levelset::disentangle::{Disentangler, FactorFindings, Method};
use levelset::validate::Scoring;
use levelset::{Result, Seed};
use rayon::prelude::*;

use problem::{KINDS, Problem};

/// A factor is good when its R² reaches this share of the supervised ceiling.
const GOOD: f64 = 0.8;

struct Outcome {
    kind: &'static str,
    good: bool,
    trusted: bool,
}

struct Run {
    outcomes: Vec<Outcome>,
    wrong_table: bool,
    /// The cross check failed.
    flagged: bool,
    /// Whether the repair, if one was suggested, restores the true table.
    repair: Option<bool>,
}

fn figures(factor: &FactorFindings) -> String {
    let checks = factor.checks.map(|c| [c.fit, c.ratio, c.leftover, c.unexplained.unwrap_or(0.0)]);
    checks.unwrap_or_default().map(|figure| format!("{figure:.4}")).join(",")
}

fn run(seed: u64) -> Result<Run> {
    let cx = levelset::context();
    let kind = KINDS[seed as usize % KINDS.len()];
    let problem = Problem::draw(kind, Seed::new(seed), &cx)?;
    let fit = Disentangler::default().with_method(Method::Joint).with_second_opinion(false);
    let fit = fit.fit(problem.x.view(), &problem.tasks, &cx)?;
    let scoring = Scoring::default().with_code_periods(fit.model.periods());
    let r2 = scoring.r2_matrix(fit.values.view(), problem.factors.view(), &cx)?;
    let ceiling = ceiling::supervised_r2(problem.outputs.view(), problem.factors.view(), &cx)?;
    let cross = fit.findings.cross.as_ref().map_or(0.0, |cross| cross.value);
    let repair = fit.findings.repair.as_ref().map(|repair| {
        problem
            .wrong_row
            .as_ref()
            .is_some_and(|(name, row)| *name == repair.output && *row == repair.depends_on)
    });
    let outcomes = fit.findings.factors.iter().enumerate().map(|(j, factor)| {
        let (r2, trusted) = (r2[[j, j]], factor.trusted);
        eprintln!(
            "{seed},{kind},{},{j},{r2:.3},{:.3},{trusted},{:?},{},{},{cross:.4},{repair:?}",
            problem.label,
            ceiling[j],
            factor.method,
            factor.period.is_some(),
            figures(factor)
        );
        Outcome { kind, good: r2 >= GOOD * ceiling[j], trusted }
    });
    Ok(Run {
        outcomes: outcomes.collect(),
        wrong_table: problem.wrong_row.is_some(),
        flagged: cross > fit.findings.limits.cross,
        repair,
    })
}

fn main() -> Result<()> {
    let mut numbers =
        std::env::args().skip(1).map(|text| text.parse::<u64>().expect("a whole number"));
    let (first, count) = (numbers.next().unwrap_or(10_000), numbers.next().unwrap_or(200));
    eprintln!(
        "seed,kind,setting,factor,r2,ceiling,trusted,method,angle,fit,ratio,leftover,unexplained,cross,repair"
    );
    let runs: Vec<Run> = (first..first + count).into_par_iter().map(run).collect::<Result<_>>()?;
    println!(
        "| Problems | Factors | Good | Trusted | Trusted but not good | Good and trusted |\n|---|---:|---:|---:|---:|---:|"
    );
    for kind in KINDS.into_iter().chain(["all"]) {
        let own = runs
            .iter()
            .flat_map(|run| &run.outcomes)
            .filter(|outcome| kind == "all" || outcome.kind == kind);
        let count =
            |keep: fn(&Outcome) -> bool| own.clone().filter(|outcome| keep(outcome)).count();
        let (good, trusted, both) =
            (count(|o| o.good), count(|o| o.trusted), count(|o| o.good && o.trusted));
        let share = |part: usize, whole: usize| {
            format!("{part} ({:.1}%)", 100.0 * part as f64 / whole.max(1) as f64)
        };
        println!(
            "| {kind} | {} | {good} | {trusted} | {} | {} |",
            count(|_| true),
            share(trusted - both, trusted),
            share(both, good)
        );
    }
    for (wrong, tables) in [(true, "Wrong"), (false, "Correct")] {
        let own = runs.iter().filter(|run| run.wrong_table == wrong);
        let count = |keep: fn(&Run) -> bool| own.clone().filter(|run| keep(run)).count();
        println!(
            "\n{tables} tables: {}, of which {} fail the cross check; {} get the true row as a repair, and {} another.",
            count(|_| true),
            count(|run| run.flagged),
            count(|run| run.repair == Some(true)),
            count(|run| run.repair == Some(false))
        );
    }
    Ok(())
}
