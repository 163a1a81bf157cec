//! The files of a certificate on rows that are held in parts, and its check.

use levelset_core::{Context, Error, Matrix, Result, Stop};
use levelset_io::{Input, OutputFile};
use levelset_report::Document;
use levelset_validate::certificate::{Bound, CertifiedParts, PartitionedCertificate, Tier};
use levelset_validate::parts::{InMemory, Iterations, Parts, verify};
use serde::{Deserialize, Serialize};

use super::input::read_table;
use super::labels::Labels;
use super::scope::{LeftOut, Recorded};
use super::summary::{Terms, statement};
use super::verify::{Proved, VerifyJob, VerifyResult, unreadable};
use crate::format::{Format, Stamp};
use crate::job::summary::Summarized;
use crate::job::{Rows, messages};

pub(super) const FORMAT: Format = Format {
    name: "levelset-partitioned-certificate",
    version: 1,
    description: "a certificate.json of rows in partitions; levelset.verify checks the others",
};

const RESULT: Format = Format {
    name: "levelset-partitioned-result",
    version: 1,
    description: "the result.json of a certificate of rows in partitions",
};

#[derive(Serialize, Deserialize)]
struct File {
    #[serde(flatten)]
    stamp: Stamp,
    /// The columns that were clustered, if they had names.
    features: Vec<String>,
    #[serde(flatten)]
    certificate: PartitionedCertificate,
}

#[derive(Serialize)]
struct PartitionedResult {
    #[serde(flatten)]
    stamp: Stamp,
    #[serde(flatten)]
    bound: Bound,
    tier: Tier,
    loss: f64,
    slack: f64,
    sizes: Vec<usize>,
    features: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster_centers: Option<Vec<Vec<f64>>>,
    #[serde(flatten)]
    lloyd: Option<Iterations>,
    statement: String,
    passes: usize,
    settings: serde_json::Value,
}

fn sentence(certificate: &PartitionedCertificate, bound: &Bound) -> String {
    let (subject, terms) = (certificate.subject(), Terms::of_kmeans(false));
    statement(bound, &terms, subject.layout.rows, subject.labelling.clusters, certificate.slack())
}

/// The summary and the files of what was `found` in so many `passes`, for columns with the names `features`.
pub fn certified_parts(
    found: CertifiedParts,
    features: Vec<String>,
    passes: usize,
    settings: serde_json::Value,
) -> (String, Vec<(String, OutputFile)>) {
    let CertifiedParts { certificate, tier, sizes, lloyd, .. } = found;
    let (claims, labelling) = (certificate.claims(), &certificate.subject().labelling);
    let rows = |centres: &Matrix| centres.rows().into_iter().map(|row| row.to_vec()).collect();
    let result = PartitionedResult {
        stamp: RESULT.stamp(),
        bound: claims.bound.clone(),
        tier,
        loss: claims.loss,
        slack: certificate.slack(),
        sizes,
        features: features.clone(),
        cluster_centers: labelling.centres.as_ref().map(rows),
        lloyd,
        statement: sentence(&certificate, &claims.bound),
        passes,
        settings,
    };
    let mut summary = result.statement.clone();
    if let Some(Iterations { iterations, .. }) = lloyd.filter(|own| own.stop != Stop::Converged) {
        summary += &format!(
            "\nLloyd's iterations had not converged after {iterations}, so a better clustering is near; raise max_iterations."
        );
    }
    let file = File { stamp: FORMAT.stamp(), features, certificate };
    let files =
        [("certificate.json", OutputFile::json(file)), ("result.json", OutputFile::json(result))];
    (summary, files.map(|(name, file)| (name.to_owned(), file)).into())
}

fn proved_by(
    certificate: &PartitionedCertificate,
    parts: &dyn Parts,
    cx: &Context,
) -> Result<Proved> {
    let claims = verify(certificate, parts, cx)?;
    let whose = match parts.has_labels() {
        true => "The clustering is that of the labels given.",
        false => "Each row is in the cluster of the nearest of the certificate's centres.",
    };
    Ok(Proved {
        epsilon: claims.bound.epsilon,
        statement: format!("{} {whose}", sentence(certificate, &claims.bound)).into(),
        claims: Some(claims),
        ..Proved::default()
    })
}

/// The summary and the `result.json` of a check of the `certificate` against rows in `parts`.
///
/// # Errors
/// If it is no such certificate, or the parts cannot be read. One that fails is a result.
pub fn verify_parts(
    certificate: &Input,
    parts: &dyn Parts,
    cx: &Context,
) -> Result<(Document, Vec<(String, OutputFile)>)> {
    FORMAT.check(certificate)?;
    let file =
        levelset_io::read_json(certificate).map_err(|error| Error::Rejected(error.message()));
    let proved = file.and_then(|file: File| proved_by(&file.certificate, parts, cx));
    let result = VerifyResult::of(certificate, proved)?;
    Ok((result.summary(), vec![("result.json".into(), OutputFile::json(result))]))
}

/// The labels in a file, which must be the clusters' numbers.
fn numbers(file: &Input, rows: &Rows, cx: &Context) -> Result<Vec<i64>> {
    let (partition, names) = Labels::read(file, rows, false, cx)?.partition(rows)?;
    let number = |name: &String| {
        let whole = name.parse::<f64>().ok().filter(|number| number.fract() == 0.0);
        let fault = || format!("it numbers its clusters from 0, but there is the label {name:?}");
        whole.map(|number| number as i64).ok_or_else(|| Error::Rejected(fault().into()))
    };
    let numbers = names.iter().map(number).collect::<Result<Vec<i64>>>()?;
    Ok(partition.labels().iter().map(|&label| numbers[label as usize]).collect())
}

/// The same check, on data that fits in memory.
pub(super) fn proved(job: &VerifyJob, cx: &Context) -> Result<Proved> {
    let File { mut features, certificate, .. } = job.open()?;
    if job.weights.is_some() {
        return Err(Error::Rejected("it is about rows without weights".into()));
    }
    if features.is_empty() {
        let columns = certificate.subject().layout.columns.min(usize::from(u16::MAX));
        features = (0..columns).map(|place| place.to_string()).collect();
    }
    let left_out = LeftOut::default();
    let selection =
        job.selection(Recorded { version: 2, features: &features, left_out: &left_out })?;
    let table = read_table(&job.data, &job.reading.columns, &|options| options, selection, cx)
        .map_err(unreadable)?;
    let labels =
        job.labels.as_ref().map(|file| numbers(file, &table.scope.rows, cx)).transpose()?;
    let x = table.data.points.into_matrix();
    let mut proved =
        proved_by(&certificate, &InMemory { x: x.view(), labels: labels.as_deref() }, cx)?;
    proved.statement.push(table.scope.caveat());
    Ok(Proved {
        dropped_rows: table.scope.dropped_rows(),
        notes: messages(table.data.notes),
        ..proved
    })
}
