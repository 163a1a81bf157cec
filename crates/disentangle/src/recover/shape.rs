//! One factor from its views: as normal scores, on its natural scale, or as an angle.

use levelset_core::{Context, Result, View};

use super::{Estimate, JointMethod};
use crate::Route;
use crate::audit::{Evidence, LIMITS, SECOND_VARIABLE};
use crate::head::Head;
use crate::joint::{Circle, Line, Spread, agreed_scores};
use crate::kind::FactorKind;

/// An angle's error may exceed a line's by this factor and this sum, since a line can pick the
/// direction in which the views agree best.
const CIRCLE_HANDICAP: (f64, f64) = (2.0, 0.01);

fn line_through(
    evidence: &Evidence,
    t: View,
    spread: Spread,
    route: Route,
    cx: &Context,
) -> Result<Estimate> {
    let y = evidence.smoothers.y();
    let line = Line::through(&evidence.views, t, y, spread, cx)?;
    let values = line.values(y, cx)?;
    Ok(Estimate::new(Head::Line(line), route, spread, values))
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
                let values = circle.values(smoothers.y(), cx)?;
                (Estimate::new(Head::Circle(circle), route, Spread::Normal, values), training)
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

    /// Factor `j`, checked: of the kind that it is known to have, or else a line, unless it is evidently an angle.
    pub(super) fn shaped(
        &self,
        j: usize,
        evidence: &Evidence,
        route: Route,
        cx: &Context,
    ) -> Result<Estimate> {
        if self.kinds[j] != FactorKind::Line {
            return self.checked_as(self.kinds[j], evidence, route, cx);
        }
        let line = self.line(evidence, route, cx)?;
        let straight = line.own_checks();
        let suffices = straight.leftover <= SECOND_VARIABLE && straight.bend <= Some(LIMITS.bend);
        if suffices || !self.settings.detect_periodic || route != Route::Joint {
            return Ok(line);
        }
        let circle = self.checked_as(FactorKind::RADIANS, evidence, route, cx)?;
        let round = circle.own_checks();
        if round.leftover > SECOND_VARIABLE
            || 1.0 - round.fit > CIRCLE_HANDICAP.0 * (1.0 - straight.fit) + CIRCLE_HANDICAP.1
        {
            return Ok(line);
        }
        let evident = circle.own_failures() == 0
            && evidence.is_unbroken_loop(circle.t.view(), self.splits, cx)?;
        Ok(if evident { circle } else { Estimate { may_be_angle: true, ..line } })
    }
}
