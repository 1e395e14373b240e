//! Compiles rules to instructions.

mod body;
mod select;

use optacc_grammar::SpannedDiagnostic;

use crate::clauses::recursion::{CallGraph, CallStrategy, Tabling};
use crate::program::{Code, Instruction, Label, PredicateEntry, Program, Rule, routine};
use crate::term::{Functor, Terms};

/// A predicate is compiled for at most this many sets of fresh arguments.
const MAX_VERSIONS: usize = 4;

pub(crate) fn generate_code(
    program: &Program,
    terms: &mut Terms,
    tabling: Tabling,
) -> Result<Code, SpannedDiagnostic> {
    let graph = CallGraph::new(&program.rules, terms);
    let strategies = graph.choose_strategies(program, tabling);
    let risk = strategies.iter().map(|strategy| strategy.risk).max().unwrap_or_default();
    let mut rules = vec![Vec::new(); strategies.len()];
    // Base cases come first, so that a search with unbound arguments finds a solution before it recurses.
    for is_recursive in [false, true] {
        for rule in
            program.rules.iter().filter(|rule| graph.is_recursive_rule(rule) == is_recursive)
        {
            rules[rule.head.functor().index()].push(rule);
        }
    }
    let mut generator = CodeGenerator {
        entries: strategies
            .iter()
            .map(|strategy| PredicateEntry { is_tabled: strategy.is_tabled, versions: Vec::new() })
            .collect(),
        instructions: vec![Instruction::Routine; routine::COUNT as usize],
        label_addresses: (0..routine::COUNT).collect(),
        pending_versions: Vec::new(),
        rules: &rules,
        strategies,
        terms,
    };
    for rule in rules.iter().filter_map(|rules| rules.first()) {
        generator.request_version(rule.head.functor(), 0);
        while let Some((predicate, fresh_mask, label)) = generator.pending_versions.pop() {
            generator.compile_predicate(predicate, fresh_mask, label)?;
        }
    }

    let CodeGenerator { mut instructions, mut entries, label_addresses, .. } = generator;
    let versions = entries.iter_mut().flat_map(|entry| &mut entry.versions).map(|(_, label)| label);
    for label in instructions.iter_mut().flat_map(Instruction::labels_mut).chain(versions) {
        *label = label_addresses[*label as usize];
    }
    Ok(Code { instructions, entries, risk })
}

struct CodeGenerator<'a, 'p> {
    terms: &'a mut Terms<'p>,
    /// Indexed by functor, as are `strategies` and `entries`.
    rules: &'a [Vec<&'a Rule>],
    strategies: Vec<CallStrategy>,
    entries: Vec<PredicateEntry>,
    instructions: Vec<Instruction>,
    /// The instruction address of each label. Until the final pass, labels are indices into this table.
    label_addresses: Vec<Label>,
    /// Versions that are called but not yet compiled.
    pending_versions: Vec<(Functor, u64, Label)>,
}

impl CodeGenerator<'_, '_> {
    fn emit(&mut self, instruction: Instruction) {
        self.instructions.push(instruction);
    }

    fn create_label(&mut self) -> Label {
        self.label_addresses.push(routine::FAIL);
        self.label_addresses.len() as Label - 1
    }

    fn bind_label(&mut self, label: Label) {
        self.label_addresses[label as usize] = self.instructions.len() as Label;
    }

    /// The label of the version of `predicate`, which must have rules, for the arguments in `fresh_mask`.
    fn request_version(&mut self, predicate: Functor, fresh_mask: u64) -> Label {
        let entry = &self.entries[predicate.index()];
        let exact_match = entry
            .versions
            .iter()
            .find(|&&(required_mask, _)| required_mask == fresh_mask)
            .map(|&(_, label)| label);
        if let Some(label) = exact_match {
            return label;
        }
        if fresh_mask != 0 && entry.versions.len() >= MAX_VERSIONS {
            return entry
                .select_version(fresh_mask)
                .unwrap_or_else(|| self.request_version(predicate, 0));
        }
        let label = self.create_label();
        self.entries[predicate.index()].versions.push((fresh_mask, label));
        self.pending_versions.push((predicate, fresh_mask, label));
        label
    }
}
