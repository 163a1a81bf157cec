//! Decides what becomes of the result that a folder holds when another takes its place.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Deserialize;

use super::swap::Staged;

/// The file that marks a whole result, and lists its files.
pub(super) const RESULT: &str = "result.json";

#[derive(Default, Deserialize)]
struct Listing {
    format: String,
    #[serde(default)]
    files: Vec<PathBuf>,
}

impl Listing {
    fn read(path: &Path) -> Option<Self> {
        let listing: Self = serde_json::from_reader(BufReader::new(File::open(path).ok()?)).ok()?;
        listing.format.starts_with("levelset-").then_some(listing)
    }
}

/// Gives the files of a result one time of modification, by which a later run knows them for untouched.
///
/// It is a whole millisecond, unlike the time that files share when they are copied within one tick of
/// the clock. Where it cannot be set, the later run keeps the files.
pub(super) fn seal(staged: &[Staged]) {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let time = UNIX_EPOCH + Duration::new(now.as_secs(), now.subsec_millis() * 1_000_000);
    for own in staged {
        let _ = own.file.as_file().set_modified(time);
    }
}

fn sealed_at(path: &Path) -> Option<Duration> {
    let time = fs::metadata(path).ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    time.subsec_nanos().is_multiple_of(1_000_000).then_some(time)
}

/// The earlier files that no new file replaces.
#[derive(Debug, Default)]
pub(super) struct Earlier {
    /// Those that must not stand beside the new result.
    pub(super) leaving: Vec<PathBuf>,
    /// Those that may not be moved, such as an input.
    pub(super) staying: Vec<PathBuf>,
    /// Whether all the earlier files are kept in a folder of their own.
    pub(super) keep: bool,
}

impl Earlier {
    /// The result in `home`, which `staged` replaces. Only what the same command wrote, and nobody has
    /// changed since, is let go.
    pub(super) fn find(home: &Path, staged: &[Staged], movable: impl Fn(&Path) -> bool) -> Self {
        let mark = home.join(RESULT);
        let new = staged.last().and_then(|last| Listing::read(last.file.path()));
        let old = Listing::read(&mark).unwrap_or_default();
        // Only plain names count, so that nothing outside the folder is touched.
        let names = old.files.iter().filter(|name| name.file_name() == Some(name.as_os_str()));
        let mut listed: Vec<PathBuf> = names.map(|name| home.join(name)).collect();
        listed.push(mark.clone());
        listed.sort();
        listed.dedup();

        let is_staged =
            |path: &Path| staged.iter().any(|own| own.path.file_name() == path.file_name());
        let others = listed.iter().filter(|path| path.is_file() && !is_staged(path)).cloned();
        let (leaving, staying): (Vec<_>, Vec<_>) =
            others.partition(|path| movable(path) && !path.is_symlink());

        let as_written = |path: &PathBuf| {
            listed.iter().any(|own| own.file_name() == path.file_name())
                && sealed_at(path).is_some_and(|time| Some(time) == sealed_at(&mark))
        };
        let replaced = staged.iter().map(|staged| &staged.path).filter(|path| path.exists());
        let keep = new.is_none_or(|new| new.format != old.format)
            || !replaced.chain(&leaving).all(as_written);
        Self { leaving, staying, keep }
    }
}
