//! A population's `certificate.json`, and its claim in words.

use std::path::Path;

use levelset_core::{Context, Error, Result};
use levelset_io::Output;
use levelset_report::{rounded_down, rounded_up};
use levelset_validate::population::{PopulationCertificate, PopulationTest};
use serde::{Deserialize, Serialize};

use crate::certify::read_draws;
use crate::certify::scope::{LeftOut, Scope};
use crate::certify::verify::{Proved, VerifyJob, unreadable};
use crate::format::{Format, Stamp};
use crate::guarantee::COMPLETE_CASES;

pub(in crate::certify) const FORMAT: Format = Format {
    name: "levelset-population-certificate",
    version: 1,
    description: "a certificate.json that levelset wrote",
};

#[derive(Serialize, Deserialize)]
struct File<C> {
    #[serde(flatten)]
    stamp: Stamp,
    /// The columns asked for. If empty, all the numeric ones.
    columns: Vec<String>,
    #[serde(default, skip_serializing_if = "LeftOut::is_empty")]
    complete_rows_only: LeftOut,
    #[serde(flatten)]
    certificate: C,
}

/// Stages a `certificate.json`.
pub(super) fn write(
    output: &mut Output,
    path: &Path,
    columns: &[String],
    certificate: &PopulationCertificate,
    scope: &Scope,
) -> Result<()> {
    let (columns, complete_rows_only) = (columns.to_vec(), scope.left_out.clone());
    output.compact_json(
        path,
        &File { stamp: FORMAT.stamp(), columns, complete_rows_only, certificate },
    )
}

pub(super) fn statement(epsilon: f64, certificate: &PopulationCertificate) -> String {
    let as_good = match certificate.slack() {
        0.0 => "no larger than that of".to_owned(),
        slack => format!("at most {} above that of", rounded_down(slack)),
    };
    let PopulationTest { n_clusters, confidence, .. } = certificate.test();
    format!(
        "At confidence {confidence}, any {n_clusters} centres in the ball with a population loss {as_good} \
         the fitted ones, the optimal centres among them, label all but a share ε = {} of the population \
         as the fitted ones do.",
        rounded_up(epsilon)
    )
}

pub(super) fn assumptions(test: &PopulationTest, scope: &Scope) -> Vec<String> {
    let centre =
        if test.centre.is_empty() { "the origin".to_owned() } else { format!("{:?}", test.centre) };
    let dropped = (!scope.left_out.is_empty()).then(|| COMPLETE_CASES.to_owned());
    [
        "The rows are independent draws from one population. Correlated rows, such as raw trajectories, are not covered.".to_owned(),
        format!("The whole population lies within {} of {centre}. The sample's own radius does not qualify.", test.radius),
        "K, the ball, the seed and any scaling were chosen without a look at the tested rows.".to_owned(),
    ]
    .into_iter().chain(dropped).collect()
}

/// Checks the certificate of `job`, which has this [`FORMAT`].
pub(in crate::certify) fn proved(job: &VerifyJob, cx: &Context) -> Result<Proved> {
    let File::<PopulationCertificate> { columns, certificate, complete_rows_only, .. } =
        job.open()?;
    if complete_rows_only.has_unlabelled() {
        return Err(Error::Rejected("a population's rows cannot be chosen by their labels".into()));
    }
    let columns = if job.columns.is_empty() { &columns } else { &job.columns };
    let (data, scope) =
        read_draws(&job.data, columns, job.selection(&complete_rows_only)?).map_err(unreadable)?;
    let epsilon = certificate
        .verify(data.values.view(), cx)
        .map_err(|error| scope.rows.renumbered(error))?
        .epsilon;
    let mut sentence = match epsilon {
        Some(epsilon) => format!(
            "{} That rests on what no check can confirm. {} The stored centres and the slack were found \
             without those rows too.",
            statement(epsilon, &certificate),
            assumptions(certificate.test(), &scope).join(" ")
        ),
        None => "It claims nothing of the population.".to_owned(),
    };
    if !columns.is_empty() {
        sentence += &format!(" The points are the columns {}.", columns.join(", "));
    }
    let mut proved =
        Proved { epsilon, statement: sentence, notes: data.notes, ..Proved::default() };
    job.conclude(&mut proved, certificate.labels(), &scope)?;
    Ok(proved)
}
