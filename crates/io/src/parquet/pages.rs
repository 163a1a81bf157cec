//! Checks the counts that a page declares, before the decoder allocates by them.

use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};

pub struct CheckedPages {
    pub pages: Box<dyn PageReader>,
    /// The values that the footer declares for this column of a row group, less those read.
    pub values_left: u64,
}

impl PageReader for CheckedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(page) = self.pages.get_next_page()? else { return Ok(None) };
        let count = u64::from(page.num_values());
        // A dictionary is stored plainly, in a bit or more for each entry.
        let most =
            if page.is_data_page() { self.values_left } else { 8 * page.buffer().len() as u64 };
        if count > most {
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
