//! The report of `flow`.

use levelset_core::{Context, Matrix, Message, Result, Setting, message};
use levelset_flow::{DirectedFit, FieldFit, FlowFit, FlowKind, GraphFlowFit};
use levelset_report::{Block, Curve, Document, Figure, Layer, Look, Selection, Table, Words};
use ndarray::{ArrayView1, Axis};

use super::input::Cloud;
use super::summary::percent;
use super::view::{MOST_ARROWS, Space, usual_size};
use super::{CloudFindings, FlowResult, FoundLoop};
use crate::job::summary::{Summarized, applicable, listed, short};
use crate::job::{Drawn, Page, Rows, Shown, terms};
use crate::runner::file_name;

/// The loops whose harmonic flows can be drawn, the eigenflows that can, and the loops that are drawn and listed.
const HARMONIC_FLOWS: usize = 6;
const EIGENFLOWS: usize = 4;
const LOOPS: usize = 20;
/// The colours of the arrows of the field, and of its three parts.
const FIELD_COLOUR: usize = 6;
const PART_COLOURS: [usize; 3] = [0, 5, 3];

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

fn next_steps(result: &FlowResult) -> Vec<Message> {
    let is_unstable = result.points.as_ref().is_some_and(|points| !points.topology.stable);
    let has_parts = result.points.is_some() && result.energy.is_some();
    applicable([
        (
            is_unstable,
            message!["Do not rely on the count of loops yet. Find a level stretch in the curve of the Betti number below, and pass a value from it as ", Setting::new("scale"), "."],
        ),
        (has_parts, "Switch the field off and its parts on, one at a time, to see where each is strong.".into()),
        (result.points.is_some() && !result.loops.is_empty(), "Check that each loop goes round a hole that you know, and not round a gap in the sampling.".into()),
        (result.graph.is_some(), "Select the nodes at either end of the arrows to see which send and which receive.".into()),
        (
            result.points.is_some() && result.smoothing.is_none(),
            message!["To study a field on these points, pass ", Setting::new("vector"), " or ", Setting::new("track"), "."],
        ),
    ])
}

fn report(
    result: &FlowResult,
    explorer: levelset_report::Cloud,
    shown: &Shown,
    mut curves: Vec<Curve>,
) -> Document {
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
        let number = Look::Colour(number).of(number.to_string());
        [
            number,
            length.into(),
            path.circulation.map(short).unwrap_or_default().into(),
            Look::Faint.of(through),
        ]
    };
    let loops = Table::new(
        ["Loop", "Length", "Circulation", "Through"],
        result.loops.iter().zip(1..=LOOPS).map(row),
    );
    let selections = result.loops.iter().take(LOOPS).map(|path| Selection::Rows(path.rows.clone()));
    let subtitle = match &result.graph {
        Some(graph) => format!("{} nodes and {} directed edges.", graph.nodes, result.rows),
        None => format!("{} points.", result.rows),
    };
    let page = Page {
        title: format!("Flow in {}", file_name(&result.data)),
        subtitle,
        picture: vec![explorer.into()],
        next: [next_steps(result), vec![shown.advice(false)]].concat(),
        key: Some(Block::section(
            "The shortest loops",
            [loops.with_word_columns([0, 3]).selecting(selections)],
        )),
        body: vec![Block::section("Diagnostics", [Figure::Curves(curves)])],
        terms: terms::FLOWS.into(),
    };
    page.around(result.summary())
}

/// The rows to draw, with those of the `arrows` and of the `loops`.
fn drawn_with(total: usize, arrows: &[usize], loops: &[FoundLoop]) -> Drawn {
    Drawn::new(
        total,
        &Vec::from_iter(loops.iter().take(LOOPS).map(|path| &path.rows[..]).chain([arrows])),
    )
}

/// What the arrows over a point cloud share.
struct Scene<'a> {
    input: &'a Cloud,
    fit: &'a FlowFit,
    space: Space<'a>,
    /// The first landmarks, which are evenly spread.
    arrows: &'a [usize],
}

impl Scene<'_> {
    /// A layer that is off, with one of the `vectors` at each arrow. Without a `usual` size they have their own.
    fn layer(
        &self,
        [name, caption]: [&str; 2],
        vectors: Matrix,
        usual: Option<f64>,
        colour: usize,
    ) -> Result<Layer> {
        let usual = usual.unwrap_or_else(|| usual_size(&vectors));
        let vectors = match &self.input.globe {
            Some(globe) => globe.select(self.arrows).east_north(vectors.view())?,
            None => vectors,
        };
        Ok(Layer::new(name, caption, self.space.arrows(self.arrows, vectors, usual, colour))
            .on(false))
    }

    fn of_flow(&self, flow: ArrayView1<f64>, cx: &Context) -> Result<Matrix> {
        let all = self.fit.helmholtzian.vectors(flow, cx)?;
        Ok(all.slice_move(ndarray::s![..self.arrows.len(), ..]))
    }

    fn parts(&self, field: &FieldFit) -> Result<Vec<Layer>> {
        let [gradient, curl, harmonic] = [&field.gradient, &field.curl, &field.harmonic]
            .map(|part| part.select(Axis(0), self.arrows));
        let (whole, energy) = (&gradient + &curl + &harmonic, field.energy);
        let usual = Some(usual_size(&whole));
        let caption = "The field is smoothed and filled in. Its parts are drawn to the same scale.";
        let mut layers = vec![self.layer(["field", caption], whole, usual, FIELD_COLOUR)?.on(true)];
        let parts = [
            ("gradient", energy.gradient, gradient),
            ("curl", energy.curl, curl),
            ("harmonic", energy.harmonic, harmonic),
        ];
        for ((name, share, vectors), colour) in
            parts.into_iter().zip(PART_COLOURS).filter(|own| own.0.1 > 0.0)
        {
            layers.push(self.layer(
                [&format!("{name}: {}", percent(share)), ""],
                vectors,
                usual,
                colour,
            )?);
        }
        Ok(layers)
    }

    fn harmonic_flows(&self, cx: &Context) -> Result<Vec<Layer>> {
        let flows = self.fit.loops.flows.iter().flat_map(|flows| flows.columns());
        let layer = |(flow, number): (_, usize)| {
            let name = format!("harmonic flow {number}");
            let caption = format!(
                "Harmonic flow {number} circulates round loop {number} and round no other."
            );
            self.layer([&name, &caption], self.of_flow(flow, cx)?, None, number)
        };
        flows.zip(1..=HARMONIC_FLOWS).map(layer).collect()
    }

    fn eigenflows(&self, cx: &Context) -> Result<Vec<Layer>> {
        let Some(spectrum) = &self.fit.spectrum else { return Ok(Vec::new()) };
        let layer = |k: usize| {
            let name = format!("eigenflow {}", k + 1);
            let caption = format!(
                "Eigenflow {} is a {} flow, with the eigenvalue {}.",
                k + 1,
                kind_name(spectrum.kinds[k]),
                short(spectrum.values[k])
            );
            self.layer(
                [&name, &caption],
                self.of_flow(spectrum.flows.column(k), cx)?,
                None,
                FIELD_COLOUR,
            )
        };
        (self.fit.helmholtzian.betti_1()..spectrum.values.len())
            .take(EIGENFLOWS)
            .map(layer)
            .collect()
    }
}

pub(super) fn of_points(
    result: &FlowResult,
    input: &Cloud,
    fit: &FlowFit,
    shown: &Shown,
    cx: &Context,
) -> Result<Document> {
    let (positions, loops) = (input.positions.view(), result.kept_loops(&input.rows));
    let arrows = &fit.landmarks[..fit.landmarks.len().min(MOST_ARROWS)];
    let drawn = drawn_with(positions.nrows(), arrows, &loops);
    let space = match positions.ncols() {
        _ if input.globe.is_some() => Space::map(positions, &input.names, drawn),
        ..=3 => Space::plain(positions, &input.names, drawn),
        _ => Space::principal(positions, &fit.landmarks, drawn),
    };
    let scene = Scene { input, fit, space, arrows };
    let (mut cloud, drawn) = (scene.space.cloud(), &scene.space.drawn);
    if let Some(field) = fit.field.as_ref().filter(|field| field.stands_out) {
        cloud.layers = scene.parts(field)?;
        cloud.colours.push(drawn.numbers("potential", |row| field.potential[row]));
        for (name, part) in
            [("gradient", &field.gradient), ("curl", &field.curl), ("harmonic", &field.harmonic)]
        {
            cloud.spare.push(drawn.numbers(&format!("size of the {name} part"), |row| {
                part.row(row).dot(&part.row(row)).sqrt()
            }));
        }
    }
    let paths = scene.space.loops(loops.iter().take(LOOPS).map(|path| &path.rows[..]));
    cloud.layers.push(Layer::new(
        "loops",
        "Each numbered loop is the shortest round its hole.",
        paths,
    ));
    cloud.layers.extend(scene.harmonic_flows(cx)?.into_iter().chain(scene.eigenflows(cx)?));
    let mut curves = Vec::from_iter(result.points.as_ref().map(betti_curve));
    curves.extend(result.points.as_ref().filter(|_| fit.spectrum.is_some()).map(spectrum_curve));
    Ok(report(result, shown.explorer(drawn, cloud), shown, curves))
}

pub(super) fn of_graph(
    result: &FlowResult,
    fit: Option<&GraphFlowFit>,
    embedded: &DirectedFit,
    nodes: &Rows,
    shown: &Shown,
) -> Result<Document> {
    let (pieces, loops) = (embedded.pieces.labels(), result.kept_loops(nodes));
    let mut busiest = Vec::from_iter((0..pieces.len()).filter(|&node| pieces[node] == 0));
    busiest.sort_by(|&a, &b| embedded.density[b].total_cmp(&embedded.density[a]));
    let arrows =
        Vec::from_iter(busiest.iter().copied().step_by(busiest.len().div_ceil(MOST_ARROWS)));
    // Each piece has coordinates of its own, so only the largest has a place.
    let mut places = embedded.coordinates.clone();
    (places.rows_mut().into_iter().zip(pieces))
        .filter(|own| *own.1 > 0)
        .for_each(|(mut place, _)| place.fill(f64::NAN));
    let axes = Vec::from_iter((1..=places.ncols()).map(|k| format!("y{k}")));
    let space = Space::plain(places.view(), &axes, drawn_with(pieces.len(), &arrows, &loops));
    let (mut cloud, drawn) = (space.cloud(), &space.drawn);
    cloud.caption = format!(
        "Nodes that are well connected lie together.{}",
        if result.pieces > 1 { " The largest piece is drawn." } else { "" }
    );
    cloud
        .colours
        .extend(fit.map(|fit| drawn.numbers("potential", |node| fit.parts.potential[node])));
    cloud
        .colours
        .push(drawn.numbers("log of the weight at the node", |node| embedded.density[node].ln()));
    let vectors = embedded.field.select(Axis(0), &arrows);
    let usual = usual_size(&vectors);
    let paths = loops
        .iter()
        .take(LOOPS)
        .map(|path| if pieces[path.rows[0]] == 0 { &path.rows[..] } else { &[] });
    cloud.layers = vec![
        Layer::new(
            "field",
            "Arrows point along the heavier direction of the edges.",
            space.arrows(&arrows, vectors, usual, FIELD_COLOUR),
        ),
        Layer::new(
            "loops",
            "The numbered loops are the shortest that no triangles fill.",
            space.loops(paths),
        )
        .on(false),
    ];
    let eigenvalues = embedded.eigenvalues.iter().zip(1..).map(|(&value, k)| [f64::from(k), value]);
    let labels =
        ["Spectrum", "coordinate", "eigenvalue", "Of the largest piece, without the zero."];
    let spectrum = Curve::new(labels, vec![("eigenvalue", eigenvalues.collect())]);
    Ok(report(result, shown.explorer(drawn, cloud), shown, vec![spectrum]))
}
