//! The results of `disentangle` and `audit` in words.

use levelset_core::{Message, Setting, Stop, message};
use levelset_disentangle::{
    Class, Doubt, FactorFindings, Findings, Identification, Kind, Plan, Route,
};
use levelset_report::{Block, Document, Look, Paragraph, Rating, Words};
use levelset_validate::Scores;

use super::table_words::{in_brief, in_full};
use super::{AuditResult, DisentangleResult};
use crate::job::summary::{Summarized, counted, only_if};

pub(super) const AUDIT_CAVEAT: &str = "Only a tested factor can be trusted. These counts are the least that can \
    work. Models of s factors may fold unless there are s + 2 of them.";

/// Further models, each by the factors that it depends on, as the end of a sentence.
pub(super) fn models(models: &[Vec<String>]) -> Words {
    let kinds = Vec::from_iter(models.chunk_by(|a, b| a == b));
    kinds.iter().zip(1..).fold(Words::default(), |words, (alike, number)| {
        let start = match alike.len() {
            1 => "one that depends on ".to_owned(),
            count => format!("{count} that depend on "),
        };
        let end = if number == kinds.len() { "." } else { "; " };
        words.and(start).and(Look::Strong.of(alike[0].join(" and "))).and(end)
    })
}

/// As [`models`], after their number.
pub(super) fn more_models(before: &str, list: &[Vec<String>]) -> Words {
    Words::from(format!("{before} {}: ", counted(list.len(), "more model"))).and(models(list))
}

fn plan(plan: &Plan) -> Option<Block> {
    let least =
        if plan.minimal { " No fewer will do." } else { " The search for fewer was cut short." };
    let mixed = plan
        .mixed_models
        .as_ref()
        .map(|mixed| more_models(" If no model of a single factor can be had, add", mixed));
    let advice = more_models("To identify every factor, add", &plan.models).and(least);
    (!plan.models.is_empty()).then(|| Paragraph::Advice.of(advice.and(mixed.unwrap_or_default())))
}

/// The kind that the user might declare `factor` to have.
pub(super) fn kind_advice(factor: &FactorFindings) -> Option<Message> {
    let (name, has) = (&factor.name, |doubt| factor.doubts.contains(&doubt));
    let (kind, setting) = if has(Doubt::UndeclaredBlock) {
        (
            "they all belong to it",
            Setting::new("block").at(format!("{name}={}", factor.columns.len())),
        )
    } else if factor.may_be_angle() {
        ("it is an angle", Setting::new("periodic").at(name))
    } else if has(Doubt::Order) {
        ("it is classes", Setting::new("classes").at(name))
    } else {
        return None;
    };
    Some(message!["If {kind}, pass ", setting, "."].offered())
}

/// What its values are, unless it is a line.
pub(super) fn kind_words(factor: &FactorFindings) -> Option<String> {
    let class = |class: &Class| match &class.name {
        Some(name) if *name != class.value.to_string() => format!("{} is {name}", class.value),
        _ => String::new(),
    };
    let names = Vec::from_iter(factor.classes.iter().map(class).filter(|words| !words.is_empty()));
    let names = only_if(!names.is_empty(), format!(": {}", names.join(", ")));
    match factor.kind {
        Kind::Angle => factor
            .period
            .map(|period| format!("an angle of period {}", (period * 1e3).round() / 1e3)),
        Kind::Classes => Some(format!("{} classes{names}", factor.classes.len())),
        Kind::Block => Some(format!("a block of {} dimensions", factor.columns.len())),
        _ => None,
    }
}

/// What more there is to say of a factor that a table does not identify.
pub(super) fn prospects(factor: &Identification) -> String {
    let others = factor.identifiable_with.join(" and ");
    let block = only_if(
        !others.is_empty(),
        format!("Together with {others} it is identifiable, as one block. "),
    );
    let unknown = only_if(
        factor.awaits_unknown_cells,
        "That may change once the outputs decide the unknown cells.".to_owned(),
    );
    (block + &unknown).trim_end().to_owned()
}

pub(super) fn factor_list(factors: &[String]) -> String {
    if factors.is_empty() { "no factor".to_owned() } else { factors.join(", ") }
}

impl AuditResult {
    /// Whether the table could be left to the outputs.
    pub(super) fn learnability(&self) -> Option<Block> {
        let words = match (self.audit.learnable?, self.audit.unknown_cells.is_empty()) {
            (true, _) => {
                "The table could be learned from the outputs of generic models, since no other is as sparse."
            }
            (false, true) => {
                "The table could not be learned from the outputs: that needs every factor to be tested."
            }
            (false, false) => {
                "Whether the table could be learned from the outputs depends on its unknown cells."
            }
        };
        Some(Paragraph::Plain.of(words))
    }

    pub(super) fn headline(&self) -> Block {
        let factors = &self.audit.factors;
        let identified = factors.iter().filter(|factor| factor.identifiable).count();
        let tested: Option<usize> =
            factors.iter().map(|factor| factor.testing.tested.map(usize::from)).sum();
        let tested = tested.map(|count| format!(", and the outputs can test {count}"));
        let (all, tested) = (factors.len(), tested.unwrap_or_default());
        let count = self.audit.unknown_cells.len();
        let unknown = only_if(
            count > 0,
            format!(" That is with a 1 for {}.", counted(count, "unknown cell")),
        );
        Paragraph::Headline
            .of(format!("The table identifies {identified} of {all} factors{tested}.{unknown}"))
    }
}

impl Summarized for AuditResult {
    fn summary(&self) -> Document {
        let rating = |factor: &Identification| {
            let untested = factor.identifiable && factor.testing.tested == Some(false);
            let status = match (factor.identifiable, factor.confounded_with.as_slice()) {
                (true, _) if untested => "identifiable, but UNTESTED".into(),
                (true, _) => "identifiable".into(),
                (false, []) => "NOT IDENTIFIABLE, since too few models depend on it".into(),
                (false, others) => {
                    format!("NOT IDENTIFIABLE, confounded with {}", others.join(", ")).into()
                }
            };
            let grounds = if untested { factor.testing.advice() } else { prospects(factor) }.into();
            Rating { name: factor.name.clone(), status, grounds }
        };
        let ratings = Block::Ratings(self.audit.factors.iter().map(rating).collect());
        let mut verdict = vec![self.headline(), Block::Gap, ratings, Block::Gap];
        verdict.extend(
            plan(&self.audit.plan)
                .into_iter()
                .chain(self.learnability())
                .chain([Paragraph::Plain.of(AUDIT_CAVEAT)]),
        );
        Document { verdict, notes: self.notes.clone(), ..Document::default() }
    }
}

impl DisentangleResult {
    /// `source` ends the first sentence.
    pub(super) fn headline(&self, source: &str) -> Block {
        let factors = &self.findings.factors;
        let trusted = factors.iter().filter(|factor| factor.trusted).count();
        let untested =
            match factors.iter().filter(|factor| factor.is_right_if_the_table_is()).count() {
                0 => String::new(),
                count => format!(" Right if your table is, but untested: {count}."),
            };
        let table = in_brief(&self.findings);
        Paragraph::Headline.of(format!(
            "Trusted: {trusted} of {} factors{source}.{untested}{table}",
            factors.len()
        ))
    }

    fn factor_summary(&self, factor: &FactorFindings) -> Vec<Block> {
        let status = match (factor.trusted, factor.identifiable) {
            (true, _) => "trusted",
            _ if factor.is_right_if_the_table_is() => "UNTESTED",
            (_, true) => "NOT TRUSTED",
            _ => "NOT IDENTIFIABLE",
        };
        let mut method = String::from(match factor.method {
            Route::Paper => "the paper's method",
            Route::Independence => "assumed independence",
            Route::JointSmoothed => "joint method, smoothed outputs",
            Route::JointGradient => "joint method, with gradients",
            _ => "joint method",
        });
        method.extend(kind_words(factor).map(|kind| format!(", {kind}")));
        // The paper's method always trains for a fixed number of steps.
        let unconverged =
            factor.training.filter(|t| t.stop != Stop::Converged && factor.method != Route::Paper);
        method.extend(
            unconverged
                .map(|training| format!(", still moving after {} rounds", training.iterations)),
        );
        let (name, status) = (factor.name.clone(), format!("{status} ({method})").into());
        let rating = Rating { name, status, grounds: Words::from(&factor.verdict) };
        let score = self.truth.as_ref().and_then(|truth| {
            let own = truth.by_factor.iter().find(|own| own.name == factor.name)?;
            let at = truth.factors.iter().position(|name| *name == own.truth[0])?;
            let whose =
                only_if(self.findings.table.learned, format!(" of {}", own.truth.join(", ")));
            let figure = own.accuracy.map(|share| format!("accuracy {share:.3}"));
            let figure = figure.or(own.r2.map(|r2| format!("R² {r2:.3}")))?;
            let existing = format!(
                " The best existing output, {}, has {:.3}.",
                truth.best_output[at], truth.best_output_r2[at]
            );
            let existing = only_if(matches!(factor.kind, Kind::Line | Kind::Angle), existing);
            Some(format!("  Against the truth{whose}: {figure}.{existing}"))
        });
        let more = Paragraph::Remark.each(kind_advice(factor)).chain(Paragraph::Line.each(score));
        [Block::Ratings(vec![rating])].into_iter().chain(more).chain([Block::Gap]).collect()
    }
}

impl Summarized for DisentangleResult {
    fn summary(&self) -> Document {
        let Findings { factors, rows, outputs, incomplete_rows, notes, .. } = &self.findings;
        let source = format!(", from {} model outputs on {rows} rows", outputs.len());
        let mut verdict = vec![self.headline(&source), Block::Gap];
        verdict.extend(factors.iter().flat_map(|factor| self.factor_summary(factor)));
        verdict.extend(self.truth.as_ref().map(|truth| {
            let Scores { mig, sap, dci, .. } = &truth.scores;
            Paragraph::Line.of(format!(
                "MIG {mig:.2}, SAP {sap:.2}, DCI disentanglement {:.2}, completeness {:.2}, informativeness {:.2}.",
                dci.disentanglement, dci.completeness, dci.informativeness
            ))
        }));
        verdict.extend(in_full(&self.findings));
        verdict.extend(plan(&self.findings.plan));
        verdict.extend(incomplete_rows.first().map(|first| {
            let count = incomplete_rows.len();
            Paragraph::Line.of(format!("{count} rows lack a prediction and were left out of the fit, the first being row {first}."))
        }));
        let caveat = message![
            "Trusted means consistent: a factor is what the models believe, errors included. Its sign and scale are arbitrary",
            message![
                "; ",
                Setting::new("calibrate"),
                " takes units and an error from a few labelled rows"
            ]
            .offered(),
            "."
        ];
        let is_unitless =
            factors.iter().any(|factor| factor.trusted && factor.calibration.is_none());
        let body = Paragraph::Plain.each(is_unitless.then_some(caveat)).collect();
        Document {
            verdict,
            notes: notes.iter().map(Message::from).collect(),
            body,
            ..Document::default()
        }
    }
}
