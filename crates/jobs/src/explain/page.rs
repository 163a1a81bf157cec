//! The report of `explain`.

use std::f64::consts::TAU;

use levelset_core::stats::Standardization;
use levelset_core::{Context, Error, Matrix, Result, View};
use levelset_explain::Molecule;
use levelset_explain::{Explanation, Findings, Selected};
use levelset_manifold::Embedder;
use levelset_report::{Bars, Cloud, ColourValues, Colouring, Curve, ExplainReport, Structure};
use ndarray::Axis;

use super::ExplainResult;
use super::coordinates::sample;
use super::input::Input;
use crate::destination::file_name;

const SHOWN_ROWS: usize = 5000;
const SHOWN_LINES: usize = 8;
const TABLE_ROWS: usize = 25;
const MOST_ATOMS: usize = 3000;

pub(super) fn standardized(x: View) -> Matrix {
    Standardization::of(x).apply(x)
}

/// The coordinates that were explained or, for TSLasso, some made for the picture alone.
fn scatter(result: &ExplainResult, found: &Explanation, x: View, cx: &Context) -> Result<Cloud> {
    let (seed, dim) = (result.settings.seed, result.findings.intrinsic_dim);
    let (rows, axes, coordinates) = match &found.embedding {
        Some(y) => {
            let placed: Vec<usize> =
                (0..y.nrows()).filter(|&row| y[[row, 0]].is_finite()).collect();
            let rows = sample(placed.len(), SHOWN_ROWS, seed).into_iter().map(|at| placed[at]);
            let rows: Vec<usize> = rows.collect();
            let coordinates = y.select(Axis(0), &rows);
            (rows, result.coordinates.clone(), coordinates)
        }
        None => {
            let rows = sample(x.nrows(), SHOWN_ROWS, seed);
            let x = x.select(Axis(0), &rows);
            let x = if result.settings.standardize { standardized(x.view()) } else { x };
            let embedder =
                Embedder::default().with_n_components((3 * dim).min(12).min(rows.len() / 2));
            let embedder = embedder.with_geometry(false).with_intrinsic_dim(dim).with_seed(seed);
            (rows, embedder.names(), embedder.fit(x, &cx.in_stage("drawing"))?.coordinates)
        }
    };
    let colouring = |(function, values): (&Selected, ndarray::ArrayView1<f64>)| {
        let values = rows.iter().map(|&row| values[row]);
        let values = match function.period {
            Some(period) => {
                ColourValues::Angles(values.map(|value| value * TAU / period).collect())
            }
            None => ColourValues::Numbers(values.collect()),
        };
        Colouring { name: function.name.clone(), values }
    };
    let colours =
        result.findings.selected.iter().zip(found.values.columns()).map(colouring).collect();
    Ok(Cloud { axes, coordinates, rows, colours, ..Cloud::default() })
}

fn structure(molecule: &Molecule, selected: &[Selected]) -> Structure {
    let featurizer = molecule.featurizer();
    let place = |atom: &usize| featurizer.atoms().binary_search(atom).ok();
    let atoms = featurizer.atoms().iter().zip(molecule.elements()).zip(molecule.portrait());
    let marks = selected.iter().filter_map(|function| {
        let atoms = function.atoms.as_deref()?;
        let chain = if atoms.len() == 4 { &atoms[1..3] } else { atoms };
        Some((function.name.clone(), chain.iter().filter_map(place).collect()))
    });
    Structure {
        atoms: atoms.map(|((&atom, z), position)| (z, featurizer.label(atom), position)).collect(),
        bonds: molecule.bonds().iter().filter_map(|[a, b]| Some([place(a)?, place(b)?])).collect(),
        marks: marks.collect(),
    }
}

fn path(findings: &Findings) -> Curve {
    let mut names: Vec<&String> = findings.selected.iter().map(|function| &function.name).collect();
    for (name, _) in findings.path.iter().flat_map(|at| &at.norms) {
        if !names.contains(&name) && names.len() < SHOWN_LINES {
            names.push(name);
        }
    }
    let line = |name: &String| {
        let points = findings.path.iter().map(|at| {
            [at.penalty, at.norms.iter().find(|(own, _)| own == name).map_or(0.0, |found| found.1)]
        });
        (name.clone(), points.collect())
    };
    Curve {
        title: "Regularisation path".into(),
        caption: "Of the first draw. Functions enter from the right, as the penalty falls.".into(),
        x_label: "penalty, as a share of the largest".into(),
        y_label: "norm of the coefficients".into(),
        log_x: true,
        series: names.into_iter().map(line).collect(),
        ..Curve::default()
    }
}

fn spectrum(findings: &Findings) -> Curve {
    let points =
        findings.local_spectrum.iter().zip(1..).map(|(&share, axis)| [f64::from(axis), share]);
    Curve {
        title: "Local variances".into(),
        caption:
            "Of the median neighbourhood. Unless noise hides it, they drop after the dimension."
                .into(),
        x_label: "principal axis".into(),
        y_label: "share of the first".into(),
        series: vec![("variance".into(), points.collect())],
        marked: vec![findings.intrinsic_dim as f64],
        ..Curve::default()
    }
}

fn bars<const N: usize>(
    [title, caption]: [&str; 2],
    header: [&str; N],
    rows: impl ExactSizeIterator<Item = ([String; N], f64, bool)>,
) -> Bars {
    let more =
        (rows.len() > TABLE_ROWS).then(|| format!(" The first {TABLE_ROWS} of {}.", rows.len()));
    Bars {
        title: title.into(),
        caption: format!("{caption}{}", more.unwrap_or_default()),
        header: header.map(String::from).to_vec(),
        rows: rows.take(TABLE_ROWS).map(|(cells, bar, on)| (cells.to_vec(), bar, on)).collect(),
    }
}

fn digits(value: f64) -> String {
    if (0.01..1e5).contains(&value) { format!("{value:.3}") } else { format!("{value:.2e}") }
}

fn tables(result: &ExplainResult) -> Vec<Bars> {
    let findings = &result.findings;
    let mut candidates: Vec<_> = findings.candidates.iter().collect();
    candidates.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
    let candidates = candidates.into_iter().map(|one| {
        let cells = [one.name.clone(), digits(one.spread), result.draws_of(one.frequency)];
        (cells, one.frequency, findings.selected.iter().any(|function| function.name == one.name))
    });
    let answers = findings.answers.iter().enumerate().map(|(rank, answer)| {
        let cells =
            [answer.functions.join(", "), answer.lasso_draws.to_string(), answer.draws.to_string()];
        (
            cells,
            answer.draws as f64 / findings.draws as f64,
            rank == 0 && !findings.selected.is_empty(),
        )
    });
    let torsions = result.torsions.iter().map(|torsion| {
        let cells = [result.chain(&torsion.atoms[1..3]), format!("{:.2}", torsion.spread)];
        (cells, torsion.spread / result.torsions[0].spread.max(1.0), torsion.moves)
    });
    let tables = [
        bars(
            ["Frequencies", "How often each candidate was in a draw's answer."],
            ["Function", "Standard deviation", "Draws"],
            candidates,
        ),
        bars(
            ["Answers", "The draws that gave each set, by the lasso alone and in the end."],
            ["Functions", "Lasso", "Final"],
            answers,
        ),
        bars(
            [
                "Bonds",
                "The circular standard deviation of the torsions about each. Those that move stand out.",
            ],
            ["Bond", "Radians"],
            torsions,
        ),
    ];
    tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
}

fn settings(result: &ExplainResult) -> Vec<[String; 3]> {
    let (findings, given) = (&result.findings, &result.settings);
    let how = |value: Option<usize>, otherwise| if value.is_some() { "given" } else { otherwise };
    let mut rows = vec![("method", result.method_name().to_owned(), "")];
    if let Some(trajectory) = &result.inputs.trajectory {
        let chosen = &trajectory.featurization;
        rows.push(("atoms", format!("{} ({})", chosen.atoms, result.elements.len()), ""));
        rows.push(("features", chosen.features.to_string(), ""));
    }
    if findings.draws > 0 {
        rows.extend([
            ("dimension", findings.intrinsic_dim.to_string(), result.dimension_source()),
            (
                "functions sought",
                findings.n_functions.to_string(),
                how(given.n_functions, "from the dimension"),
            ),
            (
                "neighbours",
                findings.n_neighbors.to_string(),
                how(given.n_neighbors, "to show the tangent space"),
            ),
            ("draws", format!("{} of {} points", findings.draws, findings.n_points), ""),
        ]);
    }
    rows.into_iter().map(|(name, value, how)| [name.into(), value, how.into()]).collect()
}

pub(super) fn html(
    result: &ExplainResult,
    explanation: &Explanation,
    input: &Input,
    cx: &Context,
) -> Result<String> {
    let (findings, mut notes) = (&result.findings, result.remarks());
    let drawn = (findings.draws > 0).then(|| scatter(result, explanation, input.features(), cx));
    let scatter = match drawn.transpose() {
        Err(Error::Cancelled) => return Err(Error::Cancelled),
        Err(error) => {
            notes.push(format!("There is no picture of the embedding: {error}."));
            None
        }
        Ok(cloud) => cloud,
    };
    let mut scatter = scatter.unwrap_or_default();
    input.rows.renumber(&mut scatter.rows);
    let molecule = input.molecule().filter(|_| result.elements.len() <= MOST_ATOMS);
    let row = |function: &Selected| {
        let lost = format!("{:.0}%", 100.0 * function.contribution.max(0.0));
        [function.name.clone(), result.meaning(function), result.draws_of(function.frequency), lost]
    };
    let curves = [path(findings), spectrum(findings)].into_iter();
    let report = ExplainReport {
        title: format!("Explanation of {}", file_name(&result.inputs.data)),
        subtitle: format!(
            "{} {}.",
            result.rows,
            if result.inputs.trajectory.is_some() { "frames" } else { "rows" }
        ),
        headline: result.headline(),
        selected: findings.selected.iter().map(row).collect(),
        support: result.support(),
        structure: molecule.map(|molecule| structure(molecule, &findings.selected)),
        scatter,
        total_rows: result.rows,
        curves: curves.filter(|curve| curve.series.iter().any(|line| !line.1.is_empty())).collect(),
        tables: tables(result),
        notes,
        settings: settings(result),
    };
    report.render()
}
