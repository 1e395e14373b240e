//! Whole-theory analysis that precedes code generation.

use crate::term::Goal;
use optacc_runtime::Test;
use optacc_runtime::{Map, OrderedSet, Set};

use crate::graph::find_components;
use crate::program::{Program, RuleStep, Schema, Stage, StageId};
use crate::term::{Functor, PackedSpan, Term, Terms};

/// A rule for a predicate that is certain.
#[derive(Clone, Copy)]
pub struct Definition<'p> {
    pub head: Term,
    pub body: &'p [Term],
    pub span: PackedSpan,
}

pub struct TheoryAnalysis<'p> {
    pub definitions: Map<Functor, Vec<Definition<'p>>>,
    /// The fields of records.
    pub inputs: OrderedSet<Functor>,
    /// The `inputs`, and the predicates that depend on them.
    pub input_dependent: OrderedSet<Functor>,
    pub recursive_predicates: Set<Functor>,
    /// For each stage, the index of its *group*: the mutually dependent stages, which are resolved together.
    pub groups: Vec<usize>,
    pub group_members: Map<usize, Vec<StageId>>,
    /// The predicates that some rule reads.
    pub read_predicates: Set<Functor>,
    /// Some condition or denial matches a concluded `IDK`, rather than finding it missing.
    pub tests_abstentions: bool,
}

impl<'p> TheoryAnalysis<'p> {
    pub fn new(program: &'p Program, schema: &Schema, terms: &Terms) -> Self {
        // The machine's rules may have been rewritten, so use them only for auxiliary predicates with no clauses.
        let mut definitions = Map::<_, Vec<_>>::default();
        let mut callers = vec![Vec::new(); terms.functor_count()];
        let mut calls = Vec::new();
        let mut add_definition = |definition: Definition<'p>| {
            let caller = definition.head.functor();
            definitions.entry(caller).or_default().push(definition);
            for callee in terms.collect_read_predicates(definition.body) {
                callers[callee.index()].push(caller);
                calls.push((caller.index(), callee.index()));
            }
        };
        for clause in &program.clauses {
            for &head in &clause.conclusions {
                add_definition(Definition { head, body: &clause.conditions, span: clause.span });
            }
        }
        for rule in &program.rules {
            if program.get_predicate(rule.head.functor()).in_conclusions.is_empty() {
                add_definition(Definition { head: rule.head, body: &rule.body, span: rule.span });
            }
        }

        let inputs = OrderedSet::from_iter(
            schema.inputs.iter().filter_map(|field| terms.shared().find_functor(&field.name, 2)),
        );
        let (mut input_dependent, mut next) = (inputs.clone(), 0);
        while let Some(&predicate) = input_dependent.get_index(next) {
            input_dependent.extend(callers[predicate.index()].iter().copied());
            next += 1;
        }
        let (_, components) = find_components(terms.functor_count(), &calls);
        let mut recursive_predicates = Set::default();
        for (callee, callers) in callers.iter().enumerate() {
            for &caller in callers {
                if components[caller.index()] == components[callee] {
                    recursive_predicates.insert(caller);
                }
            }
        }

        // The stages in which one rule makes claims form a group, as do stages in a cycle of reads.
        let (mut dependencies, mut read_predicates) = (Vec::new(), Set::default());
        for (stage, Stage { rules, .. }) in program.stages.iter().enumerate() {
            for rule in rules {
                for part in &rule.external_claims {
                    dependencies.push((stage, part.stage.index()));
                    dependencies.push((part.stage.index(), stage));
                }
                for step in &rule.steps {
                    if let RuleStep::Read(other, _, claim) = *step {
                        dependencies.push((stage, other.index()));
                        read_predicates.insert(program.stages[other].slots[claim.slot].predicate);
                    }
                }
            }
        }
        let (groups, mut group_members) =
            (find_components(program.stages.len(), &dependencies).1, Map::<_, Vec<_>>::default());

        StageId::enumerate(&groups)
            .for_each(|(stage, &group)| group_members.entry(group).or_default().push(stage));
        let matches_abstention = |&goal: &Term| {
            let parts = terms.collect_nested_goals(goal).into_iter().chain([goal]);
            parts
                .filter(|&part| !matches!(terms.decode_goal(part), Goal::Test(Test::Differ, ..)))
                .any(|part| terms.get_arguments(part).contains(&Term::ABSTENTION))
        };
        Self {
            tests_abstentions: program
                .clauses
                .iter()
                .flat_map(|clause| &clause.conditions)
                .any(matches_abstention),
            definitions,
            inputs,
            input_dependent,
            recursive_predicates,
            groups,
            group_members,
            read_predicates,
        }
    }

    pub fn get_definitions(&self, predicate: Functor) -> &[Definition<'p>] {
        self.definitions.get(&predicate).map_or(&[], Vec::as_slice)
    }
}
