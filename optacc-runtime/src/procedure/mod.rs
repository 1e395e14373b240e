//! Procedures, their interpreter, and the operations that both it and the code that the derive writes call.

mod datum;
mod functions;
#[allow(missing_docs)]
mod interpreter;
#[allow(missing_docs)]
mod ir;
mod lookup;

pub use datum::{Datum, DatumRef, ScalarKind};
pub use functions::{Arena, LazyPattern, Signature, get_or_compute, parse_decimal};
pub use interpreter::{
    Examined, Failure, FastRunner, OutputMap, Results, RunLimits, Runner, StoreEntry, TracedRunner,
};
pub use ir::*;
pub use lookup::{
    Buckets, KeyFunction, MAX_BUCKETS, PackedTextIndex, find_dense_bucket, find_floor_row,
    find_rows, find_sparse_bucket,
};
