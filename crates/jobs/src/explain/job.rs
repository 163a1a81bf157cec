//! `levelset explain`.

use levelset_core::{Context, Error, Matrix, Message, Result, element};
use levelset_explain::{Dictionary, Embedded, Explainer, Explanation, Function};
use serde::{Deserialize, Serialize};

use super::input::Input;
use super::models::{Opened, Source, gaps, is_model, open_model, open_table};
use super::result::{ExplainResult, FORMAT, Inputs};
use super::{diffusion_coordinates, entries, page};
use crate::Destination;
use crate::job::{drop_incomplete_setter, start_reading};
use crate::molecule::TrajectoryOptions;

/// What the functions' gradients must span.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// The data's tangent spaces.
    Tslasso,
    /// The gradients of an embedding: a given one, or else Diffusion Maps.
    ManifoldLasso,
}

/// Explains a table or a trajectory. `docs/explain.md` describes the files.
#[derive(Debug, Clone)]
pub struct ExplainJob {
    data: levelset_io::Input,
    columns: Vec<String>,
    drop_incomplete: bool,
    trajectory: TrajectoryOptions,
    method: Option<Method>,
    dictionary: Vec<levelset_io::Input>,
    periodic: Vec<(String, f64)>,
    embedding: Option<levelset_io::Input>,
    embedding_columns: Vec<String>,
    settings: Explainer,
    destination: Option<Destination>,
}

impl ExplainJob {
    /// Explains a trajectory by its bonds, or a table by its columns, with TSLasso.
    pub fn new(data: impl Into<levelset_io::Input>) -> Self {
        Self {
            data: data.into(),
            columns: Vec::new(),
            drop_incomplete: false,
            trajectory: TrajectoryOptions::default(),
            method: None,
            dictionary: Vec::new(),
            periodic: Vec::new(),
            embedding: None,
            embedding_columns: Vec::new(),
            settings: Explainer::default(),
            destination: None,
        }
    }

    /// Takes these columns as the features. The others can still serve in the dictionary.
    #[must_use]
    pub fn with_columns(self, columns: Vec<String>) -> Self {
        Self { columns, ..self }
    }

    drop_incomplete_setter!(drop_incomplete);

    /// Reads a trajectory in this way.
    #[must_use]
    pub fn with_trajectory(self, trajectory: TrajectoryOptions) -> Self {
        Self { trajectory, ..self }
    }

    /// Uses this method. By default it is ManifoldLasso if an embedding is given.
    #[must_use]
    pub fn with_method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// The candidates, as `--dictionary` takes them: families, columns, formulas and files.
    #[must_use]
    pub fn with_dictionary(
        self,
        entries: impl IntoIterator<Item = impl Into<levelset_io::Input>>,
    ) -> Self {
        Self { dictionary: entries.into_iter().map(Into::into).collect(), ..self }
    }

    /// Declares that the function `name` is an angle with this `period`.
    #[must_use]
    pub fn with_periodic(mut self, name: impl Into<String>, period: f64) -> Self {
        self.periodic.push((name.into(), period));
        self
    }

    /// Explains this table of coordinates, `model.json` or `.onnx` encoder.
    #[must_use]
    pub fn with_embedding(self, input: impl Into<levelset_io::Input>) -> Self {
        Self { embedding: Some(input.into()), ..self }
    }

    /// Explains only these columns or outputs of the embedding.
    #[must_use]
    pub fn with_embedding_columns(self, embedding_columns: Vec<String>) -> Self {
        Self { embedding_columns, ..self }
    }

    /// Uses these settings.
    #[must_use]
    pub fn with_settings(self, settings: Explainer) -> Self {
        Self { settings, ..self }
    }

    /// Writes the results there.
    #[must_use]
    pub fn with_destination(self, destination: Destination) -> Self {
        Self { destination: Some(destination), ..self }
    }

    fn method(&self) -> Result<Method> {
        match (self.method, &self.embedding) {
            (Some(Method::Tslasso), Some(_)) => Err(Error::input(
                "TSLasso uses no embedding; leave out --embedding, or use --method manifold-lasso",
            )),
            (_, Some(_)) => Ok(Method::ManifoldLasso),
            _ if !self.embedding_columns.is_empty() => {
                Err(Error::input("--embedding-columns needs --embedding"))
            }
            (method, None) => Ok(method.unwrap_or(Method::Tslasso)),
        }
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
            Input::read(&self.data, &self.columns, &self.trajectory, self.drop_incomplete, gaps, cx)
        };
        let input = read(&[])?;
        if !self.drop_incomplete {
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
        let (x, settings) = (input.features(), &self.settings);
        let diffuse = |dim: usize| match settings.standardize {
            true => diffusion_coordinates(page::standardized(x).view(), dim, settings.seed, cx),
            false => diffusion_coordinates(x, dim, settings.seed, cx),
        };
        let embedded = match given.map(|given| &given.source) {
            Some(Source::Exact(model)) => Embedded::Model(model.as_ref()),
            Some(Source::Values(values)) => Embedded::Coordinates(values.view()),
            None => Embedded::Computed(&diffuse),
        };
        let found = match self.method()? {
            Method::Tslasso => settings.tslasso(x, dictionary, cx),
            Method::ManifoldLasso => settings.manifold_lasso(x, embedded, dictionary, cx),
        };
        found.map_err(|error| match input.rows.renumbered(error) {
            error @ Error::Parameter { .. } => error,
            error => error.within(self.data.display()),
        })
    }

    /// The values, at every row of the data, of the dictionary's functions with these `names`. It gives
    /// an explanation's variables for new rows. For a trajectory they must be functions of atoms.
    #[doc(hidden)]
    pub fn values(&self, names: &[String], cx: &Context) -> Result<Matrix> {
        start_reading(cx)?;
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
        Ok(input.rows.spread(values.view()).into_owned())
    }

    /// Reads, explains and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<ExplainResult> {
        self.settings.check()?;
        let method = self.method()?;
        let read = [&self.data].into_iter().chain(&self.embedding).chain(&self.trajectory.topology);
        let mut output =
            Destination::prepare(self.destination.as_ref(), read, &["selected", "plumed.dat"])?;
        start_reading(cx)?;
        let input = self.read(cx)?;
        let (mut dictionary, notes, files) = entries::dictionary(&self.dictionary, &input, cx)?;
        output.protect(&files)?;
        for (name, period) in &self.periodic {
            dictionary = dictionary.with_period(name, *period)?;
        }
        let given = self.embedding(&input, cx)?;
        given.iter().try_for_each(|given| output.protect(&given.files_beside))?;
        let explanation = self.explain(&input, &dictionary, given.as_ref(), cx)?;

        let width = explanation.embedding.as_ref().map_or(0, |embedding| embedding.ncols());
        let (coordinates, remarks) = given.map_or_else(
            || ((1..=width).map(|number| format!("diffusion_{number}")).collect(), Vec::new()),
            |given| (given.names, given.notes),
        );
        let molecule = input.molecule();
        let elements = molecule.iter().flat_map(|molecule| {
            let atoms = molecule.featurizer().atoms().iter().zip(molecule.elements());
            atoms.map(|(&atom, z)| (atom, element::symbol(z).to_owned()))
        });
        let mut result = ExplainResult {
            stamp: FORMAT.stamp(),
            method,
            rows: input.features().nrows(),
            dropped_rows: input.rows.dropped().to_vec(),
            findings: explanation.findings.clone(),
            torsions: molecule.map_or_else(Vec::new, |molecule| molecule.torsions()),
            elements: elements.collect(),
            coordinates,
            notes: [input.notes.clone(), notes, remarks]
                .concat()
                .iter()
                .map(Message::from)
                .collect(),
            settings: self.settings.clone(),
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
        let Some(to) = &self.destination else { return Ok(result) };

        let selected = &result.findings.selected;
        let names: Vec<String> = selected.iter().map(|function| function.name.clone()).collect();
        if !names.is_empty() {
            input.rows.write(
                &mut output,
                &to.table("selected"),
                &names,
                explanation.values.view(),
            )?;
        }
        if let Some(text) = input.molecule().and_then(|molecule| molecule.plumed_input(selected)) {
            output.text(&to.file("plumed.dat"), &text)?;
        }
        result.files = to.files(&output);
        let notes = to
            .save(output, &result, || page::of(&result, &explanation, &input, cx), cx)?
            .record(&mut result.stamp);
        result.notes.extend(notes);
        Ok(result)
    }
}
