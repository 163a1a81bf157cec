//! Checks the counts that a page declares, before the decoder allocates by them.

use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};

pub struct CheckedPages {
    pub pages: Box<dyn PageReader>,
    /// The values that the footer declares for this column of a row group, less those read.
    pub values_left: u64,
    /// The column's highest levels of repetition and of definition.
    pub levels: [i16; 2],
}

impl CheckedPages {
    /// Whether a page of delta-coded text lists more lengths than it has values. `None` leaves a page
    /// that is cut short to the decoder.
    fn has_excess_lengths(&self, page: &Page) -> Option<bool> {
        let lists = match page.encoding() {
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => return None,
        };
        let mut bytes = self.past_levels(page)?;
        for _ in 0..lists {
            // Each list is in the encoding DELTA_BINARY_PACKED.
            let [block, parts, count, _first] = [(); 4].map(|()| varint(&mut bytes));
            if count? > page.num_values().into() {
                return Some(true);
            }
            let (part, mut left) = (block?.checked_div(parts?)?, count?.saturating_sub(1));
            while left > 0 {
                let _least_delta = varint(&mut bytes)?;
                for &bits in bytes.split_off(..parts? as usize)? {
                    if left > 0 {
                        bytes.split_off(..(part.checked_mul(bits.into())? / 8) as usize)?;
                    }
                    left = left.saturating_sub(part);
                }
            }
        }
        Some(false)
    }

    /// The bytes of a data page's values.
    fn past_levels<'a>(&self, page: &'a Page) -> Option<&'a [u8]> {
        let mut bytes = &page.buffer()[..];
        match *page {
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                bytes.get(rep_levels_byte_len as usize + def_levels_byte_len as usize..)
            }
            Page::DataPage { rep_level_encoding, def_level_encoding, num_values, .. } => {
                let encodings = [rep_level_encoding, def_level_encoding];
                for (level, encoding) in self.levels.into_iter().zip(encodings) {
                    let length = match encoding {
                        _ if level <= 0 => 0,
                        Encoding::RLE => 4 + u32::from_le_bytes(*bytes.first_chunk()?) as usize,
                        _ => (num_values as usize * (level.ilog2() + 1) as usize).div_ceil(8),
                    };
                    bytes.split_off(..length)?;
                }
                Some(bytes)
            }
            Page::DictionaryPage { .. } => None,
        }
    }
}

/// Takes an unsigned LEB128 number.
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let digits = bytes.split_off(..=bytes.iter().position(|&byte| byte < 0x80)?)?;
    Some(digits.iter().rev().fold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f)))
}

impl PageReader for CheckedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(page) = self.pages.get_next_page()? else { return Ok(None) };
        let count = u64::from(page.num_values());
        // A dictionary is stored plainly, in a bit or more for each entry.
        let most =
            if page.is_data_page() { self.values_left } else { 8 * page.buffer().len() as u64 };
        if count > most || self.has_excess_lengths(&page) == Some(true) {
            return Err(ParquetError::General("a page declares more values than it has".into()));
        }
        if page.is_data_page() {
            self.values_left -= count;
        }
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}

impl Iterator for CheckedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
