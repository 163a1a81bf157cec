//! The results of `disentangle` and `audit` in words.

use levelset_core::{Message, Setting, Stop, message};
use levelset_disentangle::{FactorFindings, Findings, Identification, Plan, Route};
use levelset_report::{Block, Document, Look, Paragraph, Rating, Words};
use levelset_validate::Scores;

use super::{AuditResult, DisentangleResult};
use crate::job::summary::{Summarized, counted};

pub(super) const AUDIT_CAVEAT: &str = "Only a tested factor can be trusted. These counts are the least that can \
    work. Models of s factors may fold unless there are s + 2 of them.";

/// Further models, each by the factors that it depends on, as the end of a sentence.
pub(super) fn models(models: &[Vec<String>]) -> Words {
    models.iter().zip(1..).fold(Words::default(), |words, (factors, number)| {
        let end = if number == models.len() { "." } else { "; " };
        words.and("one that depends on ").and(Look::Strong.of(factors.join(" and "))).and(end)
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

pub(super) fn angle_advice(factor: &FactorFindings) -> Option<Message> {
    let advice =
        message!["If it is an angle, pass ", Setting::new("periodic").at(&factor.name), "."];
    factor.may_be_angle().then(|| advice.offered())
}

pub(super) fn factor_list(factors: &[String]) -> String {
    if factors.is_empty() { "no factor".to_owned() } else { factors.join(", ") }
}

impl AuditResult {
    pub(super) fn headline(&self) -> Block {
        let factors = &self.audit.factors;
        let identified = factors.iter().filter(|factor| factor.identifiable).count();
        let tested: Option<usize> =
            factors.iter().map(|factor| factor.testing.tested.map(usize::from)).sum();
        let tested = tested.map(|count| format!(", and the outputs can test {count}"));
        let (all, tested) = (factors.len(), tested.unwrap_or_default());
        Paragraph::Headline
            .of(format!("The table identifies {identified} of {all} factors{tested}."))
    }
}

impl Summarized for AuditResult {
    fn summary(&self) -> Document {
        let rating = |factor: &Identification| {
            let untested = factor.identifiable && factor.testing.tested == Some(false);
            let status = match (factor.identifiable, factor.confounded_with.as_slice()) {
                (true, _) if untested => "identifiable, but UNTESTED".into(),
                (true, _) => "identifiable".into(),
                (false, []) => "NOT IDENTIFIABLE, since no model depends on it".into(),
                (false, others) => {
                    format!("NOT IDENTIFIABLE, confounded with {}", others.join(", ")).into()
                }
            };
            let grounds = if untested { factor.testing.advice().into() } else { Words::default() };
            Rating { name: factor.name.clone(), status, grounds }
        };
        let ratings = Block::Ratings(self.audit.factors.iter().map(rating).collect());
        let mut verdict = vec![self.headline(), Block::Gap, ratings, Block::Gap];
        verdict
            .extend(plan(&self.audit.plan).into_iter().chain([Paragraph::Plain.of(AUDIT_CAVEAT)]));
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
        Paragraph::Headline
            .of(format!("Trusted: {trusted} of {} factors{source}.{untested}", factors.len()))
    }

    fn factor_summary(&self, index: usize, factor: &FactorFindings) -> Vec<Block> {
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
        method.extend(
            factor
                .period
                .map(|period| format!(", an angle of period {}", (period * 1e3).round() / 1e3)),
        );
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
            let at = truth.factors.iter().position(|name| *name == factor.name)?;
            Some(format!(
                "  Against the truth: R² {:.3}. The best existing output, {}, has {:.3}.",
                truth.scores.r2[index][at], truth.best_output[at], truth.best_output_r2[at]
            ))
        });
        let more = Paragraph::Remark.each(angle_advice(factor)).chain(Paragraph::Line.each(score));
        [Block::Ratings(vec![rating])].into_iter().chain(more).chain([Block::Gap]).collect()
    }
}

impl Summarized for DisentangleResult {
    fn summary(&self) -> Document {
        let Findings { factors, rows, outputs, incomplete_rows, repair, notes, .. } =
            &self.findings;
        let source = format!(", from {} model outputs on {rows} rows", outputs.len());
        let mut verdict = vec![self.headline(&source), Block::Gap];
        verdict.extend(
            factors
                .iter()
                .enumerate()
                .flat_map(|(index, factor)| self.factor_summary(index, factor)),
        );
        verdict.extend(self.truth.as_ref().map(|truth| {
            let Scores { mig, sap, dci, .. } = &truth.scores;
            Paragraph::Line.of(format!(
                "MIG {mig:.2}, SAP {sap:.2}, DCI disentanglement {:.2}, completeness {:.2}, informativeness {:.2}.",
                dci.disentanglement, dci.completeness, dci.informativeness
            ))
        }));
        verdict.extend(repair.as_ref().map(|repair| {
            Paragraph::Advice.of(format!(
                "The table may have a wrong row: the cross check passes if {} depends on {}. Correct that row and run again.",
                repair.output,
                factor_list(&repair.depends_on)
            ))
        }));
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
