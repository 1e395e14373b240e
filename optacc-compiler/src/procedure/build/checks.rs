//! Emits the code that falls back on any input that contradicts the hard rules, whether or not a decision needs them.

use super::tasks::Task;
use optacc_runtime::OrderedSet;

use super::goals::UNBOUND_VARIABLE_REASON;
use super::scope::{Scope, ScopedTerm, TypedExpr};
use super::stages::RuleSelection;
use super::{BuildResult, Builder, Unsupported};
use crate::plan::find_function_value_index;
use crate::program::{Clause, FallbackKind, Plan, RuleStep, StageId};
use crate::term::{Functor, Term};

const OTHER_SUBJECT_REASON: &str = "is a hard rule about something other than one record";

impl<'p> Builder<'_, 'p> {
    pub(super) fn emit_consistency_checks(&mut self) -> BuildResult {
        for &predicate in &self.analysis.input_dependent {
            if self.program.get_predicate(predicate).needs_consistency_check {
                self.reject_general_plan(predicate)?;
            }
        }
        for denial in self.program.clauses.iter().filter(|clause| clause.conclusions.is_empty()) {
            self.emit_denial_check(denial)?;
        }
        let mut groups = OrderedSet::default();
        for (id, stage) in StageId::enumerate(&self.program.stages) {
            let needs_consistency_check = stage
                .slots
                .iter()
                .any(|slot| self.program.get_predicate(slot.predicate).needs_consistency_check);
            let reads_input = |step: &RuleStep| matches!(step, RuleStep::Solve(auxiliary, _) if self.analysis.input_dependent.contains(auxiliary));
            for rule in stage.rules[..stage.hard_rule_count]
                .iter()
                .filter(|rule| needs_consistency_check && rule.steps.iter().any(reads_input))
            {
                let mut scope = Scope::new_for_check();
                if self.get_slot_info(id, rule.claims[0].slot).subject_length() != 1 {
                    return self.reject(OTHER_SUBJECT_REASON);
                }
                let (tasks, subject) = self.make_condition_tasks(rule, &mut scope)?;
                self.check_subject(tasks, subject, scope)?;
                groups.insert(self.analysis.groups[id]);
            }
            // An implication may test the input, so hard rules can conflict even if they do not read it themselves.
            if needs_consistency_check && stage.has_implications && stage.hard_rule_count > 0 {
                groups.insert(self.analysis.groups[id]);
            }
        }
        for group in groups {
            let stage = self.analysis.group_members[&group][0];
            self.get_or_emit_instance(
                stage,
                vec![self.input.clone()],
                self.program.stages[stage].slots[0].predicate,
            )?;
            self.emit_nested_checks(|builder, record| {
                builder.emit_instance(group, vec![record], RuleSelection::HardRules).map(drop)
            })?;
        }
        Ok(())
    }

    fn reject_general_plan(&self, predicate: Functor) -> BuildResult {
        match self.program.get_predicate(predicate).plan {
            Plan::General(fallback_reason) if fallback_reason.kind != FallbackKind::Name => {
                Err(Unsupported {
                    span: fallback_reason.span,
                    reason: "needs the general reasoner",
                })
            }
            _ => Ok(()),
        }
    }

    /// A denial that mentions a decision is one of its stage's rules, and needs no code here.
    fn emit_denial_check(&mut self, denial: &'p Clause) -> BuildResult {
        let (program, terms) = (self.program, self.source.terms());
        let predicate_info = |atom: Term| program.get_predicate(atom.functor());
        let read_predicates = terms.collect_read_predicates(&denial.conditions);
        if !read_predicates
            .iter()
            .any(|predicate| self.analysis.input_dependent.contains(predicate))
            || !program.can_contradict_facts(denial)
        {
            return Ok(());
        }
        denial.iter_calls().try_for_each(|atom| self.reject_general_plan(atom.functor()))?;
        if denial.iter_calls().any(|atom| {
            predicate_info(atom).plan != Plan::Horn || predicate_info(atom).is_uncertain
        }) {
            return Ok(());
        }
        self.span = denial.span;
        if find_function_value_index(denial, terms) == Some(1)
            && let Some(predicate) =
                denial.iter_calls().map(Term::functor).find(|predicate| predicate.arity() == 2)
            && let Some(field) = self.schema.find_decision(terms.get_name(predicate))
        {
            let mut scope = Scope::new_for_check();
            let [subject, value] = [(); 2].map(|()| scope.allocate_variables(1));
            self.check_subject(vec![Task::Call(predicate, vec![subject, value])], subject, scope)?;
            if self
                .schema
                .iter_decided_fields(&self.input.value_type.to_string())
                .all(|decided_field| decided_field != field)
            {
                self.emit_top_level(|builder| {
                    builder.emit_horn_field(predicate, field, builder.input.clone()).map(drop)
                })?;
            }
            return self.emit_nested_checks(|builder, record| {
                builder.emit_horn_field(predicate, field, record).map(drop)
            });
        }

        let mut scope = Scope::new_for_check();
        let tasks = self.make_tasks(
            &denial.conditions,
            scope.allocate_variables(terms.count_variables(&denial.conditions)),
        );
        self.emit_top_level(|builder| {
            builder.emit_tasks(tasks, scope, &mut |builder, _| {
                builder.ops.push(builder.make_contradiction(denial.span));
                Ok(())
            })
        })
    }

    /// Only the input's records are checked, so this rejects a hard rule that uses the input to draw
    /// a conclusion about any other subject.
    fn check_subject(
        &mut self,
        tasks: Vec<Task<'p>>,
        subject: ScopedTerm,
        scope: Scope,
    ) -> BuildResult {
        let validate_subject = &mut |builder: &mut Self, scope: Scope| {
            if scope.has_enumerated_subjects && scope.resolve_record(subject).is_none() {
                builder.reject(OTHER_SUBJECT_REASON)
            } else {
                Ok(())
            }
        };
        // The code is discarded: it is emitted only to find what the subject can be bound to.
        match self.build_block(|builder| builder.emit_tasks(tasks, scope, validate_subject)) {
            Err(unsupported) if unsupported.reason != UNBOUND_VARIABLE_REASON => Err(unsupported),
            _ => Ok(()),
        }
    }

    /// Emits a check for each record nested in the input.
    fn emit_nested_checks(
        &mut self,
        mut emit: impl FnMut(&mut Self, TypedExpr) -> BuildResult,
    ) -> BuildResult {
        let mut scope = Scope::default();
        let (nested_record, input) =
            (scope.allocate_variables(1), scope.allocate_bound(self.input.clone()));
        let emit_for_record =
            &mut |builder: &mut Self, scope: Scope| match scope.resolve_record(nested_record) {
                Some(record) if record != builder.input => emit(builder, record),
                _ => Ok(()),
            };
        self.emit_top_level(|builder| {
            builder.emit_tasks(
                vec![Task::NestedRecord(nested_record, input)],
                scope,
                emit_for_record,
            )
        })
    }
}
