//! Emits the code for `(A if C else B)`. Only the chosen branch is evaluated.

use optacc_runtime::procedure::{Condition, Expr, Op, StoreId};
use optacc_runtime::{Test, Type};

use super::scope::{Scope, ScopedTerm, TypedExpr};
use super::tasks::{Task, find_in_conjunction};
use super::{BuildResult, Builder};
use crate::term::{Comprehension, ComputedTerm};

impl<'p> Builder<'_, 'p> {
    /// The value of `conditional`, whose variables start at `rule` and whose inputs are bound in `scope`.
    /// `None` if it never has a value.
    pub(super) fn emit_conditional(
        &mut self,
        conditional: &Comprehension,
        rule: ScopedTerm,
        scope: &Scope,
    ) -> BuildResult<Option<TypedExpr>> {
        let (condition, mut stores) = (self.make_alternatives_task(conditional, rule), Vec::new());
        // If the condition is unknown and the first branch has no value, this keeps the second from giving a known one.
        let is_chosen = (self.is_traced && !conditional.item.goals.is_empty())
            .then(|| self.allocate_store(Type::Integer, false));
        let chosen = self.build_block(|builder| {
            if builder.emit_exists(vec![condition], true, scope)? {
                builder.ops.extend(is_chosen.map(|store| Op::Set(store, Expr::from_integer(0))));
                builder.emit_try(|builder| {
                    builder.emit_branch(&conditional.item, rule, scope, &mut stores)
                })?;
                builder.ops.push(Op::BreakRules);
            }
            Ok(())
        })?;
        let otherwise = self.build_block(|builder| {
            builder.ops.extend(is_chosen.map(|store| Op::Require(Condition::IsSet(store), false)));
            conditional
                .otherwise
                .iter()
                .try_for_each(|branch| builder.emit_branch(branch, rule, scope, &mut stores))
        })?;
        self.ops.extend(stores.iter().copied().chain(is_chosen).map(Op::InitStore));
        self.ops.push(Op::Rules(
            Vec::new(),
            Vec::new(),
            chosen.into_iter().chain(otherwise).collect(),
        ));
        let result = match stores[..] {
            [] => return Ok(None),
            [store] => store,
            _ => self.emit_widest_value(&stores)?,
        };
        Ok(Some(self.emit_stored_value(result)))
    }

    /// Copies the value of whichever of `stores` has one to a new store, whose type can hold them all.
    fn emit_widest_value(&mut self, stores: &[StoreId]) -> BuildResult<StoreId> {
        let widest_type = self.procedure.stores[stores[0]].value_type.widest_type();
        let result = self.allocate_store(widest_type.clone(), false);
        self.ops.push(Op::InitStore(result));
        for &store in stores {
            let value = TypedExpr {
                expr: Expr::Stored(store),
                value_type: self.procedure.stores[store].value_type.clone(),
            };
            let Some(expr) = value.convert_to(&widest_type) else {
                return self.reject("has branches of different types");
            };
            self.ops.push(Op::Try(vec![Op::Set(result, expr)]));
        }
        Ok(result)
    }

    /// Emits the code that computes `branch`. `stores` has a store for each type of value so far.
    fn emit_branch(
        &mut self,
        branch: &ComputedTerm,
        rule: ScopedTerm,
        scope: &Scope,
        stores: &mut Vec<StoreId>,
    ) -> BuildResult {
        let mut emit_set = |builder: &mut Self, scope: Scope| {
            let value = builder.resolve_value(rule.with_term(branch.term), &scope)?;
            if value.is_record() {
                return builder.reject("has a branch that is a record");
            }
            let existing = stores
                .iter()
                .copied()
                .find(|&store| builder.procedure.stores[store].value_type == value.value_type);
            let store = existing.unwrap_or_else(|| {
                *stores.push_mut(builder.allocate_store(value.value_type, false))
            });
            builder.ops.push(Op::Set(store, value.expr));
            Ok(())
        };
        self.emit_first_solution(self.make_tasks(&branch.goals, rule), scope.clone(), &mut emit_set)
    }

    /// If the branches of `conditional` are two constants, and `later_tasks` accept only one of them as its `result`,
    /// the tasks that test the condition directly. `missing` is such a conditional.
    pub(super) fn make_selection_tasks(
        &self,
        conditional: &Comprehension,
        [result, rule]: [ScopedTerm; 2],
        later_tasks: &[Task],
        scope: &Scope,
    ) -> Option<Vec<Task<'p>>> {
        let branches = [&conditional.item, conditional.otherwise.as_ref()?];
        let is_constant = |branch: &ComputedTerm| {
            branch.goals.is_empty() && self.source.terms().is_ground(branch.term)
        };
        (branches.into_iter().all(is_constant) && branches[0].term != branches[1].term)
            .then_some(())?;
        let index = find_in_conjunction(later_tasks, &|task| {
            let (Task::Unify(a, b) | Task::Test(Test::Differ, a, b)) = *task else { return None };
            let index = branches
                .iter()
                .position(|branch| branch.term == b.term && scope.is_same_unbound(a, result))?;
            Some(if matches!(task, Task::Unify(..)) { index } else { 1 - index })
        })?;
        Some(vec![
            Task::Exists(vec![self.make_alternatives_task(conditional, rule)], index == 0),
            Task::Unify(result, rule.with_term(branches[index].term)),
        ])
    }

    /// The task that holds once for each solution of each alternative of the condition of `comprehension`.
    pub(super) fn make_alternatives_task(
        &self,
        comprehension: &Comprehension,
        rule: ScopedTerm,
    ) -> Task<'p> {
        Task::Any(
            comprehension
                .alternatives
                .iter()
                .map(|goals| Task::All(self.make_tasks(goals, rule)))
                .collect(),
        )
    }
}
