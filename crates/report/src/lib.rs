//! A levelset result as one offline HTML page.
