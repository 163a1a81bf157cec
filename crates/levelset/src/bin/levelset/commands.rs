//! Each command as a call of the library, giving its answer.

use std::fmt::Display;
use std::path::Path;

use levelset::certify::VerifyJob;
use levelset::disentangle::AuditJob;
use levelset::internal::Given;
use levelset::{BenchJob, Context, Destination, Error, Example, Result, Seed, TransformJob};
use serde::Serialize;

use crate::args::{Cli, Command, Common, Format};

pub struct Answer {
    /// For standard output.
    pub text: String,
    /// A certificate failed its check.
    pub rejected: bool,
}

pub fn shown(result: &(impl Display + Serialize), common: &Common) -> Result<Answer> {
    let json =
        || serde_json::to_string_pretty(result).map_err(|error| Error::External(Box::new(error)));
    Ok(Answer { text: if common.json { json()? } else { result.to_string() }, rejected: false })
}

pub fn destination(folder: &Path, common: &Common) -> Destination {
    Destination::new(folder).with_format(common.format.into()).with_report(!common.no_report)
}

fn example(
    example: Example,
    folder: &Path,
    and_run: bool,
    common: &Common,
    cx: &Context,
) -> Result<Answer> {
    let arguments = example.write(folder, Seed::new(common.seed), cx)?;
    let command = shlex::try_join(arguments.iter().map(String::as_str))
        .map_err(|error| Error::External(Box::new(error)))?;
    if !and_run {
        let text = if common.json {
            serde_json::json!({ "command": command }).to_string()
        } else {
            command
        };
        return Ok(Answer { text, rejected: false });
    }
    let next = <Cli as clap::Parser>::try_parse_from(arguments)
        .map_err(|error| Error::External(Box::new(error)))?;
    let answer = run(&next.command, common, cx)?;
    Ok(if common.json {
        answer
    } else {
        Answer { text: format!("{command}\n\n{}", answer.text), ..answer }
    })
}

pub fn run(command: &Command, common: &Common, cx: &Context) -> Result<Answer> {
    match command {
        Command::Disentangle(args) => shown(&args.job(common).run(cx)?, common),
        Command::Certify(args) => args.run(common, cx),
        Command::Mixture(args) => shown(&args.job(common).run(cx)?, common),
        Command::Embed(args) => shown(&args.job(common).run(cx)?, common),
        Command::Distortion(args) => shown(&args.job(common).run(cx)?, common),
        Command::Explain(args) => shown(&args.job(common).run(cx)?, common),
        Command::Verify { certificate, data, labels, topology, out, .. } => {
            let job =
                VerifyJob::new(certificate, data).given(labels.as_ref(), VerifyJob::with_labels);
            let job =
                job.given(out.as_ref(), |job, out| job.with_destination(destination(out, common)));
            let job = job.given(topology.as_ref(), VerifyJob::with_topology);
            let result = job
                .with_columns(common.columns.clone())
                .with_drop_incomplete(common.drop_incomplete)
                .run(cx)?;
            Ok(Answer { rejected: !result.valid, ..shown(&result, common)? })
        }
        Command::Flow(args) => shown(&args.run(common, cx)?, common),
        Command::Audit { table, out } => {
            let job = AuditJob::new(table)
                .given(out.as_ref(), |job, out| job.with_destination(destination(out, common)));
            shown(&job.run(cx)?, common)
        }
        Command::Transform { model, data, topology, out, jacobian } => {
            let is_array = out.extension().is_some_and(|own| own.eq_ignore_ascii_case("npy"));
            if matches!(common.format, Format::Npy) && !is_array {
                return Err(Error::input("with --format npy, give --out a name that ends in .npy"));
            }
            let job = TransformJob::new(model, data, out)
                .given(topology.as_ref(), TransformJob::with_topology)
                .given(jacobian.as_ref(), TransformJob::with_jacobian);
            shown(
                &job.with_columns(common.columns.clone())
                    .with_drop_incomplete(common.drop_incomplete)
                    .run(cx)?,
                common,
            )
        }
        Command::Bench { rows, n_features, order, out } => {
            let job = BenchJob::default()
                .given(*rows, BenchJob::with_rows)
                .given(*n_features, BenchJob::with_n_features)
                .given(*order, BenchJob::with_order)
                .given(out.as_ref(), |job, out| job.with_destination(destination(out, common)));
            shown(&job.with_seed(Seed::new(common.seed)).run(cx)?, common)
        }
        Command::Example { name, out, run } => example((*name).into(), out, *run, common, cx),
        Command::Completions { shell } => {
            Ok(Answer { text: crate::completions::script(*shell), rejected: false })
        }
    }
}
