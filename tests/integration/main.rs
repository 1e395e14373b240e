//! The library's integration tests. They are one program, because each program instantiates and links the engine anew.
//!
//! `allocation-counter` is the global allocator. It counts per thread, so concurrent tests do not affect a measurement.

mod abduction;
mod approximation;
mod cases;
mod compile_errors;
mod derive;
mod diagnostics;
mod embedding;
mod explanations;
mod learning;
mod limits;
mod macros;
mod numbers;
mod plans;
mod properties;
mod reference;
mod reloading;
mod scale;
mod shortcuts;
mod support;
mod text;
mod traces;
