//! A population's `certificate.json`, and its claim in words.

use levelset_core::{Context, Error, Result};
use levelset_io::OutputFile;
use levelset_report::{rounded_down, rounded_up};
use levelset_validate::population::{PopulationCertificate, Protocol, refuted_independence};
use serde::{Deserialize, Serialize};

use crate::certify::scope::{LeftOut, Recorded, Scope};
use crate::certify::verify::{Proved, VerifyJob, unreadable};
use crate::certify::{Table, read_draws};
use crate::format::{Format, Stamp};
use crate::guarantee::COMPLETE_CASES;
use crate::job::{features_sentence, messages};

pub(in crate::certify) const FORMAT: Format = Format {
    name: "levelset-population-certificate",
    version: 2,
    description: "a certificate.json that levelset wrote",
};

#[derive(Serialize, Deserialize)]
struct File {
    #[serde(flatten)]
    stamp: Stamp,
    /// The columns asked for. If empty, the reader chose them.
    columns: Vec<String>,
    /// The columns that were tested. Version 1 has none.
    #[serde(default)]
    features: Vec<String>,
    #[serde(default, skip_serializing_if = "LeftOut::is_empty")]
    complete_rows_only: LeftOut,
    #[serde(flatten)]
    certificate: PopulationCertificate,
}

/// A `certificate.json`.
pub(super) fn file(
    columns: &[String],
    certificate: PopulationCertificate,
    table: &Table,
) -> OutputFile {
    let (columns, features, complete_rows_only) =
        (columns.to_vec(), table.features.clone(), table.scope.left_out.clone());
    OutputFile::json(File {
        stamp: FORMAT.stamp(),
        columns,
        features,
        complete_rows_only,
        certificate,
    })
}

pub(super) fn statement(epsilon: f64, certificate: &PopulationCertificate) -> String {
    let as_good = match certificate.slack() {
        0.0 => "no larger than that of".to_owned(),
        slack => format!("at most {} above that of", rounded_down(slack)),
    };
    let Protocol { n_clusters, confidence, .. } = certificate.test();
    format!(
        "At confidence {confidence}, any {n_clusters} centres in the ball with a population loss {as_good} \
         the fitted ones, the optimal centres among them, label all but a share ε = {} of the population \
         as the fitted ones do.",
        rounded_up(epsilon)
    )
}

pub(super) fn assumptions(test: &Protocol, scope: &Scope) -> Vec<String> {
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
    let File { stamp, columns, features, certificate, complete_rows_only } = job.open()?;
    if complete_rows_only.has_unlabelled() || complete_rows_only.has_noise() {
        return Err(Error::Rejected("a population's rows cannot be chosen by their labels".into()));
    }
    let columns = if job.reading.columns.is_empty() { &columns } else { &job.reading.columns };
    let recorded =
        Recorded { version: stamp.version(), features: &features, left_out: &complete_rows_only };
    let Table { data, features, scope } =
        read_draws(&job.data, columns, job.selection(recorded)?, cx).map_err(unreadable)?;
    let epsilon = certificate
        .verify(data.values.view(), cx)
        .map_err(|error| scope.rows.renumbered(error))?
        .epsilon;
    let sentence = match epsilon {
        Some(epsilon) => format!(
            "{} That rests on what no check can confirm. {} The stored centres and the slack were found \
             without those rows too.",
            statement(epsilon, &certificate),
            assumptions(certificate.test(), &scope).join(" ")
        ),
        None => match refuted_independence(data.values.view()) {
            Some(reason) => format!("No guarantee for the population. {reason}"),
            None => "It claims nothing of the population.".to_owned(),
        },
    } + " "
        + &features_sentence(&features);
    let mut proved = Proved {
        epsilon,
        statement: sentence.into(),
        notes: messages(data.notes),
        ..Proved::default()
    };
    job.conclude(&mut proved, certificate.labels(), &scope, cx)?;
    Ok(proved)
}
