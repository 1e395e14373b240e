//! Typed index newtypes.

use optacc_runtime::id;

id! {
    /// The index of a hypothesis, in order of declaration.
    HypothesisId
}

id! {
    /// The index of a clause in the program.
    ClauseId
}
id! {
    /// The index of a stage in the program.
    StageId
}
id! {
    /// The index of a predicate in its stage.
    SlotId
}
id! {
    /// The index of a rule in its stage. The guards of implications are numbered after the rules.
    RuleId
}
