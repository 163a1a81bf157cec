#![no_main]

levelset_fuzz::target!(matrix_market);
