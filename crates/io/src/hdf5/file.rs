//! An HDF5 file's arrays as numbers or text, within the limits.

use std::io::{Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex};

use hdf5_reader::error::Error as Fault;
use hdf5_reader::{
    Dataset, Datatype, FilterRegistry, H5Type, Hdf5File, OpenOptions, RangeRequestStorage,
    SliceInfo, SliceInfoElem, dtype_element_size,
};
use levelset_core::{Csr, Error, PointCloud, Result, Within};
use ndarray::Array2;

use super::lzf;
use crate::precision::Real;
use crate::source::damaged;
use crate::table::columns::check_text_cells;
use crate::{SeekableFile, limits, sparse};

/// The numbers that are decoded at a time, so that a large array is never held twice.
const SLAB: usize = 1 << 22;
const CHUNK_BYTES: usize = 256 << 20;

pub struct File {
    file: Hdf5File,
    size: u64,
}

fn failed(fault: Fault) -> Error {
    match fault {
        Fault::UnsupportedFilter(filter) => Error::input(format!(
            "its compression ({filter}) is not read; save it again with compression=\"gzip\""
        )),
        other => damaged(other),
    }
}

impl File {
    /// Links to other files are not followed.
    pub fn open(file: SeekableFile) -> Result<Self> {
        let (size, file) = (file.size(), Mutex::new(file));
        let storage = RangeRequestStorage::new(size, move |offset, length| {
            let (mut file, mut bytes) =
                (file.lock().unwrap_or_else(|own| own.into_inner()), vec![0; length]);
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(&mut bytes)?;
            Ok(bytes)
        });
        let mut filters = FilterRegistry::new();
        let unpack = |_: &_, packed: &[u8], _| {
            lzf::unpack(packed, CHUNK_BYTES).ok_or_else(|| Fault::FilterError("LZF".into()))
        };
        filters.register(lzf::FILTER, Box::new(unpack));
        let options =
            OpenOptions::default().with_filter_registry(filters).with_max_chunk_bytes(CHUNK_BYTES);
        let file =
            Hdf5File::from_storage_with_options(Arc::new(storage), options).map_err(failed)?;
        Ok(Self { file, size })
    }

    pub fn is_group(&self, path: &str) -> bool {
        self.file.group(path).is_ok()
    }

    pub fn has(&self, path: &str) -> bool {
        self.is_group(path) || self.file.dataset(path).is_ok()
    }

    /// The paths of what the group at `path` holds, in order of their names.
    pub fn members(&self, path: &str) -> Vec<String> {
        let group = if path.is_empty() { self.file.root_group() } else { self.file.group(path) };
        let (mut names, datasets) = group.and_then(|own| own.member_names()).unwrap_or_default();
        names.extend(datasets);
        names.sort();
        names
            .into_iter()
            .map(|name| if path.is_empty() { name } else { format!("{path}/{name}") })
            .collect()
    }

    /// The text of a group's attribute, which is none if it has no such attribute.
    pub fn words(&self, group: &str, attribute: &str) -> Vec<String> {
        let found = self.file.group(group).and_then(|own| own.attribute(attribute));
        found.and_then(|own| own.read_strings()).unwrap_or_default()
    }

    /// The two whole numbers of a group's attribute.
    pub fn pair(&self, group: &str, attribute: &str) -> Option<[usize; 2]> {
        let found = self.file.group(group).and_then(|own| own.attribute(attribute)).ok()?;
        let wide = found.read_1d::<i64>().or_else(|_| {
            found.read_1d::<i32>().map(|own| own.into_iter().map(i64::from).collect())
        });
        let [rows, columns] = wide.ok()?[..] else { return None };
        Some([rows.try_into().ok()?, columns.try_into().ok()?])
    }

    /// The array at `path`, and how many values it has. Parts that were never written take no room in the file.
    fn dataset(&self, path: &str) -> Result<(Dataset, usize)> {
        let dataset = self.file.dataset(path).map_err(failed).within(path)?;
        let count = dataset.num_elements().map_err(failed)?;
        let bytes = dtype_element_size(dataset.dtype()).map_err(failed)?.max(1) as u64;
        limits::check_unpacked(self.size, count.saturating_mul(bytes)).within(path)?;
        Ok((dataset, count as usize))
    }

    pub fn dimensions(&self, path: &str) -> usize {
        self.file.dataset(path).map_or(0, |own| own.ndim())
    }

    pub fn holds_numbers(&self, path: &str) -> bool {
        let is_numeric = |own: Dataset| {
            matches!(
                own.dtype(),
                Datatype::FixedPoint { .. }
                    | Datatype::FloatingPoint { .. }
                    | Datatype::Enum { .. }
            )
        };
        self.file.dataset(path).is_ok_and(is_numeric)
    }

    /// The cells of an array of text or of numbers.
    pub fn text(&self, path: &str) -> Result<Vec<String>> {
        let (dataset, count) = self.dataset(path)?;
        check_text_cells(count, 1)?;
        if self.holds_numbers(path) {
            return self.numbers(path, |value| {
                if value.is_nan() { String::new() } else { value.to_string() }
            });
        }
        dataset.read_strings().map_err(failed).within(path)
    }

    /// Every number of an array in row order, each passed through `convert`.
    pub fn numbers<T>(&self, path: &str, convert: impl Fn(f64) -> T) -> Result<Vec<T>> {
        let (dataset, count) = self.dataset(path)?;
        limits::check_count::<f32>(count)?;
        let mut values = Vec::new();
        values.try_reserve_exact(count).map_err(limits::out_of_memory)?;
        macro_rules! read {
            ($stored:ty) => {
                slabs(&dataset, &mut |slab: &[$stored]| {
                    values.extend(slab.iter().map(|&own| convert(own as f64)))
                })
            };
        }
        let outcome = match *dataset.dtype() {
            _ if count == 0 => Ok(()),
            Datatype::FloatingPoint { size: 4, .. } => read!(f32),
            Datatype::FloatingPoint { size: 8, .. } => read!(f64),
            Datatype::FixedPoint { size: 1, signed: true, .. } => read!(i8),
            Datatype::FixedPoint { size: 1, .. } => read!(u8),
            Datatype::FixedPoint { size: 2, signed: true, .. } => read!(i16),
            Datatype::FixedPoint { size: 2, .. } => read!(u16),
            Datatype::FixedPoint { size: 4, signed: true, .. } => read!(i32),
            Datatype::FixedPoint { size: 4, .. } => read!(u32),
            Datatype::FixedPoint { size: 8, signed: true, .. } => read!(i64),
            Datatype::FixedPoint { size: 8, .. } => read!(u64),
            Datatype::FloatingPoint { size: 2, .. } => dataset.read_native_bytes().map(|bytes| {
                let halves = bytes.as_chunks().0.iter().map(|&own| half::f16::from_ne_bytes(own));
                values.extend(halves.map(|own| convert(own.into())));
            }),
            // h5py's booleans.
            Datatype::Enum { .. } => dataset
                .read_raw_bytes()
                .map(|bytes| values.extend(bytes.into_iter().map(|own| convert(own.into())))),
            _ => {
                return Err(Error::input(format!(
                    "{path} does not hold real numbers; choose another member"
                )));
            }
        };
        outcome.map_err(failed).within(path)?;
        if values.len() != count {
            return Err(damaged(format!("{path} does not have the values that it declares")));
        }
        Ok(values)
    }

    /// An array as rows, with its further axes flattened. Single precision stays.
    pub fn matrix(&self, path: &str) -> Result<PointCloud> {
        fn read<T: Real>(file: &File, path: &str, shape: (usize, usize)) -> Result<PointCloud> {
            limits::check_count::<T>(shape.0 * shape.1)?;
            Ok(T::cloud(
                Array2::from_shape_vec(shape, file.numbers(path, T::from_f64)?).map_err(damaged)?,
            ))
        }
        let (dataset, count) = self.dataset(path)?;
        let rows = dataset.shape().first().map_or(1, |&rows| rows as usize);
        let shape = (rows, count.checked_div(rows).unwrap_or(0));
        match dataset.dtype() {
            Datatype::FloatingPoint { size: ..=4, .. } => read::<f32>(self, path, shape),
            _ => read::<f64>(self, path, shape),
        }
    }

    /// The matrix of this `shape` whose `data`, `indices` and `indptr` are in `group`.
    pub fn compressed(&self, group: &str, shape: [usize; 2], by_rows: bool) -> Result<Csr> {
        let [data, indices, starts] =
            ["data", "indices", "indptr"].map(|name| format!("{group}/{name}"));
        sparse::check_compressed(shape, self.dataset(&data)?.1.max(self.dataset(&indices)?.1))?;
        // A negative index must not pass for 0.
        let starts = self.numbers(&starts, |own| own as i64 as usize)?;
        let indices =
            self.numbers(&indices, |own| if own < 0.0 { u32::MAX } else { own as u32 })?;
        sparse::compressed(shape, by_rows, starts, indices, self.numbers(&data, |own| own)?)
            .within(group)
    }
}

/// Gives `visit` the values, some rows at a time. A slab is whole chunks, so that none is unpacked twice.
fn slabs<T: H5Type>(dataset: &Dataset, visit: &mut dyn FnMut(&[T])) -> Result<(), Fault> {
    let Some((&rows, rest)) = dataset.shape().split_first() else {
        visit(dataset.read_array::<T>()?.as_slice().unwrap_or_default());
        return Ok(());
    };
    let chunk = dataset.chunks().and_then(|own| own.first().copied()).map_or(1, u64::from).max(1);
    let step = (SLAB as u64).div_ceil(rest.iter().product::<u64>().max(1)).next_multiple_of(chunk);
    for start in (0..rows).step_by(step as usize) {
        let mut slab = SliceInfo::all(dataset.ndim());
        slab.selections[0] = SliceInfoElem::Slice { start, end: rows.min(start + step), step: 1 };
        visit(dataset.read_slice::<T>(&slab)?.as_slice().unwrap_or_default());
    }
    Ok(())
}
