//! Each command as a call of the library, giving its answer.

use std::fmt::Display;
use std::path::Path;

use levelset::certify::VerifyJob;
use levelset::disentangle::{AuditJob, Aux2samp, DisentangleJob, Disentangler};
use levelset::internal::Given;
use levelset::{BenchJob, Context, Destination, Error, Example, Result, Seed, TransformJob};
use serde::Serialize;

use crate::args::{Cli, Command, Common, Disentangle};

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

fn settings(args: &Disentangle, common: &Common) -> Disentangler {
    let tuning = &args.tuning;
    let paper = Aux2samp::default()
        .given(tuning.mu, Aux2samp::with_mu)
        .given(tuning.lambda, Aux2samp::with_lambda)
        .given(tuning.pairs, Aux2samp::with_pairs)
        .given(tuning.hidden, Aux2samp::with_hidden)
        .given(tuning.steps, Aux2samp::with_steps)
        .with_input_scale(tuning.input_scale.into());
    let periodic = args
        .periodic
        .iter()
        .fold(Disentangler::default(), |s, (name, period)| s.with_periodic(name, *period));
    periodic
        .with_method(args.method.into())
        .with_factors(&args.factor)
        .with_assume_independent(&args.assume_independent)
        .with_detect_periodic(!tuning.no_detect_periodic)
        .with_second_opinion(!tuning.no_second_opinion)
        .given(tuning.fit_rows, Disentangler::with_fit_rows)
        .given(tuning.landmarks, Disentangler::with_landmarks)
        .given(tuning.max_iterations, Disentangler::with_max_iterations)
        .with_paper(paper)
        .with_seed(Seed::new(common.seed))
}

fn disentangle(args: &Disentangle, common: &Common) -> DisentangleJob {
    let predictions =
        args.predictions.as_ref().and_then(|file| file.as_ref().or(args.data.as_ref()));
    DisentangleJob::new(&args.depends)
        .given(args.data.as_ref(), DisentangleJob::with_data)
        .given(predictions, DisentangleJob::with_predictions)
        .given(args.truth.as_ref(), DisentangleJob::with_truth)
        .given(args.calibrate.as_ref(), DisentangleJob::with_calibration)
        .given(args.out.as_ref(), |job, out| job.with_destination(destination(out, common)))
        .with_columns(common.columns.clone())
        .with_drop_incomplete(common.drop_incomplete)
        .with_settings(settings(args, common))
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
        Command::Disentangle(args) => shown(&disentangle(args, common).run(cx)?, common),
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
            shown(&job.run()?, common)
        }
        Command::Transform { model, data, topology, out, jacobian } => {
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
        Command::Bench { rows, features, order, out } => {
            let job = BenchJob::default()
                .given(*rows, BenchJob::with_rows)
                .given(*features, BenchJob::with_features)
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
