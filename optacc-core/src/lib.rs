//! The prover behind `optacc`, which is the crate to depend on.

mod conflict;
mod explain;

mod solver;
mod theory;
#[doc(hidden)]
pub mod view;
mod vm;

pub use explain::{
    Abduction, Assumption, Competitor, DefeatReason, Dependence, Explanation, NearMiss, Step,
    StepKind,
};
pub use optacc_compiler::program::Semantics;
pub use optacc_runtime::{
    Account, Citation, CustomerAccount, Date, Decimal, DecisionTrace, Diagnostic, DiagnosticCode,
    Error, ErrorKind, Fix, FromValue, List, Read, ReadKind, Reason, Remedy, Result, RuleAccount,
    RuleTrace, Severity, SourceLocation, Timestamp, Trace, Value,
};
pub use theory::derived::Decide;
pub use vm::{Limit, Limits};

pub use theory::{
    Answer, Bindings, ColumnKind, ColumnType, Columns, Decision, Decisions, Fact, Foreign,
    IncompleteReason, InnerDecisions, Input, Loader, Loading, PlanKind, PredicatePlan, Prepared,
    Query, Returned, Theory, ToFacts,
};

/// What the readers and writers of data files use. It may change in any release.
#[doc(hidden)]
pub mod data {
    pub use crate::theory::{Categories, find_header};
    #[cfg(feature = "serde")]
    pub use crate::theory::{JsonObject, JsonReader, find_exact_digits};
}

/// What the macros and the code that they generate use. It may change in any release.
#[doc(hidden)]
pub mod native {
    pub use crate::theory::derived::*;
    pub use crate::theory::{
        BuiltTheory, FactField, Image, PredicateVersion, SingleValueField, build_theory,
        check_query,
    };
    pub use crate::vm::{Exit, Machine, Output, Registers};

    pub use optacc_compiler::program::{
        BuildArgument, Flow, Instruction, Label, Register, Switch, TextFinder, routine,
    };
    pub use optacc_compiler::program::{Field, Schema};
    pub use optacc_compiler::term::{Functor, PackedSpan, Term};
    pub use optacc_runtime::native::*;

    /// Like `Value::from`, but Clippy does not warn in the user's code if the argument is already a `Value`.
    #[inline(always)]
    pub fn value(value: impl Into<crate::Value>) -> crate::Value {
        value.into()
    }
}
