//! The audit's verdict in words.

use super::{LIMITS, MIN_TRUSTED_ROWS, SECOND_VARIABLE};
use crate::{Calibration, Doubt, FactorFindings, Findings, Kind, Route, Testing};

/// Names or cells that a sentence lists in full, at most.
const MAX_LISTED: usize = 8;

/// "a", "a and b", "a, b and c".
pub(crate) fn listed(names: &[String], conjunction: &str) -> String {
    match names {
        _ if names.len() > MAX_LISTED + 1 => {
            let more = names.len() - MAX_LISTED;
            format!("{} {conjunction} {more} more", names[..MAX_LISTED].join(", "))
        }
        [rest @ .., last] if !rest.is_empty() => {
            format!("{} {conjunction} {last}", rest.join(", "))
        }
        _ => names.join(""),
    }
}

impl Testing {
    /// For an identifiable factor that is not tested: what it rests on, and what would test it.
    pub fn advice(&self) -> String {
        let mut factors: Vec<&String> = self.rests_on.iter().map(|cell| &cell.factor).collect();
        factors.dedup();
        let claim = |factor: &String| {
            let cells = self.rests_on.iter().filter(|cell| cell.factor == *factor);
            let outputs: Vec<String> = cells.map(|cell| cell.output.clone()).collect();
            let verb = if outputs.len() == 1 { "ignores" } else { "ignore" };
            format!("that {} {verb} {factor}", listed(&outputs, "and"))
        };
        let claims: Vec<String> = factors.into_iter().map(claim).collect();
        let model = |factors: &Vec<String>| match &factors[..] {
            [only] => format!("one more model of {only} alone"),
            _ => format!("one more model of {}", listed(factors, "and")),
        };
        let models: Vec<String> = self.test_with.iter().map(model).collect();
        if models.is_empty() {
            return "The table identifies it only through outputs that repeat another, or have \
                    next to nothing in common with the rest. Check those models, or replace them."
                .to_owned();
        }
        let basis = if claims.is_empty() {
            "It rests on a single output.".to_owned()
        } else {
            format!("No output can check {}.", listed(&claims, "or"))
        };
        format!("{basis} To test it, add {}.", models.join(", and "))
    }
}

/// The labels' units may be of any size.
fn three_digits(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

fn not_identifiable(factor: &FactorFindings) -> String {
    let name = &factor.name;
    let fix = match factor.fix_may_depend_on.as_deref().unwrap_or_default() {
        [] => format!("A model that depends on {name} alone would identify it."),
        others => format!(
            "A model that depends on {name}, and otherwise at most on {}, would identify it.",
            listed(others, "and")
        ),
    };
    let column = match factor.method {
        Route::Independence => {
            "The column is right only if your assumption of independence is, and the data cannot test that."
        }
        Route::Paper => {
            "The column, from the paper's method, is one of many answers that fit equally well."
        }
        _ => "The column is one of many answers that fit equally well.",
    };
    let fault = match listed(&factor.confounded_with, "or") {
        none if none.is_empty() => "it has fewer outputs than dimensions".to_owned(),
        confounders => format!("any amount of {confounders} could be mixed in"),
    };
    let together = match listed(&factor.identifiable_with, "and") {
        none if none.is_empty() => none,
        others => format!(" Together with {others} it is identified, as one block."),
    };
    format!("The table does not identify it: {fault}.{together} {column} {fix}")
}

fn reason(doubt: Doubt, factor: &FactorFindings, findings: &Findings) -> Option<String> {
    Some(match doubt {
        Doubt::NotIdentifiable => not_identifiable(factor),
        Doubt::Untested if factor.is_right_if_the_table_is() => {
            format!("Right if your table is. {}", factor.testing.advice())
        }
        Doubt::Untested => factor.testing.advice(),
        Doubt::Ratio if factor.method == Route::Paper => format!(
            "The outputs that should be able to compute it cannot (ratio {:.3}, limit {}).",
            factor.checks?.ratio, LIMITS.ratio
        ),
        Doubt::Ratio => format!(
            "Its views disagree too much for what they add to the models that ignore it (ratio {:.3}, limit {}), so \
             it may have collapsed onto other factors. More or better models of it would help.",
            factor.checks?.ratio, LIMITS.ratio
        ),
        Doubt::Cross => {
            let cross = factor.conflict.as_ref()?;
            format!(
                "It relies on a 0 that the outputs contradict: {} varies with {} (cross {:.3}).",
                cross.output, cross.factor, cross.value
            )
        }
        Doubt::Leftover => format!(
            "Its views share a second variable that the other factors do not account for (leftover {:.2}): it may be an angle, or a factor may be \
             missing from the table.",
            factor.checks?.leftover
        ),
        Doubt::Groups => "The rows fall into separate groups, such as sites or batches, that the \
            table has no factor for. Any amount of the group could be mixed into it. Fit each group by itself."
            .to_owned(),
        Doubt::Order => format!(
            "The outputs turn back along it (bend {:.0}°, limit {}°), so stretches of it may be in the \
             wrong order, or it may be classes that have no order.",
            factor.checks?.bend?, LIMITS.bend
        ),
        Doubt::MayBeAngle => "A circle fits it as well as a line, but one with gaps or corners, which \
            separate groups of rows can fake. It is given as a line."
            .to_owned(),
        Doubt::Unexplained => format!(
            "The recovered factors leave {:.0}% of {} unexplained that the other outputs do explain.",
            100.0 * factor.checks?.unexplained?,
            factor.least_explained.as_deref()?
        ),
        Doubt::FewRows => format!(
            "The checks need at least {MIN_TRUSTED_ROWS} distinct, complete rows, and there are {}{}.",
            findings.distinct_rows?,
            if findings.distinct_rows? < findings.fit_rows { " once near-copies count as one" } else { "" }
        ),
        Doubt::Overlap => format!(
            "The rows do not gather in {} classes (overlap {:.2}, limit {}): the classes overlap, their number is \
             wrong, or it is continuous.",
            factor.classes.len(), factor.checks?.overlap?, LIMITS.overlap
        ),
        Doubt::UndeclaredBlock => format!(
            "Its views share {} dimensions, so it is given as a block. The outputs cannot tell whether all belong \
             to it, or one is a nuisance that goes with it.",
            factor.columns.len()
        ),
        Doubt::Rivals => "Another table fits the outputs as well, and gives other factors.".to_owned(),
        Doubt::LearnedTable => "Another factor is not identifiable or fails its checks, so the table that was learned may be wrong.".to_owned(),
        Doubt::MissingFactor => "The outputs vary in more ways than the table has factors, and what is missing \
            may be mixed into it."
            .to_owned(),
        Doubt::Calibration if factor.kind == Kind::Classes => "Its classes do not match the labelled rows.".to_owned(),
        Doubt::Calibration => format!(
            "It predicts the labelled rows poorly (cross-validated R² {:.2}). Check the labels, or label more rows.",
            factor.calibration?.r2
        ),
    })
}

pub(crate) fn verdict(factor: &FactorFindings, findings: &Findings) -> String {
    // Each of these upsets the other checks, whose failures then add nothing.
    let cause = [Doubt::FewRows, Doubt::Groups, Doubt::MissingFactor]
        .into_iter()
        .find(|doubt| factor.doubts.contains(doubt));
    let worth_saying = |doubt: &Doubt| {
        cause.is_none_or(|cause| [cause, Doubt::Untested, Doubt::Calibration].contains(doubt))
    };
    let doubts = factor.doubts.iter().copied().filter(worth_saying);
    let mut sentences: Vec<String> =
        doubts.filter_map(|doubt| reason(doubt, factor, findings)).collect();
    let mixed = |doubt: &Doubt| {
        matches!(doubt, Doubt::Ratio | Doubt::Cross | Doubt::Leftover | Doubt::Unexplained)
    };
    if factor.method == Route::Paper && factor.doubts.iter().any(mixed) {
        sentences.push(
            "The paper's method often mixes factors even when the table and the models are right, so \
             try the joint method before changing either."
                .to_owned(),
        );
    }
    if let Some(checks) = factor.checks.filter(|_| factor.trusted) {
        sentences.push("Consistent with the table and the models' outputs.".to_owned());
        if checks.leftover > SECOND_VARIABLE {
            sentences.push(format!(
                "Its views also share something besides it (leftover {:.2}).",
                checks.leftover
            ));
        }
    }
    let of_views = |doubt: &Doubt| {
        matches!(doubt, Doubt::Ratio | Doubt::Leftover | Doubt::Order | Doubt::Overlap)
    };
    if factor.doubts.iter().filter(|doubt| worth_saying(doubt)).any(of_views)
        && !factor.views.is_empty()
    {
        let views =
            Vec::from_iter(factor.views.iter().map(|view| format!("({})", listed(view, "and"))));
        sentences.push(format!("Its views are the outputs {}.", listed(&views, "and")));
    }
    let has_names = factor
        .classes
        .iter()
        .filter_map(|class| class.name.as_ref())
        .any(|name| name.parse::<f64>().is_err());
    if let Some(Calibration { labels, error, .. }) = factor.calibration.filter(|_| has_names) {
        sentences.push(format!(
            "Of {labels} labelled rows, {:.0}% differ from the others of their class.",
            100.0 * error
        ));
    } else if let Some(calibration) = factor.calibration {
        sentences.push(format!(
            "On {} labelled rows its cross-validated error is {} (R² {:.2}).",
            calibration.labels,
            three_digits(calibration.error),
            calibration.r2
        ));
    }
    if let Some(agreement) = factor.second_opinion {
        let opinion = if agreement >= 0.9 { "agrees" } else { "gives another answer" };
        sentences.push(format!("The paper's method {opinion} (rank correlation {agreement:.2})."));
    }
    if let Some(output) = factor.closest_output.as_ref().filter(|output| output.as_good) {
        sentences.push(format!(
            "{} alone would serve as well (rank correlation {:.3}).",
            output.name, output.spearman
        ));
    }
    sentences.join(" ")
}
