//! Built-ins. One that is undecidable so far, or that has an evaluation error, is delayed in the pending list:
//! a later binding may decide it, and a later failure discards its error.

use std::borrow::Cow;
use std::sync::Arc;

use optacc_compiler::program::{Label, Register};
use optacc_compiler::term::{Functor, FunctorKind, Individual, PackedSpan, Role, Tag, Term};
use optacc_runtime::{EvaluationError, ForeignError, Function, Map, Number, Scalar, Test, Value};
use smol_str::SmolStr;

use super::{AssumedHypotheses, Machine, read_register, write_register};

/// Rust functions, by name and arity.
pub type ForeignFunctions =
    Map<(SmolStr, usize), Arc<dyn Fn(&[Value]) -> Result<Value, ForeignError> + Send + Sync>>;

/// Why a built-in is delayed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DelayReason {
    Undecided,
    Error(EvaluationError),
    /// It depends on a decision that is in doubt. This is the atom of that decision.
    Doubt(Term),
    /// It reads a decision that depends on this built-in, which has an evaluation error.
    ErrorIn(Term),
}

impl From<EvaluationError> for DelayReason {
    fn from(error: EvaluationError) -> Self {
        Self::Error(error)
    }
}

#[inline(always)]
fn are_both_integers(a: Term, b: Term) -> bool {
    (a.0 | b.0) & 7 == Tag::Integer as u64
}

#[inline(always)]
fn apply_to_small_integers(function: Function, a: Term, b: Term) -> Option<Term> {
    if !are_both_integers(a, b) {
        return None;
    }
    // The tag of an integer is zero, so sums need no shifting.
    let (a_cell, b_cell) = (a.0 as i64, b.0 as i64);
    // An `if` chain, because in the interpreter a `match` would be a second indirect jump.
    let cell = if function == Function::Add {
        Function::Add.apply_to_integers(a_cell, b_cell)
    } else if function == Function::Subtract {
        Function::Subtract.apply_to_integers(a_cell, b_cell)
    } else if function == Function::Multiply {
        Function::Multiply.apply_to_integers(a_cell, b.to_integer())
    } else {
        return function
            .apply_to_integers(a.to_integer(), b.to_integer())
            .and_then(Term::from_small_integer);
    };
    cell.map(|cell| Term(cell as u64))
}

impl Machine<'_> {
    /// Loads `function(a, b)` into `to`. If the call is delayed, loads a variable that will receive the result.
    #[inline(always)]
    pub fn compute_function(
        &mut self,
        x: &mut [u64],
        function: Function,
        to: Register,
        a: Register,
        b: Register,
        span: PackedSpan,
    ) {
        let (a, b) = self.read_operands(x, a, b);
        let value = apply_to_small_integers(function, a, b)
            .unwrap_or_else(|| self.compute_function_slow(function, a, b, span));
        write_register(x, to, value);
    }

    #[inline(always)]
    fn read_operands(&self, x: &[u64], a: Register, b: Register) -> (Term, Term) {
        let (a, b) = (read_register(x, a), read_register(x, b));
        if are_both_integers(a, b) { (a, b) } else { (self.dereference(a), self.dereference(b)) }
    }

    #[inline(never)]
    fn compute_function_slow(
        &mut self,
        function: Function,
        a: Term,
        b: Term,
        span: PackedSpan,
    ) -> Term {
        self.evaluate_function(function, a, b).unwrap_or_else(|_| {
            let result = self.allocate_variable();
            self.suspend_call(Functor::from_function(function), &[a, b, result, span.to_term()]);
            result
        })
    }

    /// Computes `function` on small integers, with no side effect. Other operands jump to `undecided`.
    #[inline(always)]
    pub fn try_compute(
        &mut self,
        x: &mut [u64],
        function: Function,
        to: Register,
        a: Register,
        b: Register,
        undecided: Label,
    ) -> Option<Label> {
        let (a, b) = self.read_operands(x, a, b);
        let Some(value) = apply_to_small_integers(function, a, b) else {
            return Some(undecided);
        };
        write_register(x, to, value);
        None
    }

    /// Decides a shallow `!=`, or an ordering of small integers, with no side effect. Otherwise returns `None`.
    #[inline(always)]
    pub fn try_compare(
        &mut self,
        x: &mut [u64],
        test: Test,
        a: Register,
        b: Register,
    ) -> Option<bool> {
        let (a, b) = self.read_operands(x, a, b);
        // The two most frequent tests in clause selection come first, to speed up the interpreter.
        if test == Test::Less {
            are_both_integers(a, b).then_some((a.0 as i64) < b.0 as i64)
        } else if test == Test::Differ {
            if are_both_integers(a, b) { Some(a != b) } else { self.test_differ_shallow(a, b) }
        } else if test == Test::Forwards {
            Some(self.is_forwards(a, b))
        } else {
            (test.is_ordering() && are_both_integers(a, b))
                .then(|| test.compare_values(a.0 as i64, b.0 as i64))
        }
    }

    #[inline(always)]
    fn is_forwards(&self, a: Term, b: Term) -> bool {
        !self.dereference(a).has_tag(Tag::Reference) || self.dereference(b).has_tag(Tag::Reference)
    }

    /// Runs `test`. If it is delayed, it succeeds provisionally.
    #[inline(always)]
    pub fn run_test(
        &mut self,
        x: &mut [u64],
        test: Test,
        a: Register,
        b: Register,
        span: PackedSpan,
    ) -> bool {
        self.try_compare(x, test, a, b).unwrap_or_else(|| {
            self.run_test_slow(test, read_register(x, a), read_register(x, b), span)
        })
    }

    #[inline(never)]
    fn run_test_slow(&mut self, test: Test, a: Term, b: Term, span: PackedSpan) -> bool {
        self.evaluate_test(test, a, b).unwrap_or_else(|_| {
            self.suspend_call(Functor::from_test(test), &[a, b, span.to_term()]);
            true
        })
    }

    pub(super) fn suspend_call(&mut self, functor: Functor, arguments: &[Term]) {
        let goal = self.allocate_structure(functor, arguments);
        self.suspend_goal(goal);
    }

    pub(super) fn suspend_goal(&mut self, goal: Term) {
        self.pending = self.allocate_structure(Functor::CONS, &[goal, self.pending]);
    }

    /// Runs the built-in `goal`, which is on the heap. `None` if it must be delayed.
    pub(super) fn run_builtin(&mut self, goal: Term) -> Option<bool> {
        let argument = |index: usize| self.heap[goal.arguments_index() + index];
        match goal.functor().role() {
            Role::Unify => Some(self.unify_terms(argument(0), argument(1))),
            Role::Test(test) => self.evaluate_test(test, argument(0), argument(1)).ok(),
            Role::Compute(function) => {
                let result = argument(2);
                let value = self.evaluate_function(function, argument(0), argument(1)).ok()?;
                Some(self.unify_terms(result, value))
            }
            _ => None,
        }
    }

    /// Runs the pending built-ins that can now be decided. False if one fails.
    #[inline]
    pub(super) fn wake_pending(&mut self) -> bool {
        self.pending == Term::NIL || self.wake_pending_slow()
    }

    fn wake_pending_slow(&mut self) -> bool {
        let mut goals: smallvec::SmallVec<[Term; 8]> = self.iter_heap_list(self.pending).collect();
        goals.reverse();
        let initial_count = goals.len();
        loop {
            let previous_count = goals.len();
            let mut holds = self.charge_steps(2 * previous_count);
            goals.retain(|goal| {
                holds && self.run_builtin(*goal).map(|result| holds = result).is_none()
            });
            if !holds {
                return false;
            }
            if goals.len() == previous_count {
                break;
            }
        }
        if goals.len() < initial_count {
            self.pending = Term::NIL;
            goals.into_iter().for_each(|goal| self.suspend_goal(goal));
        }
        true
    }

    /// The evaluation error of the exported built-in `goal` itself.
    pub(crate) fn find_evaluation_error(&mut self, goal: Term) -> Option<EvaluationError> {
        if let Some(DelayReason::Error(error)) = self.find_failure(goal) {
            Some(error)
        } else {
            None
        }
    }

    /// Why the exported built-in `goal` can never be decided. `None` if it is only undecided so far.
    pub(super) fn find_failure(&mut self, goal: Term) -> Option<DelayReason> {
        self.state.imported_variables.clear();
        let goal = self.import_term(goal);
        self.find_heap_failure(goal)
    }

    /// Whether some pending built-in can never be decided.
    pub(super) fn has_pending_failure(&mut self) -> bool {
        let goals = Vec::from_iter(self.iter_heap_list(self.pending));
        goals.into_iter().any(|goal| self.find_heap_failure(goal).is_some())
    }

    /// Like [`Machine::find_failure`], for a `goal` on the heap.
    fn find_heap_failure(&mut self, goal: Term) -> Option<DelayReason> {
        let (role, arguments) = (goal.functor().role(), self.get_arguments(goal));
        let (a, b) = (*arguments.first()?, *arguments.get(1)?);
        let delay_reason = match role {
            Role::Test(test) => self.evaluate_test(test, a, b).err(),
            Role::Compute(function) => self.evaluate_function(function, a, b).err(),
            _ => None,
        };
        delay_reason.filter(|&reason| reason != DelayReason::Undecided)
    }

    /// The error that `call` of a user's Rust function returned.
    pub(crate) fn get_foreign_error(&self, call: Term) -> Option<ForeignError> {
        self.state.foreign_results.get(&call)?.clone().err()
    }

    /// The built-ins that were pending when the search reached a limit, oldest first.
    pub(crate) fn export_oldest_pending(&mut self) -> Vec<Term> {
        let pending: Vec<Term> = self.iter_heap_list(self.pending).collect();
        let oldest = pending.iter().rev().take(64).filter(|goal| {
            !matches!(
                goal.functor().role(),
                Role::Test(Test::Differ) | Role::Compute(Function::Foreign)
            )
        });
        // With no budget left to copy them, compounds keep only their functors.
        let flatten = |machine: &mut Self, argument: Term| match machine.dereference(argument) {
            argument if argument.has_tag(Tag::Reference) => Term::from_variable_index(0),
            argument if argument.has_tag(Tag::Structure) => machine.terms.intern_compound(
                argument.functor(),
                &vec![Term::from_variable_index(0); argument.functor().arity()],
            ),
            argument => argument,
        };
        let copy = |&goal: &Term| {
            let arguments = Vec::from_iter(
                self.get_arguments(goal)
                    .to_vec()
                    .into_iter()
                    .map(|argument| flatten(self, argument)),
            );
            self.terms.intern_compound(goal.functor(), &arguments)
        };
        oldest.map(copy).collect()
    }

    fn evaluate_test(&mut self, test: Test, a: Term, b: Term) -> Result<bool, DelayReason> {
        match test {
            Test::Differ => return self.test_differ_and_track(a, b).ok_or(DelayReason::Undecided),
            Test::Distinct => {
                let is_different = self
                    .test_differ_and_track(a, b)
                    .filter(|&is_different| !is_different || self.test_apart(a, b) == Some(true));
                return is_different.ok_or(DelayReason::Undecided);
            }
            Test::Apart => return self.test_apart(a, b).ok_or(DelayReason::Undecided),
            Test::Named | Test::Unnamed => {
                let term = self.export_ground(a).ok_or(DelayReason::Undecided)?;
                return Ok(self.terms.has_skolem(term) == (test == Test::Unnamed));
            }
            Test::Forwards | Test::Backwards => {
                return Ok(self.is_forwards(a, b) == (test == Test::Forwards));
            }
            Test::Assumable if b != Term::NIL && self.has_rows(Functor(b.index() as u32)) => {
                return Ok(true);
            }
            Test::Assumable => {
                return Ok(match &self.state.assumed_hypotheses {
                    AssumedHypotheses::None => false,
                    AssumedHypotheses::All => true,
                    AssumedHypotheses::Some(allowed) => allowed[a.index()],
                });
            }
            _ if test.is_ordering() => {
                for (individual, test, other) in [(a, test, b), (b, test.swap_operands(), a)] {
                    if !self.state.assumed_orderings.is_empty()
                        && let Some(number) = self.terms.as_number(self.dereference(other))
                        && let Some(holds) =
                            self.test_assumed_ordering(self.dereference(individual), test, number)
                    {
                        return Ok(holds);
                    }
                }
                let (a, b) = zip_operands(self.read_scalar(a), self.read_scalar(b))?;
                return Ok(test.compare_values(a.compare(&b)?, std::cmp::Ordering::Equal));
            }
            _ => {}
        }
        let holds = if matches!(test, Test::Matches | Test::NotMatches) {
            let pattern = self.prepare_search(a, b)?;
            pattern.is_match(&self.read_text(a)?)?
        } else {
            let (text, substring) = zip_operands(self.read_text(a), self.read_text(b))?;
            let (holds, steps) = (test.search_text(&text, &substring), text.len() / 4 + 4);
            if !self.charge_steps(steps) {
                return Err(DelayReason::Undecided);
            }
            holds
        };
        Ok(holds != test.is_negated())
    }

    /// Like [`Machine::test_differ`], and records the terms assumed to differ from an arbitrary individual.
    fn test_differ_and_track(&mut self, a: Term, b: Term) -> Option<bool> {
        let is_different = self.test_differ(a, b)?;
        if is_different && self.state.is_tracking_arbitrary {
            let operands = [a, b].map(|operand| self.export_term(operand));
            self.end_export();
            let subterms = || {
                operands.into_iter().flat_map(|operand| self.terms.iter_subterms(operand, |_| true))
            };
            if subterms().any(|subterm| matches!(subterm.as_individual(), Some(Individual::Any(_))))
            {
                self.state
                    .distinct_from_arbitrary
                    .extend(subterms().filter(|&subterm| self.terms.is_ground(subterm)));
            }
        }
        Some(is_different)
    }

    /// Whether two ground terms differ at some position where neither has a Skolem term.
    fn test_apart(&mut self, a: Term, b: Term) -> Option<bool> {
        let mut pairs = vec![(self.export_ground(a)?, self.export_ground(b)?)];
        while let Some((a, b)) = pairs.pop() {
            if a == b || self.is_unnamed(a) || self.is_unnamed(b) {
                continue;
            }
            if a.selection_key() != b.selection_key() {
                return Some(true);
            }
            pairs.extend(
                self.terms
                    .get_arguments(a)
                    .iter()
                    .copied()
                    .zip(self.terms.get_arguments(b).iter().copied()),
            );
        }
        Some(false)
    }

    fn is_unnamed(&self, term: Term) -> bool {
        (term.has_tag(Tag::Structure) || term.has_tag(Tag::Compound))
            && self.terms.get_kind(term.functor()) == FunctorKind::Skolem
    }

    /// Dereferences `term`. A variable or an unidentified individual is undecided, rather than a type error.
    pub(super) fn require_bound(&self, term: Term) -> Result<Term, DelayReason> {
        let term = self.dereference(term);
        let is_generated =
            matches!(term.as_individual(), Some(Individual::New(_) | Individual::Any(_)));
        if term.has_tag(Tag::Reference) || is_generated || self.is_unnamed(term) {
            Err(DelayReason::Undecided)
        } else {
            Ok(term)
        }
    }

    /// Makes text built-ins read `number` as `source_text`, for this query.
    pub(crate) fn set_number_source_text(&mut self, number: Number, source_text: &str) {
        let source_text = self.terms.intern_text(source_text);
        self.state.number_source_texts.push((number, source_text));
    }

    /// The text of `term`. A number is read as its cell's source text if it has one, and is otherwise formatted.
    pub(super) fn read_text(&self, term: Term) -> Result<Cow<'_, str>, DelayReason> {
        let term = self.require_bound(term)?;
        if term == Term::ABSTENTION {
            return Ok(optacc_runtime::ABSTENTION.into());
        }
        let scalar = self.terms.as_scalar(term).ok_or(EvaluationError::NotText)?;
        let entry =
            self.state.number_source_texts.iter().find(|entry| scalar == Scalar::Number(entry.0));
        Ok(entry
            .and_then(|entry| self.terms.as_text(entry.1))
            .map_or_else(|| scalar.into_text(), Cow::Borrowed))
    }
}

/// Combines two operands. An evaluation error in either takes precedence over the other being undecided.
pub(super) fn zip_operands<A, B>(
    a: Result<A, DelayReason>,
    b: Result<B, DelayReason>,
) -> Result<(A, B), DelayReason> {
    match (a, b) {
        (_, Err(error @ DelayReason::Error(_))) => Err(error),
        (a, b) => Ok((a?, b?)),
    }
}
