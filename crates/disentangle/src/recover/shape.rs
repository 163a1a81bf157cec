//! One factor from its views: as normal scores, on its natural scale, as an angle, as classes or as a block.

use levelset_core::{Context, Result, View, Within};

use super::{Estimate, JointMethod};
use crate::Route;
use crate::audit::{Evidence, LIMITS, SECOND_VARIABLE};
use crate::head::Head;
use crate::joint::{
    Block, Circle, Classifier, Contrasts, Gathering, Line, MOST_CLASSES, Spread, agreed_scores,
    block_coordinates,
};
use crate::kind::FactorKind;

/// An angle's error may exceed a line's by this factor and this sum, since a line can pick the
/// direction in which the views agree best.
const CIRCLE_HANDICAP: (f64, f64) = (2.0, 0.01);
/// Classes that are not declared hold all but this share of what the views have in common.
const WITHIN_CLASSES: f64 = 0.04;
/// Declared classes with less overlap than this are separate, whatever the eigenvalues say.
const APART: f64 = 0.02;
/// Levels stay a line if the outputs turn by no more than so many degrees along it: three levels, which
/// lie nearly in a row by chance, and more.
const IN_A_ROW: (f64, f64) = (20.0, 60.0);

fn line_through(
    evidence: &Evidence,
    t: View,
    spread: Spread,
    route: Route,
    cx: &Context,
) -> Result<Estimate> {
    let y = evidence.smoothers.y();
    let (line, values) = Line::through(&evidence.views, t, y, spread, cx)?;
    Ok(Estimate::new(Head::Line(line), route, spread, values))
}

/// The estimate that `head` gives on the signals `y`.
pub(super) fn of_head(
    head: Head,
    route: Route,
    spread: Spread,
    y: View,
    cx: &Context,
) -> Result<Estimate> {
    // Only the paper's method reads the data itself.
    let values = head.values(y, y, cx)?;
    Ok(Estimate::new(head, route, spread, values))
}

fn classes_from(
    gathering: &Gathering,
    evidence: &Evidence,
    route: Route,
    cx: &Context,
) -> Result<Estimate> {
    let classifier = Classifier::fit(&evidence.views, gathering, evidence.natural.column(0), cx)?;
    let estimate =
        of_head(Head::Classes(classifier), route, Spread::Natural, evidence.smoothers.y(), cx)?;
    Ok(Estimate { overlap: Some(gathering.overlap), ..estimate })
}

fn block_of(
    evidence: &Evidence,
    dimension: Option<usize>,
    route: Route,
    cx: &Context,
) -> Result<Estimate> {
    let Evidence { smoothers, views, outputs, shared, .. } = evidence;
    let t = block_coordinates(views, smoothers, (outputs.view(), shared.view()), dimension, cx)?;
    let block = Block::through(views, t.view(), smoothers.y(), cx)?;
    of_head(Head::Block(block), route, Spread::Natural, smoothers.y(), cx)
}

impl JointMethod<'_> {
    /// The variable of this `kind` that the views agree on best, unchecked.
    pub(super) fn alternated(
        &self,
        evidence: &Evidence,
        kind: FactorKind,
        route: Route,
        cx: &Context,
    ) -> Result<Estimate> {
        let Evidence { smoothers, views, outputs, shared, .. } = evidence;
        let rounds = self.settings.max_iterations;
        let (estimate, training) = match kind {
            FactorKind::Line => {
                let by_fit = views.len() > 1 || route == Route::JointGradient;
                let (t, training) =
                    agreed_scores(views, smoothers, outputs.view(), by_fit, rounds, cx)?;
                (line_through(evidence, t.view(), Spread::Normal, route, cx)?, training)
            }
            FactorKind::Angle { .. } => {
                let (circle, training) = Circle::fit(views, shared.view(), rounds, cx)?;
                (of_head(Head::Circle(circle), route, Spread::Normal, smoothers.y(), cx)?, training)
            }
            FactorKind::Classes { count } => {
                let seed = self.settings.seed;
                let contrasts = Contrasts::of(
                    views,
                    outputs.view(),
                    count.unwrap_or(MOST_CLASSES.0),
                    seed,
                    cx,
                )?;
                let separate = match count {
                    Some(count) => Some(contrasts.gather(count, seed, cx)?).filter(|own| {
                        own.overlap <= APART
                            || (own.overlap <= LIMITS.overlap && contrasts.ends_at(count))
                    }),
                    None => self.evident_gathering(&contrasts, cx)?,
                };
                let gathering = match separate {
                    Some(gathering) => gathering,
                    None => Gathering::overlapping(shared.view(), count, seed, cx)?,
                };
                return classes_from(&gathering, evidence, route, cx);
            }
            FactorKind::Block { dimension } => {
                return block_of(evidence, Some(dimension), route, cx);
            }
        };
        Ok(Estimate { training: Some(training), ..estimate })
    }

    fn checked_as(
        &self,
        kind: FactorKind,
        evidence: &Evidence,
        route: Route,
        cx: &Context,
    ) -> Result<Estimate> {
        self.alternated(evidence, kind, route, cx)?.checked(evidence, self.splits, cx)
    }

    /// The better of two lines. One is what the views agree on best. The other is the leading
    /// direction of what they share, which keeps levels and a mass at zero in their places.
    pub(super) fn line(&self, evidence: &Evidence, route: Route, cx: &Context) -> Result<Estimate> {
        let agreed = self.checked_as(FactorKind::Line, evidence, route, cx)?;
        let first = agreed.own_checks();
        let has_ties = evidence.ties_cost(1.0 - first.fit);
        if !has_ties && agreed.own_failures() == 0 {
            return Ok(agreed);
        }
        let spread = if has_ties { Spread::Natural } else { Spread::Normal };
        let direct = line_through(evidence, evidence.natural.view(), spread, route, cx)?;
        let direct = direct.checked(evidence, self.splits, cx)?;
        let second = direct.own_checks();
        // Among separate groups agreement says little. Elsewhere, more left over shows a fold.
        let is_folded =
            !first.separate_groups && second.leftover > first.leftover + SECOND_VARIABLE;
        let preferred = usize::from(first.separate_groups || has_ties);
        let better = !is_folded && direct.own_failures() < agreed.own_failures() + preferred;
        Ok(if better { direct } else { agreed })
    }

    /// The most classes that the rows gather in closely, if they do.
    fn evident_gathering(&self, contrasts: &Contrasts, cx: &Context) -> Result<Option<Gathering>> {
        for count in contrasts.possible_counts() {
            let gathering = contrasts.gather(count, self.settings.seed, cx)?;
            if gathering.overlap <= LIMITS.overlap {
                return Ok(Some(gathering));
            }
        }
        Ok(None)
    }

    /// The factor as classes, if those hold all that its views share, and pass the checks.
    fn evident_classes(&self, evidence: &Evidence, cx: &Context) -> Result<Option<Estimate>> {
        let Evidence { views, outputs, .. } = evidence;
        let contrasts =
            Contrasts::of(views, outputs.view(), MOST_CLASSES.0, self.settings.seed, cx)?;
        let Some(gathering) = self.evident_gathering(&contrasts, cx)? else { return Ok(None) };
        let classes = classes_from(&gathering, evidence, Route::Joint, cx)?.checked(
            evidence,
            self.splits,
            cx,
        )?;
        let beyond = evidence.shared_beyond(classes.t.view(), cx)?;
        Ok((classes.own_failures() == 0 && beyond < WITHIN_CLASSES).then_some(classes))
    }

    /// The factor as a block, if its views share several variables that the outputs which ignore it do not have.
    fn evident_block(&self, evidence: &Evidence, cx: &Context) -> Result<Option<Estimate>> {
        let block = block_of(evidence, None, Route::Joint, cx)?;
        if block.kind().width() == 1 {
            return Ok(None);
        }
        let block = block.checked(evidence, self.splits, cx)?;
        Ok((block.own_failures() == 0).then_some(block))
    }

    /// Factor `j`, checked: of the kind that it is known to have, or else a line, unless it is evidently another.
    pub(super) fn shaped(
        &self,
        j: usize,
        evidence: &Evidence,
        route: Route,
        cx: &Context,
    ) -> Result<Estimate> {
        // A table that was learned has a dimension for each contrast between classes.
        let is_found_block = self.kinds[j].columns() > 1 && self.settings.blocks.is_empty();
        if is_found_block
            && self.settings.detect_classes
            && route == Route::Joint
            && evidence.views.len() > 1
            && let Some(classes) = self.evident_classes(evidence, cx)?
        {
            return Ok(classes);
        }
        if self.kinds[j] != FactorKind::Line {
            return self
                .checked_as(self.kinds[j], evidence, route, cx)
                .within(&self.design.factors[j]);
        }
        let line = self.line(evidence, route, cx)?;
        if route != Route::Joint {
            return Ok(line);
        }
        let straight = line.own_checks();
        let suffices = straight.leftover <= SECOND_VARIABLE && straight.bend <= Some(LIMITS.bend);
        let is_sound = suffices && line.own_failures() == 0;
        let can_compare = evidence.views.len() > 1;
        let may_be_classes = !is_sound || straight.bend.is_some() || evidence.has_ties;
        if self.settings.detect_classes
            && can_compare
            && may_be_classes
            && let Some(classes) = self.evident_classes(evidence, cx)?
        {
            let is_row = match classes.kind().width() {
                1 => false,
                2 => is_sound && straight.bend <= Some(IN_A_ROW.0),
                _ => is_sound && straight.bend <= Some(IN_A_ROW.1),
            };
            return Ok(if is_row { line } else { classes });
        }
        if suffices {
            return Ok(line);
        }
        let mut may_be_angle = false;
        if self.settings.detect_periodic {
            let circle = self.checked_as(FactorKind::RADIANS, evidence, route, cx)?;
            let round = circle.own_checks();
            may_be_angle = round.leftover <= SECOND_VARIABLE
                && 1.0 - round.fit <= CIRCLE_HANDICAP.0 * (1.0 - straight.fit) + CIRCLE_HANDICAP.1;
            if may_be_angle && evidence.is_hollow(circle.t.view(), cx)? {
                let evident = circle.own_failures() == 0
                    && evidence.is_unbroken_loop(circle.t.view(), self.splits, cx)?;
                return Ok(if evident { circle } else { Estimate { may_be_angle, ..line } });
            }
        }
        let may_be_block =
            self.settings.detect_blocks && can_compare && straight.leftover > SECOND_VARIABLE;
        let block = if may_be_block { self.evident_block(evidence, cx)? } else { None };
        Ok(block.unwrap_or(Estimate { may_be_angle, ..line }))
    }
}
