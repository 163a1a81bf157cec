//! From outputs and a table to factors. Nothing from here on knows where the table came from.

use levelset_core::{Context, Event, Matrix, Result};

use super::Run;
use crate::choices::Choices;
use crate::design::Design;
use crate::joint::{Denoiser, Gradients};
use crate::kind::FactorKind;
use crate::observed::Observed;
use crate::recover::{JointMethod, Recovery};
use crate::settle::Settled;
use crate::table::FactorSet;
use crate::{Disentangler, Factors, Findings, Method};

/// What the joint method needs for one table.
struct Groundwork {
    design: Design,
    kinds: Vec<FactorKind>,
    gradients: Option<Gradients>,
    denoiser: Denoiser,
    denoised: Matrix,
    noise: Vec<f64>,
}

impl Groundwork {
    fn joint<'a>(&'a self, settings: &'a Disentangler, observed: &'a Observed) -> JointMethod<'a> {
        JointMethod {
            design: &self.design,
            smoothers: &observed.smoothers,
            gradients: self.gradients.as_ref(),
            denoiser: &self.denoiser,
            denoised: self.denoised.view(),
            noise: &self.noise,
            splits: observed.splits.view(),
            kinds: &self.kinds,
            settings,
        }
    }
}

/// The factors that one table identifies, recovered by the joint method and checked.
pub(crate) struct Attempt {
    groundwork: Groundwork,
    pub(crate) recovery: Recovery,
}

impl Attempt {
    /// With the factors of `design` taken to be of these `kinds`, and those `left_out` not recovered.
    pub(crate) fn new(
        settings: &Disentangler,
        observed: &Observed,
        mut design: Design,
        kinds: Vec<FactorKind>,
        left_out: FactorSet,
        cx: &Context,
    ) -> Result<Self> {
        let Observed { sample, signals, smoothers, .. } = observed;
        cx.step(Event::new("comparing the outputs", 0, 1))?;
        design.dimensions = kinds.iter().map(|kind| kind.columns()).collect();
        let (denoiser, noise) = Denoiser::fit(smoothers, &design, cx)?;
        design.mark_noise(&noise);
        let identified = design.structure().identifiable();
        let is_thin = |j: usize| design.has_thin_view(&design.views(j));
        let mut gradients = None;
        if settings.method != Method::Paper && identified.iter().any(is_thin) {
            gradients =
                Gradients::if_exact(signals, sample.view(), design.dimensions.iter().sum(), cx)?;
        }
        let denoised = denoiser.apply(smoothers.y(), cx)?;
        let groundwork = Groundwork { design, kinds, gradients, denoiser, denoised, noise };
        let recovery = groundwork.joint(settings, observed).recover(identified - left_out, cx)?;
        Ok(Self { groundwork, recovery })
    }

    pub(crate) fn design(&self) -> &Design {
        &self.groundwork.design
    }

    pub(crate) fn kinds(&self) -> &[FactorKind] {
        &self.groundwork.kinds
    }

    /// Adds the other factors, and gathers the evidence.
    pub(crate) fn finish(
        self,
        settings: &Disentangler,
        observed: &Observed,
        choices: &Choices,
        settled: Settled,
        cx: &Context,
    ) -> Result<(Factors, Findings)> {
        let joint = self.groundwork.joint(settings, observed);
        let (x, signals, notes) =
            (observed.sample.view(), &observed.signals, observed.notes.clone());
        let identified = joint.design.structure().identifiable();
        Run { joint, x, signals, choices, identified, settled, paper: None, notes }
            .finish(self.recovery, cx)
    }
}
