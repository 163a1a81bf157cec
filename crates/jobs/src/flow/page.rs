//! The report of `flow`.

use levelset_core::{Context, Matrix, Result, Vector};
use levelset_flow::{DirectedFit, FieldFit, FlowFit, FlowKind, GraphFlowFit};
use levelset_report::{
    Block, ColourValues, Colouring, Curve, Document, Figure, Look, Quiver, Table, Words,
};
use ndarray::{ArrayView1, Axis};

use super::input::Cloud;
use super::summary::percent;
use super::view::{Plane, arrow_rows, dotted_rows};
use super::{CloudFindings, FlowResult, FoundLoop};
use crate::job::Rows;
use crate::job::summary::{Summarized, listed, page, short};
use crate::runner::file_name;

/// The loops that get a picture of their own, the eigenflows that do, and the loops in the table.
const LOOP_PICTURES: usize = 6;
const EIGENFLOW_PICTURES: usize = 4;
const LOOP_ROWS: usize = 20;

fn colouring(values: impl Iterator<Item = f64>) -> Option<Colouring> {
    Some(Colouring { name: String::new(), values: ColourValues::Numbers(values.collect()) })
}

fn betti_curve(points: &CloudFindings) -> Curve {
    let topology = &points.topology;
    // The many gaps at small scales would flatten the part that matters.
    let counted = topology.holes.iter().filter(|hole| hole.counted);
    let top = 2 * counted.clone().count() + 10;
    let all = topology.betti_by_scale.iter().map(|&(scale, count)| [scale, count.min(top) as f64]);
    let lasting = topology.betti_by_scale.iter().map(|&(scale, _)| {
        [scale, counted.clone().filter(|hole| hole.exists_at(scale)).count() as f64]
    });
    let caption = format!(
        "A true count holds over a wide range of scales. The mark is the scale used. Counts above {top} are drawn at {top}."
    );
    let x_label = if points.lon_lat { "scale, km" } else { "scale" };
    let series = vec![("all holes", all.collect()), ("those counted", lasting.collect())];
    let curve = Curve::new(["Betti number against scale", x_label, "holes", &caption], series);
    Curve { log_x: true, marked: vec![topology.scale], ..curve }
}

fn kind_name(kind: FlowKind) -> &'static str {
    match kind {
        FlowKind::Gradient => "gradient",
        FlowKind::Curl => "curl",
        _ => "harmonic",
    }
}

fn spectrum_curve(points: &CloudFindings) -> Curve {
    let of_kind = |kind: FlowKind| {
        let pairs = points.eigenvalues.iter().zip(&points.eigenvalue_kinds).zip(1..);
        let own = pairs.filter(|((_, own), _)| **own == kind);
        // A gap after each makes them dots.
        let dots = own.flat_map(|((&value, _), k)| [[f64::from(k), value], [f64::NAN; 2]]);
        (kind_name(kind), dots.collect())
    };
    let series = [FlowKind::Gradient, FlowKind::Harmonic, FlowKind::Curl].map(of_kind);
    let caption =
        "There is one zero for each hole. The others belong to the smoothest gradients and eddies.";
    Curve::new(["Spectrum of the Helmholtzian", "eigenflow", "eigenvalue", caption], series)
}

/// The pictures of each of the `sections` number their dots among the kept `rows`.
fn report(
    result: &FlowResult,
    rows: &Rows,
    sections: Vec<(&str, Vec<Quiver>)>,
    mut curves: Vec<Curve>,
) -> Result<Document> {
    if let Some(used) = result.smoothing.as_ref().filter(|used| used.cross_validation.len() > 1) {
        let errors = used.cross_validation.iter().map(|&(strength, error)| [strength, error]);
        let caption = "The squared error on held-out data, as a share of their energy. If the weakest is best, none is used.";
        let curve = Curve::new(
            ["Smoothing", "strength", "held-out error", caption],
            vec![("error", errors.collect())],
        );
        curves.push(Curve { log_x: true, marked: vec![used.strength], ..curve });
    }
    let row = |(path, number): (&FoundLoop, usize)| -> [Words; 4] {
        let (length, through) = match &result.points {
            Some(points) => (points.length(path.length), format!("rows {}", listed(&path.rows))),
            None => (short(path.length), listed(&path.nodes)),
        };
        let number = Look::Colour(Quiver::loop_colour(number)).of(number.to_string());
        [
            number,
            length.into(),
            path.circulation.map(short).unwrap_or_default().into(),
            Look::Faint.of(through),
        ]
    };
    let loops = Table::new(
        ["Loop", "Length", "Circulation", "Through"],
        result.loops.iter().zip(1..=LOOP_ROWS).map(row),
    );
    let pictures = sections.into_iter().map(|(heading, mut pictures)| {
        pictures.iter_mut().for_each(|picture| rows.renumber(&mut picture.rows));
        Block::section(heading, [Figure::Quivers(pictures)])
    });
    let body = pictures.chain([
        Block::section("The shortest loops", [loops.with_word_columns([0, 3])]),
        Block::section("Diagnostics", [Figure::Curves(curves)]),
    ]);
    let subtitle = match &result.graph {
        Some(graph) => format!("{} nodes and {} directed edges.", graph.nodes, result.rows),
        None => format!("{} points.", result.rows),
    };
    Ok(page([format!("Flow in {}", file_name(&result.data)), subtitle], result.summary(), body))
}

/// What the pictures of a point cloud share.
struct Scene<'a> {
    input: &'a Cloud,
    fit: &'a FlowFit,
    plane: Plane<'a>,
    dots: Vec<usize>,
    /// The first landmarks, which are evenly spread.
    arrows: &'a [usize],
}

impl Scene<'_> {
    /// `vectors` has one for each arrow.
    fn picture(
        &self,
        plane: &Plane,
        title: &str,
        caption: &str,
        vectors: Matrix,
    ) -> Result<Quiver> {
        let vectors = match &self.input.globe {
            Some(globe) => globe.select(self.arrows).east_north(vectors.view())?,
            None => vectors,
        };
        Ok(plane.with_arrows(plane.dots(title, caption, &self.dots), self.arrows, vectors.view()))
    }

    fn of_flow(&self, flow: ArrayView1<f64>, cx: &Context) -> Result<Matrix> {
        let all = self.fit.helmholtzian.vectors(flow, cx)?;
        Ok(all.slice_move(ndarray::s![..self.arrows.len(), ..]))
    }

    fn parts(&self, field: &FieldFit) -> Result<Vec<Quiver>> {
        let [gradient, curl, harmonic] = [&field.gradient, &field.curl, &field.harmonic]
            .map(|part| part.select(Axis(0), self.arrows));
        let caption = "Smoothed, and filled in. The parts are drawn to this same scale.";
        let whole =
            self.picture(&self.plane, "The field", caption, &gradient + &curl + &harmonic)?;
        let (mut pictures, energy) = (vec![whole], field.energy);
        for (name, share, caption, vectors) in [
            (
                "Gradient",
                energy.gradient,
                "From sources to sinks. The colour is the potential, which rises from purple to yellow.",
                gradient,
            ),
            ("Curl", energy.curl, "The local eddies.", curl),
            ("Harmonic", energy.harmonic, "The circulation round the holes.", harmonic),
        ] {
            let title = format!("{name}: {}", percent(share));
            let picture = self.picture(&self.plane, &title, caption, vectors)?;
            pictures.push(Quiver { usual_size: pictures[0].usual_size, ..picture });
        }
        pictures[1].colouring = colouring(self.dots.iter().map(|&row| field.potential[row]));
        pictures.truncate(if energy.harmonic > 0.0 { 4 } else { 3 });
        Ok(pictures)
    }

    fn loops(&self, found: &[FoundLoop], cx: &Context) -> Result<Vec<Quiver>> {
        let paths = found.iter().zip(1..).map(|(path, k)| (k, self.plane.path(&path.rows)));
        let caption = "A sample of the rows, with the shortest loop round each hole.";
        let overview = self.plane.dots("The points and their loops", caption, &self.dots);
        let mut pictures = vec![Quiver { loops: paths.collect(), ..overview }];
        let flows = self.fit.loops.flows.iter().flat_map(|flows| flows.columns());
        for ((path, flow), number) in found.iter().zip(flows).zip(1..=LOOP_PICTURES) {
            let positions = self.input.positions.view();
            let facing = (positions.ncols() > 2).then(|| Plane::facing(positions, &path.rows));
            let side = if facing.is_some() { " Seen in the plane of the loop." } else { "" };
            let caption = format!("It circulates round this loop and round no other.{side}");
            let (plane, title) =
                (facing.as_ref().unwrap_or(&self.plane), format!("Harmonic flow {number}"));
            let picture = self.picture(plane, &title, &caption, self.of_flow(flow, cx)?)?;
            pictures.push(Quiver { loops: vec![(number, plane.path(&path.rows))], ..picture });
        }
        Ok(pictures)
    }

    fn eigenflows(&self, cx: &Context) -> Result<Vec<Quiver>> {
        let Some(spectrum) = &self.fit.spectrum else { return Ok(Vec::new()) };
        let zeros = self.fit.helmholtzian.betti_1();
        let picture = |k: usize| {
            let title = format!("Eigenflow {}: {}", k + 1, kind_name(spectrum.kinds[k]));
            let caption = format!("Its eigenvalue is {}.", short(spectrum.values[k]));
            self.picture(&self.plane, &title, &caption, self.of_flow(spectrum.flows.column(k), cx)?)
        };
        (zeros..spectrum.values.len()).take(EIGENFLOW_PICTURES).map(picture).collect()
    }
}

pub(super) fn of_points(
    result: &FlowResult,
    input: &Cloud,
    fit: &FlowFit,
    cx: &Context,
) -> Result<Document> {
    let positions = input.positions.view();
    let plane = match positions.ncols() {
        _ if input.globe.is_some() => Plane::map(positions, &input.names),
        1 | 2 => Plane::plain(positions, &input.names),
        _ => Plane::facing(positions, &fit.landmarks),
    };
    let mut dots = dotted_rows(positions.nrows());
    if dots.len() < positions.nrows() {
        // A sample alone would miss the thin parts.
        dots.extend(fit.landmarks.iter().take(dots.len()));
    }
    let scene = Scene { input, fit, plane, dots, arrows: arrow_rows(&fit.landmarks) };
    let parts = fit
        .field
        .as_ref()
        .filter(|field| field.stands_out)
        .map(|field| scene.parts(field))
        .transpose()?;
    let sections = vec![
        ("The field and its parts", parts.unwrap_or_default()),
        ("Loops", scene.loops(&result.kept_loops(&input.rows), cx)?),
        ("The smoothest flows", scene.eigenflows(cx)?),
    ];
    let mut curves = Vec::from_iter(result.points.as_ref().map(betti_curve));
    curves.extend(result.points.as_ref().filter(|_| fit.spectrum.is_some()).map(spectrum_curve));
    report(result, &input.rows, sections, curves)
}

pub(super) fn of_graph(
    result: &FlowResult,
    fit: Option<&GraphFlowFit>,
    embedded: &DirectedFit,
    nodes: &Rows,
) -> Result<Document> {
    let pieces = embedded.pieces.labels();
    let largest: Vec<usize> = (0..pieces.len()).filter(|&node| pieces[node] == 0).collect();
    let dots: Vec<usize> = dotted_rows(largest.len()).iter().map(|&at| largest[at]).collect();
    let mut busiest = dots.clone();
    busiest.sort_by(|&a, &b| embedded.density[b].total_cmp(&embedded.density[a]));
    let arrows: Vec<usize> =
        busiest.iter().copied().step_by(dots.len().div_ceil(arrow_rows(&dots).len())).collect();
    let plane = Plane::plain(embedded.coordinates.view(), &["y1", "y2"].map(String::from));
    let piece = if result.pieces > 1 { " The largest piece is shown." } else { "" };

    let caption = format!("Arrows point along the heavier direction of the edges.{piece}");
    let vectors = embedded.field.select(Axis(0), &arrows);
    let field =
        plane.with_arrows(plane.dots("The field", &caption, &dots), &arrows, vectors.view());
    let coloured = |title: &str, caption: &str, values: &Vector| Quiver {
        colouring: colouring(dots.iter().map(|&node| values[node])),
        ..plane.dots(title, caption, &dots)
    };
    let logarithms: Vector = embedded.density.iter().map(|density| density.ln()).collect();
    let caption = "The weight at each node, rising from purple to yellow on a logarithmic scale.";
    let mut pictures = vec![field, coloured("Density", caption, &logarithms)];
    if let Some(fit) = fit {
        let caption = "The net flow runs from purple towards yellow.";
        pictures.push(coloured("Potential", caption, &fit.parts.potential));
    }
    let found = result.kept_loops(nodes);
    let shown = found.iter().zip(1..=LOOP_PICTURES).filter(|(path, _)| pieces[path.rows[0]] == 0);
    let loops: Vec<_> = shown.map(|(path, number)| (number, plane.path(&path.rows))).collect();
    if !loops.is_empty() {
        let caption = "The shortest loops that no triangles fill.";
        pictures.push(Quiver { loops, ..plane.dots("Loops", caption, &dots) });
    }
    let eigenvalues = embedded.eigenvalues.iter().zip(1..).map(|(&value, k)| [f64::from(k), value]);
    let labels =
        ["Spectrum", "coordinate", "eigenvalue", "Of the largest piece, without the zero."];
    let spectrum = Curve::new(labels, vec![("eigenvalue", eigenvalues.collect())]);
    report(result, nodes, vec![("The embedding", pictures)], vec![spectrum])
}
