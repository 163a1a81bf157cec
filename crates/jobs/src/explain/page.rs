//! The report of `explain`.

use std::f64::consts::TAU;

use levelset_core::stats::Standardization;
use levelset_core::{Context, Error, Matrix, Message, Result, View, message};
use levelset_explain::Molecule;
use levelset_explain::{Explanation, Findings, Selected};
use levelset_manifold::Embedder;
use levelset_report::{
    Block, Cell, Cloud, ColourValues, Colouring, Curve, Document, Figure, Look, Paragraph,
    Structure, Table,
};
use ndarray::Axis;

use super::ExplainResult;
use super::coordinates::sample;
use super::input::Input;
use crate::job::summary::{Summarized, aside, only_if, origin};
use crate::job::{Drawn, Page, Shown, terms};
use crate::runner::file_name;

/// The rows that are embedded for the picture alone.
const SHOWN_ROWS: usize = 5000;
const SHOWN_LINES: usize = 8;
const TABLE_ROWS: usize = 25;
const MOST_ATOMS: usize = 300;

pub(super) fn standardized(x: View) -> Matrix {
    Standardization::of(x).apply(x)
}

/// The coordinates that were explained or, for TSLasso, some made for the picture alone.
fn scatter(
    result: &ExplainResult,
    found: &Explanation,
    x: View,
    shown: &Shown,
    cx: &Context,
) -> Result<Cloud> {
    let (seed, dim) = (result.settings.seed, result.findings.intrinsic_dim);
    let (rows, axes, coordinates) = match &found.embedding {
        Some(y) => {
            let rows = Drawn::new(y.nrows(), &[]).rows;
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
        Colouring::new(&function.name, values)
    };
    let colours =
        result.findings.selected.iter().zip(found.values.columns()).map(colouring).collect();
    let caption = "Rows that are alike lie together. A function that explains the picture changes smoothly across it.".into();
    let cloud = Cloud { axes, coordinates, colours, caption, has_panels: true, ..Cloud::default() };
    Ok(shown.explorer(&Drawn { rows, total: result.rows }, cloud))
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
    let marks = Vec::from_iter(marks);
    let torsions =
        if marks.is_empty() { "" } else { " A torsion is marked on the bond that it turns about." };
    Structure {
        atoms: atoms.map(|((&atom, z), position)| (z, featurizer.label(atom), position)).collect(),
        bonds: molecule.bonds().iter().filter_map(|[a, b]| Some([place(a)?, place(b)?])).collect(),
        marks,
        caption: format!("One frame. Atoms count from 0.{torsions}"),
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
    let caption = "Of the first draw. Functions enter from the right, as the penalty falls.";
    let labels = [
        "Regularisation path",
        "penalty, as a share of the largest",
        "norm of the coefficients",
        caption,
    ];
    Curve { log_x: true, ..Curve::new(labels, names.into_iter().map(line)) }
}

fn spectrum(findings: &Findings) -> Curve {
    let points =
        findings.local_spectrum.iter().zip(1..).map(|(&share, axis)| [f64::from(axis), share]);
    let caption =
        "Of the median neighbourhood. Unless noise hides it, they drop after the dimension.";
    let labels = ["Local variances", "principal axis", "share of the first", caption];
    Curve {
        marked: vec![findings.intrinsic_dim as f64],
        ..Curve::new(labels, [("variance", points.collect())])
    }
}

/// A table with a bar in each row, if it has any `rows`: their cells, the bar's length, and whether they stand out.
fn bars<const N: usize>(
    [title, caption]: [&str; 2],
    headings: [&str; N],
    rows: impl ExactSizeIterator<Item = ([String; N], f64, bool)>,
) -> Option<Block> {
    let count = rows.len();
    let more = only_if(count > TABLE_ROWS, format!(" The first {TABLE_ROWS} of {count}."));
    let rows = rows.take(TABLE_ROWS).map(|(cells, length, is_marked)| {
        let cells = cells.map(|cell| Cell::from(cell).marked(is_marked));
        cells.into_iter().chain([Cell::bar(Some(length), None)])
    });
    let table = Table::new(headings.into_iter().chain([""]), rows);
    (count > 0).then(|| Block::section(title, [aside(format!("{caption}{more}")), table.into()]))
}

fn digits(value: f64) -> String {
    if (0.01..1e5).contains(&value) { format!("{value:.3}") } else { format!("{value:.2e}") }
}

fn tables(result: &ExplainResult) -> Vec<Block> {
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
        let cells = [result.torsion_name(torsion), format!("{:.2}", torsion.spread)];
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
    tables.into_iter().flatten().collect()
}

fn settings(result: &ExplainResult) -> Vec<[Message; 3]> {
    let (findings, given) = (&result.findings, &result.settings);
    let unexplained = |name: &str, value: String| [name.into(), value.into(), Message::default()];
    let count =
        |name: &str, value: usize, how: Message| [name.into(), value.to_string().into(), how];
    let method =
        if findings.is_by_regression() { "additive regression" } else { result.method_name() };
    let mut rows = vec![unexplained("method", method.into())];
    if let Some(trajectory) = &result.inputs.trajectory {
        let chosen = &trajectory.featurization;
        rows.push(unexplained("atoms", format!("{} ({})", chosen.atoms, result.elements.len())));
        rows.push(unexplained("features", chosen.features.to_string()));
    }
    if findings.draws > 0 && !findings.is_by_regression() {
        rows.extend([
            count("dimension", findings.intrinsic_dim, result.dimension_source()),
            count(
                "functions sought",
                findings.n_functions,
                origin(given.n_functions, "from the dimension").into(),
            ),
            count(
                "neighbours",
                findings.n_neighbors,
                origin(given.n_neighbors, "to show the tangent space").into(),
            ),
            unexplained("draws", format!("{} of {} points", findings.draws, findings.n_points)),
        ]);
    }
    rows
}

pub(super) fn of(
    result: &ExplainResult,
    explanation: &Explanation,
    input: &Input,
    shown: &Shown,
    cx: &Context,
) -> Result<Document> {
    let (findings, mut summary) = (&result.findings, result.summary());
    let drawn =
        (findings.draws > 0).then(|| scatter(result, explanation, input.features(), shown, cx));
    let scatter = match drawn.transpose() {
        Err(Error::Cancelled) => return Err(Error::Cancelled),
        Err(error) => {
            summary.notes.push(message![
                "There is no picture of the embedding: ",
                error.message(),
                "."
            ]);
            None
        }
        Ok(cloud) => cloud,
    };
    let molecule = input.molecule().filter(|_| result.elements.len() <= MOST_ATOMS);
    let row = |function: &Selected| {
        let lost = format!("{:.0}%", 100.0 * function.contribution.max(0.0));
        let (meaning, draws) = (result.meaning(function), result.draws_of(function.frequency));
        [Look::Strong.of(&function.name), meaning.into(), draws.into(), lost.into()]
    };
    let selected = Table::new(
        ["Function", "", if findings.is_by_regression() { "Folds" } else { "Draws" }, "Fit added"],
        findings.selected.iter().map(row),
    );
    let words =
        vec![Paragraph::Headline.of(result.headline()), selected.with_word_columns([0, 1]).into()];
    let drawing =
        molecule.map(|molecule| Figure::Structure(structure(molecule, &findings.selected)).into());
    summary.verdict = vec![Block::Beside([words, Vec::from_iter(drawing)])];
    summary.verdict.extend(result.support());
    summary.settings = settings(result);
    let diagnostics =
        Block::section("Diagnostics", [Figure::Curves(vec![path(findings), spectrum(findings)])]);
    let check = "Colour the picture by each function in turn. Together they should tell all of its parts from one another.";
    let page = Page {
        title: format!("Explanation of {}", file_name(&result.inputs.data)),
        subtitle: result.row_count() + ".",
        next: vec![
            only_if(!findings.selected.is_empty(), check.into()),
            only_if(scatter.is_some(), shown.advice(false)),
        ],
        picture: Vec::from_iter(scatter.map(Block::from)),
        key: None,
        body: [diagnostics].into_iter().chain(tables(result)).collect(),
        terms: terms::EXPLANATIONS.into(),
    };
    Ok(page.around(summary))
}
