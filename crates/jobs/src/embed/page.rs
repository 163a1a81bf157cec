//! The reports of `embed` and `distortion`.

use levelset_core::{Result, Vector, View};
use levelset_io::Dataset;
use levelset_manifold::{DimensionEstimate, Embedding, Findings, Method, Metric};
use levelset_report::{Block, Cloud, ColourValues, Colouring, Curve, Document, Figure};
use ndarray::Axis;

use super::sample::Scores;
use super::shown::Shown;
use super::{DistortionResult, EmbedResult};
use crate::job::summary::{Summarized, page};
use crate::runner::file_name;

const ELLIPSES: usize = 150;

/// Rows that are spread evenly over the picture: each is the farthest from those before it.
fn spread_out(y: View) -> Vec<usize> {
    let (mut gaps, mut chosen) = (vec![f64::INFINITY; y.nrows()], Vec::new());
    while let Some(next) = (0..gaps.len())
        .max_by(|&a, &b| gaps[a].total_cmp(&gaps[b]))
        .filter(|&next| gaps[next] > 0.0 && chosen.len() < ELLIPSES)
    {
        chosen.push(next);
        for (gap, row) in gaps.iter_mut().zip(y.rows()) {
            *gap = gap.min(row.iter().zip(y.row(next)).take(3).map(|(a, b)| (a - b).powi(2)).sum());
        }
    }
    chosen
}

fn scatter(
    axes: Vec<String>,
    y: View,
    measured: Option<(&Metric, &Vector)>,
    shown: Shown,
    scores: Option<&Scores>,
    own: Option<Colouring>,
) -> Cloud {
    let Shown { rows, in_file, asked: mut colours, mut hover, features, .. } = shown;
    let (metric, misplacement) = measured.unzip();
    let numbers = |name: &str, value: &dyn Fn(usize) -> f64| Colouring {
        name: name.into(),
        values: ColourValues::Numbers(rows.iter().map(|&row| value(row)).collect()),
    };
    colours.extend(misplacement.map(|by_row| numbers("misplacement", &|row| by_row[row])));
    if let Some(distortion) = metric.map(Metric::distortion) {
        colours.push(numbers("local distortion", &|row| distortion[row]));
    }
    if let Some(Scores { preserved, rows: scored }) =
        scores.filter(|scores| scores.rows.len() >= rows.len())
    {
        for (column, name) in ["trustworthiness", "continuity"].into_iter().enumerate() {
            colours.push(numbers(name, &|row| {
                scored.binary_search(&row).map_or(f64::NAN, |at| preserved.by_row[[at, column]])
            }));
        }
    }
    let row_numbers = ColourValues::Numbers(in_file.iter().map(|&row| row as f64).collect());
    colours.push(Colouring { name: "row number".into(), values: row_numbers });
    colours.extend(own.into_iter().chain(features));

    // Rows without coordinates cannot be drawn.
    let drawn: Vec<usize> = (0..rows.len()).filter(|&at| y[[rows[at], 0]].is_finite()).collect();
    for colouring in colours.iter_mut().chain(&mut hover) {
        match &mut colouring.values {
            ColourValues::Text(cells) => {
                *cells = drawn.iter().map(|&at| cells[at].clone()).collect()
            }
            ColourValues::Numbers(values) | ColourValues::Angles(values) => {
                *values = drawn.iter().map(|&at| values[at]).collect()
            }
        }
    }
    let rows: Vec<usize> = drawn.iter().map(|&at| rows[at]).collect();
    let coordinates = y.select(Axis(0), &rows);
    let ellipses = metric.map_or_else(Vec::new, |metric| {
        let ellipse = |at: usize| (at, metric.dual(rows[at]) / metric.scale().powi(2));
        spread_out(coordinates.view()).into_iter().map(ellipse).collect()
    });
    let rows = drawn.iter().map(|&at| in_file[at]).collect();
    Cloud {
        axes,
        coordinates,
        rows,
        colours,
        hover,
        ellipses,
        total_rows: y.nrows(),
        has_panels: false,
    }
}

fn spectrum(findings: &Findings, method: Method, m: usize) -> Curve {
    let piece = &findings.pieces[0];
    let points =
        piece.eigenvalues.iter().zip(1..).map(|(&value, number)| [f64::from(number), value]);
    let chosen = piece
        .selection
        .as_ref()
        .map_or_else(|| (0..m).collect(), |selection| selection.chosen.clone());
    let caption = match method {
        Method::Isomap => "The variance along each coordinate, times the rows.",
        _ if findings.pieces.len() > 1 => {
            "Of the largest component. The marked eigenvectors are the coordinates."
        }
        _ => "Without the zero. The marked eigenvectors are the coordinates.",
    };
    let curve = Curve::new(
        ["Spectrum", "eigenvector", "eigenvalue", caption],
        vec![("eigenvalue", points.collect())],
    );
    Curve { marked: chosen.iter().map(|&place| (place + 1) as f64).collect(), ..curve }
}

fn bandwidths(findings: &Findings) -> Curve {
    let caption =
        "How wrongly each bandwidth measures the data's own lengths. The mark is the one used.";
    let points = findings.bandwidth_curve.iter().map(|at| [at.bandwidth, at.score]).collect();
    let curve =
        Curve::new(["Bandwidth", "bandwidth", "inconsistency", caption], vec![("score", points)]);
    Curve { log_x: true, marked: Vec::from_iter(findings.bandwidth), ..curve }
}

fn dimensions(estimates: &[DimensionEstimate]) -> Curve {
    let caption = "Noise raises the estimate at small radii. The longest level stretch is taken.";
    let series = vec![
        ("Levina-Bickel", estimates.iter().map(|at| [at.radius, at.dimension]).collect()),
        (
            "slope of counts",
            estimates.iter().filter_map(|at| Some([at.radius, at.slope?])).collect(),
        ),
    ];
    Curve {
        log_x: true,
        ..Curve::new(["Intrinsic dimension", "radius", "dimension", caption], series)
    }
}

fn stretches(metric: &Metric) -> Curve {
    let stretch = metric.stretch();
    let quantiles = |column: usize| {
        let mut values: Vec<f64> =
            stretch.column(column).iter().copied().filter(|v| v.is_finite()).collect();
        values.sort_unstable_by(f64::total_cmp);
        (1..50).map(|step| [2.0 * step as f64, values[step * values.len() / 50]]).collect()
    };
    let mut series = vec![("most", quantiles(0)), ("least", quantiles(metric.rank() - 1))];
    series.truncate(metric.rank());
    let caption = "The factor on short lengths, against the typical one. An isometry stays at 1.";
    Curve::new(["Stretch", "per cent of rows below", "stretch", caption], series)
}

fn body(cloud: Cloud, curves: Vec<Curve>) -> [Block; 2] {
    [
        Block::section("The embedding", [Figure::Cloud(cloud)]),
        Block::section("Diagnostics", [Figure::Curves(curves)]),
    ]
}

pub(super) fn of_embed(
    result: &EmbedResult,
    embedding: &Embedding,
    shown: Shown,
    scores: Option<&Scores>,
) -> Result<Document> {
    let (findings, settings, metric) =
        (&result.findings, &result.settings, embedding.metric.as_ref());
    let part = |row: usize| match embedding.pieces[row] {
        Some(_) if embedding.findings.placed_rows.binary_search(&row).is_ok() => {
            "placed, not fitted".into()
        }
        piece => piece.map_or_else(String::new, |piece| format!("component {piece}")),
    };
    let pieces = (findings.pieces.len() + findings.placed_rows.len() > 1).then(|| Colouring {
        name: "component".into(),
        values: ColourValues::Text(shown.rows.iter().map(|&row| part(row)).collect()),
    });
    let mut curves = vec![
        spectrum(findings, settings.method, settings.n_components),
        bandwidths(findings),
        dimensions(&findings.dimension_curve),
    ];
    curves.extend(metric.map(stretches));
    let mut summary = result.summary();
    summary.notes.extend(shown.notes.iter().cloned());
    let measured = metric.zip(embedding.misplacement.as_ref());
    let cloud =
        scatter(settings.names(), embedding.coordinates.view(), measured, shown, scores, pieces);
    let cloud = Cloud { total_rows: result.rows - findings.left_out_rows.len(), ..cloud };
    let titles = [
        format!("Embedding of {}", file_name(&result.inputs.data)),
        format!("{} rows, by {}.", result.rows, settings.method),
    ];
    Ok(page(titles, summary, body(cloud, curves)))
}

pub(super) fn of_distortion(
    result: &DistortionResult,
    embedding: &Dataset,
    (metric, misplacement): (&Metric, &Vector),
    shown: Shown,
    scores: Option<&Scores>,
) -> Result<Document> {
    let numbered =
        || (1..=result.n_components).map(|number| format!("coordinate {number}")).collect();
    let mut summary = result.summary();
    summary.notes.extend(shown.notes.iter().cloned());
    let axes = embedding.names.clone().unwrap_or_else(numbered);
    let cloud =
        scatter(axes, embedding.values.view(), Some((metric, misplacement)), shown, scores, None);
    let titles = [
        format!("Distortion of {}", file_name(&result.embedding)),
        format!("{} rows, against {}.", result.rows, file_name(&result.inputs.data)),
    ];
    Ok(page(
        titles,
        summary,
        body(cloud, vec![stretches(metric), dimensions(&result.dimension_curve)]),
    ))
}
