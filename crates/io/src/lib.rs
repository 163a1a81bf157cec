//! Files in and out of levelset.
//!
//! The readers take tables, arrays and trajectories as people and programs save them, and stop
//! with a message where a file could mean two things. [`Output`] writes a set of files all or
//! not at all. `docs/files.md` gives the rules and the limits.
//!
//! Each reader takes an [`Input`]. Every tabular format yields a [`Table`], from which the readers of
//! features, labels and edges take what they need, so a new format is one [`TableReader`].
//!
//! ```
//! use levelset_io::{Output, ReadOptions, read_dataset};
//!
//! let folder = tempfile::tempdir()?;
//! let input = folder.path().join("boxes.csv");
//! std::fs::write(&input, "name;length;width\nsmall;1,5;2\nlarge;4;3,25\n")?;
//!
//! # let cx = levelset_core::Context::new(std::sync::Arc::new(levelset_linalg::Faer));
//! let data = read_dataset(&input, &ReadOptions::default(), &cx)?;
//! assert_eq!(data.values, ndarray::array![[1.5, 2.0], [4.0, 3.25]]);
//!
//! let copy = folder.path().join("out/boxes.csv");
//! let mut output = Output::new(&[input]);
//! output.csv(&copy, &data.identifiers, &data.names.unwrap(), data.values.view())?;
//! output.commit()?;
//! assert_eq!(std::fs::read_to_string(copy)?, "name,length,width\nsmall,1.5,2\nlarge,4,3.25\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arrays;
mod cancel;
mod categories;
mod dataset;
mod dates;
mod empty_rows;
mod feather;
mod formats;
mod formula_guard;
mod graph;
mod gzip;
mod hdf5;
mod headerless;
mod input;
mod json;
mod limits;
mod lines;
mod names;
mod output;
#[allow(dead_code, reason = "a build without binary formats has no use for it")]
mod panics;
mod parquet;
mod precision;
pub mod rows;
mod screen;
mod seekable;
mod series;
mod source;
mod sparse;
mod spreadsheet;
mod table;
mod text;
mod trajectory;
mod unread;

pub use arrays::read_arrays;
pub use categories::Categories;
pub use dataset::{
    Dataset, PointTable, ReadOptions, TextColumn, read_dataset, read_features, read_points,
};
pub use dates::days;
pub use empty_rows::EmptyRows;
pub use formats::TableReader;
pub use graph::{EdgeList, EdgeOptions, read_edges};
pub use headerless::{feature_names, positions, text_name};
pub use input::{Contents, Encoding, Input};
pub use json::read_json;
pub use limits::JSON_BYTES;
pub use lines::read_list;
pub use names::SET_ASIDE;
pub use output::{Output, OutputFile};
pub use seekable::SeekableFile;
pub use sparse::{read_distances, read_sparse};
pub use table::{Column, Table};
pub use text::{LabelFile, TextRow, TextTable, is_missing, read_labels, read_text_table};
pub use trajectory::{TrajectoryReader, is_trajectory, read_trajectory};
