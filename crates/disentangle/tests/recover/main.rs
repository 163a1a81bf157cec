//! The methods and the audit, on worlds whose factors are known.

mod audit;
mod calibration;
mod classes;
mod embeddings;
mod evidence;
mod groups;
mod joint;
mod kinds;
mod paper;
mod predictions;
mod search;
mod storage;
mod table;
mod testing;
mod world;
