//! The methods and the audit, on worlds whose factors are known.

mod audit;
mod calibration;
mod classes;
mod joint;
mod paper;
mod table;
mod world;
