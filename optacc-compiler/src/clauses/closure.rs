//! Rewrites transitive closures, so that a call with either end bound needs one traversal of the graph.
//!
//! As written, `E(x, y) & R(y, z) => R(x, z)` creates a table for every node that `R(A, ?z)` reaches,
//! and `R(x, y) & R(y, z) => R(x, z)` joins those pairwise. Such rules define R as `T* B S*`,
//! possibly repeated, where B is its other rules and facts, and T and S are the steps before and
//! after. That can be traversed from one end with a single table, or with none if every segment is a ground fact.

use optacc_runtime::{Set, Test};

use super::recursion::CallGraph;
use crate::program::{PathState, Program, Rule, Transition};
use crate::term::{Functor, FunctorKind, Goal, PackedSpan, Tag, Term, Terms};

/// Conditions that connect one variable to another, or in a base rule one term to another.
#[derive(Clone)]
struct Segment {
    ends: [Term; 2],
    body: Vec<Term>,
    span: PackedSpan,
}

#[derive(Default)]
struct Closure {
    /// The steps before the base, and those after.
    steps: [Vec<Segment>; 2],
    base: Vec<Segment>,
    is_transitive: bool,
    is_symmetric: bool,
}

/// `None` if the theory runs out of functors.
pub fn rewrite_closures(program: &mut Program, terms: &mut Terms) -> Option<()> {
    let rules = &mut program.rules;
    let derived_predicates: Set<Functor> = rules.iter().map(|rule| rule.head.functor()).collect();
    let graph = CallGraph::new(rules, terms);
    // A step that computes or builds terms may work only in the direction in which it is written.
    let creates_terms = graph.find_term_creators();
    let (mut closures, mut rewritten) = (Vec::new(), Set::default());
    for component in &graph.components {
        if let [member] = component[..]
            && !creates_terms[member]
            && let Some(rule) = graph.rules[member].first()
            && let Some(closure) = recognise_closure(&graph.rules[member], terms)
        {
            closures.push((rule.head.functor(), closure));
            rewritten.insert(rule.head.functor());
        }
    }

    rules.retain(|rule| !rewritten.contains(&rule.head.functor()));
    for (predicate, mut closure) in closures {
        let (ends, span) =
            ([Term::from_variable_index(0), Term::from_variable_index(1)], PackedSpan::NONE);
        let head = terms.intern_compound(predicate, &ends);
        closure.base.push(Segment {
            ends,
            body: vec![terms.intern_compound(Functor::ROWS, &[head])],
            span,
        });
        if closure.is_symmetric {
            let reversed: Vec<Segment> = closure
                .base
                .iter()
                .map(|segment| Segment {
                    ends: [segment.ends[1], segment.ends[0]],
                    ..segment.clone()
                })
                .collect();
            closure.base.extend(reversed);
        }
        if let [Some(forwards), Some(backwards)] =
            [0, 1].map(|start_end| closure.build_edges(start_end, &derived_predicates, terms))
        {
            program.predicates[predicate.index()].path_automata =
                Some(Box::new([forwards, backwards]));
            continue;
        }
        let mut make_guard = |test, a, b| terms.intern_goal(Goal::Test(test, a, b, span));
        let mut guards =
            [Test::Forwards, Test::Backwards].map(|test| vec![make_guard(test, ends[0], ends[1])]);
        // Right-recursive rules let ground calls with the same target share their tables.
        if closure.steps[1].is_empty() && !closure.is_transitive {
            let [end_is_bound, end_is_free] =
                [Test::Forwards, Test::Backwards].map(|test| make_guard(test, ends[1], Term::NIL));
            let body =
                vec![guards[0][0], end_is_bound, closure.add_right_recursive_rules(rules, terms)?];
            rules.push(Rule { head, body, span });
            guards[0].push(end_is_free);
        }
        for (start_end, mut body) in guards.into_iter().enumerate() {
            let traversal = closure.add_traversal_rules(start_end, rules, terms)?;
            body.push(terms.intern_compound(traversal, &[ends[start_end], ends[1 - start_end]]));
            rules.push(Rule { head, body, span });
        }
    }
    Some(())
}

fn recognise_closure(rules: &[&Rule], terms: &Terms) -> Option<Closure> {
    let mut closure = Closure::default();
    for &Rule { head, ref body, span } in rules.iter().copied() {
        let &[x, z] = terms.get_arguments(head) else { return None };
        let (calls, rest): (Vec<Term>, Vec<Term>) =
            body.iter().partition(|goal| goal.functor() == head.functor());
        let is_free =
            |variable: Term| !rest.iter().any(|&goal| terms.contains_variable(goal, variable));
        let are_distinct = |y: Term| {
            [x, y, z].iter().all(|term| term.has_tag(Tag::Variable)) && x != y && y != z && x != z
        };
        match calls.iter().map(|&call| terms.get_arguments(call)).collect::<Vec<_>>()[..] {
            [] => closure.base.push(Segment { ends: [x, z], body: rest, span }),
            [&[y, end]] if end == z && are_distinct(y) && is_free(z) => {
                closure.steps[0].push(Segment { ends: [x, y], body: rest, span })
            }
            [&[start, y]] if start == x && are_distinct(y) && is_free(x) => {
                closure.steps[1].push(Segment { ends: [y, z], body: rest, span })
            }
            [&[a, b]]
                if (b, a) == (x, z)
                    && x.has_tag(Tag::Variable)
                    && z.has_tag(Tag::Variable)
                    && x != z
                    && rest.is_empty() =>
            {
                closure.is_symmetric = true
            }
            [&[a, b], &[c, d]]
                if rest.is_empty()
                    && ((a, b, d) == (x, c, z) && are_distinct(b)
                        || (c, d, b) == (x, a, z) && are_distinct(a)) =>
            {
                closure.is_transitive = true;
            }
            _ => return None,
        }
    }
    let has_steps = closure.steps.iter().any(|steps| !steps.is_empty());
    let is_closure = if closure.is_symmetric {
        closure.is_transitive && !has_steps
    } else {
        closure.is_transitive || has_steps
    };
    is_closure.then_some(closure)
}

impl Segment {
    fn find_unused_variable(&self, terms: &Terms) -> Term {
        Term::from_variable_index(terms.count_variables(self.body.iter().chain(&self.ends)))
    }
}

impl Closure {
    /// The state transitions of a traversal that starts at the end `start_end`.
    fn list_transitions(&self, start_end: usize) -> Vec<(PathState, &Segment, PathState)> {
        let (leading, trailing) = (&self.steps[start_end], &self.steps[1 - start_end]);
        let sources = [
            Some(PathState::Start),
            (!leading.is_empty()).then_some(PathState::BeforeBase),
            self.is_transitive.then_some(PathState::Reached),
        ];
        let mut transitions = Vec::new();
        for source in sources.into_iter().flatten() {
            for step in leading {
                transitions.push((source, step, PathState::BeforeBase));
            }
            for segment in &self.base {
                transitions.push((source, segment, PathState::Reached));
            }
        }
        for step in trailing {
            transitions.push((PathState::Reached, step, PathState::Reached));
        }
        transitions
    }

    /// `None` unless each segment is a single lookup of ground facts.
    fn build_edges(
        &self,
        start_end: usize,
        derived_predicates: &Set<Functor>,
        terms: &Terms,
    ) -> Option<Vec<Transition>> {
        let build_edge = |(source, segment, target): (PathState, &Segment, PathState)| {
            let &[goal] = &segment.body[..] else { return None };
            let atom = match terms.decode_goal(goal) {
                Goal::Call(atom) if !derived_predicates.contains(&atom.functor()) => atom,
                Goal::Rows(atom) => atom,
                _ => return None,
            };
            let pattern = terms.get_arguments(atom);
            let is_unique_variable = |part: &Term| {
                part.has_tag(Tag::Variable)
                    && pattern.iter().filter(|&other| other == part).count() == 1
            };
            let find_column = |end: Term| {
                pattern.iter().position(|part| *part == end && is_unique_variable(part))
            };
            let (source_column, target_column) =
                (find_column(segment.ends[start_end])?, find_column(segment.ends[1 - start_end])?);
            let fixed = Vec::from_iter(
                pattern.iter().copied().enumerate().filter(|(_, part)| !is_unique_variable(part)),
            );
            let is_indexable =
                pattern.len() <= 64 && fixed.iter().all(|&(_, part)| terms.is_ground(part));
            is_indexable.then(|| Transition {
                from: source,
                to: target,
                relation: atom.functor(),
                fixed_columns: fixed,
                source_column,
                target_column,
            })
        };
        self.list_transitions(start_end).into_iter().map(build_edge).collect()
    }

    /// Adds the rules of a right-recursive auxiliary predicate, and returns its call.
    fn add_right_recursive_rules(&self, rules: &mut Vec<Rule>, terms: &mut Terms) -> Option<Term> {
        let auxiliary = terms.new_functor(2, FunctorKind::Auxiliary)?;
        for segment in &self.base {
            rules.push(Rule {
                head: terms.intern_compound(auxiliary, &segment.ends),
                body: segment.body.clone(),
                span: segment.span,
            });
        }
        for step in &self.steps[0] {
            let end = step.find_unused_variable(terms);
            let [head, recursive_call] =
                step.ends.map(|node| terms.intern_compound(auxiliary, &[node, end]));
            rules.push(Rule {
                head,
                body: [&step.body[..], &[recursive_call]].concat(),
                span: step.span,
            });
        }
        Some(terms.intern_compound(
            auxiliary,
            &[Term::from_variable_index(0), Term::from_variable_index(1)],
        ))
    }

    /// Adds the rules of an auxiliary predicate that relates a node at `start_end` to each node reachable from it.
    fn add_traversal_rules(
        &self,
        start_end: usize,
        rules: &mut Vec<Rule>,
        terms: &mut Terms,
    ) -> Option<Functor> {
        let (reached, before_base) = (
            terms.new_functor(2, FunctorKind::Auxiliary)?,
            terms.new_functor(2, FunctorKind::Auxiliary)?,
        );
        let get_auxiliary = |leg| if leg == PathState::Reached { reached } else { before_base };
        for (source, segment, target) in self.list_transitions(start_end) {
            let (source_end, target_end) = (segment.ends[start_end], segment.ends[1 - start_end]);
            let unused = segment.find_unused_variable(terms);
            let (start, prefix_call) = match source {
                PathState::Start => (source_end, None),
                _ => (
                    unused,
                    Some(terms.intern_compound(get_auxiliary(source), &[unused, source_end])),
                ),
            };
            let body = [prefix_call.as_slice(), &segment.body].concat();
            rules.push(Rule {
                head: terms.intern_compound(get_auxiliary(target), &[start, target_end]),
                body,
                span: segment.span,
            });
        }
        Some(reached)
    }
}
