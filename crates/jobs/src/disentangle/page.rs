//! The reports of `disentangle` and `audit`.

use levelset_core::{Message, Result, Setting, Stop, message};
use levelset_disentangle::{
    DependencyTable, DisentanglerFit, Doubt, FactorFindings, Findings, Identification, Kind, Plan,
    Route,
};
use levelset_report::{
    Block, Cell, Document, Look, Paragraph, Rating, Selection, Table, Words, fixed,
};
use levelset_validate::Scores;

use super::pictures::{Pictures, class_names};
use super::summary::{AUDIT_CAVEAT, kind_advice, models, more_models, prospects};
use super::table_words::in_full;
use super::{AuditResult, DisentangleResult, TruthScores, table_cells};
use crate::job::summary::{Summarized, applicable, aside, counted, only_if};
use crate::job::{Page, terms};

/// A row with less confidence than this is counted as unsure.
const SURE: f64 = 0.9;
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
    verdict.push(aside(AUDIT_CAVEAT));
    let size = format!(
        "{} and {}",
        counted(table.rows.len(), "model"),
        counted(table.factors.len(), "factor")
    );
    let page = Page {
        title: format!("Audit of {name}"),
        subtitle: format!("{size}. No model was opened."),
        picture: vec![table_cells::of_audit(&result.audit, table)],
        next: vec!["Run disentangle with your models: only their outputs can show whether they agree with this table.".into()],
        terms: terms::FACTORS.into(),
        ..Page::default()
    };
    Ok(page.around(Document { verdict, ..result.summary() }))
}

fn verdict(result: &DisentangleResult) -> Vec<Block> {
    let rating = |factor: &FactorFindings| {
        let unsettled = factor
            .training
            .filter(|own| own.stop != Stop::Converged && factor.method != Route::Paper);
        let status = match (factor.trusted, factor.identifiable) {
            (true, _) if unsettled.is_some() => Look::Badge.of("trusted, not settled"),
            (true, _) => Look::Good.of("trusted"),
            _ if factor.is_right_if_the_table_is() => Look::Badge.of("untested"),
            (_, true) => Look::Bad.of("not trusted"),
            _ => Look::Bad.of("not identifiable"),
        };
        let unsettled = unsettled.map(|own| {
            message![
                "Its fit was still moving when it stopped after ",
                own.iterations,
                " rounds; the checks are of the values that it stopped at."
            ]
        });
        let grounds = Message::join(
            [Message::from(&factor.verdict)]
                .into_iter()
                .chain(unsettled)
                .chain(kind_advice(factor)),
            " ",
        );
        Rating { name: factor.name.clone(), status, grounds: grounds.into() }
    };
    let findings = &result.findings;
    let mut verdict =
        vec![result.headline(""), Block::Ratings(findings.factors.iter().map(rating).collect())];
    verdict.extend(in_full(findings));
    verdict.extend(plan(&findings.plan));
    verdict
}

fn next_steps(factors: &[FactorFindings]) -> Vec<Message> {
    let any = |holds: fn(&FactorFindings) -> bool| factors.iter().any(holds);
    applicable([
        (any(|own| !own.trusted), "Do not use a factor that is not trusted before you have dealt with what is said of it above.".into()),
        (any(|own| own.trusted), "Use the trusted columns of factors.csv. For new rows, give model.json to transform.".into()),
        (
            any(|own| own.trusted && own.calibration.is_none()),
            message![
                "A factor is what the models believe, their errors included. For units and an error, label a few rows and pass them as ",
                Setting::new("calibrate"),
                "."
            ],
        ),
    ])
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
    let limited = limited
        .map(|(name, limit)| Words::from(name).and(Look::Below.of(format!("≤\u{a0}{limit}"))));
    let headings = ["Factor", "Method", "Views", "Fit"].map(Words::from).into_iter().chain(limited);
    let table = Table::new(headings.chain(["Iteration".into()]), factors.iter().map(check_cells));
    Block::section(
        "Checks",
        [
            table.with_word_columns([0, 1, 10]).into(),
            aside("A dash marks a check that does not apply."),
        ],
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
    let headings = ["Factor", "Class", "Name", "Rows", "Mean confidence", "Rows below 0.9"];
    let selections =
        fit.findings.factors.iter().filter(|factor| factor.kind == Kind::Classes).flat_map(
            |factor| {
                class_names(factor)
                    .into_iter()
                    .map(|class| Selection::Group(factor.columns[0].clone(), class))
            },
        );
    Block::section(
        "Classes",
        [Table::new(headings, rows).with_word_columns([0, 2]).selecting(selections)],
    )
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

/// `name` is that of the data.
pub(super) fn of_factors(
    result: &DisentangleResult,
    fit: &DisentanglerFit,
    name: &str,
    Pictures { explorer, against_outputs, advice }: Pictures,
    drivers: Option<Block>,
) -> Document {
    let findings = &result.findings;
    let (total, fitted, incomplete) =
        (findings.rows, findings.fit_rows, findings.incomplete_rows.len());
    let mut body = Vec::from_iter(drivers.into_iter().chain([checks(findings), classes(fit)]));
    body.extend(result.truth.as_ref().map(|truth| scores(&findings.factors, truth)));
    body.push(against_outputs);
    let fitted = only_if(fitted < total, format!(", {fitted} of them fitted,"));
    let left_out = only_if(
        incomplete > 0,
        format!(" {incomplete} rows lack a prediction and were left out of the fit."),
    );
    let page = Page {
        title: format!("Factors of {name}"),
        subtitle: format!(
            "{total} rows{fitted} and {} model outputs.{left_out}",
            findings.outputs.len()
        ),
        picture: vec![explorer.into()],
        next: [next_steps(&findings.factors), vec![advice]].concat(),
        key: Some(table_cells::of_fit(findings)),
        body,
        terms: terms::FACTORS.into(),
    };
    page.around(Document { verdict: verdict(result), ..result.summary() })
}
