//! Decides what becomes of the result that a folder holds when another takes its place.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::swap::Staged;

/// The file that marks a whole result, and lists its files.
pub(super) const RESULT: &str = "result.json";
/// Its key for the digest of each file. Its own digest is that of its other keys.
const DIGESTS: &str = "sha256";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    format: String,
    files: Vec<PathBuf>,
    sha256: BTreeMap<PathBuf, String>,
}

fn read<T: for<'a> Deserialize<'a>>(path: &Path) -> io::Result<T> {
    Ok(serde_json::from_reader(BufReader::new(File::open(path)?))?)
}

impl Listing {
    fn read(path: &Path) -> Option<Self> {
        read::<Self>(path).ok().filter(|listing| listing.format.starts_with("levelset-"))
    }
}

/// The SHA-256 of the file at `path`, which the result knows as `name`.
fn digest(path: &Path, name: &Path) -> io::Result<String> {
    let mut hash = Sha256::new();
    if name.ends_with(RESULT) {
        let mut keys: Map<String, Value> = read(path)?;
        keys.shift_remove(DIGESTS);
        hash.update(serde_json::to_vec(&keys)?);
    } else {
        let (mut file, mut block) = (File::open(path)?, vec![0; 1 << 16]);
        while let count @ 1.. = file.read(&mut block)? {
            hash.update(&block[..count]);
        }
    }
    Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

/// Adds the digest of each of the `staged` files to the `result` among them, by which a later run knows
/// them for untouched.
pub(super) fn seal(result: &Staged, staged: &[Staged]) -> io::Result<BTreeMap<String, String>> {
    let mut digests = BTreeMap::new();
    for Staged { file, path, .. } in staged {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        digests.insert(name, digest(file.path(), path)?);
    }
    let mut keys: Map<String, Value> = read(result.file.path())?;
    keys.insert(DIGESTS.into(), serde_json::to_value(&digests)?);
    let mut file = result.file.as_file();
    file.rewind()?;
    file.set_len(0)?;
    file.write_all((serde_json::to_string_pretty(&keys)? + "\n").as_bytes())?;
    file.sync_all().map(|()| digests)
}

/// The earlier files that no new file replaces.
#[derive(Debug, Default)]
pub(super) struct Earlier {
    /// Those that must not stand beside the new result.
    pub(super) leaving: Vec<PathBuf>,
    /// Those that are not moved: an input, or another command's model.
    pub(super) staying: Vec<PathBuf>,
    /// Whether all the earlier files are kept in a folder of their own.
    pub(super) keep: bool,
}

impl Earlier {
    /// The result in `home`, which `staged` replaces. Only what the same command wrote, and nobody has
    /// changed since, is let go.
    pub(super) fn find(home: &Path, staged: &[Staged], movable: impl Fn(&Path) -> bool) -> Self {
        let old = Listing::read(&home.join(RESULT)).unwrap_or_default();
        let new = staged.last().and_then(|last| Listing::read(last.file.path()));
        let is_other_kind = new.is_none_or(|new| new.format != old.format);
        let is_staged = |name: &Path| staged.iter().any(|own| own.path.ends_with(name));
        let is_model = |path: &Path| path.file_prefix().is_some_and(|stem| stem == "model");
        let model_stays = is_other_kind && !is_staged(Path::new("model.json"));

        // Only plain names count, so that nothing outside the folder is touched.
        let mut names = old.files;
        names.retain(|name| name.file_name() == Some(name.as_os_str()) && !is_staged(name));
        names.sort();
        names.dedup();
        let others = names.iter().map(|name| home.join(name)).filter(|path| path.is_file());
        let (leaving, staying): (Vec<_>, Vec<_>) = others.partition(|path| {
            movable(path) && !path.is_symlink() && !(model_stays && is_model(path))
        });

        let as_written = |path: &PathBuf| {
            let recorded = path.file_name().and_then(|name| old.sha256.get(Path::new(name)));
            recorded.is_some_and(|recorded| digest(path, path).is_ok_and(|own| own == *recorded))
        };
        let replaced = staged.iter().map(|own| &own.path).filter(|path| path.exists());
        let keep = is_other_kind || !replaced.chain(&leaving).all(as_written);
        Self { leaving, staying, keep }
    }
}
