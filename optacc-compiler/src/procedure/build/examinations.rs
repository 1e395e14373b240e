//! Emits the code that finds which conditions of each rule for a decision do not hold, as they are written.

use super::has_op;
use super::tasks::Task;
use optacc_runtime::procedure::{Block, Condition, Expr, Op, StoreId, TraceOp};
use optacc_runtime::trace::NO_VALUE;
use optacc_runtime::{OrderedSet, Type};

use super::notes::make_trace_op;
use super::scope::{Scope, ScopedTerm, TypedExpr};
use super::{BASE_STEPS, BuildResult, Builder};
use crate::clauses::clausify::negate_goal;
use crate::hir::{Field, Quantifier};
use crate::lower::formula::Formula;
use crate::lower::rule_parts::RuleParts;
use crate::program::{MAX_EXAMINED_RULES, Plan};
use crate::term::{Functor, Goal, PackedSpan, Term};

impl<'p> Builder<'_, 'p> {
    /// The code that examines the rules for `field` about `subject`, and whether it omits some rule.
    pub(super) fn build_examinations(
        &mut self,
        field: &Field,
        subject: &TypedExpr,
    ) -> (Block, bool) {
        let Some(predicate) = self.source.terms().shared().find_functor(&field.name, 2) else {
            return (Block::new(), false);
        };
        let spans = self.program.list_concluding_rules(predicate, self.priorities);
        let (mut block, mut is_abridged, remaining_steps) =
            (Block::new(), spans.len() > MAX_EXAMINED_RULES, self.remaining_steps);
        for &span in spans.iter().take(MAX_EXAMINED_RULES) {
            self.remaining_steps = BASE_STEPS;
            match self.capture_block(|builder| builder.emit_examination(span, predicate, subject)) {
                Ok((examination, ())) => block.push(Op::Try(examination)),
                Err(_) => is_abridged = true,
            }
        }
        self.remaining_steps = remaining_steps;
        (block, is_abridged)
    }

    fn emit_examination(
        &mut self,
        span: PackedSpan,
        predicate: Functor,
        subject: &TypedExpr,
    ) -> BuildResult {
        let program = self.program;
        let rule = span.to_span().and_then(|span| program.hir().find_rule(span));
        let parts = rule.and_then(|rule| {
            RuleParts::new(rule, Some(predicate), Term::WILDCARD, program, self.source.terms_mut())
        });
        let (Some(parts), Some(rule_id)) = (parts, self.intern_rule(span)) else { return Ok(()) };
        let mut terms = Vec::from_iter(
            parts.conclusion.goals.iter().copied().chain([parts.conclusion.term, parts.subject.0]),
        );
        for atom in parts.conditions.iter().flat_map(|(_, condition)| condition.0.iter_atoms()) {
            terms.extend(atom.computations.iter().chain([&atom.goal]));
        }
        let mut scope = Scope::default();
        let variables = scope.allocate_variables(self.source.terms().count_variables(&terms));
        let bind_subject = Task::Unify(
            variables.with_term(parts.subject.0),
            scope.allocate_bound(subject.clone()),
        );
        let conditions = Vec::from_iter(
            parts
                .conditions
                .iter()
                .map(|(_, condition)| self.make_formula_task(&condition.0, true, variables)),
        );

        self.emit_trace_op(TraceOp::Examine(rule_id));
        if let Some(constant) = TypedExpr::from_constant(parts.conclusion.term, self.source.terms())
        {
            self.emit_trace_op(TraceOp::ClearNotes);
            self.emit_trace_op(TraceOp::Conclude(constant.expr, constant.value_type));
        }
        let is_unmet = self.allocate_store(Type::Integer, false);
        self.ops.push(Op::InitStore(is_unmet));
        let mut can_apply = true;
        for group in self.group_conditions(&parts) {
            let (mut tasks, mut tests) = (vec![bind_subject.clone()], Vec::new());
            for &index in &group {
                tasks.push(conditions[index].clone());
                let succeed = &mut |builder: &mut Self, _| {
                    builder.ops.push(Op::Succeed);
                    Ok(())
                };
                match self.capture_block(|builder| {
                    builder.emit_tasks(tasks.clone(), scope.clone(), succeed)
                }) {
                    Ok((search, ())) => {
                        let can_hold = has_op(&search, |op| matches!(op, Op::Succeed));
                        tests.push(
                            [
                                make_unmet_test(search, &parts.conditions[index].0, is_unmet),
                                vec![Op::BreakRules],
                            ]
                            .concat(),
                        );
                        if !can_hold {
                            can_apply = false;
                            break;
                        }
                    }
                    // A later condition may bind the variables of this one.
                    Err(_) if group.last() != Some(&index) => {}
                    Err(unsupported) => return Err(unsupported),
                }
            }
            self.ops.push(Op::Rules(Vec::new(), Vec::new(), tests));
        }
        if !can_apply {
            return Ok(());
        }
        self.emit_require(Condition::IsSet(is_unmet), false);

        let mut tasks = [vec![bind_subject], conditions].concat();
        tasks.extend(
            parts.conclusion.goals.iter().map(|&goal| self.make_goal_task(goal, variables)),
        );
        let conclude = &mut |builder: &mut Self, scope: Scope| {
            if parts.conclusion.term != Term::ABSTENTION {
                let value =
                    builder.resolve_value(variables.with_term(parts.conclusion.term), &scope)?;
                builder.emit_trace_op(TraceOp::Conclude(value.expr, value.value_type));
            }
            builder.ops.push(Op::Succeed);
            Ok(())
        };
        let (search, ()) =
            self.capture_block(|builder| builder.emit_tasks(tasks, scope, conclude))?;
        self.ops.extend(make_unmet_test(search, NO_VALUE, is_unmet));
        Ok(())
    }

    /// The indexes of the conditions, in groups that share no variable but the subject.
    fn group_conditions(&self, parts: &RuleParts) -> Vec<Vec<usize>> {
        let mut groups: Vec<(OrderedSet<Term>, Vec<usize>)> = Vec::new();
        for (index, (_, condition)) in parts.conditions.iter().enumerate() {
            let (mut variables, mut indexes) =
                (condition.0.free_variables(self.source.terms()), vec![index]);
            variables.shift_remove(&parts.subject.0);
            for (other_variables, other_indexes) in
                Vec::from_iter(groups.extract_if(.., |group| !group.0.is_disjoint(&variables)))
            {
                variables.extend(other_variables);
                indexes.extend(other_indexes);
            }
            optacc_runtime::sort_by(&mut indexes, Ord::cmp);
            groups.push((variables, indexes));
        }
        groups.into_iter().map(|(_, indexes)| indexes).collect()
    }

    /// The task that holds where `formula` does or, if `is_positive` is false, where its negation does.
    fn make_formula_task(
        &mut self,
        formula: &Formula,
        is_positive: bool,
        variables: ScopedTerm,
    ) -> Task<'p> {
        let mut combine = |parts: &[(&Formula, bool)], is_conjunction| {
            let tasks = parts
                .iter()
                .map(|&(part, is_positive)| self.make_formula_task(part, is_positive, variables))
                .collect();
            if is_conjunction { Task::All(tasks) } else { Task::Any(tasks) }
        };
        match formula {
            Formula::Boolean(value) => combine(&[], *value == is_positive),
            Formula::Not(part) => combine(&[(part, !is_positive)], true),
            Formula::And(parts) | Formula::Or(parts) => combine(
                &Vec::from_iter(parts.iter().map(|part| (part, is_positive))),
                matches!(formula, Formula::And(_)) == is_positive,
            ),
            Formula::Implies(pair) => {
                combine(&[(&pair[0], !is_positive), (&pair[1], is_positive)], !is_positive)
            }
            Formula::Iff(pair) => Task::Any(
                [true, false]
                    .map(|sign| combine(&[(&pair[0], sign), (&pair[1], sign == is_positive)], true))
                    .into(),
            ),
            Formula::Quantified(quantifier, _, body)
                if (*quantifier == Quantifier::Exists) == is_positive =>
            {
                combine(&[(body, is_positive)], true)
            }
            Formula::Quantified(_, _, body) => {
                Task::Exists(vec![combine(&[(body, !is_positive)], true)], false)
            }
            Formula::Atom(atom) => {
                let goal = if is_positive {
                    atom.goal
                } else {
                    negate_goal(self.source.terms_mut(), atom.goal)
                };
                Task::All(
                    atom.computations
                        .iter()
                        .chain([&goal])
                        .map(|&goal| self.make_goal_task(goal, variables))
                        .collect(),
                )
            }
        }
    }

    /// Unlike a planned rule, a source rule has its reads of decisions among its goals.
    fn make_goal_task(&self, goal: Term, variables: ScopedTerm) -> Task<'p> {
        let terms = self.source.terms();
        let decoded = terms.decode_goal(goal);
        if let Some(atom) = decoded.atom()
            && let predicate = self.program.get_predicate(atom.functor())
            && let (Plan::Decision(stage, slot), true) = (predicate.plan, predicate.is_uncertain)
        {
            let slot_info = self.get_slot_info(stage, slot);
            let (subject, value) = slot_info.slot.split_arguments(terms.get_arguments(atom));
            let (subject, value) = slot_info.split_claim(&subject, value, variables);
            return Task::Read {
                slot_info,
                subject,
                value,
                is_positive: !matches!(decoded, Goal::Absent(_)),
            };
        }
        Task::All(self.make_tasks(&[goal], variables))
    }
}

/// The code that records `condition` as unmet, and sets `is_unmet`, unless `search` succeeds.
fn make_unmet_test(search: Block, condition: &str, is_unmet: StoreId) -> Block {
    vec![
        make_trace_op(TraceOp::ClearNotes),
        Op::Require(Condition::Any(search), false),
        make_trace_op(TraceOp::Unmet(condition.into())),
        Op::Set(is_unmet, Expr::from_integer(0)),
    ]
}
