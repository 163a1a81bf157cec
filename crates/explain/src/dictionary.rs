//! The candidate functions.

use std::sync::Arc;

use derive_setters::Setters;
use levelset_core::batch::{check_shape, check_width, first_non_finite};
use levelset_core::{
    Context, Differentiable, Error, Matrix, Result, Row, View, Within, find_name, message,
};
use levelset_models::Formula;
use ndarray::{Array3, Axis};

/// One function of a [`Dictionary`].
#[derive(Debug, Clone, PartialEq, Setters)]
#[non_exhaustive]
#[setters(prefix = "with_", generate = false)]
pub struct Function {
    /// What results call it.
    pub name: String,
    /// Its period, if it is an angle.
    #[setters(generate, into)]
    pub period: Option<f64>,
    /// Whether the dictionary gives its gradient. Otherwise slopes are fitted to its values.
    #[setters(generate, rename = "with_gradient")]
    pub has_gradient: bool,
    /// For a molecule, the 4 atoms of a torsion, the 3 of an angle or the 2 of a distance.
    pub atoms: Option<Vec<usize>>,
    /// Whether it is known to take no part in the dictionary's [`motions`](Dictionary::motions).
    pub stiff: bool,
    /// Whether it is known to be one of them, however little or seldom it changes.
    pub is_motion: bool,
    /// The parts of its period after each of which the data is in the same state: 3 for a methyl group.
    pub symmetry: usize,
    /// Whether it wins a tie with near-copies and equivalent functions, as a torsion along bonds does.
    pub preferred: bool,
}

impl Function {
    /// A function that is known by its values.
    pub fn new(name: impl Into<String>) -> Self {
        let (period, has_gradient, atoms, stiff, is_motion, preferred) = Default::default();
        Self {
            name: name.into(),
            period,
            has_gradient,
            atoms,
            stiff,
            is_motion,
            symmetry: 1,
            preferred,
        }
    }
}

/// Functions of the rows of one data set. `rows` index `data`, and `which` index the functions.
pub trait Dictionary: Send + Sync {
    /// The functions, in order.
    fn functions(&self) -> &[Function];

    /// Their values, as `(rows, which)`.
    fn values(&self, data: View, rows: &[usize], which: &[usize], cx: &Context) -> Result<Matrix>;

    /// Their gradients with respect to the data's columns, as `(rows, which, columns)`. It is asked
    /// only about functions that have one.
    fn gradients(
        &self,
        data: View,
        rows: &[usize],
        which: &[usize],
        cx: &Context,
    ) -> Result<Array3<f64>> {
        let _ = (data, rows, which, cx);
        Err(Error::input("the dictionary promises gradients, but does not implement `gradients`"))
    }

    /// The number of large motions, if the dictionary can count them, as that of a molecule counts
    /// its rotors. It is then the default dimension.
    fn motions(&self) -> Option<usize> {
        None
    }

    /// The features of every row in which slow motions are to be sought, if those are not the data's own.
    fn kinetic_features(&self, cx: &Context) -> Result<Option<Matrix>> {
        let _ = cx;
        Ok(None)
    }
}

/// Values that have the right shape and are finite.
pub(crate) fn checked_values(
    dictionary: &dyn Dictionary,
    data: View,
    rows: &[usize],
    which: &[usize],
    cx: &Context,
) -> Result<Matrix> {
    let values = dictionary.values(data, rows, which, &cx.silent())?;
    check_shape("the dictionary's array of values", values.dim(), (rows.len(), which.len()))?;
    let Some((i, j)) = first_non_finite(values.view()) else { return Ok(values) };
    let (name, value) = (&dictionary.functions()[which[j]].name, values[[i, j]]);
    Err(Error::input(message![
        "the function '{name}' is {value} at row ",
        Row(rows[i]),
        " (counting from 0); remove that row, or the function"
    ]))
}

enum Part<'a> {
    Columns(Vec<usize>),
    Values(Matrix),
    Model(Arc<dyn Differentiable>),
    Other(Box<dyn Dictionary + 'a>),
}

/// A dictionary that is put together from columns, formulas, models, values and other dictionaries.
#[derive(Default)]
pub struct Functions<'a> {
    functions: Vec<Function>,
    /// Each with the index of its first function.
    parts: Vec<(usize, Part<'a>)>,
}

impl std::fmt::Debug for Functions<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(&self.functions).finish()
    }
}

impl<'a> Functions<'a> {
    fn with_part(mut self, names: &[impl AsRef<str>], part: Part<'a>) -> Self {
        let exact = !matches!(part, Part::Values(_));
        if !names.is_empty() {
            self.parts.push((self.functions.len(), part));
        }
        let function = |name: &str| Function::new(name).with_gradient(exact);
        self.functions.extend(names.iter().map(|name| function(name.as_ref())));
        self
    }

    /// Adds the data's own column number `column`.
    #[must_use]
    pub fn with_column(mut self, name: &str, column: usize) -> Self {
        let Some((_, Part::Columns(columns))) = self.parts.last_mut() else {
            return self.with_part(&[name], Part::Columns(vec![column]));
        };
        columns.push(column);
        self.functions.push(Function::new(name).with_gradient(true));
        self
    }

    /// Adds a [`Formula`] over the data's `columns`, named by its text.
    ///
    /// # Errors
    /// For bad syntax or an unknown name, with its position.
    pub fn with_formula(self, text: &str, columns: &[String]) -> Result<Self> {
        self.with_model(&[text], Arc::new(Formula::parse(text, columns)?))
    }

    /// Adds each output of a model that reads the data's rows: a closure, an ONNX file, a fit.
    ///
    /// # Errors
    /// Unless there is one name for each output.
    pub fn with_model(
        self,
        names: &[impl AsRef<str>],
        model: Arc<dyn Differentiable>,
    ) -> Result<Self> {
        check_names(names.len(), model.output_dim())?;
        Ok(self.with_part(names, Part::Model(model)))
    }

    /// Adds functions that are known only by their `values`, one row for each row of the data.
    ///
    /// # Errors
    /// Unless there is one name for each column.
    pub fn with_values(self, names: &[impl AsRef<str>], values: Matrix) -> Result<Self> {
        check_names(names.len(), values.ncols())?;
        Ok(self.with_part(names, Part::Values(values)))
    }

    /// Adds all the functions of another dictionary.
    #[must_use]
    pub fn with_dictionary(mut self, other: impl Dictionary + 'a) -> Self {
        let first = self.functions.len();
        self.functions.extend_from_slice(other.functions());
        self.parts.push((first, Part::Other(Box::new(other))));
        self
    }

    /// Declares that the function `name` is an angle with this `period`.
    ///
    /// # Errors
    /// If there is no such function.
    pub fn with_period(mut self, name: &str, period: f64) -> Result<Self> {
        let names: Vec<String> = self.functions.iter().map(|f| f.name.clone()).collect();
        let index = find_name(&names, name).ok_or_else(|| {
            Error::parameter("the periodic function", format!("'{name}'"), "in the dictionary")
        })?;
        self.functions[index].period = Some(period);
        Ok(self)
    }

    /// Splits `which` into runs within one part: the part, the run's place, and the part's own indices.
    fn runs(&self, which: &[usize]) -> Result<Vec<(&Part<'a>, usize, Vec<usize>)>> {
        check_indices("a function", which, self.functions.len())?;
        let part = |j: usize| self.parts.partition_point(|(first, _)| *first <= j) - 1;
        let mut place = 0;
        let runs = which.chunk_by(|&j, &k| part(j) == part(k)).map(|run| {
            let (first, part) = &self.parts[part(run[0])];
            place += run.len();
            (part, place - run.len(), run.iter().map(|j| j - first).collect())
        });
        Ok(runs.collect())
    }
}

fn check_names(names: usize, functions: usize) -> Result<()> {
    if names == functions {
        return Ok(());
    }
    Err(Error::parameter("the number of names", names, format!("{functions}, one per function")))
}

pub(crate) fn check_indices(what: &str, indices: &[usize], count: usize) -> Result<()> {
    indices.iter().find(|&&index| index >= count).map_or(Ok(()), |index| {
        Err(Error::parameter(format!("the index of {what}"), index, format!("below {count}")))
    })
}

fn pick(table: View, rows: &[usize], columns: &[usize]) -> Result<Matrix> {
    check_indices("a column", columns, table.ncols())?;
    Ok(Matrix::from_shape_fn((rows.len(), columns.len()), |(i, j)| table[[rows[i], columns[j]]]))
}

impl Dictionary for Functions<'_> {
    fn functions(&self) -> &[Function] {
        &self.functions
    }

    fn values(&self, data: View, rows: &[usize], which: &[usize], cx: &Context) -> Result<Matrix> {
        check_indices("a row", rows, data.nrows())?;
        let mut values = Matrix::zeros((rows.len(), which.len()));
        for (part, place, own) in self.runs(which)? {
            let found = match part {
                Part::Columns(columns) => {
                    pick(data, rows, &own.iter().map(|&j| columns[j]).collect::<Vec<_>>())
                }
                Part::Values(table) if table.nrows() == data.nrows() => {
                    pick(table.view(), rows, &own)
                }
                Part::Values(table) => Err(Error::input(format!(
                    "it has {} values, but the data has {} rows; give one value for each row",
                    table.nrows(),
                    data.nrows()
                ))),
                Part::Model(model) => check_width(data, model.input_dim()).and_then(|()| {
                    let all = model.eval(data.select(Axis(0), rows).view(), cx)?;
                    check_shape("its output", all.dim(), (rows.len(), model.output_dim()))?;
                    Ok(all.select(Axis(1), &own))
                }),
                Part::Other(other) => Ok(other.values(data, rows, &own, cx)?),
            };
            let found = found.within(&self.functions[which[place]].name)?;
            check_shape("the array of values", found.dim(), (rows.len(), own.len()))?;
            values.slice_axis_mut(Axis(1), (place..place + own.len()).into()).assign(&found);
        }
        Ok(values)
    }

    fn gradients(
        &self,
        data: View,
        rows: &[usize],
        which: &[usize],
        cx: &Context,
    ) -> Result<Array3<f64>> {
        check_indices("a row", rows, data.nrows())?;
        let mut gradients = Array3::zeros((rows.len(), which.len(), data.ncols()));
        for (part, place, own) in self.runs(which)? {
            let mut out = gradients.slice_axis_mut(Axis(1), (place..place + own.len()).into());
            let name = &self.functions[which[place]].name;
            let found = match part {
                Part::Columns(columns) => {
                    check_indices("a column", columns, data.ncols())?;
                    for mut gradient in out.outer_iter_mut() {
                        own.iter()
                            .enumerate()
                            .for_each(|(at, &j)| gradient[[at, columns[j]]] = 1.0);
                    }
                    continue;
                }
                Part::Values(_) => return Err(Error::input("it has no gradient")).within(name),
                Part::Model(model) => {
                    jacobians(model.as_ref(), data, rows, cx).within(name)?.select(Axis(1), &own)
                }
                Part::Other(other) => other.gradients(data, rows, &own, cx)?,
            };
            check_jacobians(&found, out.dim())?;
            out.assign(&found);
        }
        Ok(gradients)
    }

    fn motions(&self) -> Option<usize> {
        let motions = self.parts.iter().filter_map(|(_, part)| match part {
            Part::Other(other) => other.motions(),
            _ => None,
        });
        // The other parts may describe a motion that the one which counts cannot see.
        motions.max().filter(|&count| count > 0 || self.parts.len() == 1)
    }

    fn kinetic_features(&self, cx: &Context) -> Result<Option<Matrix>> {
        let offered = self.parts.iter().find_map(|(_, part)| match part {
            Part::Other(other) => other.kinetic_features(cx).transpose(),
            _ => None,
        });
        offered.transpose()
    }
}

pub(crate) fn check_jacobians(found: &Array3<f64>, expected: (usize, usize, usize)) -> Result<()> {
    if found.dim() == expected {
        return Ok(());
    }
    Err(Error::parameter(
        "the gradients' shape",
        format!("{:?}", found.dim()),
        format!("{expected:?}"),
    ))
}

/// A model's Jacobians at some rows, in the shape that it promised.
pub(crate) fn jacobians(
    model: &dyn Differentiable,
    data: View,
    rows: &[usize],
    cx: &Context,
) -> Result<Array3<f64>> {
    check_width(data, model.input_dim())?;
    let (_, found) = model.jacobian(data.select(Axis(0), rows).view(), cx)?;
    check_jacobians(&found, (rows.len(), model.output_dim(), data.ncols())).map(|()| found)
}
