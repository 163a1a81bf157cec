//! What the user knows: the models, and the factors that each depends on.

use std::collections::BTreeSet;

use levelset_core::{Error, Result, TrainedModel};

use crate::table::strings;
use crate::{DependencyTable, Model, TableRow};

/// The factors to recover, and the trained models to recover them from.
#[derive(Debug, Clone)]
pub struct Tasks {
    pub(crate) factors: Vec<String>,
    pub(crate) tasks: Vec<Task>,
}

/// One row of the dependency table: a model or some of its outputs, and the factors behind them.
#[derive(Debug, Clone)]
pub struct Task {
    pub(crate) name: String,
    pub(crate) model: Model,
    pub(crate) columns: Option<Vec<usize>>,
    pub(crate) reading: Reading,
    depends_on: Vec<String>,
    unknown: Vec<String>,
}

/// What a task's output columns mean.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reading {
    /// Probabilities and log-probabilities are recognised as classes, and many other columns as an
    /// embedding. The rest are values.
    #[default]
    Auto,
    /// Each column is a measurement of its own.
    Values,
    /// Probabilities, log-probabilities or logits of classes, from lowest to highest.
    OrderedClasses,
    /// Probabilities, log-probabilities or logits of classes in no known order.
    Classes,
    /// The coordinates of one embedding or hidden layer, which are condensed to a few.
    Embedding,
}

impl Tasks {
    /// These factors, with no tasks yet.
    pub fn new(factors: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { factors: strings(factors), tasks: Vec::new() }
    }

    /// These `models` with no table, so that the factors and the table are to be found.
    pub fn without_table(models: impl IntoIterator<Item = Model>) -> Self {
        let tasks = models.into_iter().map(|model| Task::new(model, [""; 0])).collect();
        Self { factors: Vec::new(), tasks }
    }

    /// Adds a row to the table.
    #[must_use]
    pub fn with(mut self, task: Task) -> Self {
        self.tasks.push(task);
        self
    }

    /// The table as given, with one row per task.
    pub fn table(&self) -> DependencyTable {
        let row = |task: &Task| TableRow {
            name: task.name.clone(),
            depends_on: task.depends_on.clone(),
            unknown: task.unknown.clone(),
            is_embedding: task.reading == Reading::Embedding,
        };
        DependencyTable {
            factors: self.factors.clone(),
            rows: self.tasks.iter().map(row).collect(),
        }
    }
}

impl Task {
    /// Every output of `model` depends on these factors, and on no other.
    pub fn new(model: Model, depends_on: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let (name, depends_on) = (model.name().to_owned(), strings(depends_on));
        Self { name, model, columns: None, reading: Reading::Auto, depends_on, unknown: Vec::new() }
    }

    /// Leaves it to the outputs to say whether it depends on these `factors`.
    #[must_use]
    pub fn with_unknown(mut self, factors: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.unknown = strings(factors);
        self
    }

    /// Calls the row something other than its model.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Uses only these output columns, in this order.
    #[must_use]
    pub fn with_columns(mut self, columns: impl IntoIterator<Item = usize>) -> Self {
        self.columns = Some(columns.into_iter().collect());
        self
    }

    /// Says what the columns mean.
    #[must_use]
    pub fn with_reading(mut self, reading: Reading) -> Self {
        self.reading = reading;
        self
    }

    pub(crate) fn checked_columns(&self) -> Result<Vec<usize>> {
        let width = self.model.output_dim();
        let columns = self.columns.clone().unwrap_or_else(|| (0..width).collect());
        let classes = matches!(self.reading, Reading::Classes | Reading::OrderedClasses);
        let fault = if let Some(column) = columns.iter().find(|&&column| column >= width) {
            format!("there is no output {column}; the model has {width}, counted from 0")
        } else if columns.iter().collect::<BTreeSet<_>>().len() < columns.len() {
            "an output is named twice; name each once".to_owned()
        } else if columns.is_empty() || (classes && columns.len() < 2) {
            "too few output columns; name at least one, or two for classes".to_owned()
        } else {
            return Ok(columns);
        };
        Err(Error::input(fault).within(&self.name))
    }
}
