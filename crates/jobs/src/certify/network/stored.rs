//! A network's `certificate.json`, and how its graph is read.

use levelset_core::{Context, Result, Within};
use levelset_io::{Input, OutputFile};
use levelset_report::{rounded_down, rounded_up};
use levelset_validate::certificate::Bound;
use levelset_validate::network::{Network, NetworkCertificate, NetworkModel};
use serde::{Deserialize, Serialize};

use crate::certify::graph::{Asymmetry, Graph};
use crate::certify::scope::{LeftOut, Recorded, Scope, Selection};
use crate::certify::verify::{Proved, VerifyJob, unreadable};
use crate::format::{Format, Stamp};
use crate::job::messages;

pub(in crate::certify) const FORMAT: Format = Format {
    name: "levelset-network-certificate",
    version: 2,
    description: "a certificate.json that levelset wrote",
};

/// The model that a graph's clusterings are judged by.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Judge {
    pub(super) criterion: NetworkModel,
    pub(super) degree_corrected: bool,
}

#[derive(Serialize, Deserialize)]
struct File {
    #[serde(flatten)]
    stamp: Stamp,
    #[serde(flatten)]
    judge: Judge,
    /// The columns asked for. If empty, the reader found them by their names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    columns: Vec<String>,
    #[serde(default, skip_serializing_if = "LeftOut::is_empty")]
    complete_rows_only: LeftOut,
    #[serde(flatten)]
    certificate: NetworkCertificate,
}

/// A graph as it is judged.
pub(super) struct Judged {
    pub(super) network: Network,
    pub(super) scope: Scope,
    /// Which weights it has, as a sentence.
    pub(super) weights: String,
    pub(super) notes: Vec<String>,
}

impl Judge {
    pub(super) fn read(
        self,
        input: &Input,
        columns: &[String],
        selection: Selection,
        cx: &Context,
    ) -> Result<Judged> {
        let Graph { affinity, scope, weights, notes } =
            Graph::read(input, columns, Asymmetry::Refused, selection, cx)?;
        let of = if self.degree_corrected { Network::degree_corrected } else { Network::plain };
        Ok(Judged {
            network: of(affinity, self.criterion).within(input.display())?,
            scope,
            weights,
            notes,
        })
    }

    /// A `certificate.json`.
    pub(super) fn file(
        self,
        columns: &[String],
        certificate: NetworkCertificate,
        scope: &Scope,
    ) -> OutputFile {
        let (columns, complete_rows_only) = (columns.to_vec(), scope.left_out.clone());
        OutputFile::json(File {
            stamp: FORMAT.stamp(),
            judge: self,
            columns,
            complete_rows_only,
            certificate,
        })
    }

    /// Such as "degree-corrected block model".
    pub(super) fn name(self) -> String {
        let model = if self.criterion == NetworkModel::BlockModel {
            "block model"
        } else {
            "preference frame"
        };
        format!("{} {model}", if self.degree_corrected { "degree-corrected" } else { "plain" })
    }

    /// What `bound` proves, as one sentence, if it proves anything.
    pub(super) fn statement(
        self,
        bound: &Bound,
        certificate: &NetworkCertificate,
    ) -> Option<String> {
        let (labels, slack, epsilon) = (certificate.labels(), certificate.slack(), bound.epsilon?);
        let as_well = match slack > 0.0 {
            true => format!("has a misfit at most {} above this one's", rounded_down(slack)),
            false => "fits the graph at least as well".to_owned(),
        };
        let (nodes, k) = (labels.len(), labels.iter().max().map_or(0, |last| last + 1));
        let rivals = format!(
            "clustering of these {nodes} nodes into {k} clusters whose {} {as_well}",
            self.name()
        );
        let epsilon = rounded_up(epsilon);
        Some(match bound.moved {
            _ if bound.optimal => {
                format!("This clustering is the unique best fit: there is no other {rivals}.")
            }
            Some(moved) => format!(
                "Every {rivals} differs from this one in at most {moved} nodes (ε = {epsilon})."
            ),
            None => format!(
                "Every {rivals} differs from this one in at most a share ε = {epsilon} of the graph's volume."
            ),
        })
    }
}

/// Checks the certificate of `job`, which has this [`FORMAT`].
pub(in crate::certify) fn proved(job: &VerifyJob, cx: &Context) -> Result<Proved> {
    let File { stamp, judge, columns, certificate, complete_rows_only } = job.open()?;
    let selection = job.selection(Recorded {
        version: stamp.version(),
        features: &[],
        left_out: &complete_rows_only,
    })?;
    let columns = if job.reading.columns.is_empty() { &columns } else { &job.reading.columns };
    let Judged { network, scope, weights, notes } =
        judge.read(&job.data, columns, selection, cx).map_err(unreadable)?;
    let claims = certificate.verify(&network, cx)?;
    let statement = judge.statement(&claims.bound, &certificate).unwrap_or_else(|| {
        format!("It claims nothing of other clusterings and their {}s.", judge.name())
    }) + " "
        + &weights;
    let (epsilon, claims) = (claims.bound.epsilon, Some(claims));
    let mut proved = Proved {
        epsilon,
        statement: statement.into(),
        claims,
        notes: messages(notes),
        ..Proved::default()
    };
    job.conclude(&mut proved, certificate.labels(), &scope, cx)?;
    Ok(proved)
}
