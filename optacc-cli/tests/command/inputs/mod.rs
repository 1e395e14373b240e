//! In every format, an input file produces the correct answers or an error.

mod columns;
mod fixtures;
mod rows;
mod tables;
mod values;
