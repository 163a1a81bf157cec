//! `levelset flow`, on points.

use std::path::Path;

use levelset_core::{Context, Event, Matrix, Result, View};
use levelset_flow::{FlowAnalysis, FlowFit, FlowKind, Loop};
use levelset_io::Output;
use ndarray::{Axis, s};

use super::input::{Input, Source, Time};
use super::page;
use super::result::{CloudFindings, FlowResult, FoundLoop};
use crate::Destination;
use crate::job::{Rows, drop_incomplete_setter, start_reading};

/// The loops whose harmonic flows are written.
const MOST_FLOWS: usize = 20;

/// Finds the loops of a file of points, and splits a field on them into its parts.
#[derive(Debug, Clone)]
pub struct FlowJob {
    source: Source,
    settings: FlowAnalysis,
    eigenflows: bool,
    destination: Option<Destination>,
}

/// A table that is put together from groups of columns.
#[derive(Default)]
pub(super) struct Columns {
    names: Vec<String>,
    groups: Vec<Matrix>,
}

impl Columns {
    pub(super) fn add(&mut self, name: &str, values: impl IntoIterator<Item = f64>) {
        self.names.push(name.into());
        self.groups.push(ndarray::Array1::from_iter(values).insert_axis(Axis(1)));
    }

    /// Columns called `stem_axis`.
    pub(super) fn add_vectors(&mut self, stem: &str, axes: &[String], vectors: Matrix) {
        self.names.extend(axes.iter().map(|axis| format!("{stem}_{axis}")));
        self.groups.push(vectors);
    }

    pub(super) fn write(self, output: &mut Output, path: &Path, rows: &Rows) -> Result<()> {
        let count = self.groups.first().map_or(0, Matrix::nrows);
        let (mut table, mut first) = (Matrix::zeros((count, self.names.len())), 0);
        for group in self.groups {
            table.slice_mut(s![.., first..first + group.ncols()]).assign(&group);
            first += group.ncols();
        }
        rows.write(output, path, &self.names, table.view())
    }
}

impl FlowJob {
    /// Takes every column of numbers in `data` as a position, with no field and the default settings.
    pub fn new(data: impl Into<levelset_io::Input>) -> Self {
        let source = Source { input: data.into(), ..Source::default() };
        Self { source, settings: FlowAnalysis::default(), eigenflows: false, destination: None }
    }

    /// Looks for the positions among these columns only.
    #[must_use]
    pub fn with_columns(mut self, columns: Vec<String>) -> Self {
        self.source.columns = columns;
        self
    }

    /// Takes these columns as the positions. By default they are all that have no other role.
    #[must_use]
    pub fn with_position(mut self, columns: Vec<String>) -> Self {
        self.source.position = columns;
        self
    }

    /// Takes these columns as the field, in the order of the positions. Missing vectors are filled in.
    #[must_use]
    pub fn with_vector(mut self, columns: Vec<String>) -> Self {
        self.source.vector = columns;
        self
    }

    /// Takes the velocities of trajectories as the field. This column names each row's trajectory.
    #[must_use]
    pub fn with_track(mut self, column: impl Into<String>) -> Self {
        self.source.track = Some(column.into());
        self
    }

    /// Orders each track by this column of numbers or dates, or with `None` by its rows. By default
    /// it looks for a column with a name such as `time`.
    #[must_use]
    pub fn with_time(mut self, column: Option<String>) -> Self {
        self.source.time = column.map_or(Time::RowOrder, Time::Column);
        self
    }

    /// Reads positions as degrees of longitude and latitude, and vectors as east and north. By default the names of
    /// the positions decide.
    #[must_use]
    pub fn with_lon_lat(mut self, lon_lat: bool) -> Self {
        self.source.lon_lat = Some(lon_lat);
        self
    }

    drop_incomplete_setter!(source.drop_incomplete);

    /// Also writes the eigenflows, as vectors at every row.
    #[must_use]
    pub fn with_eigenflows(mut self, eigenflows: bool) -> Self {
        self.eigenflows = eigenflows;
        self
    }

    /// Uses these settings.
    #[must_use]
    pub fn with_settings(mut self, settings: FlowAnalysis) -> Self {
        self.settings = settings;
        self
    }

    /// Writes the results there.
    #[must_use]
    pub fn with_destination(mut self, destination: Destination) -> Self {
        self.destination = Some(destination);
        self
    }

    /// Reads, analyses and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<FlowResult> {
        self.settings.check()?;
        let files = ["field", "harmonic", "eigenflows", "loops"];
        let mut output =
            Destination::prepare(self.destination.as_ref(), [&self.source.input], &files)?;
        start_reading(cx)?;
        let input = self.source.read(cx)?;
        let vectors = input.vectors.as_ref().map(|vectors| vectors.view());
        let fit = match vectors.zip(input.tracks.as_ref()) {
            Some((vectors, tracks)) => {
                self.settings.fit_tracks(input.points(), vectors, tracks, cx)
            }
            None => self.settings.fit(input.points(), vectors, cx),
        };
        let fit = fit.map_err(|error| input.blame(error))?;
        let mut result = self.result(&input, &fit, cx);
        let Some(to) = &self.destination else { return Ok(result) };

        cx.step(Event::new("writing", 0, 1))?;
        for (stem, table) in self.tables(&input, &fit, cx)? {
            table.write(&mut output, &to.table(stem), &input.rows)?;
        }
        if !result.loops.is_empty() {
            loop_table(&result, &input).write(&mut output, &to.table("loops"), &Rows::default())?;
        }
        result.files = to.files(&output);
        let notes = to
            .save(output, &result, || page::of_points(&result, &input, &fit, cx), cx)?
            .record(&mut result.stamp);
        result.notes.extend(notes);
        Ok(result)
    }

    fn result(&self, input: &Input, fit: &FlowFit, cx: &Context) -> FlowResult {
        let (source, field, operator) = (&self.source, fit.field.as_ref(), &fit.helmholtzian);
        let found_field = field.filter(|field| field.stands_out);
        let (rows, notes) = (input.positions.nrows(), input.notes.clone());
        let mut result = FlowResult::new(source.input.name(), rows, Some(operator), notes, cx);
        result.dropped_rows = input.rows.dropped().to_vec();
        let found = |(k, path): (usize, &Loop)| {
            let rows: Vec<usize> = path.nodes.iter().map(|&node| fit.landmarks[node]).collect();
            FoundLoop {
                length: input.globe.as_ref().map_or(path.length, |globe| globe.perimeter(&rows)),
                circulation: found_field.map(|field| field.circulations[k]),
                rows: rows.into_iter().map(|row| input.rows.in_file(row)).collect(),
                nodes: Vec::new(),
            }
        };
        let spectrum = fit.spectrum.as_ref();
        let eigenvalues = spectrum.map_or_else(Vec::new, |spectrum| spectrum.values.clone());
        result.loops = fit.loops.loops.iter().enumerate().map(found).collect();
        result.shortest = fit.loops.shortest;
        result.energy = found_field.map(|field| field.energy);
        result.smoothing = field.map(|field| field.smoothing.clone());
        result.points = Some(CloudFindings {
            position: input.names.clone(),
            vector: source.vector.clone(),
            track: source.track.clone(),
            time: input.time.clone(),
            lon_lat: input.globe.is_some(),
            dominant_column: (input.globe.is_none() && source.position.is_empty())
                .then(|| crate::DominantColumn::of(input.positions.view().into(), &input.names))
                .flatten(),
            spectrum_landmarks: fit.spectrum_landmarks,
            landmarks: fit.landmarks.len(),
            resolution: fit.resolution,
            intrinsic_dim: fit.intrinsic_dim,
            topology: fit.topology.clone(),
            eigenvalue_gap: eigenvalues.get(operator.betti_1()).copied(),
            eigenvalues,
            eigenvalue_kinds: spectrum.map_or_else(Vec::new, |spectrum| spectrum.kinds.clone()),
            converged: spectrum.is_none_or(|spectrum| spectrum.converged),
            constants: operator.constants(),
            residual: field.map(|field| field.residual),
            settings: self.settings.clone(),
        });
        result
    }

    /// The tables that have a row for each of the input's.
    fn tables(&self, input: &Input, fit: &FlowFit, cx: &Context) -> Result<Vec<(&str, Columns)>> {
        let compass = ["east", "north"].map(String::from);
        let axes = if input.globe.is_some() { &compass[..] } else { &input.names };
        let mut field = Columns::default();
        if let Some(parts) = &fit.field {
            let whole = &parts.gradient + &parts.curl + &parts.harmonic;
            field.add_vectors("field", axes, input.components(whole)?);
            let named = [
                ("gradient", &parts.gradient),
                ("curl", &parts.curl),
                ("harmonic", &parts.harmonic),
            ];
            for (name, part) in named {
                field.add_vectors(name, axes, input.components(part.clone())?);
            }
            field.add("potential", parts.potential.iter().copied());
        }
        let (nearest, pieces) = (fit.nearest.iter(), fit.helmholtzian.pieces().labels());
        field.add(
            "landmark",
            nearest.clone().map(|&k| input.rows.in_file(fit.landmarks[k as usize]) as f64),
        );
        field.add("piece", nearest.map(|&k| pieces[k as usize].into()));
        let mut tables = vec![("field", field)];

        let as_vectors = |stem: &str, flows: View| -> Result<Columns> {
            let mut table = Columns::default();
            for (flow, number) in flows.columns().into_iter().zip(1..) {
                let vectors = input.components(fit.vectors(input.points(), flow, cx)?)?;
                table.add_vectors(&format!("{stem}{number}"), axes, vectors);
            }
            Ok(table)
        };
        if let Some(flows) = fit.loops.flows.as_ref().filter(|flows| !flows.is_empty()) {
            let first = flows.slice(s![.., ..flows.ncols().min(MOST_FLOWS)]);
            tables.push(("harmonic", as_vectors("loop", first)?));
        }
        if let Some(spectrum) = fit.spectrum.as_ref().filter(|_| self.eigenflows) {
            let zeros = spectrum.kinds.iter().filter(|&&kind| kind == FlowKind::Harmonic).count();
            tables.push(("eigenflows", as_vectors("flow", spectrum.flows.slice(s![.., zeros..]))?));
        }
        Ok(tables)
    }
}

/// A row for each point of each loop.
fn loop_table(result: &FlowResult, input: &Input) -> Columns {
    let (numbers, rows): (Vec<f64>, Vec<usize>) = (result.loops.iter().zip(1..))
        .flat_map(|(path, number)| path.rows.iter().map(move |&row| (f64::from(number), row)))
        .unzip();
    let mut table = Columns::default();
    table.add("loop", numbers);
    table.add("row", rows.iter().map(|&row| row as f64));
    for (name, column) in input.names.iter().zip(input.positions.columns()) {
        table.add(name, rows.iter().map(|&row| column[input.rows.among_kept(row)]));
    }
    table
}
