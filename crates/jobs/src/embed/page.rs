//! The reports of `embed` and `distortion`.

use levelset_core::{Message, Result, Setting, Vector, View, message};
use levelset_io::Dataset;
use levelset_manifold::{
    Data, DimensionEstimate, Embedding, Findings, Geometry, Method, Metric, Placement,
};
use levelset_report::{
    Block, Cloud, ColourValues, Colouring, Curve, Document, Figure, Layer, Marks,
};
use ndarray::{Array2, Axis};

use super::input::Labelling;
use super::sample::Scores;
use super::{DistortionResult, EmbedResult};
use crate::job::summary::{Summarized, applicable};
use crate::job::{Drawn, Page, SHOWN_COLUMNS, Shown, terms};
use crate::runner::file_name;

/// The ellipses, and the rows among which their places are chosen.
const ELLIPSES: usize = 150;
const CANDIDATES: usize = 10_000;

/// The drawn rows and their features, which are taken before a fit consumes the data.
pub(super) struct Features {
    drawn: Drawn,
    columns: Vec<Colouring>,
    note: Option<Message>,
}

impl Features {
    pub(super) fn take(data: &Data, labelling: &Labelling, for_report: bool) -> Self {
        let (drawn, names) = (Drawn::new(data.nrows(), &[]), labelling.prepared_names());
        let columns = match data {
            Data::Points(points) if for_report => drawn.features(points.view(), &names),
            _ => Vec::new(),
        };
        let note = (names.len() > SHOWN_COLUMNS).then(|| {
            let cure = message!["; ", Setting::new("color").at("NAME"), " adds any other column"];
            message![
                "The colour menu has the first {SHOWN_COLUMNS} of ",
                names.len(),
                " features",
                cure.offered(),
                "."
            ]
        });
        Self { drawn, columns, note }
    }
}

/// What was measured of an embedding, for each row.
#[derive(Clone, Copy)]
struct Measured<'a> {
    metric: &'a Metric,
    misplacement: &'a Vector,
    neighbors: &'a Array2<u32>,
}

/// Rows that are spread evenly over the picture: each is the farthest from those before it.
fn spread_out(y: View) -> Vec<usize> {
    let rows = (0..y.nrows()).step_by(y.nrows().div_ceil(CANDIDATES));
    let mut gaps =
        Vec::from_iter(rows.filter(|&row| y[[row, 0]].is_finite()).map(|row| (row, f64::INFINITY)));
    let mut chosen = Vec::new();
    while let Some(&(next, _)) = gaps
        .iter()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .filter(|own| own.1 > 0.0 && chosen.len() < ELLIPSES)
    {
        chosen.push(next);
        for (row, gap) in &mut gaps {
            *gap = gap.min(
                y.row(*row).iter().zip(y.row(next)).take(3).map(|(a, b)| (a - b).powi(2)).sum(),
            );
        }
    }
    chosen
}

impl Measured<'_> {
    fn add_to(self, cloud: &mut Cloud, drawn: &Drawn) {
        let (Self { metric, misplacement, neighbors }, rows) = (self, &drawn.rows);
        let distortion = metric.distortion();
        cloud.colours.push(drawn.numbers("misplacement", |row| misplacement[row]));
        cloud.colours.push(drawn.numbers("local distortion", |row| distortion[row]));
        cloud.neighbours =
            Array2::from_shape_fn((rows.len(), neighbors.ncols()), |(point, rank)| {
                drawn.point(neighbors[[rows[point], rank]] as usize).unwrap_or(point) as u32
            });
        let misplaced =
            (0..rows.len()).filter(|&point| misplacement[rows[point]] >= Placement::MISPLACED);
        let ellipse = |point: usize| (point, metric.dual(rows[point]) / metric.scale().powi(2));
        let ellipses = spread_out(cloud.coordinates.view()).into_iter().map(ellipse);
        let ellipses = ellipses.filter(|(_, metric)| metric.iter().all(|value| value.is_finite()));
        let of_ellipses = "Each ellipse is the image of an equal small circle in the data: it is long where the \
                           picture stretches them.";
        cloud.layers = vec![
            Layer::new(
                "misplaced",
                "Ringed rows are drawn far from their neighbours in the data.",
                Marks::Rings(misplaced.collect()),
            ),
            Layer::new("ellipses", of_ellipses, Marks::Ellipses(ellipses.collect())).on(false),
        ];
    }
}

fn cloud(
    axes: Vec<String>,
    y: View,
    features: Features,
    measured: Option<Measured>,
    scores: Option<&Scores>,
) -> (Cloud, Drawn) {
    let Features { drawn, columns, .. } = features;
    let coordinates = y.select(Axis(0), &drawn.rows);
    let mut cloud = Cloud { axes, coordinates, spare: columns, ..Cloud::default() };
    if let Some(measured) = measured {
        measured.add_to(&mut cloud, &drawn);
    }
    if let Some(Scores { preserved, rows }) =
        scores.filter(|scores| scores.rows.len() >= drawn.rows.len())
    {
        for (column, name) in ["trustworthiness", "continuity"].into_iter().enumerate() {
            cloud.colours.push(drawn.numbers(name, |row| {
                rows.binary_search(&row).map_or(f64::NAN, |at| preserved.by_row[[at, column]])
            }));
        }
    }
    (cloud, drawn)
}

fn next_steps(placement: Option<&Placement>, shown: &Shown) -> Vec<Message> {
    let is_chance = placement.is_some_and(|own| !own.better_than_chance);
    let misplaces = placement.is_some_and(|own| own.misplaced_rows > 0);
    let steps = applicable([
        (is_chance, message!["Do not use this picture. Check the columns that were read and, if their units differ, pass ", Setting::new("standardize"), "."]),
        (!is_chance && misplaces, "Point at the ringed rows to see where their neighbours lie. Draw no conclusion from where these rows are.".into()),
        (!is_chance && placement.is_some(), "Before you read a length, a size or a density off the picture, switch on the ellipses. Compare only places where they are alike and round.".into()),
        (placement.is_none(), "This picture was not checked. Run it with its geometry before you rely on it.".into()),
        (!is_chance, "Draw round a group with the lasso to see which features set it apart.".into()),
    ]);
    [steps, vec![shown.advice(false)]].concat()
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

fn page(
    [title, subtitle]: [String; 2],
    cloud: Cloud,
    next: Vec<Message>,
    curves: Vec<Curve>,
) -> Page {
    let body = vec![Block::section("Diagnostics", [Figure::Curves(curves)])];
    Page {
        title,
        subtitle,
        picture: vec![cloud.into()],
        next,
        key: None,
        body,
        terms: terms::EMBEDDINGS.into(),
    }
}

pub(super) fn of_embed(
    result: &EmbedResult,
    embedding: &Embedding,
    shown: &Shown,
    mut features: Features,
    scores: Option<&Scores>,
) -> Result<Document> {
    let (findings, settings, metric) =
        (&result.findings, &result.settings, embedding.metric.as_ref());
    let mut summary = result.summary();
    summary.notes.extend(features.note.take());
    let measured = (metric.zip(embedding.misplacement.as_ref())).map(|(metric, misplacement)| {
        Measured { metric, misplacement, neighbors: &embedding.neighbors }
    });
    let (mut cloud, drawn) =
        cloud(settings.names(), embedding.coordinates.view(), features, measured, scores);
    let part = |&row: &usize| match embedding.pieces[row] {
        Some(_) if embedding.findings.placed_rows.binary_search(&row).is_ok() => {
            "placed, not fitted".into()
        }
        piece => piece.map_or_else(String::new, |piece| format!("component {piece}")),
    };
    if findings.pieces.len() + findings.placed_rows.len() > 1 {
        cloud.colours.push(Colouring::new(
            "component",
            ColourValues::Text(drawn.rows.iter().map(part).collect()),
        ));
    }
    let mut curves = vec![
        spectrum(findings, settings.method, settings.n_components),
        bandwidths(findings),
        dimensions(&findings.dimension_curve),
    ];
    curves.extend(metric.map(stretches));
    let titles = [
        format!("Embedding of {}", file_name(&result.inputs.data)),
        format!("{} rows, by {}.", result.rows, settings.method),
    ];
    let next = next_steps(findings.placement.as_ref(), shown);
    Ok(page(titles, shown.explorer(&drawn, cloud), next, curves).around(summary))
}

pub(super) fn of_distortion(
    result: &DistortionResult,
    embedding: &Dataset,
    Geometry { metric, misplacement, neighbors, placement, .. }: &Geometry,
    shown: &Shown,
    mut features: Features,
    scores: Option<&Scores>,
) -> Result<Document> {
    let numbered =
        || (1..=result.n_components).map(|number| format!("coordinate {number}")).collect();
    let mut summary = result.summary();
    summary.notes.extend(features.note.take());
    let (axes, measured) = (
        embedding.names.clone().unwrap_or_else(numbered),
        Measured { metric, misplacement, neighbors },
    );
    let (cloud, drawn) = cloud(axes, embedding.values.view(), features, Some(measured), scores);
    let titles = [
        format!("Distortion of {}", file_name(&result.embedding)),
        format!("{} rows, against {}.", result.rows, file_name(&result.inputs.data)),
    ];
    let curves = vec![stretches(metric), dimensions(&result.dimension_curve)];
    Ok(page(titles, shown.explorer(&drawn, cloud), next_steps(Some(placement), shown), curves)
        .around(summary))
}
