//! From outputs and a table to factors. Nothing from here on knows where the table came from.

use levelset_core::{Context, Event, Result};

use super::Run;
use crate::audit::splits;
use crate::choices::Choices;
use crate::design::Design;
use crate::joint::{Denoiser, Gradients};
use crate::observed::Observed;
use crate::recover::JointMethod;
use crate::{Disentangler, Factors, Findings, Method};

impl Disentangler {
    /// Recovers and audits the factors of `design`. It can be called again with other cells.
    pub(crate) fn recover(
        &self,
        observed: &Observed,
        mut design: Design,
        choices: &Choices,
        cx: &Context,
    ) -> Result<(Factors, Findings)> {
        let Observed { sample, signals, smoothers, notes } = observed;
        cx.step(Event::new("comparing the outputs", 0, 1))?;
        let (denoiser, noise) = Denoiser::fit(smoothers, &design, cx)?;
        design.mark_noise(&noise);
        let is_thin = |j: usize| design.has_thin_view(&design.views(j));
        let mut gradients = None;
        if self.method != Method::Paper && design.structure().identifiable().iter().any(is_thin) {
            gradients = Gradients::if_exact(signals, sample.view(), design.factors.len(), cx)?;
        }
        let denoised = denoiser.apply(smoothers.y(), cx)?;
        let splits = splits(smoothers, cx)?;
        let joint = JointMethod {
            design: &design,
            smoothers,
            gradients: gradients.as_ref(),
            denoiser: &denoiser,
            denoised: denoised.view(),
            noise: &noise,
            splits: splits.view(),
            kinds: &choices.kinds,
            settings: self,
        };
        let identified = design.structure().identifiable();
        let (x, notes) = (sample.view(), notes.clone());
        Run { joint, x, signals, choices, identified, paper: None, notes }.finish(cx)
    }
}
