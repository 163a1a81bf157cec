//! How many variables lie behind the outputs.

use levelset_core::{Context, Event, Result};
use ndarray::Axis;

use super::{Fit, Sample};

/// The most variables that are looked for.
pub(crate) const MOST_FOUND: usize = 9;
/// Errors far below this share of a signal's variance are all as good as none.
const NEGLIGIBLE: f64 = 0.01;
/// A further variable must lower the errors' geometric mean by this much, as a logarithm.
const WORTHWHILE: f64 = 0.2;
/// While the errors' geometric mean is above this, one variable more may well help little.
const FAR_OFF: f64 = 0.15;
/// Components that are suspected of being a bend, at most.
const BENDS: usize = 3;

impl Fit {
    /// The logarithm of the geometric mean of what the other signals leave of each.
    fn log_error(&self) -> f64 {
        let logs =
            self.accounts.iter().map(|account| (account.unpredicted.min(1.0) + NEGLIGIBLE).ln());
        logs.sum::<f64>() / self.accounts.len() as f64
    }
}

impl Sample {
    /// The free fit with as many variables as are worthwhile, from the free fit `least` on.
    pub(crate) fn widened(&self, least: Fit, cx: &Context) -> Result<Fit> {
        let (first, mut best) = (least.places.z.nrows() + 1, least);
        let most = (MOST_FOUND + 1)
            .saturating_sub(self.held.nrows())
            .min(self.y.nrows().saturating_sub(2));
        for moving in first..=most {
            cx.step(Event::new("counting the factors", moving, most))?;
            let (wider, added) = (self.free_fit(moving, cx)?, moving - best.places.z.nrows());
            if best.log_error() - wider.log_error() > WORTHWHILE * (added as f64).sqrt() {
                best = wider;
            } else if best.log_error() < FAR_OFF.ln() || added > 2 {
                break;
            }
        }
        let count = best.places.z.nrows();
        if count < first || count > MOST_FOUND {
            return Ok(best);
        }
        // A bend can outweigh a factor among the components, and a surface that starts from it stays folded.
        let components = self.components(count, cx)?;
        for bend in (0..count - 1).rev().take(BENDS) {
            let others = Vec::from_iter((0..count).filter(|&other| other != bend));
            let narrower = self.free_fit_from(components.select(Axis(1), &others).view(), cx)?;
            if narrower.log_error() - best.log_error() <= WORTHWHILE {
                return Ok(narrower);
            }
        }
        Ok(best)
    }
}
