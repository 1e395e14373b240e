//! End-to-end tests of the `optacc` command.

mod cells;
mod computing_answers;
mod computing_audit;
mod computing_diff;
mod computing_properties;
mod computing_tables;
mod computing_tests;
mod directory;
mod figures;
mod induce;
mod inputs;
#[cfg(unix)]
mod interrupts;
mod learning;
mod measuring;
mod models;
mod outputs;
mod queries;
mod records;
mod stages;
mod tables;
mod tutorial;
mod upkeep;
