//! A mixture's guarantee in words. Bounds are rounded so that what is printed is still true.

use levelset_core::{Message, Setting, message};
use levelset_report::{Block, Document, Table, rounded_down, rounded_up};
use levelset_validate::mixture::Component;

use super::MixtureResult;
use crate::job::summary::Summarized;

/// The components that a terminal lists.
const LISTED: usize = 30;

/// A component's number `k`, its weight, its sigma and its rows.
pub(super) fn cells(k: usize, component: &Component) -> [String; 4] {
    let Component { weight, sigma, size, .. } = component;
    [k.to_string(), format!("{weight:.4}"), rounded_up(*sigma), size.to_string()]
}

impl MixtureResult {
    /// For the headline, if the assumption is what stands in the way.
    fn doubt(&self) -> Option<String> {
        let is_refuted = self.held_out.is_some_and(|test| test.lower > self.settings.tv);
        (self.settings.tv < self.plausibility.least_tv(self.held_out)).then(|| {
            let fate = if is_refuted { "refuted" } else { "implausible" };
            format!("The assumed total variation of {} is {fate}.", self.settings.tv)
        })
    }

    /// What is proved, or why nothing is.
    fn finding(&self) -> Result<Message, Message> {
        let (tv, class, free) = (self.settings.tv, &self.class, &self.free_k);
        if let Some(component) = self.collapsed.first() {
            return Err(format!(
                "Component {component} has collapsed onto a single point, or has no rows. Remove \
                 outliers and repeated rows, or fit fewer components."
            )
            .into());
        }
        if let Some(test) = self.held_out.filter(|test| test.lower > tv) {
            return Err(format!(
                "The assumption is refuted: at confidence {}, {} rows that were not fitted here put the \
                 total variation between the data's law and this mixture at {} or more, and not within {tv}.",
                self.settings.confidence,
                self.held_out_rows,
                rounded_down(test.lower)
            ).into());
        }
        if self.plausibility.misfit > tv {
            return Err(format!(
                "The assumption is implausible: the rows, with the fitted ones among them, put the total variation \
                 at {} or more, and not within {tv}.",
                rounded_down(self.plausibility.misfit)
            ).into());
        }
        if self.plausibility.fit_error > tv {
            let error = rounded_up(self.plausibility.fit_error);
            return Err(message![
                "The assumption is implausible: even if the data is such a mixture, a fit to these rows is typically \
                 {error} from it, and not within {tv}. Give more independent rows, or a larger ",
                Setting::new("tv"),
                "."
            ]);
        }
        match (free.distance, free.separation_needed) {
            (Some(distance), _) => Ok(format!(
                "If the data's law is within total variation {tv} of this mixture, then every spherical \
                 Gaussian mixture within {tv} of that law, with weights of at least {} and a separation of \
                 at least {}, has {} components too, and is within d_param = {} of this one.",
                class.min_weight,
                class.separation,
                class.n_components,
                rounded_up(distance)
            ).into()),
            (None, Some(needed)) => Err(format!(
                "The separation is {}, and at total variation {tv} the bound needs more than {}. It is the \
                 least distance between two means, over the sum of their sigmas.",
                class.separation,
                rounded_up(needed)
            ).into()),
            (None, None) => Err(format!(
                "No separation suffices: two mixtures within total variation {tv} of one law can differ by \
                 a whole component of weight {}. The total variation must be below half of that.",
                class.min_weight
            ).into()),
        }
    }

    fn remarks(&self) -> Vec<Message> {
        let (free, k, mut remarks) = (&self.free_k, self.class.n_components, Vec::new());
        if let [Some(weight), Some(mean), Some(deviation)] =
            [free.weight, free.mean, free.deviation].map(|part| part.map(rounded_up))
        {
            remarks.push(format!(
                "Matched weights differ by at most {weight}, means by {mean} of the larger sigma, and sigmas \
                 by a share {deviation}."
            ));
        }
        let any =
            format!("mixtures with at most {k} components, whatever their weights and separation");
        match (self.fixed_k.distance, self.fixed_k.separation_needed) {
            (Some(distance), _) => remarks.push(format!(
                "With K fixed: if the data's law is within {tv} of this mixture, d_param is at most {} for all {any}, \
                 that are within {tv} of that law.",
                rounded_up(distance),
                tv = self.settings.tv
            )),
            (None, Some(needed)) if self.bound.is_some() => remarks.push(format!(
                "To cover all {any}, this one would need a separation above {}.",
                rounded_up(needed)
            )),
            _ => {}
        }
        match self.held_out {
            _ if self.doubt().is_some() => {}
            Some(test) if test.lower == 0.0 => remarks.push(format!(
                "The assumption is not refuted, which does not confirm it: at confidence {}, {} rows that \
                 were not fitted here show no difference from the mixture.",
                self.settings.confidence, self.held_out_rows
            )),
            Some(test) if test.lower <= self.settings.tv => remarks.push(format!(
                "The assumption is not refuted, which does not confirm it: {} rows that were not fitted here \
                 put the total variation at {} or more, at confidence {}.",
                self.held_out_rows,
                rounded_down(test.lower),
                self.settings.confidence
            )),
            None if self.collapsed.is_empty() => {
                remarks.push("The fitted rows do not contradict the assumption, but it was not tested: that takes at least 100 held-out rows.".to_owned())
            }
            _ => {}
        }
        let mut remarks = Vec::from_iter(remarks.into_iter().map(Message::from));
        let is_misfit = self.held_out.map_or(0.0, |test| test.lower).max(self.plausibility.misfit)
            > self.settings.tv;
        if is_misfit && !self.settings.standardize {
            let cure = Setting::new("standardize");
            remarks.push(
                message![
                    "If the columns have different units, ",
                    cure,
                    " may make the components rounder."
                ]
                .offered(),
            );
        }
        remarks.extend(self.comparison.as_ref().map(|other| {
            let apart = other.distance.map_or("has another number of components".to_owned(), |distance| {
                format!("is at d_param = {}", rounded_up(distance))
            });
            let [lower, upper] = [rounded_down(other.total_variation.lower), rounded_up(other.total_variation.upper)];
            format!(
                "The other mixture {apart}. At confidence {}, its total variation from this one is between {lower} and {upper}.",
                self.settings.confidence
            ).into()
        }));
        remarks
    }

    pub(super) fn put_in_words(&mut self) {
        let finding = self.finding();
        self.verdict.reason = finding.clone().err();
        self.verdict.statement = finding.unwrap_or_else(|reason| reason);
        self.verdict.doubts = self
            .doubt()
            .into_iter()
            .chain(self.dominant_column.as_ref().map(|own| own.sentence()))
            .collect();
        self.verdict.remarks = self.remarks();
        self.verdict.assumptions = vec![format!(
            "The data's law is within total variation {} of this mixture. No sample can prove that.",
            self.settings.tv
        )];
        let independent = "The held-out test takes the rows to be independent draws.";
        self.verdict.notes.extend(self.held_out.map(|_| independent.into()));
        let given = "The test takes the parameters to be independent of these rows. If they were fitted to them, its confidence does not hold.";
        self.verdict.notes.extend(self.settings.parameters.is_some().then(|| given.into()));
        let unfinished =
            "The fit ran out of iterations. The bound is about the mixture as it stands.";
        self.verdict.notes.extend((!self.converged).then(|| unfinished.into()));
    }

    pub(super) fn badge(&self) -> Option<String> {
        self.bound.map(|bound| {
            format!(
                "d_param ≤ {}, if the total variation is at most {}",
                rounded_up(bound),
                self.settings.tv
            )
        })
    }
}

impl Summarized for MixtureResult {
    fn summary(&self) -> Document {
        let rows = self
            .components
            .iter()
            .enumerate()
            .take(LISTED)
            .map(|(k, component)| cells(k, component).to_vec());
        let more = (self.components.len() > LISTED).then(|| vec!["...".to_owned()]);
        let table = Table::new(["component", "weight", "sigma", "rows"], rows.chain(more));
        let table = table.with_word_columns([]).with_spacing([(0, 9), (1, 8), (1, 11), (1, 10)]);
        self.verdict.summary(self.badge(), vec![table.into(), Block::Gap])
    }
}
