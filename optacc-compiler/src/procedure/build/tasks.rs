//! The goals for which code is still to be emitted.

use optacc_runtime::procedure::{LocalId, LoopSource, Op, StoreId};
use optacc_runtime::{Function, Test};

use super::analysis::Definition;
use super::scope::{Scope, ScopedTerm, TypedExpr};
use super::slot_info::SlotInfo;
use crate::term::{Functor, PackedSpan, Term};

/// Where the rows of a constant table come from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RowSource {
    Facts(Functor),
    Rules(Functor),
    List(Term),
}

/// A goal for which code is still to be emitted.
#[derive(Clone)]
pub enum Task<'p> {
    Call(Functor, Vec<ScopedTerm>),
    /// The call does not hold.
    Absent(Functor, Vec<ScopedTerm>),
    Unify(ScopedTerm, ScopedTerm),
    Test(Test, ScopedTerm, ScopedTerm),
    Compute(Function, [ScopedTerm; 3], PackedSpan),
    /// Solves a call with one inlined rule.
    Rule(Definition<'p>, Vec<ScopedTerm>),
    /// The input has this field, subject and value.
    Field(Functor, ScopedTerm, ScopedTerm),
    /// Solves a call by lookup in a constant table.
    Rows(RowSource, Vec<ScopedTerm>),
    /// Binds the last terms to each of their distinct values among the ground facts that match the call.
    DistinctRows(Functor, Vec<ScopedTerm>, Vec<ScopedTerm>),
    /// Binds the term to each distinct value that the tasks give it.
    DistinctValues(ScopedTerm, Vec<Task<'p>>),
    /// Binds the term to the value of a conditional, whose variables start at the other term.
    Conditional(Term, ScopedTerm, ScopedTerm),
    /// Binds the first term to each item of the second.
    ListItem(ScopedTerm, ScopedTerm),
    /// Binds the first term to the second if that is a record, and to each record nested in it.
    NestedRecord(ScopedTerm, ScopedTerm),
    /// A decision about `subject` has `value` or, if `is_positive` is false, is known not to have it.
    Read {
        slot_info: SlotInfo<'p>,
        subject: Vec<ScopedTerm>,
        value: Option<ScopedTerm>,
        is_positive: bool,
    },
    /// Binds the term to each value of the store.
    Stored(StoreId, ScopedTerm),
    /// An operation of a traced procedure.
    Trace(Op),
    All(Vec<Task<'p>>),
    Any(Vec<Task<'p>>),
    /// The tasks have a solution or, if the flag is false, have none. Their bindings are discarded.
    Exists(Vec<Task<'p>>, bool),
}

/// What remains of a task after its own code is emitted.
pub enum Outcome<'p> {
    /// It can never hold.
    Fails,
    Subtasks(Vec<Task<'p>>),
    /// Each task is one alternative.
    Branches(Vec<Task<'p>>),
    /// It holds in each loop iteration in which the tasks hold.
    Loops(Vec<LocalId>, LoopSource, Vec<Task<'p>>),
}

impl Outcome<'_> {
    pub fn from_bool(holds: bool) -> Self {
        if holds { Self::Subtasks(Vec::new()) } else { Self::Fails }
    }

    /// Unifies `result` with `value`, or fails if there is none.
    pub fn from_value(value: Option<TypedExpr>, result: ScopedTerm, scope: &mut Scope) -> Self {
        value.map_or(Self::Fails, |value| {
            Self::Subtasks(vec![Task::Unify(result, scope.allocate_bound(value))])
        })
    }
}

/// The unbound arguments of a call that a lookup binds.
#[derive(Clone, Copy)]
pub enum Outputs<'o> {
    /// All of them, except those for which this returns true, given the index of the argument.
    AllExcept(&'o dyn Fn(usize) -> bool),
    /// These variables. Each distinct binding is found once, in ascending order.
    Distinct(&'o [ScopedTerm]),
}

/// If one of `tasks` requires that the variable `result` has no value, its other operand. The code for a function
/// fails if it has no value, so that test must replace the computation.
pub fn find_absence_test(result: ScopedTerm, tasks: &[Task], scope: &Scope) -> Option<ScopedTerm> {
    find_in_conjunction(tasks, &|task| match *task {
        Task::Unify(a, b) if b.term == Term::NO_VALUE && scope.is_same_unbound(a, result) => {
            Some(b)
        }
        _ => None,
    })
}

/// The first result of `find` among `tasks`, and within their conjunctions.
pub fn find_in_conjunction<T>(tasks: &[Task], find: &dyn Fn(&Task) -> Option<T>) -> Option<T> {
    tasks.iter().find_map(|task| {
        if let Task::All(parts) = task { find_in_conjunction(parts, find) } else { find(task) }
    })
}
