//! Formats that are not read: their names, and the ways to convert them.

use std::path::Path;

use levelset_core::{Error, Result};

use crate::source::extension;

/// A format's name, the starts of its files, its extensions, and the cure.
type Unread = (&'static str, &'static [&'static [u8]], &'static [&'static str], &'static str);

const AS_GRAPHML: &str = "open it with igraph, networkx or Gephi, and save it as GraphML";

#[rustfmt::skip]
const FORMATS: &[Unread] = &[
    ("a bzip2 file", &[b"BZh91AY"], &["bz2"], "unpack it with bunzip2"),
    ("an xz file", &[b"\xfd7zXZ\0"], &["xz", "lzma"], "unpack it with unxz"),
    ("a Zstandard file", &[b"\x28\xb5\x2f\xfd"], &[], "unpack it with unzstd"),
    ("an LZ4 file", &[b"\x04\x22\x4d\x18"], &[], "unpack it with unlz4"),
    ("a 7-Zip or RAR archive", &[b"7z\xbc\xaf", b"Rar!\x1a"], &[], "unpack it"),
    ("a tar archive", &[], &["tar", "tgz"], "unpack it with tar -xf"),
    ("a MATLAB file", &[b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT"], &[], "save the matrix with writematrix, or open it with scipy.io.loadmat and use numpy.save"),
    ("an R data file", &[b"X\n\0\0\0", b"RDX2\n", b"RDX3\n"], &["rds", "rda", "rdata"], "save a table with write.csv, or single cells as .h5ad with anndataR"),
    ("a Python pickle", &[b"\x80\x02", b"\x80\x03", b"\x80\x04\x95", b"\x80\x05\x95"], &["pkl", "pickle", "joblib"], "open it in Python, and use numpy.save or to_parquet"),
    ("a file of tensors", &[], &["pt", "pth", "safetensors"], "save an array with numpy.save, or export a model to ONNX"),
    ("an SQLite database", &[b"SQLite format "], &[], "export a table with sqlite3 -header -csv"),
    ("an SPSS file", &[b"$FL2", b"$FL3"], &[], "open it with pandas.read_spss, and use to_parquet"),
    ("a Stata file", &[b"<stata_dta>"], &["dta"], "open it with pandas.read_stata, and use to_parquet"),
    ("a SAS file", &[b"HEADER RECORD*"], &["sas7bdat"], "open it with pandas.read_sas, and use to_parquet"),
    ("a NetCDF file", &[b"CDF\x01", b"CDF\x02", b"CDF\x05"], &[], "open it with xarray, and use to_dataframe().to_parquet"),
    ("a FITS file", &[b"SIMPLE  =   "], &[], "open it with astropy, and save the table as CSV"),
    ("a flow cytometry file", &[b"FCS2.0  ", b"FCS3.0  ", b"FCS3.1  ", b"FCS3.2  "], &[], "export its events as CSV"),
    ("an ORC or Avro file", &[b"Obj\x01"], &["orc"], "save the table as Parquet"),
    ("a Feather file of version 1", &[b"FEA1\0"], &[], "save it again with pyarrow.feather.write_feather"),
    ("an ARFF file", &[], &["arff"], "open it with scipy.io.arff.loadarff, and save the table as CSV"),
    ("a picture", &[b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"GIF89a"], &[], "stack the pictures in one array, and use numpy.save"),
    ("a document", &[b"%PDF-"], &["docx", "odt", "html", "htm"], "copy its table to a spreadsheet, and save that"),
    ("a Numbers or binary Excel workbook", &[], &["numbers", "xlsb"], "save it as .xlsx"),
    ("a GEXF graph", &[], &["gexf"], AS_GRAPHML),
    ("a Graphviz graph", &[], &["dot", "gv"], AS_GRAPHML),
    ("a list of each node's neighbours", &[], &["lgl", "adjlist", "metis"], AS_GRAPHML),
];

pub fn named(format: &str, cure: &str) -> Error {
    Error::input(format!("it is {format}, which levelset does not read; {cure}"))
}

/// Fails if the file at `path`, which begins with `start`, is in one of these formats.
pub fn refuse(path: &Path, start: &[u8]) -> Result<()> {
    let extension = extension(path);
    let is_it = |(_, starts, extensions, _): &&Unread| {
        starts.iter().any(|own| start.starts_with(own)) || extensions.contains(&extension.as_str())
    };
    FORMATS.iter().find(is_it).map_or(Ok(()), |(format, .., cure)| Err(named(format, cure)))
}

/// The same for a folder. The Parquet files of a versioned table include rows that were deleted.
pub fn refuse_folder(folder: &Path) -> Result<()> {
    let has = |names: &[&str]| names.iter().any(|name| folder.join(name).exists());
    if has(&[".zgroup", ".zarray", "zarr.json"]) {
        return Err(named("a Zarr store", "open it with anndata.read_zarr, and use write_h5ad"));
    }
    if has(&["_delta_log", ".hoodie"]) || (has(&["metadata"]) && has(&["data"])) {
        return Err(named("a Delta, Hudi or Iceberg table", "save its present rows as Parquet"));
    }
    Ok(())
}
