//! Clause selection: switch on bound arguments and test guards first, so that a choice point is pushed
//! only when several rules can still match.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{Map, OrderedMap, Set, Test, sort_by, sort_by_key};

use super::CodeGenerator;
use crate::program::{Instruction, Label, Register, Rule, Switch, routine};
use crate::term::{Functor, Goal, PackedSpan, Role, Tag, Term, Terms};

/// The maximum number of switches and guards on one path.
const MAX_SELECTION_DEPTH: usize = 5;
/// In a predicate with at most this many rules, each is specialised for the path that reaches it.
const MAX_SPECIALISED_RULES: usize = 12;

/// A rule that may still match, and how far its head has been matched.
#[derive(Clone)]
pub struct Candidate<'a> {
    pub rule_index: usize,
    pub rule: &'a Rule,
    pub registers: OrderedMap<Term, Register>,
    /// The term that remains to be unified with each register.
    pub unmatched: Vec<(Register, Term)>,
    /// The indices of the body goals that are known to hold.
    pub satisfied_goals: Vec<usize>,
    /// The computations of its body whose values are in registers.
    pub computed: Vec<(usize, Register)>,
}

impl<'a> Candidate<'a> {
    fn new(rule_index: usize, rule: &'a Rule, fresh_mask: u64, terms: &Terms) -> Self {
        let mut candidate = Self {
            rule_index,
            rule,
            registers: Default::default(),
            unmatched: Vec::new(),
            satisfied_goals: Vec::new(),
            computed: Vec::new(),
        };
        for (&argument, register) in terms.get_arguments(rule.head).iter().zip(0..) {
            if !is_fresh(fresh_mask, register) {
                candidate.add_expected_term(register, argument);
            }
        }
        candidate
    }

    fn add_expected_term(&mut self, register: Register, term: Term) {
        if term.has_tag(Tag::Variable) && !self.registers.contains_key(&term) {
            self.registers.insert(term, register);
        } else {
            self.unmatched.push((register, term));
        }
    }

    fn get_pattern(&self, register: Register) -> Option<Term> {
        self.unmatched
            .iter()
            .find(|&&(other_register, term)| {
                other_register == register && !term.has_tag(Tag::Variable)
            })
            .map(|&(_, term)| term)
    }
}

pub fn is_fresh(fresh_mask: u64, register: Register) -> bool {
    fresh_mask.checked_shr(u32::from(register)).is_some_and(|bits| bits & 1 == 1)
}

/// `a < b`, `a != b` or [`Test::Forwards`]. An operand is a constant, a register written as the variable of that
/// number, or a computation on operands.
type GuardTest = (Test, Term, Term);

/// The tests and computations on registers at the start of a body, with the index of each goal.
#[derive(Default)]
struct LeadingGuards {
    /// Each has its expected outcome. A test with no goal index comes from a variable that the head repeats.
    tests: Vec<(Option<usize>, GuardTest, bool)>,
    computations: Vec<(usize, Term)>,
}

/// What the switches and branches that lead to some rules have established.
#[derive(Clone)]
struct SelectionPath {
    /// The first register not in use.
    next_register: Register,
    depth: usize,
    switched: Vec<Register>,
    values: Vec<(Term, Register)>,
    /// Rules are worth specialising on this path. False where an argument was found to be unbound.
    is_likely: bool,
}

struct Selector<'g, 'a, 'p> {
    generator: &'g mut CodeGenerator<'a, 'p>,
    fresh_mask: u64,
    arity: Register,
    /// The label of each rule's unspecialised code.
    unspecialised_labels: Map<usize, Label>,
    /// The number of times that each rule has been specialised for a path.
    specialisation_counts: Vec<usize>,
}

impl<'a> CodeGenerator<'a, '_> {
    pub(super) fn compile_predicate(
        &mut self,
        predicate: Functor,
        fresh_mask: u64,
        label: Label,
    ) -> Result<(), SpannedDiagnostic> {
        self.bind_label(label);
        self.emit(Instruction::Enter { predicate, label });
        let rules = self.rules[predicate.index()].iter().enumerate();
        let candidates: Vec<_> = rules
            .map(|(rule_index, rule)| Candidate::new(rule_index, rule, fresh_mask, self.terms))
            .collect();
        let arity = predicate.arity() as Register;
        let path = SelectionPath {
            next_register: arity,
            depth: 0,
            switched: Vec::new(),
            values: Vec::new(),
            is_likely: candidates.len() <= MAX_SPECIALISED_RULES,
        };
        let specialisation_counts = vec![0; candidates.len()];
        Selector {
            generator: self,
            fresh_mask,
            arity,
            unspecialised_labels: Map::default(),
            specialisation_counts,
        }
        .emit_selection(candidates, path)
    }
}

impl<'a> Selector<'_, 'a, '_> {
    fn emit_selection(
        &mut self,
        mut candidates: Vec<Candidate<'a>>,
        path: SelectionPath,
    ) -> Result<(), SpannedDiagnostic> {
        if candidates.len() > 1 && path.depth < MAX_SELECTION_DEPTH {
            if let Some(register) = find_discriminating_register(&candidates, &path) {
                return self.emit_switch(register, candidates, path);
            }
            if path.is_likely {
                let guards: Vec<LeadingGuards> =
                    candidates.iter().map(|candidate| self.collect_guards(candidate)).collect();
                if let Some(guard_test) = choose_guard_test(&guards) {
                    return self.emit_branch(guard_test, candidates, &guards, path);
                }
                if let Some(register) = find_shared_structure(&candidates, &path) {
                    return self.emit_switch(register, candidates, path);
                }
            }
        }
        match &mut candidates[..] {
            [candidate]
                if path.is_likely
                    && path.depth > 0
                    && self.specialisation_counts[candidate.rule_index] < 2 =>
            {
                self.specialisation_counts[candidate.rule_index] += 1;
                let find_register = |value: Term| {
                    path.values.iter().find(|entry| entry.0 == value).map(|entry| entry.1)
                };
                candidate.computed = self
                    .collect_guards(candidate)
                    .computations
                    .iter()
                    .filter_map(|&(index, value)| Some((index, find_register(value)?)))
                    .collect();
                self.generator.compile_rule(candidate.clone(), self.fresh_mask, path.next_register)
            }
            _ => self.emit_alternatives(&candidates),
        }
    }

    fn emit_alternatives(&mut self, candidates: &[Candidate<'a>]) -> Result<(), SpannedDiagnostic> {
        let Some((last, earlier)) = candidates.split_last() else {
            self.generator.emit(Instruction::Goto(routine::FAIL));
            return Ok(());
        };
        for candidate in earlier {
            let alternative = self.generator.create_label();
            self.generator.emit(Instruction::PushChoice { alternative, count: self.arity });
            self.emit_unspecialised(candidate)?;
            self.generator.bind_label(alternative);
        }
        self.emit_unspecialised(last)
    }

    fn emit_unspecialised(&mut self, candidate: &Candidate<'a>) -> Result<(), SpannedDiagnostic> {
        if let Some(&label) = self.unspecialised_labels.get(&candidate.rule_index) {
            self.generator.emit(Instruction::Goto(label));
            return Ok(());
        }
        let label = self.generator.create_label();
        self.unspecialised_labels.insert(candidate.rule_index, label);
        self.generator.bind_label(label);
        let candidate = Candidate::new(
            candidate.rule_index,
            candidate.rule,
            self.fresh_mask,
            self.generator.terms,
        );
        self.generator.compile_rule(candidate, self.fresh_mask, self.arity)
    }

    fn emit_switch(
        &mut self,
        register: Register,
        candidates: Vec<Candidate<'a>>,
        mut path: SelectionPath,
    ) -> Result<(), SpannedDiagnostic> {
        path.depth += 1;
        path.switched.push(register);
        let (mut patterns, mut unconstrained) = (Vec::new(), Vec::new());
        for (index, candidate) in candidates.iter().enumerate() {
            match candidate.get_pattern(register) {
                Some(pattern) => patterns.push((pattern, index)),
                None => unconstrained.push(index),
            }
        }
        sort_by_key(&mut patterns, |(pattern, _)| pattern.selection_key());
        let groups =
            Vec::from_iter(patterns.chunk_by(|a, b| a.0.selection_key() == b.0.selection_key()));
        let mut cases = Vec::new();
        for group in &groups {
            cases.push((group[0].0.selection_key(), self.generator.create_label()));
        }
        let otherwise =
            if unconstrained.is_empty() { routine::FAIL } else { self.generator.create_label() };
        let unbound = self.generator.create_label();
        self.generator.emit(Instruction::Switch(Box::new(Switch {
            register,
            cases: cases[..].into(),
            otherwise,
            unbound,
        })));

        for (group, (_, label)) in groups.into_iter().zip(cases) {
            let (pattern, mut members) =
                (group[0].0, Vec::from_iter(group.iter().map(|member| member.1)));
            self.generator.bind_label(label);
            let (first, arity) =
                (path.next_register, self.generator.terms.get_arguments(pattern).len() as Register);
            members.extend(&unconstrained);
            sort_by(&mut members, Ord::cmp);
            if arity > 0 && (path.is_likely || members.len() > 1) {
                self.generator.emit(Instruction::Unpack { from: register, first, arity });
            }
            let matched = members.iter().map(|&index| {
                let mut candidate = candidates[index].clone();
                if let Some(pattern) = candidate.get_pattern(register) {
                    candidate.unmatched.retain(|&pair| pair != (register, pattern));
                    self.generator.terms.get_arguments(pattern).iter().zip(first..).for_each(
                        |(&part, part_register)| candidate.add_expected_term(part_register, part),
                    );
                }
                candidate
            });
            self.emit_selection(
                matched.collect(),
                SelectionPath { next_register: first + arity, ..path.clone() },
            )?;
        }
        if !unconstrained.is_empty() {
            self.generator.bind_label(otherwise);
            self.emit_selection(
                unconstrained.iter().map(|&index| candidates[index].clone()).collect(),
                path.clone(),
            )?;
        }
        self.generator.bind_label(unbound);
        self.emit_selection(
            candidates,
            SelectionPath { depth: path.depth + 2, is_likely: false, ..path },
        )
    }

    fn emit_branch(
        &mut self,
        guard_test: GuardTest,
        candidates: Vec<Candidate<'a>>,
        guards: &[LeadingGuards],
        mut path: SelectionPath,
    ) -> Result<(), SpannedDiagnostic> {
        path.depth += 1;
        let (otherwise, undecided) = (self.generator.create_label(), self.generator.create_label());
        let (test, a, b) = (
            guard_test.0,
            self.load_operand(guard_test.1, &mut path, undecided),
            self.load_operand(guard_test.2, &mut path, undecided),
        );
        self.generator.emit(Instruction::Branch { test, a, b, otherwise, undecided });
        for outcome in [true, false] {
            let mut remaining = Vec::new();
            for (candidate, guards) in candidates.iter().zip(guards) {
                let matching_tests = || guards.tests.iter().filter(|guard| guard.1 == guard_test);
                if matching_tests().all(|guard| guard.2 == outcome) {
                    let mut candidate = candidate.clone();
                    candidate.satisfied_goals.extend(matching_tests().filter_map(|guard| guard.0));
                    let is_resolved = |&(register, term): &(Register, Term)| {
                        make_repeated_variable_test(&candidate.registers, register, term)
                            == Some(guard_test)
                    };
                    candidate.unmatched.retain(|pair| !is_resolved(pair));
                    remaining.push(candidate);
                }
            }
            self.emit_selection(remaining, path.clone())?;
            self.generator.bind_label(if outcome { otherwise } else { undecided });
        }
        self.emit_alternatives(&candidates)
    }

    fn load_operand(
        &mut self,
        operand: Term,
        path: &mut SelectionPath,
        undecided: Label,
    ) -> Register {
        if operand.has_tag(Tag::Variable) {
            return operand.index() as Register;
        }
        if let Some(&(_, register)) = path.values.iter().find(|entry| entry.0 == operand) {
            return register;
        }
        let computation =
            operand.has_tag(Tag::Compound).then(|| self.generator.terms.decode_goal(operand));
        let instruction = if let Some(Goal::Compute(function, a, b, ..)) = computation {
            let (a, b) =
                (self.load_operand(a, path, undecided), self.load_operand(b, path, undecided));
            Instruction::TryCompute { function, to: path.next_register, a, b, undecided }
        } else {
            Instruction::Load { to: path.next_register, constant: operand }
        };
        self.generator.emit(instruction);
        path.values.push((operand, path.next_register));
        path.next_register += 1;
        path.next_register - 1
    }

    fn collect_guards(&mut self, candidate: &Candidate) -> LeadingGuards {
        let terms = &mut *self.generator.terms;
        let mut operands = Map::<Term, Term>::default();
        for (&variable, &register) in &candidate.registers {
            operands.insert(variable, Term::from_variable_index(usize::from(register)));
        }
        let mut guards = LeadingGuards::default();
        let leading = candidate.rule.body.iter().take_while(|goal| {
            !matches!(goal.functor().role(), Role::Call | Role::Rows | Role::Absent)
        });
        for (index, &goal) in leading
            .enumerate()
            .take(32)
            .filter(|(index, _)| !candidate.satisfied_goals.contains(index))
        {
            let resolve_operand = |term: Term| match term.tag() {
                Tag::Variable => operands.get(&term).copied(),
                Tag::Compound => None,
                _ => Some(term),
            };
            let (test, a, b) = match terms.decode_goal(goal) {
                Goal::Compute(function, a, b, result, _) => {
                    if let Some((a, b)) = resolve_operand(a).zip(resolve_operand(b)) {
                        let value = terms.intern_goal(Goal::Compute(
                            function,
                            a,
                            b,
                            Term::NIL,
                            PackedSpan::NONE,
                        ));
                        operands.entry(result).or_insert(value);
                        guards.computations.push((index, value));
                    }
                    continue;
                }
                Goal::Unify(a, b) => (None, a, b),
                Goal::Test(test, a, b, _) => (Some(test), a, b),
                _ => continue,
            };
            let Some((a, b)) = resolve_operand(a).zip(resolve_operand(b)) else { continue };
            let (guard_test, expected) = match test {
                None | Some(Test::Differ) => ((Test::Differ, a.min(b), a.max(b)), test.is_some()),
                Some(Test::Less | Test::GreaterEqual) => {
                    ((Test::Less, a, b), test == Some(Test::Less))
                }
                Some(Test::Forwards | Test::Backwards) => {
                    ((Test::Forwards, a, b), test == Some(Test::Forwards))
                }
                Some(Test::Greater | Test::LessEqual) => {
                    ((Test::Less, b, a), test == Some(Test::Greater))
                }
                _ => continue,
            };
            guards.tests.push((Some(index), guard_test, expected));
        }
        let repeated = candidate.unmatched.iter().filter_map(|&(register, term)| {
            make_repeated_variable_test(&candidate.registers, register, term)
        });
        guards.tests.extend(repeated.map(|guard_test| (None, guard_test, false)));
        guards
    }
}

/// If `term` is a variable that is already in a register, the test that `register` differs from that one.
fn make_repeated_variable_test(
    registers: &OrderedMap<Term, Register>,
    register: Register,
    term: Term,
) -> Option<GuardTest> {
    let [a, b] = [register, *registers.get(&term)?]
        .map(|register| Term::from_variable_index(usize::from(register)));
    Some((Test::Differ, a.min(b), a.max(b)))
}

/// A register on which the candidates differ, unless too many would be copied into every case.
fn find_discriminating_register(
    candidates: &[Candidate],
    path: &SelectionPath,
) -> Option<Register> {
    // For each register, the number of patterns and their distinct keys.
    let mut patterns = Vec::<(usize, Set<u64>)>::new();
    for candidate in candidates {
        for &(register, term) in &candidate.unmatched {
            if !term.has_tag(Tag::Variable) && !path.switched.contains(&register) {
                patterns
                    .resize_with(patterns.len().max(usize::from(register) + 1), Default::default);
                let (count, keys) = &mut patterns[usize::from(register)];
                *count += 1;
                keys.insert(term.selection_key());
            }
        }
    }
    patterns.iter().zip(0..).find_map(|((count, keys), register)| {
        let unconstrained = candidates.len() - count;
        (keys.len() + unconstrained.min(1) > 1
            && unconstrained * keys.len() <= 2 * candidates.len())
        .then_some(register)
    })
}

/// A register that all `candidates` destructure, and whose subterms may distinguish them.
fn find_shared_structure(candidates: &[Candidate], path: &SelectionPath) -> Option<Register> {
    let is_structure = |candidate: &Candidate, register| {
        candidate.get_pattern(register).is_some_and(|term| term.has_tag(Tag::Compound))
    };
    let mut registers = candidates[0].unmatched.iter().map(|pair| pair.0);
    registers.find(|register| {
        !path.switched.contains(register)
            && candidates.iter().all(|candidate| is_structure(candidate, *register))
    })
}

/// A test for which two rules expect opposite outcomes, or else, for at most three rules, the first test.
fn choose_guard_test(guards: &[LeadingGuards]) -> Option<GuardTest> {
    let mut tests = Vec::new();
    for guards in guards {
        tests.extend_from_slice(&guards.tests);
    }
    let splitting = tests
        .iter()
        .find(|guard| tests.iter().any(|other| other.1 == guard.1 && other.2 != guard.2));
    splitting.or(tests.first().filter(|_| guards.len() <= 3)).map(|guard| guard.1)
}
