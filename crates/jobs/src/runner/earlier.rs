//! The certificate that a folder holds already, which a weaker one must not destroy.

use std::path::Path;

use levelset_core::Result;
use levelset_io::{Output, OutputFile, read_json};
use serde::{Deserialize, Serialize};

use super::RESULT;

/// What the result of every kind of certificate says of its strength.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Strength {
    epsilon: Option<f64>,
    slack: f64,
    loss: f64,
    least_loss: Option<f64>,
    settled: Option<serde::de::IgnoredAny>,
    clusters: Vec<serde::de::IgnoredAny>,
    kept: Option<Kept>,
    test: Test,
}

#[derive(Deserialize)]
struct Kept {
    epsilon: Option<f64>,
}

#[derive(Default, Deserialize)]
struct Test {
    confidence: f64,
}

impl Strength {
    fn proves_more_than(&self, other: &Self) -> bool {
        let is_tighter = |ours: Option<f64>, theirs: Option<f64>| {
            ours.is_some_and(|ours| theirs.is_none_or(|theirs| ours < theirs))
        };
        let kept = |own: &Self| own.kept.as_ref().and_then(|kept| kept.epsilon);
        // Beside ε, or without it, a certificate may bound the best loss, single clusters and settled rivals.
        let falls_back_further = !is_tighter(other.epsilon, self.epsilon)
            && ((self.loss == other.loss && self.least_loss > other.least_loss)
                || self.clusters.len() > other.clusters.len()
                || (self.settled.is_some() && other.settled.is_none()));
        is_tighter(self.epsilon, other.epsilon)
            || is_tighter(kept(self), kept(other))
            || (self.epsilon.is_some()
                && (self.slack > other.slack || self.test.confidence > other.test.confidence))
            || falls_back_further
    }
}

/// Makes `output` keep the result in `folder`, if in any respect that proves more than the `new` one.
pub(super) fn keep_if_stronger(folder: &Path, new: &impl Serialize, output: &mut Output) {
    let Ok(earlier) = read_json::<Strength>(folder.join(RESULT)) else { return };
    let new = serde_json::to_value(new).and_then(serde_json::from_value).unwrap_or_default();
    if earlier.proves_more_than(&new) {
        output.keep_earlier();
    }
}

/// Writes `files` that were held in memory to `folder`, by the same rules as a job. `result` is their result.json.
pub fn save_result(files: &[(String, OutputFile)], result: &[u8], folder: &Path) -> Result<()> {
    let mut output = Output::default();
    for (name, file) in files {
        output.add(&folder.join(Path::new(name).file_name().unwrap_or_default()), file)?;
    }
    // The result marks the whole, so it comes last.
    output.bytes(&folder.join(RESULT), result)?;
    keep_if_stronger(
        folder,
        &serde_json::from_slice::<serde_json::Value>(result).ok(),
        &mut output,
    );
    output.commit().map(drop)
}
