//! Assigns each predicate its [`Plan`].
//!
//! The clauses are analysed, grouped into stages, drafted as rules and implications, and ordered into steps.
//! A stage that gets a fallback reason in any phase is left to the general reasoner, as are the stages that read it.
//!
//! A *certain* condition depends on no hypothesis, so the machine proves it. A *read* is a condition on a decision.
//! A *slot* is a predicate of a stage.

mod clause_analysis;
mod consistency;
mod draft;
mod layout;
mod rule_index;
mod searches;
mod steps;
mod termination;

use crate::graph::find_components;
use optacc_runtime::OrderedSet;

use crate::program::{
    FallbackKind, FallbackReason, Plan, Program, RuleId, RuleStep, SlotId, Stage, StageId,
};
use crate::term::{FunctorKind, Terms};
use clause_analysis::ClauseAnalysis;
use draft::{RuleDraft, StageDraft};
use layout::StageLayout;
use steps::AuxiliaryBuilder;

pub use layout::find_function_value_index;

/// Sets the plan of each predicate, and the stages of `program`. `None` if the theory runs out of functors.
pub(crate) fn make_plans(program: &mut Program, terms: &mut Terms) -> Option<()> {
    let analysis = ClauseAnalysis::new(program, terms);
    let layout = StageLayout::new(&analysis, program, terms);
    let mut drafts = draft::draft_stages(&analysis, &layout, program, terms)?;
    let mut stages = layout.stages;
    for (stage, draft) in
        stages.iter_mut().zip(&mut drafts).filter(|(_, draft)| draft.fallback_reason.is_none())
    {
        draft.fallback_reason = build_stage(stage, draft, program, terms).err();
    }
    propagate_fallbacks(&mut drafts);
    let mut reads = Vec::new();
    for (index, draft) in drafts.iter().enumerate() {
        for rule in &draft.rules {
            for read in &rule.reads {
                reads.push((index, read.stage.index()));
            }
        }
    }
    for component in find_components(drafts.len(), &reads).0 {
        let component = Vec::from_iter(component.into_iter().map(StageId::new));
        if drafts[component[0]].fallback_reason.is_none() {
            let termination =
                termination::analyse_termination(&component, &stages, &mut drafts, terms)?;
            let reads_own_stage =
                |rule: &RuleDraft| rule.reads.iter().any(|read| read.stage == component[0]);
            let is_recursive =
                component.len() > 1 || drafts[component[0]].rules.iter().any(reads_own_stage);
            for &stage in &component {
                (stages[stage].termination, stages[stage].is_recursive) =
                    (termination, is_recursive);
            }
        }
    }

    for (id, (stage, draft)) in StageId::enumerate(stages.iter_mut().zip(drafts)) {
        // Whether the rule index and reads alone can evaluate some rule.
        let has_machine_free_rule = stage.rules.iter().any(|rule| {
            !rule.steps[usize::from(rule.is_fully_indexed)..]
                .iter()
                .any(|step| matches!(step, RuleStep::Solve(..)))
        });
        for (slot, predicate) in SlotId::enumerate(stage.slots.iter().map(|slot| slot.predicate)) {
            let info = &mut program.predicates[predicate.index()];
            info.plan = match draft.fallback_reason {
                _ if analysis.rule_names.contains(&predicate) => Plan::General(FallbackReason {
                    span: program.hypotheses[info.hypotheses[0]].span,
                    kind: FallbackKind::Name,
                }),
                Some(reason) if info.is_uncertain => Plan::General(reason),
                Some(_) => Plan::Horn,
                None => Plan::Decision(id, slot),
            };
            let (names, predicates) = &mut program.indexed_predicates;
            let is_queryable = matches!(info.plan, Plan::Decision(..))
                && terms.get_kind(predicate) == FunctorKind::Named;
            if is_queryable && has_machine_free_rule && names.intern(terms.get_name(predicate)).1 {
                predicates.push(predicate);
            }
        }
        match draft.fallback_reason {
            None => program.rules.extend(draft.auxiliary_rules),
            Some(_) => *stage = Stage::default(),
        }
    }
    program.stages = stages;
    consistency::add_consistency_checks(program, terms);
    Some(())
}

/// Builds the rules, implications and rule index of `stage` from its `draft`.
fn build_stage(
    stage: &mut Stage,
    draft: &mut StageDraft,
    program: &Program,
    terms: &mut Terms,
) -> Result<(), FallbackReason> {
    let mut auxiliaries = AuxiliaryBuilder {
        rules: &mut draft.auxiliary_rules,
        has_skolem_terms: program.equality_predicate.is_some(),
    };
    let mut index_inputs = Vec::new();
    for rule in &mut draft.rules {
        rule.flatten_terms(terms);
        let (stage_rule, index_input) = rule
            .build_rule(&mut auxiliaries, terms)
            .map_err(|kind| FallbackReason { span: rule.span, kind })?;
        stage.hard_rule_count += usize::from(rule.hypothesis.is_none());
        stage.is_derived |= rule.hypothesis.is_none() && !rule.reads.is_empty();
        stage.rules.push(stage_rule);
        index_inputs.push(index_input);
    }
    for implication in &mut draft.implications {
        let index_input =
            implication.build_guard(RuleId::new(index_inputs.len()), &mut auxiliaries, terms);
        index_inputs
            .extend(index_input.map_err(|kind| FallbackReason { span: implication.span, kind })?);
    }
    let is_fully_indexed;
    (stage.attribute_indexes, is_fully_indexed) =
        rule_index::build_rule_index(&index_inputs, program, terms);
    stage
        .rules
        .iter_mut()
        .zip(&is_fully_indexed)
        .for_each(|(rule, &is_fully_indexed)| rule.is_fully_indexed = is_fully_indexed);
    for implication in draft.implications.iter_mut().map(|draft| &mut draft.implication) {
        implication
            .guard
            .iter_mut()
            .for_each(|guard| guard.is_fully_indexed = is_fully_indexed[guard.test_id]);
        for slot in
            OrderedSet::from_iter(implication.conditions.iter().map(|condition| condition.0))
        {
            stage.constraints[slot].implications.push(implication.clone());
        }
    }
    (stage.test_count, stage.has_implications) =
        (index_inputs.len(), !draft.implications.is_empty());
    Ok(())
}

/// A stage inherits the fallback reason of any stage that it reads or shares a claim with.
fn propagate_fallbacks(drafts: &mut [StageDraft]) {
    let mut dependents = vec![Vec::new(); drafts.len()];
    for (id, draft) in StageId::enumerate(&*drafts) {
        for rule in &draft.rules {
            for read in &rule.reads {
                dependents[read.stage].push(id);
            }
            for part in &rule.external_parts {
                dependents[part.stage].push(id);
            }
        }
    }
    let mut stack = Vec::from_iter(
        StageId::all(drafts.len()).filter(|&id| drafts[id].fallback_reason.is_some()),
    );
    while let Some(id) = stack.pop() {
        for &dependent in &dependents[id] {
            if drafts[dependent].fallback_reason.is_none() {
                drafts[dependent].fallback_reason = drafts[id].fallback_reason;
                stack.push(dependent);
            }
        }
    }
}
