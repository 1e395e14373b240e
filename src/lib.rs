#![doc = include_str!("../README.md")]

mod macros;

#[cfg(feature = "engine")]
#[doc(hidden)]
pub use optacc_core::native as __native;
#[cfg(feature = "engine")]
#[doc(inline)]
pub use optacc_core::{
    Abduction, Answer, Assumption, Bindings, ColumnKind, ColumnType, Columns, Competitor, Decide,
    Decision, Decisions, DefeatReason, Dependence, Explanation, Fact, Foreign, IncompleteReason,
    InnerDecisions, Input, Limit, Limits, Loader, Loading, NearMiss, PlanKind, PredicatePlan,
    Prepared, Query, Returned, Semantics, Step, StepKind, Theory, ToFacts,
};
#[cfg(not(feature = "engine"))]
#[doc(hidden)]
pub use optacc_runtime::native as __native;
#[doc(inline)]
pub use optacc_runtime::{
    Account, Citation, CustomerAccount, Date, Decimal, DecisionTrace, Diagnostic, DiagnosticCode,
    Error, ErrorKind, Fix, FromValue, List, Read, ReadKind, Reason, Result, RuleAccount, RuleTrace,
    Severity, SourceLocation, Timestamp, Trace, Value,
};

#[cfg(feature = "learn")]
#[doc(inline)]
pub use optacc_learn::{
    Accuracies, Baseline, CalibrationBin, Carried, Class, ClassMetrics, Climb, Confidence,
    Distribution, Estimate, Evidence, Gain, Guarantee, Induced, Learned, Learner, Method,
    Misclassification, Moved, Online, PairwiseConflict, Recall, Review, ReviewedRule, RuleMetrics,
    Sample, Stability, Utility, approximation as approximate, revise,
};
#[cfg(feature = "upkeep")]
#[doc(inline)]
pub use optacc_upkeep as upkeep;

/// Reads CSV and JSON Lines as samples, and CSV as facts. Start with [`Dataset`](data::Dataset).
#[cfg(feature = "data")]
pub mod data {
    #[doc(inline)]
    pub use optacc_data::{
        Dataset, DatasetOptions, DateOrder, DecimalMark, Encoding, ReadOptions, UtilityOptions,
        Warning, load_table,
    };
}

/// Formats evaluations and learned results as text, JSON, HTML and SVG.
#[cfg(feature = "report")]
pub mod report {
    #[doc(inline)]
    pub use optacc_report::{Report, Summary, format_evaluation, render_size_chart};
}

#[doc(hidden)]
pub use optacc_macros as __macros;
#[cfg(not(feature = "engine"))]
pub use optacc_macros::DecideWithoutEngine as Decide;
#[cfg(feature = "engine")]
pub use optacc_macros::{Decide, ToFacts};

/// Runs the Rust examples in the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../docs/library.md")]
    struct Library;
    #[doc = include_str!("../docs/records.md")]
    struct Records;
    #[doc = include_str!("../docs/traces.md")]
    struct Traces;
    #[doc = include_str!("../docs/learning.md")]
    struct Learning;
    #[doc = include_str!("../docs/induction.md")]
    struct Induction;
    #[doc = include_str!("../docs/approximation.md")]
    struct Approximation;
    #[doc = include_str!("../docs/upkeep.md")]
    struct Upkeep;
    #[doc = include_str!("../docs/recipes.md")]
    struct Recipes;
    #[doc = include_str!("../docs/tutorial.md")]
    struct Tutorial;
}
