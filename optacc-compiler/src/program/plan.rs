//! How each predicate is answered.
//!
//! A *stage* is a group of predicates whose atoms conflict only with others about the same *subject*.
//! It is resolved for one subject by taking the applicable rules in priority order, and accepting
//! each rule whose claims are consistent with those accepted before.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{AttributeIndex, HypothesisId, RuleId, SlotId, StageId};
use crate::term::{Arguments, Functor, PackedSpan, Term};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Plan {
    /// Nothing about it is uncertain, so the machine's solutions are its answers.
    #[default]
    Horn,
    Decision(StageId, SlotId),
    General(FallbackReason),
}

/// The statement that prevents a decision plan for a predicate, and the reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FallbackReason {
    pub span: PackedSpan,
    pub kind: FallbackKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FallbackKind {
    Disjunction,
    SeveralSubjects,
    ConditionsByCases,
    UnboundVariable,
    CompoundClaim,
    Implication,
    ChainOutsideCoherent,
    TooLarge,
    /// It is the name of a default, or a hypothesis that only its own rule uses.
    Name,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stage {
    /// Indexed by slot, as is `constraints`.
    pub slots: Vec<Slot>,
    pub constraints: Vec<SlotConstraints>,
    /// The hard rules come first.
    pub rules: Vec<StageRule>,
    pub hard_rule_count: usize,
    /// The number of rules and guards, which is the size of the sets in `attribute_indexes`.
    pub test_count: usize,
    /// At most 64.
    pub attribute_indexes: Vec<AttributeIndex>,
    pub has_implications: bool,
    /// Some hard rule reads another decision. Nothing in such a stage can conflict.
    pub is_derived: bool,
    /// Its rules read it again, directly or through other stages.
    pub is_recursive: bool,
    pub termination: Termination,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Slot {
    pub predicate: Functor,
    /// The position of the value argument. The other arguments are the subject.
    pub value_position: Option<usize>,
}

impl Slot {
    /// Splits `arguments` into the subject and the value. The value is [`Term::NIL`] if the slot has none.
    #[inline]
    pub fn split_arguments(self, arguments: &[Term]) -> (Values, Term) {
        let (mut subject, mut value) = (Values::new(), Term::NIL);
        for (position, &argument) in arguments.iter().enumerate() {
            if self.value_position == Some(position) {
                value = argument
            } else {
                subject.push(argument)
            }
        }
        (subject, value)
    }

    /// The inverse of [`Slot::split_arguments`].
    pub fn join_arguments(self, subject: &[Term], value: Term) -> Arguments {
        let mut arguments = Arguments::from_slice(subject);
        self.value_position.into_iter().for_each(|position| arguments.insert(position, value));
        arguments
    }
}

/// The terms of a subject, or the values of a rule's variables.
pub type Values = SmallVec<[Term; 4]>;

/// `terms` usually has one element, which is faster to copy directly than with `memcpy`.
#[inline(always)]
pub fn copy_terms(terms: &[Term]) -> Values {
    if let [term] = *terms {
        Values::from_buf_and_len([term; 4], 1)
    } else {
        Values::from_slice(terms)
    }
}

/// An assertion that a slot has, or does not have, a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Claim {
    pub slot: SlotId,
    pub value: Term,
    pub is_positive: bool,
}

/// The logical strength of a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Strength {
    /// It is used only to detect conflicts.
    Constraint,
    Fact,
}

/// The constraints that apply once a slot has a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SlotConstraints {
    /// Set if the slot can have only one value.
    pub exclusive: Option<Strength>,
    /// The implications that have the slot among their conditions.
    pub implications: Vec<Implication>,
}

/// A Horn clause among the slots of one subject.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Implication {
    /// A value that is a variable matches any value, which the guard then tests.
    pub conditions: SmallVec<[(SlotId, Term); 2]>,
    /// A value that is a variable is computed by the guard. With no conclusion, the conditions conflict.
    pub conclusion: Option<(SlotId, Term)>,
    pub strength: Strength,
    pub guard: Option<Guard>,
}

/// The certain conditions of an implication.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Guard {
    /// Its arguments are the subject, the value of each condition, and the value of the conclusion.
    pub auxiliary: Functor,
    pub test_id: RuleId,
    /// The rule index tests every condition of `auxiliary`.
    pub is_fully_indexed: bool,
}

/// One alternative of a rule's conditions, with its claims. Each term in it is ground or a variable,
/// and the first variables are the subject.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageRule {
    /// That of its statement.
    pub span: PackedSpan,
    /// `None` for a hard rule.
    pub hypothesis: Option<HypothesisId>,
    pub strength: Strength,
    pub variable_count: usize,
    pub steps: Vec<RuleStep>,
    /// The rule index tests every condition of the first step, and that step binds no variable that is used later.
    pub is_fully_indexed: bool,
    /// The number of conditions in that step.
    pub private_condition_count: usize,
    pub claims: SmallVec<[Claim; 1]>,
    /// Its claims in other stages, which are accepted or rejected together with `claims`.
    pub external_claims: Vec<StageClaims>,
    /// All its instances for one subject make the same claims.
    pub has_uniform_claims: bool,
    /// Its claims are ground, and all in this stage.
    pub has_constant_claims: bool,
    /// Instances for other subjects could tie with these in another stage.
    pub may_tie_externally: bool,
    /// Its hypothesis makes exactly one claim, which is in this stage.
    pub has_single_claim: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum RuleStep {
    /// Proves certain conditions, which are the body of an auxiliary predicate.
    Solve(Functor, Values),
    /// Reads a resolved decision. An unbound value is bound to each value of the slot in turn.
    Read(StageId, Values, Claim),
    /// Finds the `t` of a subject `t + 1`: binds the variable `to` to the integer `from` plus `delta`.
    Offset { from: Term, to: Term, delta: i64 },
}

/// The claims of a rule about one subject of a stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageClaims {
    pub stage: StageId,
    pub subject: Values,
    pub claims: SmallVec<[Claim; 1]>,
}

/// The consistency check for a new fact whose effects are limited to its first argument.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ConsistencyCheck {
    /// The stages whose hard rules the fact may trigger.
    pub stages: Vec<StageId>,
    /// Its predicate may give a subject only one value.
    pub is_single_valued: bool,
}

/// Whether reading one subject of a stage can recurse through unboundedly many other subjects.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub enum Termination {
    #[default]
    Finite,
    /// It can, but nothing holds before the earliest time that a base case gives.
    Timed(TimeArgument),
    Unbounded,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TimeArgument {
    /// The position of the time in the subject.
    pub position: usize,
    /// 1 if rules propagate claims to later times, and -1 if to earlier ones.
    pub direction: i8,
    /// An auxiliary predicate that holds for the time of each base case.
    pub start_predicate: Functor,
}

/// The source of a certain condition's solutions.
#[derive(Clone, Copy)]
pub enum SolutionSource {
    /// An auxiliary predicate.
    Rules(Functor),
    /// The ground facts of a predicate.
    Rows(Functor),
}
