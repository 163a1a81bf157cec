#![no_main]

levelset_fuzz::target!(containers);
