//! The call graph, and which predicates need tables.

use crate::graph::find_components;
use crate::program::{Program, Rule, SearchRisk};
use crate::term::{Role, Tag, Term, Terms};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tabling {
    WhereNeeded,
    Everywhere,
}

/// The maximum call depth of relational rules before tabling is used to avoid repeated proofs.
const MAX_UNTABLED_DEPTH: usize = 2;

/// Predicates are identified by the index of their functor.
pub struct CallGraph<'a> {
    terms: &'a Terms<'a>,
    pub rules: Vec<Vec<&'a Rule>>,
    /// The predicates that the rules of each predicate read.
    callees: Vec<Vec<usize>>,
    /// The strongly connected components, callees before callers.
    pub components: Vec<Vec<usize>>,
    component_indices: Vec<usize>,
}

/// How a predicate's calls are to be compiled.
#[derive(Clone, Copy, Default)]
pub struct CallStrategy {
    pub is_tabled: bool,
    /// Neither it nor any of its callees builds a term.
    pub is_relational: bool,
    pub risk: SearchRisk,
    /// The maximum depth of its calls before they reach a tabled predicate.
    height: usize,
}

/// Adds an edge from the predicate of `rule` to each predicate that it reads.
fn add_call_edges(rule: &Rule, terms: &Terms, edges: &mut Vec<(usize, usize)>) {
    for callee in terms.collect_read_predicates(&rule.body) {
        edges.push((rule.head.functor().index(), callee.index()));
    }
}

impl<'a> CallGraph<'a> {
    pub fn new(all_rules: &'a [Rule], terms: &'a Terms<'a>) -> Self {
        let mut rules = vec![Vec::new(); terms.functor_count()];
        let mut edges = Vec::new();
        for rule in all_rules {
            rules[rule.head.functor().index()].push(rule);
            add_call_edges(rule, terms, &mut edges);
        }
        let (components, component_indices) = find_components(rules.len(), &edges);
        let mut callees = vec![Vec::new(); rules.len()];
        for (caller, callee) in edges {
            callees[caller].push(callee);
        }
        Self { terms, rules, callees, components, component_indices }
    }

    pub fn collect_rules(&self, component: &[usize]) -> Vec<&'a Rule> {
        let mut rules = Vec::new();
        for &member in component {
            rules.extend_from_slice(&self.rules[member]);
        }
        rules
    }

    pub fn is_recursive_call(&self, rule: &Rule, call: Term) -> bool {
        call.functor().role() == Role::Call
            && self.component_indices[rule.head.functor().index()]
                == self.component_indices[call.functor().index()]
    }

    pub fn is_recursive_rule(&self, rule: &Rule) -> bool {
        rule.body.iter().any(|&goal| self.is_recursive_call(rule, goal))
    }

    fn has_pattern(&self, goal: Term) -> bool {
        self.terms
            .get_arguments(goal)
            .iter()
            .any(|&argument| argument.has_tag(Tag::Compound) && !self.terms.is_ground(argument))
    }

    fn builds_terms(&self, rule: &Rule) -> bool {
        self.has_pattern(rule.head)
            || rule.body.iter().any(|&goal| {
                !matches!(goal.functor().role(), Role::Absent | Role::Rows)
                    && self.has_pattern(goal)
            })
    }

    /// For each predicate, whether it or any of its callees creates new terms or numbers.
    pub fn find_term_creators(&self) -> Vec<bool> {
        let mut creates_terms = vec![false; self.rules.len()];
        let has_computation = |rule: &Rule| {
            rule.body.iter().any(|goal| matches!(goal.functor().role(), Role::Compute(_)))
        };
        for component in &self.components {
            let is_creator = |&member: &usize| {
                self.rules[member]
                    .iter()
                    .any(|rule| self.builds_terms(rule) || has_computation(rule))
                    || self.callees[member].iter().any(|&callee| creates_terms[callee])
            };
            if component.iter().any(is_creator) {
                component.iter().for_each(|&member| creates_terms[member] = true);
            }
        }
        creates_terms
    }

    /// The recursive predicates that can create unboundedly many terms or numbers.
    pub fn find_generative(&self) -> Vec<usize> {
        let (creates_terms, mut generative) = (self.find_term_creators(), Vec::new());
        for component in &self.components {
            if creates_terms[component[0]]
                && self.collect_rules(component).iter().any(|rule| self.is_recursive_rule(rule))
            {
                generative.extend_from_slice(component);
            }
        }
        generative
    }

    /// Heuristic: whether `rule` destructures a term or counts, as opposed to searching a graph.
    /// If the heuristic is wrong, the search is aborted and retried with tabling.
    fn makes_progress(&self, rule: &Rule) -> bool {
        let before_recursion =
            || rule.body.iter().take_while(|&&goal| !self.is_recursive_call(rule, goal));
        let reads_facts = before_recursion().any(|goal| {
            goal.functor().role() == Role::Call && self.rules[goal.functor().index()].is_empty()
        });
        let has_computation =
            before_recursion().any(|goal| matches!(goal.functor().role(), Role::Compute(_)));
        self.has_pattern(rule.head) || has_computation && !reads_facts
    }

    pub fn choose_strategies(&self, program: &Program, tabling: Tabling) -> Vec<CallStrategy> {
        let mut edges = Vec::new();
        for rules in &self.rules {
            for rule in rules {
                if !self.makes_progress(rule) {
                    add_call_edges(rule, self.terms, &mut edges);
                }
            }
        }
        // A predicate can loop if it is on a cycle of rules that make no progress.
        let (_, component_indices) = find_components(self.rules.len(), &edges);
        let mut can_loop = vec![false; self.rules.len()];
        for (caller, callee) in edges {
            can_loop[caller] |= component_indices[caller] == component_indices[callee];
        }

        let mut strategies = vec![CallStrategy::default(); self.rules.len()];
        for component in &self.components {
            let is_procedural = self.collect_rules(component).iter().any(|rule| {
                self.builds_terms(rule) || self.is_recursive_rule(rule) && self.makes_progress(rule)
            });
            let (mut is_relational, mut height) = (!is_procedural, 0);
            for &member in component {
                for &callee in &self.callees[member] {
                    if self.component_indices[callee] != self.component_indices[member] {
                        is_relational &= strategies[callee].is_relational;
                        height = height.max(strategies[callee].height + 1);
                    }
                }
            }
            for &member in component {
                let has_calls = !self.callees[member].is_empty();
                let is_tabled = can_loop[member]
                    || is_relational && height > MAX_UNTABLED_DEPTH
                    || has_calls
                        && (tabling == Tabling::Everywhere
                            || program
                                .predicates
                                .get(member)
                                .is_some_and(|predicate| predicate.is_uncertain));
                let has_multiple_recursion = |rule: &&Rule| {
                    !self.builds_terms(rule)
                        && rule
                            .body
                            .iter()
                            .filter(|&&goal| self.is_recursive_call(rule, goal))
                            .count()
                            > 1
                };
                let risk = match &self.rules[member] {
                    _ if is_tabled => SearchRisk::None,
                    rules
                        if height > 8 * MAX_UNTABLED_DEPTH
                            || rules.iter().any(has_multiple_recursion) =>
                    {
                        SearchRisk::Exponential
                    }
                    rules
                        if height > MAX_UNTABLED_DEPTH
                            || rules.iter().any(|rule| self.is_recursive_rule(rule)) =>
                    {
                        SearchRisk::Diverging
                    }
                    _ => SearchRisk::None,
                };
                strategies[member] = CallStrategy {
                    is_tabled,
                    is_relational,
                    risk,
                    height: if is_tabled { 0 } else { height },
                };
            }
        }
        strategies
    }
}
