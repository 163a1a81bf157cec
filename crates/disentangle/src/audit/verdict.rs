//! The audit's verdict in words.

use super::{LIMITS, MIN_TRUSTED_ROWS, SECOND_VARIABLE};
use crate::{Doubt, FactorFindings, Findings, Route};

/// "a", "a and b", "a, b and c".
fn listed(names: &[String], conjunction: &str) -> String {
    match names {
        [rest @ .., last] if !rest.is_empty() => {
            format!("{} {conjunction} {last}", rest.join(", "))
        }
        _ => names.join(""),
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
    let confounders = listed(&factor.confounded_with, "or");
    format!(
        "The table does not identify it: any amount of {confounders} could be mixed in. {column} {fix}"
    )
}

fn reason(doubt: Doubt, factor: &FactorFindings, findings: &Findings) -> Option<String> {
    Some(match doubt {
        Doubt::NotIdentifiable => not_identifiable(factor),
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
            let cross = findings.cross.as_ref()?;
            format!(
                "The recovered factors contradict the table: {} varies with the recovered {}, against a 0 (cross {:.3}, limit {}).",
                cross.output, cross.factor, cross.value, LIMITS.cross
            )
        }
        Doubt::Leftover => format!(
            "Its views share a second variable (leftover {:.2}, limit {}): it may be an angle, or a factor may be \
             missing from the table.",
            factor.checks?.leftover, LIMITS.leftover
        ),
        Doubt::Unexplained => format!(
            "The recovered factors leave {:.0}% of one of its outputs unexplained that the other outputs do explain.",
            100.0 * factor.checks?.unexplained?
        ),
        Doubt::FewRows => format!(
            "The checks need at least {MIN_TRUSTED_ROWS} distinct, complete rows, and there are {}.",
            findings.fit_rows
        ),
        Doubt::Calibration => format!(
            "It predicts the labelled rows poorly (cross-validated R² {:.2}).",
            factor.calibration?.r2
        ),
    })
}

pub(crate) fn verdict(factor: &FactorFindings, findings: &Findings) -> String {
    let mut sentences: Vec<String> =
        factor.doubts.iter().filter_map(|&doubt| reason(doubt, factor, findings)).collect();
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
        let repaired = findings.repair.as_ref();
        sentences.push(match repaired {
            Some(repair) => format!(
                "Consistent with the models' outputs once the row of {} is corrected, and the same either way.",
                repair.output
            ),
            None => "Consistent with the table and the models' outputs.".to_owned(),
        });
        if checks.views == 1 && factor.method != Route::JointGradient {
            sentences
                .push("It comes from one view, so this rests on the table being right.".to_owned());
        } else if checks.leftover > SECOND_VARIABLE {
            sentences.push(format!(
                "Its views also share something besides it (leftover {:.2}).",
                checks.leftover
            ));
        }
    }
    if let Some(calibration) = factor.calibration {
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
