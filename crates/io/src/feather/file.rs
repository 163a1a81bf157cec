//! The batches of an Arrow file or stream, joined into columns.

use std::io::{Cursor, Read};

use arrow_array::{ArrayRef, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_ipc::{root_as_footer, root_as_message};
use levelset_core::{Result, Within};

use super::{CONTINUATION, FILE_MAGIC, cells};
use crate::names::{list, quote};
use crate::source::{damaged, unreadable};
use crate::{SeekableFile, Table, limits};

pub fn read(mut file: SeekableFile) -> Result<Table> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(unreadable)?;
    let is_file = bytes.starts_with(FILE_MAGIC);
    let unpacked = if is_file { unpacked_file(&bytes) } else { unpacked_stream(&bytes) };
    limits::check_unpacked(
        bytes.len() as u64,
        unpacked.ok_or_else(|| damaged("it is cut short, or its sizes do not fit"))?,
    )?;
    let reader: Box<dyn RecordBatchReader> = match is_file {
        true => Box::new(FileReader::try_new(Cursor::new(bytes), None).map_err(damaged)?),
        false => Box::new(StreamReader::try_new(Cursor::new(bytes), None).map_err(damaged)?),
    };
    let schema = reader.schema();
    let mut parts: Vec<Vec<ArrayRef>> = vec![Vec::new(); schema.fields().len()];
    for batch in reader {
        file.cancel.check()?;
        parts
            .iter_mut()
            .zip(batch.map_err(damaged)?.columns())
            .for_each(|(own, part)| own.push(part.clone()));
    }
    let pandas = schema
        .metadata()
        .get("pandas")
        .and_then(|json| serde_json::from_str::<serde_json::Value>(json).ok());
    let index = pandas.as_ref().and_then(|own| own["index_columns"].as_array());
    let (mut columns, mut skipped) = (Vec::new(), Vec::new());
    for (field, parts) in schema.fields().iter().zip(parts) {
        let is_index =
            index.is_some_and(|names| names.iter().any(|own| own == field.name().as_str()));
        // That is what pandas calls an index without a name.
        let name = if field.name().starts_with("__index_level_") { "" } else { field.name() };
        match cells::columns(name, &parts, is_index).within(format!("column {}", quote(name)))? {
            Some(own) => columns.extend(own),
            None => skipped.push(name.to_owned()),
        }
        if columns.len() > limits::COLUMNS {
            return Err(limits::exceeded(limits::COLUMNS, "columns"));
        }
    }
    let note = (!skipped.is_empty())
        .then(|| format!("skipped as empty, binary or nested: {}", list(&skipped)));
    Ok(Table::from_columns(columns)?.noting(note))
}

/// The length of the message at the start of `bytes`, and the bytes that it declares when unpacked. The decoder
/// allocates by those.
fn message(bytes: &[u8]) -> Option<(usize, u64)> {
    let (length, rest) = bytes.strip_prefix(CONTINUATION).unwrap_or(bytes).split_first_chunk()?;
    let (header, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    if header.is_empty() {
        return Some((bytes.len(), 0));
    }
    let header = root_as_message(header).ok()?;
    let body = rest.get(..usize::try_from(header.bodyLength()).ok()?)?;
    let batch =
        header.header_as_record_batch().or_else(|| header.header_as_dictionary_batch()?.data());
    let mut unpacked = 0_u64;
    if let Some(batch) = batch {
        for buffer in
            batch.buffers()?.iter().filter(|own| own.length() > 0 && batch.compression().is_some())
        {
            let declared = i64::from_le_bytes(
                *body.get(usize::try_from(buffer.offset()).ok()?..)?.first_chunk()?,
            );
            unpacked = unpacked.saturating_add(declared.max(0) as u64);
        }
        // A column of nulls has no buffer at all.
        unpacked = batch
            .nodes()?
            .iter()
            .map(|own| own.length() as u64)
            .fold(unpacked, u64::saturating_add);
    }
    Some((bytes.len() - rest.len() + body.len(), unpacked))
}

fn unpacked_stream(mut bytes: &[u8]) -> Option<u64> {
    let mut total = 0_u64;
    while !bytes.is_empty() {
        let (length, unpacked) = message(bytes)?;
        (bytes, total) = (&bytes[length..], total.saturating_add(unpacked));
    }
    Some(total)
}

/// A file ends in a footer that lists its messages, the footer's length, and `ARROW1`.
fn unpacked_file(bytes: &[u8]) -> Option<u64> {
    let (rest, length) = bytes.strip_suffix(&FILE_MAGIC[..6])?.split_last_chunk()?;
    let footer =
        root_as_footer(&rest[rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?..])
            .ok()?;
    let mut blocks = footer.recordBatches().into_iter().chain(footer.dictionaries()).flatten();
    blocks.try_fold(0_u64, |total, block| {
        let length = usize::try_from(block.bodyLength())
            .ok()?
            .checked_add(usize::try_from(block.metaDataLength()).ok()?)?;
        let (found, unpacked) =
            message(bytes.get(usize::try_from(block.offset()).ok()?..)?.get(..length)?)?;
        (found == length).then_some(total.saturating_add(unpacked).saturating_add(length as u64))
    })
}
