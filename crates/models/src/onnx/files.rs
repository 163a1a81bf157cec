//! Reading a model's file, and the side files that hold its weights.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use levelset_core::{Error, Result, Within};

use super::proto;

/// The largest message that Protocol Buffers allow. It covers a model together with its side files.
pub const MAX_BYTES: u64 = i32::MAX as u64;

/// The size of an ordinary file. Reading a pipe or a device might never end.
fn size_of_file(path: &Path) -> Result<u64> {
    let metadata = fs::metadata(path).map_err(|error| Error::io(path, error))?;
    ensure!(metadata.is_file(), "{} is not an ordinary file", path.display());
    Ok(metadata.len())
}

pub fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_BYTES {
        return Err(super::unusable("the model is larger than the limit of 2 GiB"));
    }
    Ok(())
}

pub fn read_model(path: &Path) -> Result<Vec<u8>> {
    check_size(size_of_file(path)?).within(path.display())?;
    fs::read(path).map_err(|error| Error::io(path, error))
}

fn tensors(graph: &mut proto::Graph) -> Vec<&mut proto::Tensor> {
    let mut found: Vec<_> = graph.initializer.iter_mut().collect();
    for attribute in graph.node.iter_mut().flat_map(|node| &mut node.attribute) {
        found.extend(&mut attribute.t);
        found.extend(attribute.g.iter_mut().flat_map(tensors));
    }
    found
}

/// Moves weights from side files into `graph`, whose own file has `bytes`. Returns those files.
pub fn inline_weights(
    graph: &mut proto::Graph,
    folder: Option<&Path>,
    mut bytes: u64,
) -> Result<Vec<PathBuf>> {
    let mut found = std::collections::BTreeSet::new();
    for tensor in tensors(graph).into_iter().filter(|tensor| tensor.data_location == 1) {
        let (path, weights) = read_weights(tensor, folder, bytes)
            .within(format_args!("the side file of tensor {:?}", tensor.name))?;
        bytes += weights.len() as u64;
        tensor.raw_data = weights.into();
        tensor.external_data.clear();
        tensor.data_location = 0;
        found.insert(path);
    }
    Ok(Vec::from_iter(found))
}

fn read_weights(
    tensor: &proto::Tensor,
    folder: Option<&Path>,
    bytes: u64,
) -> Result<(PathBuf, Vec<u8>)> {
    let entry = |key: &str| tensor.external_data.iter().find(|e| e.key == key).map(|e| &e.value);
    let number = |key: &str| {
        let parsed = entry(key).map(|text| text.parse::<u64>()).transpose();
        parsed.map_err(|_| fault!("its {key} is not a number of bytes; export the model again"))
    };
    let location = entry("location").ok_or_else(|| fault!("it has no name"))?;
    let folder = folder.ok_or_else(|| {
        fault!("{location:?} cannot be found from bytes alone; open the model by its path")
    })?;
    let outside = || {
        fault!("{location:?} leads out of the model's folder; keep a copy of it beside the model")
    };
    let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if !Path::new(location).components().all(descends) {
        return Err(outside());
    }
    let named = folder.join(location);
    let path = named.canonicalize().map_err(|error| {
        fault!(
            "{}: {error}; keep the file that the exporter wrote beside the model",
            named.display()
        )
    })?;
    if !path.starts_with(folder.canonicalize().map_err(|error| Error::io(folder, error))?) {
        return Err(outside());
    }
    let (size, offset) = (size_of_file(&path)?, number("offset")?.unwrap_or(0));
    let length = number("length")?.unwrap_or(size.saturating_sub(offset));
    ensure!(
        offset.checked_add(length).is_some_and(|end| end <= size),
        "{location:?} has {size} bytes, too few for {length} at offset {offset}; copy it again"
    );
    check_size(bytes.saturating_add(length))?;
    let mut weights = vec![0; length as usize];
    let read = File::open(&path).and_then(|mut file| {
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut weights)
    });
    read.map_err(|error| Error::io(&path, error))?;
    Ok((path, weights))
}
