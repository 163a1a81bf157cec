//! The methods and the audit, on worlds whose factors are known.

mod audit;
mod calibration;
mod classes;
mod evidence;
mod groups;
mod joint;
mod paper;
mod predictions;
mod storage;
mod table;
mod testing;
mod world;
