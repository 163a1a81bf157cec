//! The reports of `disentangle` and `audit`.

use std::collections::HashSet;

use levelset_core::{Context, Message, Result, Seed, Setting, Stop, View, message};
use levelset_disentangle::{
    Decision, DependencyTable, DisentanglerFit, Doubt, FactorFindings, Findings, Identification,
    Kind, Plan, Route,
};
use levelset_report::{
    Block, Cell, Document, Figure, Look, Paragraph, Rating, Scatter, Table, Words, fixed,
};
use levelset_validate::Scores;
use ndarray::{ArrayView1, Axis};

use super::summary::{AUDIT_CAVEAT, kind_advice, models, more_models, prospects};
use super::table_words::in_full;
use super::{AuditResult, DisentangleResult, TruthScores};
use crate::job::Rows;
use crate::job::summary::{Summarized, aside, counted, only_if, page, stored_name};
use crate::runner::file_name;

const PLOTTED_ROWS: usize = 1000;
/// Plots of one factor against outputs, at most. Those that depend on it come first.
const MAX_PLOTS: usize = 24;

const CHECKS: &str = "A view is a set of outputs that can compute the factor, and fit is the share of its variance \
    that a view reproduces. Ratio is the views' error over that of the outputs that ignore the factor. Leftover is \
    what else the views share; from 0.05 it passes only if unexplained and cross are far below their limits. \
    Unexplained is what the factors miss of an output that the other outputs predict. Cross is the most that a \
    factor explains of an output that is said to ignore it. Bend is the sharpest turn that the outputs take along \
    a factor with separate levels. Overlap is the share of the contrasts between classes that lies within them. A dash marks a check that does not apply.";
const CORRECTED: &str = "corrected";
/// A row with less confidence than this is counted as unsure.
const SURE: f64 = 0.9;
const CONFIDENCE: &str =
    "A row's confidence is the probability of its class, by the votes of the factor's views.";
const SCORES: &str = "R² is that of a degree-5 polynomial of the recovered factor (three harmonics, for an angle), \
    on rows that it was not fitted to. Where the true factors are correlated, even a perfect answer scores off the \
    diagonal.";

fn plan(plan: &Plan) -> Option<Block> {
    let mut advice = more_models("To identify every factor, add", &plan.models);
    if let Some(mixed) = &plan.mixed_models {
        advice = advice.and(" If no model of a single factor can be had, add ").and(models(mixed));
    }
    (!plan.models.is_empty()).then(|| Paragraph::Advice.of(advice))
}

/// A cell of the dependency table, with a `remark` on where it came from.
fn mark(mark: &str, remark: Option<&str>) -> Cell {
    let look = if mark == "0" { Look::Faint } else { Look::Plain };
    let remark = remark.map(|remark| {
        if remark == CORRECTED { Look::Failing } else { Look::Faint }.of(format!(" {remark}"))
    });
    Cell::from(look.of(mark).and(remark.unwrap_or_default())).marked(mark == "1")
}

/// `name` is that of the table's file.
pub(super) fn of_audit(
    result: &AuditResult,
    name: &str,
    table: &DependencyTable,
) -> Result<Document> {
    let rating = |factor: &Identification| {
        let determined = "The table determines it, up to a monotone change of scale.";
        let (status, grounds) = match (factor.identifiable, factor.confounded_with.as_slice()) {
            (true, _) if factor.testing.tested == Some(true) => (
                Look::Good.of("identifiable"),
                message!["{determined} Other outputs check each 0 that it rests on."],
            ),
            (true, _) => {
                (Look::Badge.of("untested"), message!["{determined} ", factor.testing.advice()])
            }
            (false, []) => {
                (Look::Bad.of("not identifiable"), "Too few models depend on it.".into())
            }
            (false, others) => (
                Look::Bad.of("not identifiable"),
                message!["It is confounded with ", others.join(", "), ". ", prospects(factor)],
            ),
        };
        Rating { name: factor.name.clone(), status, grounds: grounds.into() }
    };
    let mut verdict =
        vec![result.headline(), Block::Ratings(result.audit.factors.iter().map(rating).collect())];
    verdict.extend(plan(&result.audit.plan).into_iter().chain(result.learnability()));
    let scope = format!("{AUDIT_CAVEAT} Whether real models agree with the table shows only in ");
    verdict.push(aside(Words::from(scope).and(Look::Code.of("levelset disentangle")).and(".")));
    let rows = table.rows.iter().map(|row| {
        let marks = table.factors.iter().map(|factor| mark(row.mark(factor), None));
        [row.name.as_str().into()].into_iter().chain(marks)
    });
    let cells = Table::new([&["Model".to_owned()], &table.factors[..]].concat(), rows);
    let size = format!(
        "{} and {}",
        counted(table.rows.len(), "model"),
        counted(table.factors.len(), "factor")
    );
    let titles = [format!("Audit of {name}"), format!("{size}. No model was opened.")];
    Ok(page(
        titles,
        Document { verdict, ..result.summary() },
        [Block::section("Dependency table", [cells])],
    ))
}

fn verdict(result: &DisentangleResult) -> Vec<Block> {
    let rating = |factor: &FactorFindings| {
        let status = match (factor.trusted, factor.identifiable) {
            (true, _) => Look::Good.of("trusted"),
            _ if factor.is_right_if_the_table_is() => Look::Badge.of("untested"),
            (_, true) => Look::Bad.of("not trusted"),
            _ => Look::Bad.of("not identifiable"),
        };
        let grounds = Message::join(
            [Message::from(&factor.verdict)].into_iter().chain(kind_advice(factor)),
            " ",
        );
        Rating { name: factor.name.clone(), status, grounds: grounds.into() }
    };
    let findings = &result.findings;
    let mut verdict =
        vec![result.headline(""), Block::Ratings(findings.factors.iter().map(rating).collect())];
    verdict.extend(in_full(findings));
    verdict.extend(plan(&findings.plan));
    verdict.push(aside(message![
        "Trusted means consistent. A factor is what the models believe, their errors included, and its sign and \
         scale are arbitrary. Only labelled rows",
        message![" (", Setting::new("calibrate"), ")"].offered(),
        " give units and an error."
    ]));
    verdict
}

fn check_cells(factor: &FactorFindings) -> Vec<Cell> {
    let method = match factor.method {
        Route::Paper => "the paper's",
        Route::Independence => "assumed independence",
        Route::JointSmoothed => "joint, on smoothed outputs",
        Route::JointGradient => "joint, with gradients",
        _ => "joint",
    };
    let kind = match factor.kind {
        Kind::Angle => ", as an angle",
        Kind::Classes => ", as classes",
        Kind::Block => ", as a block",
        _ => "",
    };
    let mut cells: Vec<Cell> =
        vec![Look::Strong.of(&factor.name).into(), format!("{method}{kind}").into()];
    let check = |value: Option<f64>, decimals, doubt| {
        let look = if factor.doubts.contains(&doubt) { Look::Failing } else { Look::Plain };
        Cell::from(value.map_or(Look::Faint.of("–"), |value| look.of(fixed(value, decimals))))
    };
    match factor.checks {
        Some(checks) => cells.extend([
            checks.views.to_string().into(),
            fixed(checks.fit, 4).into(),
            check(Some(checks.ratio), 3, Doubt::Ratio),
            check(Some(checks.leftover), 3, Doubt::Leftover),
            check(checks.unexplained, 3, Doubt::Unexplained),
            check(checks.cross, 3, Doubt::Cross),
            check(checks.bend, 0, Doubt::Order),
            check(checks.overlap, 3, Doubt::Overlap),
        ]),
        None => cells.push(
            Cell::from(Look::Faint.of("No check can tell the possible answers apart.")).across(8),
        ),
    }
    let iteration = factor.training.map(|training| match training.stop {
        _ if factor.method == Route::Paper => format!("{} steps", training.iterations),
        Stop::Converged => counted(training.iterations, "round"),
        _ => format!("still moving after {}", training.iterations),
    });
    cells.push(iteration.unwrap_or_default().into());
    cells
}

fn checks(Findings { factors, limits, .. }: &Findings) -> Block {
    let limited = [
        ("Ratio", limits.ratio.to_string()),
        ("Leftover", format!("0.05 or {}", limits.leftover)),
        ("Unexplained", limits.unexplained.to_string()),
        ("Cross", limits.cross.to_string()),
        ("Bend", format!("{:.0}°", limits.bend)),
        ("Overlap", limits.overlap.to_string()),
    ];
    let limited =
        limited.map(|(name, limit)| Words::from(name).and(Look::Below.of(format!("≤ {limit}"))));
    let headings = ["Factor", "Method", "Views", "Fit"].map(Words::from).into_iter().chain(limited);
    let table = Table::new(headings.chain(["Iteration".into()]), factors.iter().map(check_cells));
    Block::section("Checks", [table.with_word_columns([0, 1, 10]).unbroken().into(), aside(CHECKS)])
}

fn outputs(Findings { outputs, table_factors, table, .. }: &Findings) -> Block {
    let cells = |decisions: &[Decision]| -> HashSet<(String, String)> {
        decisions.iter().map(|cell| (cell.output.clone(), cell.factor.clone())).collect()
    };
    let (filled, corrected) = (cells(&table.filled), cells(&table.corrected));
    let undecided: HashSet<_> =
        table.undecided.iter().map(|cell| (cell.output.clone(), cell.factor.clone())).collect();
    let rows = outputs.iter().map(|output| {
        let kind = stored_name(output.kind) + if output.is_noise { ", noise" } else { "" };
        let cell = |factor: &String| {
            let place = (output.name.clone(), factor.clone());
            let value = if output.depends_on.contains(factor) { "1" } else { "0" };
            let remark = corrected
                .contains(&place)
                .then_some(CORRECTED)
                .or(filled.contains(&place).then_some("filled in"));
            mark(if undecided.contains(&place) { "?" } else { value }, remark)
        };
        let marks = Vec::from_iter(table_factors.iter().map(cell));
        [output.name.as_str().into()].into_iter().chain(marks).chain([Look::Faint.of(kind).into()])
    });
    let cells =
        Table::new([&["Output".into()], &table_factors[..], &["Read as".into()]].concat(), rows);
    let heading = if table.learned { "Dependency table, as learned" } else { "Dependency table" };
    let open =
        (!undecided.is_empty()).then(|| aside("A ? marks a cell that the outputs cannot decide."));
    Block::section(
        heading,
        [cells.with_word_columns([0, table_factors.len() + 1]).into()].into_iter().chain(open),
    )
}

/// Each factor's classes, with the mean `confidence` of their rows.
fn classes(fit: &DisentanglerFit) -> Block {
    let factors =
        fit.findings.factors.iter().enumerate().filter(|(_, factor)| factor.kind == Kind::Classes);
    let rows = factors.zip(fit.confidence.columns()).flat_map(|((j, factor), confidence)| {
        let values = fit.values.column(fit.model.columns_of(j).start);
        factor.classes.iter().map(move |class| {
            let own = values.iter().zip(confidence).filter(|(value, _)| **value == class.value);
            let own = Vec::from_iter(own.map(|(_, &confidence)| confidence));
            let mean = own.iter().sum::<f64>() / own.len().max(1) as f64;
            let unsure = own.iter().filter(|&&confidence| confidence < SURE).count();
            let (name, rows) = (class.name.clone().unwrap_or_default(), own.len().to_string());
            [
                factor.name.clone(),
                class.value.to_string(),
                name,
                rows,
                fixed(mean, 3),
                unsure.to_string(),
            ]
        })
    });
    let rows = Vec::from_iter(rows);
    let headings = ["Factor", "Class", "Name", "Rows", "Mean confidence", "Rows below 0.9"];
    let table = (!rows.is_empty())
        .then(|| [Table::new(headings, rows).with_word_columns([0, 2]).into(), aside(CONFIDENCE)]);
    Block::section("Classes", table.into_iter().flatten())
}

fn scores(factors: &[FactorFindings], truth: &TruthScores) -> Block {
    let Scores { r2, spearman, mig, sap, dci, .. } = &truth.scores;
    let codes =
        factors.iter().flat_map(|factor| factor.columns.iter().map(move |code| (factor, code)));
    let rows = codes.enumerate().map(|(row, (factor, code))| {
        let own = truth.by_factor.iter().find(|own| own.name == factor.name);
        let cells = truth.factors.iter().enumerate().map(move |(column, name)| {
            let rank = Look::Faint.of(format!(" ({})", fixed(spearman[row][column], 2)));
            Cell::from(Words::from(fixed(r2[row][column], 3)).and(rank))
                .marked(own.is_some_and(|own| own.truth.contains(name)))
        });
        [Look::Strong.of(code).into()].into_iter().chain(cells)
    });
    let names = truth.factors.iter().map(|name| format!("true {name}"));
    let table = Table::new(["R² (rank correlation)".to_owned()].into_iter().chain(names), rows);
    let [mig, sap, disentanglement, completeness, informativeness] =
        [*mig, *sap, dci.disentanglement, dci.completeness, dci.informativeness]
            .map(|score| fixed(score, 2));
    let overall = format!(
        "MIG {mig}, SAP {sap}. DCI: disentanglement {disentanglement}, completeness {completeness}, informativeness {informativeness}."
    );
    let whole = truth.by_factor.iter().filter_map(|own| match own.accuracy {
        Some(share) => Some(format!("{} has an accuracy of {}. ", own.name, fixed(share, 3))),
        None if own.truth.len() > 1 => {
            Some(format!("{} as a whole has an R² of {}. ", own.name, fixed(own.r2?, 3)))
        }
        None => None,
    });
    Block::section(
        "Against the truth",
        [table.into(), Paragraph::Plain.of(String::from_iter(whole) + &overall), aside(SCORES)],
    )
}

/// `x` is what the models read, and `truth` the true factors. Both have the kept `rows`.
pub(super) fn of_factors(
    result: &DisentangleResult,
    fit: &DisentanglerFit,
    x: View,
    truth: Option<View>,
    rows: &Rows,
    drivers: Option<Block>,
    cx: &Context,
) -> Result<Document> {
    let (findings, sample) =
        (&result.findings, Seed::default().random().distinct(x.nrows(), PLOTTED_ROWS));
    let (factors, truth) =
        (fit.values.select(Axis(0), &sample), truth.map(|truth| truth.select(Axis(0), &sample)));
    let predicted = fit.outputs(x.select(Axis(0), &sample).view(), cx)?;
    let plots = |((FactorFindings { name, .. }, column), up): (
        (&FactorFindings, &String),
        ArrayView1<f64>,
    )| {
        let scatter = |label: String, across: ArrayView1<f64>, is_marked| Scatter {
            axes: [label, column.clone()],
            points: across.iter().zip(up).map(|(&x, &y)| [x, y]).collect(),
            rows: sample.iter().map(|&row| rows.in_file(row)).collect(),
            is_marked,
        };
        let known = result
            .truth
            .iter()
            .zip(&truth)
            .flat_map(|(scored, values)| scored.factors.iter().zip(values.columns()));
        let known = known
            .take(MAX_PLOTS)
            .map(|(other, values)| scatter(format!("true {other}"), values, other == column));
        let mut outputs = Vec::from_iter(findings.outputs.iter().zip(predicted.columns()));
        outputs.sort_by_key(|(output, _)| !output.depends_on.contains(name));
        let outputs = outputs.into_iter().take(MAX_PLOTS);
        let outputs = outputs.map(|(output, values)| {
            scatter(output.name.clone(), values, output.depends_on.contains(name))
        });
        Block::section(column, [known.collect(), outputs.collect()].map(Figure::Scatters))
    };
    let (total, fitted, incomplete) =
        (findings.rows, findings.fit_rows, findings.incomplete_rows.len());
    let sampled = only_if(
        sample.len() < total,
        format!("A sample of {} of the {total} rows. ", sample.len()),
    );
    let guide = sampled
        + "The factor runs upwards, and outputs are standardised. Blue marks what should depend on it.";
    let columns = findings
        .factors
        .iter()
        .flat_map(|factor| factor.columns.iter().map(move |column| (factor, column)));
    let plots = [aside(guide)].into_iter().chain(columns.zip(factors.columns()).map(plots));
    let mut body = Vec::from_iter(drivers.into_iter().chain([
        checks(findings),
        outputs(findings),
        classes(fit),
    ]));
    body.extend(result.truth.as_ref().map(|truth| scores(&findings.factors, truth)));
    body.push(Block::section("Each factor against the outputs", plots));
    let fitted = only_if(fitted < total, format!(", {fitted} of them fitted,"));
    let left_out = format!(" {incomplete} rows lack a prediction and were left out of the fit.");
    let left_out = only_if(incomplete > 0, left_out);
    let subtitle =
        format!("{total} rows{fitted} and {} model outputs.{left_out}", findings.outputs.len());
    let titles = [format!("Factors of {}", file_name(rows.path())), subtitle];
    Ok(page(titles, Document { verdict: verdict(result), ..result.summary() }, body))
}
