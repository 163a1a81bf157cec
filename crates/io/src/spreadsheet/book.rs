//! Opens a workbook, and chooses its sheet.

use std::io::{self, BufReader, Read, Seek};

use calamine::{Data, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsx};
use levelset_core::{Error, Result, find_name};
use zip::ZipArchive;

use super::Workbook;
use super::sheet::Sheet;
use crate::names::{list, quote};
use crate::source::{damaged, unreadable};
use crate::{SeekableFile, Table, limits};

type Book = Sheets<BufReader<SeekableFile>>;

/// `member` is a sheet, `SHEET/COLUMN`, or a column of the only sheet.
pub fn read(kind: Workbook, mut file: SeekableFile, member: Option<&str>) -> Result<Table> {
    if kind != Workbook::Xls {
        check_size(&mut file)?;
    }
    let file = BufReader::new(file);
    let mut book = match kind {
        Workbook::Xlsx => Sheets::Xlsx(Xlsx::new(file).map_err(unopened)?),
        Workbook::Ods => Sheets::Ods(Ods::new(file).map_err(unopened)?),
        Workbook::Xls => Sheets::Xls(Xls::new(file).map_err(unopened)?),
    };
    let names = book.sheet_names();
    let Some(member) = member else { return only_table(&mut book) };
    let (name, column) =
        member.split_once('/').map_or((member, None), |(name, own)| (name, Some(own)));
    match find_name(&names, name) {
        Some(at) => {
            Ok(sheet(&mut book, &names[at])?.into_table()?.picking(column.map(String::from)))
        }
        None if names.len() == 1 => Ok(only_table(&mut book)?.picking(Some(member.to_owned()))),
        None => Err(Error::input(format!(
            "it has no sheet {}, only {}; choose one as FILE:SHEET, or a column as FILE:SHEET/COLUMN",
            quote(name),
            list(&names)
        ))),
    }
}

fn unopened(error: impl std::fmt::Display) -> Error {
    Error::input(format!(
        "the workbook cannot be opened ({error}); save it again as .xlsx, without a password"
    ))
}

/// Unpacks the archive once for its size, which it may declare falsely.
fn check_size(file: &mut SeekableFile) -> Result<()> {
    const STEP: u64 = 16 << 20;
    let (packed, mut unpacked) = (file.size(), 0);
    let mut zip = ZipArchive::new(&mut *file).map_err(damaged)?;
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).map_err(unopened)?;
        while let count @ 1.. =
            io::copy(&mut (&mut entry).take(STEP), &mut io::sink()).map_err(unreadable)?
        {
            unpacked += count;
            limits::check_unpacked(packed, unpacked)?;
            if unpacked > limits::WORKBOOK_BYTES {
                return Err(limits::exceeded(limits::WORKBOOK_BYTES >> 30, "GiB when unpacked"));
            }
        }
    }
    file.rewind().map_err(unreadable)
}

/// The one visible sheet that has anything, or else the one that has rows of numbers.
fn only_table(book: &mut Book) -> Result<Table> {
    let is_shown = |own: &&calamine::Sheet| {
        own.typ == SheetType::WorkSheet && own.visible == SheetVisible::Visible
    };
    let names: Vec<String> =
        book.sheets_metadata().iter().filter(is_shown).map(|own| own.name.clone()).collect();
    let ambiguous =
        || Error::input(format!("it has the sheets {}; choose one as FILE:SHEET", list(&names)));
    let mut filled: Vec<(&String, Sheet)> = Vec::new();
    for name in &names {
        let own = sheet(book, name)?;
        if own.has_numbers() && filled.iter().any(|earlier| earlier.1.has_numbers()) {
            return Err(ambiguous());
        }
        filled.extend((!own.is_empty()).then_some((name, own)));
    }
    let has_others = filled.len() > 1;
    filled.retain(|own| !has_others || own.1.has_numbers());
    match filled.pop() {
        Some((name, own)) => {
            let note = format!("read the sheet {}, the only one with rows of numbers", quote(name));
            Ok(own.into_table()?.noting(has_others.then_some(note)))
        }
        None if has_others => Err(ambiguous()),
        None => {
            Err(Error::input("its sheets are empty or hidden; name a hidden one as FILE:SHEET"))
        }
    }
}

fn sheet(book: &mut Book, name: &str) -> Result<Sheet> {
    let mut sheet = Sheet::default();
    // Streamed, a cell in a far corner costs no grid.
    if let Sheets::Xlsx(book) = book {
        let mut cells = book.worksheet_cells_reader(name).map_err(unopened)?;
        while let Some(cell) = cells.next_cell().map_err(unopened)? {
            let (row, column) = cell.get_position();
            sheet.add(row as usize, column as usize, &Data::from(cell.get_value().clone()))?;
        }
        return Ok(sheet);
    }
    let range = book.worksheet_range(name).map_err(unopened)?;
    let (top, left) = range.start().unwrap_or_default();
    for (row, column, cell) in range.used_cells() {
        sheet.add(top as usize + row, left as usize + column, cell)?;
    }
    Ok(sheet)
}
