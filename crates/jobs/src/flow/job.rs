//! `levelset flow`, on points.

use derive_setters::Setters;
use levelset_core::{Context, Matrix, Result, View, Within};
use levelset_flow::{FlowAnalysis, FlowFit, FlowKind, Loop};
use levelset_io::{Input, OutputFile};
use ndarray::{Axis, s};

use super::input::Cloud;
use super::page;
use super::result::{CloudFindings, FlowResult, FoundLoop};
use crate::job::{DataOptions, Owner, Rows, ShownOptions};
use crate::runner::{Destination, Job, Outcome, Run};

/// The loops whose harmonic flows are written.
const MOST_FLOWS: usize = 20;

/// Finds the loops of a file of points, and splits a field on them into its parts.
#[derive(Debug, Clone, Default, Setters)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct FlowJob {
    /// The points, as a table or an array, or the edges of a graph.
    #[setters(skip)]
    pub(crate) data: Input,
    /// The columns of the positions. By default they are all that have no other role.
    #[cfg_attr(
        feature = "cli",
        arg(long, value_delimiter = ',', value_name = "X,Y", help_heading = "Points")
    )]
    pub(crate) position: Vec<String>,
    /// The columns of a vector at each point, in the order of the positions. Missing vectors are filled in.
    #[cfg_attr(
        feature = "cli",
        arg(long, value_delimiter = ',', value_name = "U,V", help_heading = "Points")
    )]
    pub(crate) vector: Vec<String>,
    /// The column that names each row's trajectory. The velocities are the field.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "COLUMN", help_heading = "Points"))]
    pub(crate) track: Option<String>,
    /// The column of numbers or dates that orders a track. By default, one called time, step, date or the like.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "COLUMN", help_heading = "Points"))]
    pub(crate) time: Option<String>,
    /// Takes each track's rows in file order, one unit of time apart.
    #[cfg_attr(feature = "cli", arg(long, help_heading = "Points"))]
    pub(crate) no_time: bool,
    /// Positions are degrees of longitude and latitude, vectors are east and north, and lengths are km. By default
    /// the names of the positions decide.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, help_heading = "Points"))]
    pub(crate) lon_lat: Option<bool>,
    /// Also writes the eigenflows, as vectors at every row.
    #[cfg_attr(feature = "cli", arg(long, help_heading = "Points"))]
    pub(crate) eigenflows: bool,
    /// How the loops are found and the field is split.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) settings: FlowAnalysis,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) preparation: crate::job::PreparationOptions,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) reading: DataOptions,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) shown: ShownOptions,
    /// Where the results are written.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) destination: Destination,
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

    pub(super) fn table(self, rows: &Rows) -> OutputFile {
        let count = self.groups.first().map_or(0, Matrix::nrows);
        let (mut table, mut first) = (Matrix::zeros((count, self.names.len())), 0);
        for group in self.groups {
            table.slice_mut(s![.., first..first + group.ncols()]).assign(&group);
            first += group.ncols();
        }
        rows.table(self.names, table)
    }
}

impl Job for FlowJob {
    type Result = FlowResult;

    const FILES: &[&str] = &["field", "harmonic", "eigenflows", "loops"];

    fn inputs(&self) -> Vec<&Input> {
        self.shown.files().chain([&self.data]).collect()
    }

    fn check(&self) -> Result<()> {
        self.settings.check().and_then(|()| self.check_roles())
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<FlowResult>> {
        let input = self.read(cx)?;
        let shown = self.shown.read(Owner::file(&self.data, &input.rows), None, cx)?;
        run.compute_on(&input.rows);
        let vectors = input.vectors.as_ref().map(|vectors| vectors.view());
        let fit = match vectors.zip(input.tracks.as_ref()) {
            Some((vectors, tracks)) => {
                self.settings.fit_tracks(input.points(), vectors, tracks, cx)
            }
            None => self.settings.fit(input.points(), vectors, cx),
        };
        let fit = fit.within(self.data.display())?;
        let result = self.result(&input, &fit, cx);
        let mut outcome = Outcome::new(result);
        if !run.wants_files {
            return Ok(outcome);
        }
        outcome.report =
            run.report(|| page::of_points(&outcome.result, &input, &fit, &shown, cx))?;
        for (stem, columns) in self.tables(&input, &fit, cx)? {
            outcome.add(stem, columns.table(&input.rows));
        }
        if !outcome.result.loops.is_empty() {
            outcome.add("loops", loop_table(&outcome.result, &input).table(&Rows::default()));
        }
        Ok(outcome)
    }
}

impl FlowJob {
    /// Takes every column of numbers in `data` as a position, with no field and the default settings.
    pub fn new(data: impl Into<Input>) -> Self {
        Self { data: data.into(), ..Self::default() }
    }

    fn result(&self, input: &Cloud, fit: &FlowFit, cx: &Context) -> FlowResult {
        let (field, operator) = (fit.field.as_ref(), &fit.helmholtzian);
        let found_field = field.filter(|field| field.stands_out);
        let (rows, notes) = (input.positions.nrows(), input.notes.clone());
        let mut result = FlowResult::new(self.data.name(), rows, Some(operator), notes, cx);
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
            vector: self.vector.clone(),
            track: self.track.clone(),
            time: input.time.clone(),
            lon_lat: input.globe.is_some(),
            dominant_column: (input.globe.is_none() && self.position.is_empty())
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
    fn tables(&self, input: &Cloud, fit: &FlowFit, cx: &Context) -> Result<Vec<(&str, Columns)>> {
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
fn loop_table(result: &FlowResult, input: &Cloud) -> Columns {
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
