//! `levelset explain`.

use derive_setters::Setters;
use levelset_core::{Context, Error, Matrix, Result, Setting, element, message};
use levelset_explain::{Dictionary, Embedded, Explainer, Explanation, Function, Verdict};
use levelset_io::OutputFile;
use serde::{Deserialize, Serialize};

use super::input::Input;
use super::models::{Opened, Source, gaps, is_model, open_model, open_table};
use super::result::{ExplainResult, FORMAT, Inputs};
use super::{diffusion_coordinates, entries, page};
use crate::job::{DataOptions, Owner, PreparationOptions, ShownOptions, blamed, messages};
use crate::molecule::TrajectoryOptions;
use crate::runner::{Destination, Job, Outcome, Run};

/// What the functions' gradients must span.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Method {
    /// The data's tangent spaces.
    Tslasso,
    /// The gradients of an embedding: a given one, or else Diffusion Maps.
    ManifoldLasso,
}

const UNCONFIRMED: &str = "# These variables are only leads: they were not shown to explain the motion. See the report.\n";

/// Explains a table or a trajectory. `docs/explain.md` describes the files.
#[derive(Debug, Clone, Default, Setters)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct ExplainJob {
    /// A trajectory (XYZ, PDB, GRO, XTC, DCD, MD17's .npz), a table or an array.
    #[setters(skip)]
    data: levelset_io::Input,
    /// The candidates, separated by commas. For a molecule: bonds, torsions, quadruples, angles, lengths, distances, or
    /// one such as torsion_2_0_1_5. For any data: columns, a column, a formula, NAME=FORMULA, a .txt list of those, a table of
    /// values, an .onnx file or a model.json. By default bonds, or columns.
    #[cfg_attr(feature = "cli", arg(long, value_name = "LIST", allow_hyphen_values = true))]
    dictionary: Vec<levelset_io::Input>,
    /// This function is an angle, in radians unless a period is given.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME[=PERIOD]", value_parser = crate::request::values::period))]
    periodic: Vec<(String, f64)>,
    /// What to explain. By default it is the embedding if one is given, and otherwise the tangent spaces.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long))]
    method: Option<Method>,
    /// Explains these coordinates: a table with the data's rows, an .onnx encoder or a model.json.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    embedding: Option<levelset_io::Input>,
    /// Explains only these columns or outputs of the embedding.
    #[cfg_attr(feature = "cli", arg(long, value_delimiter = ',', value_name = "A,B"))]
    embedding_columns: Vec<String>,
    /// How the functions are selected.
    #[cfg_attr(feature = "cli", command(flatten))]
    settings: Explainer,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) preparation: PreparationOptions,
    /// How a trajectory is read.
    #[cfg_attr(feature = "cli", command(flatten))]
    trajectory: TrajectoryOptions,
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

impl ExplainJob {
    /// Explains a trajectory by its bonds, or a table by its columns, with TSLasso.
    pub fn new(data: impl Into<levelset_io::Input>) -> Self {
        Self { data: data.into(), ..Self::default() }
    }

    /// Declares that the function `name` is an angle with this `period`.
    #[must_use]
    pub fn with_periodic(mut self, name: impl Into<String>, period: f64) -> Self {
        self.periodic.push((name.into(), period));
        self
    }

    /// Standardising alone is left to the method, so that formulas keep their exact gradients.
    fn settings(&self) -> Explainer {
        let standardize = self.settings.standardize || self.preparation.standardize;
        self.settings
            .clone()
            .with_standardize(standardize && self.preparation.at_most_standardizes())
    }

    fn method(&self) -> Method {
        self.method.unwrap_or(if self.embedding.is_some() {
            Method::ManifoldLasso
        } else {
            Method::Tslasso
        })
    }

    fn embedding(&self, input: &Input, cx: &Context) -> Result<Option<Opened>> {
        let given = self.embedding.as_ref().map(|path| match is_model(path) {
            true => open_model(path, &self.embedding_columns, input, cx),
            false => open_table(path, &self.embedding_columns, input, cx),
        });
        given.transpose()
    }

    /// The data, without the rows that are dropped for a gap in it, its dictionary or its `embedding`.
    fn read(&self, cx: &Context) -> Result<Input<'_>> {
        let read = |gaps: &[usize]| {
            Input::read(
                &self.data,
                &self.reading.columns,
                &self.trajectory,
                self.reading.drop_incomplete,
                gaps,
                &self
                    .preparation
                    .clone()
                    .with_standardize(self.preparation.standardize || self.settings.standardize),
                cx,
            )
        };
        let input = read(&[])?;
        if !self.reading.drop_incomplete {
            return Ok(input);
        }
        let mut rows = entries::dictionary_gaps(&self.dictionary, &input, cx)?;
        if let Some(Opened { source: Source::Values(values), .. }) = self.embedding(&input, cx)? {
            rows.extend(gaps(values.view()));
        }
        if rows.is_empty() {
            return Ok(input);
        }
        input.rows.renumber(&mut rows);
        drop(input);
        read(&rows)
    }

    fn explain(
        &self,
        input: &Input,
        dictionary: &dyn Dictionary,
        given: Option<&Opened>,
        cx: &Context,
    ) -> Result<Explanation> {
        let (x, settings) = (
            input.features(),
            &self.settings().with_restarts(input.restarts(self.settings.lag.is_some())),
        );
        let diffuse = |dim: usize| match settings.standardize {
            true => diffusion_coordinates(page::standardized(x).view(), dim, settings.seed, cx),
            false => diffusion_coordinates(x, dim, settings.seed, cx),
        };
        let embedded = match given.map(|given| &given.source) {
            Some(Source::Exact(model)) => Embedded::Model(model.as_ref()),
            Some(Source::Values(values)) => Embedded::Coordinates(values.view()),
            None => Embedded::Computed(&diffuse),
        };
        let found = match self.method() {
            Method::Tslasso => settings.tslasso(x, dictionary, cx),
            Method::ManifoldLasso => settings.manifold_lasso(x, embedded, dictionary, cx),
        };
        found.map_err(|error| blamed(error, self.data.display()))
    }

    /// The values, at every row of the data, of the dictionary's functions with these `names`. It gives
    /// an explanation's variables for new rows. For a trajectory they must be functions of atoms.
    #[doc(hidden)]
    pub fn values(&self, names: &[String], cx: &Context) -> Result<Matrix> {
        let input = self.read(cx)?;
        // These names stand for themselves, whichever torsions the new frames would put forward.
        let named: Vec<_> = names.iter().map(levelset_io::Input::from).collect();
        let words = if input.molecule().is_some() { &named } else { &self.dictionary };
        let (dictionary, ..) = entries::dictionary(words, &input, cx)?;
        let place = |name: &String| {
            let own = |own: &Function| {
                own.name == *name && own.atoms.is_some() == input.molecule().is_some()
            };
            dictionary.functions().iter().position(own).ok_or_else(|| {
                Error::input(format!(
                    "'{name}' cannot be computed for new rows; give it as a formula or a model"
                ))
            })
        };
        let which: Vec<usize> = names.iter().map(place).collect::<Result<_>>()?;
        let x = input.features();
        let values = dictionary.values(x, &Vec::from_iter(0..x.nrows()), &which, cx)?;
        Ok(input.rows.spread(values))
    }
}

impl Job for ExplainJob {
    type Result = ExplainResult;

    const FILES: &[&str] = &["selected", "slow", "plumed.dat"];

    fn inputs(&self) -> Vec<&levelset_io::Input> {
        let beside =
            self.embedding.iter().chain(self.trajectory.frames.files()).chain(self.shown.files());
        beside.chain([&self.data]).collect()
    }

    fn check(&self) -> Result<()> {
        self.settings.check()?;
        self.preparation.refuse_distances()?;
        let fault = match (self.method, &self.embedding) {
            (Some(Method::Tslasso), Some(_)) => {
                let otherwise = message![", or use ", Setting::new("method").at("manifold-lasso")];
                message![
                    "TSLasso uses no embedding; leave out ",
                    Setting::new("embedding"),
                    otherwise.offered()
                ]
            }
            (_, None) if !self.embedding_columns.is_empty() => {
                message![Setting::new("embedding_columns"), " needs ", Setting::new("embedding")]
            }
            _ => return Ok(()),
        };
        Err(Error::input(fault))
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<ExplainResult>> {
        let input = self.read(cx)?;
        let (mut dictionary, notes, files) = entries::dictionary(&self.dictionary, &input, cx)?;
        run.protect(&files)?;
        for (name, period) in &self.periodic {
            dictionary = dictionary.with_period(name, *period)?;
        }
        let given = self.embedding(&input, cx)?;
        given.iter().try_for_each(|given| run.protect(&given.files_beside))?;
        let shown = self.shown.read(Owner::file(&self.data, &input.rows), None, cx)?;
        run.compute_on(&input.rows);
        let explanation = self.explain(&input, &dictionary, given.as_ref(), cx)?;

        let width = explanation.embedding.as_ref().map_or(0, |embedding| embedding.ncols());
        let stem = match &explanation.findings {
            findings if findings.slow.is_some() => "slow",
            findings if findings.is_by_regression() => "pc",
            _ => "diffusion",
        };
        let (coordinates, remarks) = given.map_or_else(
            || ((1..=width).map(|number| format!("{stem}_{number}")).collect(), Vec::new()),
            |given| (given.names, given.notes),
        );
        let molecule = input.molecule();
        let elements = molecule.iter().flat_map(|molecule| {
            let atoms = molecule.featurizer().atoms().iter().zip(molecule.elements());
            atoms.map(|(&atom, z)| (atom, element::symbol(z).to_owned()))
        });
        let result = ExplainResult {
            stamp: FORMAT.stamp(),
            method: self.method(),
            rows: input.features().nrows(),
            dropped_rows: input.rows.dropped().to_vec(),
            findings: explanation.findings.clone(),
            torsions: molecule.map_or_else(Vec::new, |molecule| molecule.torsions()),
            elements: elements.collect(),
            coordinates,
            notes: [input.notes.clone(), notes, messages(remarks)].concat(),
            settings: self.settings(),
            backend: cx.backend().name().to_owned(),
            inputs: Inputs {
                data: self.data.display().to_string(),
                features: if molecule.is_some() { Vec::new() } else { input.names.clone() },
                trajectory: molecule.map(|_| self.trajectory.clone()),
                dictionary: self
                    .dictionary
                    .iter()
                    .map(|entry| entry.display().to_string())
                    .collect(),
                periodic: self.periodic.clone(),
                embedding: self.embedding.as_ref().map(|path| path.display().to_string()),
            },
            files: Vec::new(),
        };
        let mut outcome = Outcome::new(result);
        if !run.wants_files {
            return Ok(outcome);
        }
        outcome.report =
            run.report(|| page::of(&outcome.result, &explanation, &input, &shown, cx))?;
        let selected = &explanation.findings.selected;
        if !selected.is_empty() {
            outcome.add(
                "selected",
                input
                    .rows
                    .table(selected.iter().map(|function| &function.name), explanation.values),
            );
        }
        if let Some(slow) = explanation.embedding.filter(|_| explanation.findings.slow.is_some()) {
            outcome.add("slow", input.rows.table(outcome.result.coordinates.clone(), slow));
        }
        if let Some(text) = molecule.and_then(|molecule| molecule.plumed_input(selected)) {
            // The file travels without the summary.
            let doubt =
                if explanation.findings.verdict == Verdict::Explained { "" } else { UNCONFIRMED };
            outcome.add("plumed.dat", OutputFile::bytes(format!("{doubt}{text}")));
        }
        Ok(outcome)
    }
}
