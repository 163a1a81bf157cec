//! Python's arrays and bytes as a job's inputs, and the files that it wrote as Python's objects.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use levelset::io::{Contents, Input, OutputFile, TextColumn};
use levelset::{Csr, Error, Matrix, PointCloud};
use levelset_core::{Trajectory, element};
use levelset_jobs::save_result;
use numpy::{Element, IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::{code, value_error};

/// The classes of `levelset._inputs`, told apart by their fields.
#[derive(FromPyObject)]
enum Object<'py> {
    Bytes(Bound<'py, PyBytes>),
    Points {
        points: Floats,
        names: Option<Vec<String>>,
        arrays: Vec<(String, Vec<usize>)>,
    },
    Sparse {
        width: usize,
        starts: PyReadonlyArray1<'py, usize>,
        columns: PyReadonlyArray1<'py, u32>,
        entries: Entries<'py>,
        names: Option<Vec<String>>,
    },
    Frames {
        symbols: Vec<String>,
        positions: PyReadonlyArray2<'py, f64>,
        cells: Option<PyReadonlyArray2<'py, f64>>,
        atom_names: Option<Vec<String>>,
        residues: Option<Vec<String>>,
    },
    Code(code::Fields),
}

#[derive(FromPyObject)]
enum Floats {
    Single(Py<PyArray2<f32>>),
    Double(Py<PyArray2<f64>>),
}

#[derive(FromPyObject)]
enum Entries<'py> {
    Single(PyReadonlyArray1<'py, f32>),
    Double(PyReadonlyArray1<'py, f64>),
}

/// The one copy that a job makes of an array, in row order.
fn copy<T: Element + Copy>(
    array: &Py<PyArray2<T>>,
) -> levelset::Result<levelset::ndarray::Array2<T>> {
    Python::attach(|py| {
        let borrowed =
            array.bind(py).try_readonly().map_err(|error| Error::input(error.to_string()))?;
        let view = borrowed.as_array();
        Ok(py.detach(|| view.as_standard_layout().into_owned()))
    })
}

fn owned(array: PyReadonlyArray2<f64>) -> Matrix {
    array.as_array().as_standard_layout().into_owned()
}

fn atomic_number((atom, symbol): (usize, &String)) -> levelset::Result<u8> {
    element::from_symbol(symbol).ok_or_else(|| {
        Error::parameter(
            format!("the element of atom {atom}"),
            format!("'{symbol}'"),
            "a symbol such as C or Cl",
        )
    })
}

fn contents(object: &Bound<PyAny>, input: Object) -> levelset::Result<Contents> {
    Ok(match input {
        Object::Bytes(bytes) => Contents::Bytes(Arc::new(bytes.as_bytes().to_vec())),
        Object::Points { points, names, arrays } => {
            let copy = move || match &points {
                Floats::Single(array) => copy(array).map(PointCloud::F32),
                Floats::Double(array) => copy(array).map(PointCloud::F64),
            };
            Contents::Points { names, arrays, copy: Arc::new(copy) }
        }
        Object::Sparse { width, starts, columns, entries, names } => {
            let values = match entries {
                Entries::Single(values) => {
                    values.as_array().iter().map(|&value| value.into()).collect()
                }
                Entries::Double(values) => values.as_array().to_vec(),
            };
            let matrix = Csr::from_compressed(
                width,
                starts.as_array().to_vec(),
                columns.as_array().to_vec(),
                values,
            )?;
            Contents::Sparse { matrix: Arc::new(matrix), names }
        }
        Object::Frames { symbols, positions, cells, atom_names, residues } => {
            let elements =
                symbols.iter().enumerate().map(atomic_number).collect::<Result<_, _>>()?;
            let frames = Trajectory::new(elements, owned(positions))?
                .with_cells(cells.map(owned))
                .with_atom_names(atom_names)
                .with_residues(residues);
            frames.check()?;
            Contents::Trajectory(frames)
        }
        Object::Code(fields) => code::contents(object, fields),
    })
}

fn named(inputs: &Bound<PyDict>) -> impl Iterator<Item = PyResult<(String, Contents)>> {
    inputs.iter().map(|(name, object)| {
        let name: String = name.extract()?;
        let contents = contents(&object, object.extract()?);
        let contents = contents.map_err(|error| value_error(error.within(&name)))?;
        Ok((name, contents))
    })
}

/// What Python holds in memory, by the names that its request gives.
pub struct Inputs(Vec<(String, Arc<Contents>)>);

impl Inputs {
    pub fn new(inputs: &Bound<PyDict>) -> PyResult<Self> {
        let shared = |(name, contents)| (name, Arc::new(contents));
        named(inputs).map(|item| item.map(shared)).collect::<PyResult<_>>().map(Self)
    }

    /// The contents called `name`, or else that file. It may mention any of the others.
    pub fn get(&self, name: impl Into<PathBuf>) -> Input {
        let name = name.into();
        self.seen_from(name.parent(), self.seen_from(None, Input::default()).beside(&name))
    }

    /// `input` with all the contents as its companions. Those in its `folder` go by their names there.
    fn seen_from(&self, folder: Option<&Path>, input: Input) -> Input {
        self.0.iter().fold(input, |input, (name, contents)| {
            let within = folder.and_then(|folder| Path::new(name).strip_prefix(folder).ok());
            input.with_companion(within.unwrap_or(Path::new(name)), contents.clone())
        })
    }
}

/// Each file as bytes, or a table as its identifiers, names and values.
pub fn files(py: Python<'_>, held: Vec<(String, OutputFile)>) -> PyResult<Bound<'_, PyDict>> {
    let files = PyDict::new(py);
    for (name, file) in held {
        match file {
            OutputFile::Bytes(write) => {
                let mut bytes = Vec::new();
                write(&mut bytes)?;
                files.set_item(name, PyBytes::new(py, &bytes))?;
            }
            OutputFile::Table { identifiers, names, values } => {
                let identifiers = identifiers.iter().map(|column| (&column.name, &column.cells));
                files.set_item(
                    name,
                    (Vec::from_iter(identifiers), names, values.into_pyarray(py)),
                )?;
            }
        }
    }
    Ok(files)
}

/// The inverse of [`files`].
#[derive(FromPyObject)]
enum HeldFile<'py> {
    Bytes(Bound<'py, PyBytes>),
    Table(Vec<(String, Vec<String>)>, Vec<String>, PyReadonlyArray2<'py, f64>),
}

#[pyfunction]
pub fn save(files: &Bound<PyDict>, result: &[u8], to: PathBuf) -> PyResult<()> {
    let file = |(name, held): (Bound<PyAny>, Bound<PyAny>)| {
        let file = match held.extract()? {
            HeldFile::Bytes(bytes) => OutputFile::bytes(bytes.as_bytes().to_vec()),
            HeldFile::Table(identifiers, names, values) => {
                let identifiers =
                    identifiers.into_iter().map(|(name, cells)| TextColumn::new(name, cells));
                OutputFile::Table {
                    identifiers: identifiers.collect(),
                    names,
                    values: owned(values),
                }
            }
        };
        Ok((name.extract()?, file))
    };
    let held: Vec<(String, OutputFile)> = files.iter().map(file).collect::<PyResult<_>>()?;
    files.py().detach(move || save_result(&held, result, &to)).map_err(value_error)
}
