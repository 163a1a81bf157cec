//! The columns of a Parquet file.

use levelset_core::{Error, PointCloud, Result, message};
use ndarray::Array2;
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};

use super::leaf::{self, Chunk, Kind, Value};
use super::metadata::{Metadata, PandasIndex};
use crate::cancel::Cancel;
use crate::names::{or_leave_out, quote};
use crate::panics::without_panic;
use crate::precision::Real;
use crate::seekable::Location;
use crate::source::damaged;
use crate::table::columns::{Columns, Feature, Heading, Holds, check_text_cells};
use crate::{SeekableFile, TextColumn, limits};

/// Rows and stored columns that are decoded together, so that the result is written in runs.
const BLOCK_ROWS: usize = 1024;
const BLOCK_COLUMNS: usize = 16;

pub struct ParquetFile {
    reader: Box<dyn FileReader>,
    rows: usize,
    /// One for each heading.
    columns: Vec<Column>,
    headings: Vec<Heading>,
    index: Vec<PandasIndex>,
    cancel: Cancel,
}

struct Column {
    /// Its position among the stored columns.
    leaf: usize,
    name: String,
    kind: Kind,
    is_single: bool,
    /// How deep its values lie in lists.
    depth: i16,
    /// How many numbers a row holds.
    width: usize,
}

pub fn no_rows() -> Error {
    Error::input("the table has no rows; save it again")
}

impl Columns for ParquetFile {
    fn rows(&self) -> usize {
        self.rows
    }

    fn headings(&self) -> &[Heading] {
        &self.headings
    }

    /// pandas stores a range as its ends. The default one only numbers the rows.
    fn row_names(&self) -> Result<Option<TextColumn>> {
        let [PandasIndex::Range { name, start, step }] = &self.index[..] else { return Ok(None) };
        if name.is_none() && (*start, *step) == (0, 1) {
            return Ok(None);
        }
        check_text_cells(self.rows, 1)?;
        let cell = |row: i128| (i128::from(*start) + i128::from(*step) * row).to_string();
        let cells = (0..self.rows as i128).map(cell).collect();
        Ok(Some(TextColumn::new(name.clone().unwrap_or_default(), cells)))
    }

    fn text(&self, position: usize) -> Result<TextColumn> {
        let column = &self.columns[position];
        // That is what pandas calls an index without a name.
        let name = if column.name.starts_with("__index_level_") { "" } else { &column.name };
        Ok(TextColumn::new(name, without_panic(|| self.cells(column))?))
    }

    fn numbers(&self, features: &[Feature], in_single: bool) -> Result<PointCloud> {
        without_panic(|| match in_single {
            true => self.matrix::<f32>(features),
            false => self.matrix::<f64>(features),
        })
    }
}

impl ParquetFile {
    /// `None` if it has no rows.
    pub fn open(file: SeekableFile) -> Result<Option<Self>> {
        without_panic(|| Self::read_schema(file))
    }

    fn read_schema(file: SeekableFile) -> Result<Option<Self>> {
        let (size, SeekableFile { location, cancel }) = (file.size(), file);
        let reader: Box<dyn FileReader> = match location {
            Location::Disk(file) => Box::new(SerializedFileReader::new(file).map_err(damaged)?),
            Location::Memory(cursor) => {
                let bytes = bytes::Bytes::from_owner(cursor.into_inner());
                Box::new(SerializedFileReader::new(bytes).map_err(damaged)?)
            }
        };
        let mut groups = reader.metadata().row_groups().iter();
        let rows = groups
            .try_fold(0_usize, |sum, group| sum.checked_add(group.num_rows().try_into().ok()?))
            .ok_or_else(|| damaged("its number of rows is out of range"))?;
        if rows == 0 {
            return Ok(None);
        }
        limits::check_count::<f32>(rows)?;
        let chunks = reader.metadata().row_groups().iter().flat_map(|group| group.columns());
        let sizes = chunks.map(|chunk| chunk.uncompressed_size().unsigned_abs());
        // A run of one value takes next to no bytes in a page, so each value counts as one at least.
        let chunks = reader.metadata().row_groups().iter().flat_map(|group| group.columns());
        let values =
            chunks.map(|chunk| chunk.num_values().unsigned_abs()).fold(0, u64::saturating_add);
        limits::check_unpacked(size, sizes.fold(0, u64::saturating_add).max(values))?;
        let metadata = Metadata::of(reader.metadata().file_metadata());
        let (columns, headings, index) = Default::default();
        let file = Self { reader, rows, columns, headings, index, cancel };
        let columns = file.columns()?;
        let headings = columns.iter().map(|column| column.heading(&metadata)).collect();
        Ok(Some(Self { columns, headings, index: metadata.index, ..file }))
    }

    fn columns(&self) -> Result<Vec<Column>> {
        let schema = self.reader.metadata().file_metadata().schema_descr();
        let column = |leaf: usize| {
            let stored = schema.column(leaf);
            let (mut path, depth) = (stored.path().parts(), stored.max_rep_level());
            // A list adds two levels to the path, whose names differ between writers.
            if let [outer @ .., _, _] = path
                && depth > 0
                && !outer.is_empty()
            {
                path = outer;
            }
            let (kind, is_single) = (Kind::of(&stored), leaf::is_single(&stored));
            let width = if depth == 1 && kind.is_numeric() { self.list_length(leaf)? } else { 1 };
            Ok(Column { leaf, name: path.join("."), kind, is_single, depth, width })
        };
        (0..schema.num_columns()).map(column).collect()
    }

    /// Each row group with its number of rows.
    fn groups(&self) -> impl Iterator<Item = Result<(Box<dyn RowGroupReader + '_>, usize)>> {
        (0..self.reader.num_row_groups()).map(|index| {
            let group = self.reader.get_row_group(index).map_err(damaged)?;
            let rows = group.metadata().num_rows() as usize;
            Ok((group, rows))
        })
    }

    /// The length of the first list that is not null.
    fn list_length(&self, leaf: usize) -> Result<usize> {
        for group in self.groups() {
            let (group, rows) = group?;
            let mut chunk = Chunk::open(&*group, leaf)?;
            for _ in 0..rows {
                let mut length = 0;
                chunk.read(1, |_, place, value| {
                    length = if place == 0 && matches!(value, Value::Null) { 0 } else { place + 1 };
                    Ok(())
                })?;
                if length > 0 {
                    return Ok(length);
                }
            }
        }
        Ok(1)
    }

    fn cells(&self, column: &Column) -> Result<Vec<String>> {
        let (mut cells, mut bytes) = (Vec::new(), 0);
        for group in self.groups() {
            let (group, rows) = group?;
            let mut chunk = Chunk::open(&*group, column.leaf)?;
            for first in (0..rows).step_by(BLOCK_ROWS) {
                chunk.read(BLOCK_ROWS.min(rows - first), |_, _, value| {
                    // A dictionary can repeat one long text in every row.
                    let cell = column.kind.text(value);
                    bytes += cell.len() as u64;
                    if bytes > limits::COLUMN_TEXT_BYTES {
                        let limit = limits::COLUMN_TEXT_BYTES >> 30;
                        return Err(limits::exceeded(limit, "GiB of text in one column"));
                    }
                    cells.push(cell);
                    Ok(())
                })?;
            }
        }
        Ok(cells)
    }

    fn matrix<T: Real>(&self, features: &[Feature]) -> Result<PointCloud> {
        let width_of =
            |features: &[Feature]| features.iter().map(|feature| feature.places.len()).sum();
        let width: usize = width_of(features);
        let (mut values, mut decoded) = (Vec::new(), Vec::new());
        limits::reserve(&mut values, self.rows.saturating_mul(width))?;
        let mut top = 0;
        for group in self.groups() {
            let (group, rows) = group?;
            let mut left = 0;
            for block in features.chunks(BLOCK_COLUMNS) {
                let open = |feature: &Feature| Chunk::open(&*group, feature.position);
                let mut chunks = block.iter().map(open).collect::<Result<Vec<_>>>()?;
                for first in (top..top + rows).step_by(BLOCK_ROWS) {
                    self.cancel.check()?;
                    let (count, mut left) = (BLOCK_ROWS.min(top + rows - first), left);
                    for (Feature { position, places }, chunk) in block.iter().zip(&mut chunks) {
                        let column = &self.columns[*position];
                        column.decode(chunk, first, count, &mut decoded)?;
                        // Memory is touched as data is found, not as the file declares it.
                        values.resize(values.len().max((first + count) * width), T::default());
                        let targets = values[first * width..].chunks_exact_mut(width);
                        for (target, row) in targets.zip(decoded.chunks_exact(column.width)) {
                            let pairs = target[left..].iter_mut().zip(&row[places.clone()]);
                            pairs.for_each(|(target, &value)| *target = T::from_f64(value));
                        }
                        left += places.len();
                    }
                }
                left += width_of(block);
            }
            top += rows;
        }
        Ok(T::cloud(
            Array2::from_shape_vec((self.rows, width), values).expect("one value per cell"),
        ))
    }
}

impl Column {
    fn heading(&self, Metadata { index, not_numbers }: &Metadata) -> Heading {
        let holds = match self.kind {
            kind if kind.is_numeric() && self.depth <= 1 => {
                Holds::Numbers { fit_single: self.is_single }
            }
            kind if kind != Kind::Other && self.depth == 0 => Holds::Text,
            _ => Holds::Other,
        };
        let is_this =
            |index: &PandasIndex| matches!(index, PandasIndex::Stored(name) if *name == self.name);
        Heading {
            name: self.name.clone(),
            holds,
            list_length: (self.depth == 1).then_some(self.width),
            is_index: index.iter().any(is_this),
            is_coded: not_numbers.contains(&self.name),
        }
    }

    /// Replaces `decoded` by the `count` rows from `first`. A null list is a row of NaN.
    fn decode(
        &self,
        chunk: &mut Chunk,
        first: usize,
        count: usize,
        decoded: &mut Vec<f64>,
    ) -> Result<()> {
        decoded.clear();
        if self.depth == 0 {
            return chunk.read(count, |_, _, value| {
                decoded.push(self.kind.number(value));
                Ok(())
            });
        }
        limits::reserve(decoded, count * self.width)?;
        decoded.resize(count * self.width, f64::NAN);
        let mut lengths = vec![0; count];
        chunk.read(count, |row, place, value| {
            if place > 0 || !matches!(value, Value::Null) {
                lengths[row] = place + 1;
            }
            if place < self.width {
                decoded[row * self.width + place] = self.kind.number(value);
            }
            Ok(())
        })?;
        match lengths.iter().position(|&length| length != 0 && length != self.width) {
            Some(row) => {
                let fault = format!(
                    "row {} (counting from 0), column {}: the list has {} numbers, but earlier ones have {}",
                    first + row,
                    quote(&self.name),
                    lengths[row],
                    self.width
                );
                Err(Error::input(message![fault, "; give all one length", or_leave_out()]))
            }
            None => Ok(()),
        }
    }
}
