//! A zip archive of `.npy` files.

use std::io::Read;

use levelset_core::{Error, Result, Within, find_name};
use ndarray::ArrayD;
use zip::ZipArchive;
use zip::result::ZipError;

use super::npy::{self, Npy};
use crate::names::{list, quote};
use crate::source::unreadable;
use crate::{SeekableFile, limits};

pub struct Archive {
    zip: ZipArchive<SeekableFile>,
    /// Of the file, in bytes.
    size: u64,
    /// The arrays of real numbers, in file order.
    pub numeric: Vec<Member>,
}

#[derive(Clone)]
pub struct Member {
    pub name: String,
    index: usize,
    pub size: usize,
}

impl Archive {
    pub fn open(file: SeekableFile) -> Result<Self> {
        let size = file.size();
        let mut zip = ZipArchive::new(file).map_err(damaged)?;
        if zip.len() > limits::MEMBERS {
            return Err(limits::exceeded(limits::MEMBERS, "members"));
        }
        let mut numeric = Vec::new();
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index).map_err(damaged)?;
            let file_name = entry.name().map_err(damaged)?.into_owned();
            if let Some(name) = file_name.strip_suffix(".npy")
                && let Some(header) = npy::read_header(&mut entry).within(subject(name))?
            {
                numeric.push(Member { name: name.to_owned(), index, size: header.len() as usize });
            }
        }
        if numeric.is_empty() {
            return Err(Error::input(
                "it is a zip archive without an array of real numbers; unpack it first",
            ));
        }
        Ok(Self { zip, size, numeric })
    }

    /// The member called `wanted`, or else the only one, or the only one with a customary name.
    pub fn choose(&self, wanted: Option<&str>) -> Result<Member> {
        let names: Vec<String> = self.numeric.iter().map(|member| member.name.clone()).collect();
        let chosen = match wanted {
            Some(wanted) => find_name(&names, wanted).ok_or_else(|| {
                format!("it has no numeric array {}, only {}", quote(wanted), list(&names))
            }),
            None if names.len() == 1 => Ok(0),
            None => {
                let mut customary = (0..names.len())
                    .filter(|&i| matches!(names[i].as_str(), "X" | "x" | "data" | "arr_0"));
                customary.next().filter(|_| customary.next().is_none()).ok_or_else(|| {
                    format!("it has the arrays {}; choose one as FILE.npz:NAME", list(&names))
                })
            }
        };
        Ok(self.numeric[chosen.map_err(Error::input)?].clone())
    }

    /// The members for all the `names`, which are theirs or their columns'. There are none if one is lacking and
    /// another member can be [chosen](Self::choose).
    pub fn serving(&self, names: &[String]) -> Result<Vec<Member>> {
        let own: Vec<String> = self.numeric.iter().map(|member| member.name.clone()).collect();
        let (mut places, mut lacking) = (Vec::new(), Vec::new());
        for name in names {
            let stem = name.rsplit_once('_').filter(|(_, end)| end.parse::<usize>().is_ok());
            match find_name(&own, name).or_else(|| find_name(&own, stem?.0)) {
                Some(place) if places.contains(&place) => {}
                Some(place) => places.push(place),
                None => lacking.push(name.clone()),
            }
        }
        if lacking.is_empty() {
            return Ok(places.into_iter().map(|place| self.numeric[place].clone()).collect());
        }
        if places.is_empty() || own.len() > 1 && self.choose(None).is_ok() {
            return Ok(Vec::new());
        }
        Err(Error::input(format!(
            "it has the arrays {}, but the model also reads {}; save an array for each input",
            list(&own),
            list(&lacking)
        )))
    }

    pub fn read_all(&mut self, members: &[Member]) -> Result<Vec<(String, ArrayD<f64>)>> {
        if members.iter().map(|member| member.size).sum::<usize>() > limits::VALUES {
            return Err(limits::exceeded(limits::VALUES, "numbers"));
        }
        members.iter().map(|member| Ok((member.name.clone(), self.read(member)?))).collect()
    }

    pub fn read(&mut self, member: &Member) -> Result<ArrayD<f64>> {
        self.with_array(member, |array| array.read())
    }

    /// Runs `read` on a member. Every error names it.
    pub fn with_array<T>(
        &mut self,
        member: &Member,
        read: impl FnOnce(Npy<&mut dyn Read>) -> Result<T>,
    ) -> Result<T> {
        let mut entry = self.zip.by_index(member.index).map_err(damaged)?;
        let unpacked = entry.size().max(member.size as u64);
        limits::check_unpacked(self.size, unpacked).within(subject(&member.name))?;
        Npy::open(&mut entry as &mut dyn Read).and_then(read).within(subject(&member.name))
    }

    /// The numeric member with exactly this name.
    pub fn find(&self, name: &str) -> Option<Member> {
        self.numeric.iter().find(|member| member.name == name).cloned()
    }

    /// The short ASCII text, stored as bytes or as UTF-32, that the member `name` holds.
    pub fn word(&mut self, name: &str) -> Result<Option<String>> {
        let Ok(mut entry) = self.zip.by_name(&format!("{name}.npy")) else { return Ok(None) };
        let mut bytes = Vec::new();
        npy::read_header(&mut entry)?;
        entry.take(256).read_to_end(&mut bytes).map_err(unreadable)?;
        Ok(Some(String::from_utf8_lossy(&bytes).replace('\0', "")))
    }
}

pub fn subject(name: &str) -> String {
    format!("array {}", quote(name))
}

fn damaged(error: ZipError) -> Error {
    Error::input(format!("the archive cannot be read ({error}); copy or save it again"))
}
