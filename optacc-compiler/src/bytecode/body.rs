//! Compiles one rule: the unmatched part of its head, then its body.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{DiagnosticCode, Map, OrderedMap, Set, sort_by_key};

use super::CodeGenerator;
use super::select::{Candidate, is_fresh};
use crate::program::{BuildArgument, Instruction, Label, Register, routine};
use crate::term::{Arguments, Functor, Goal, Tag, Term};

/// The machine's routines use the registers after a call's arguments.
const LAST_REGISTER: usize = Register::MAX as usize - 2 * Functor::MAX_ARITY;
/// Registers are compacted when this many more are allocated than are live.
const MAX_DEAD_REGISTERS: usize = 64;

struct BodyCompiler<'g, 'a, 'p> {
    generator: &'g mut CodeGenerator<'a, 'p>,
    registers: OrderedMap<Term, Register>,
    /// Variables that are unbound, and that no other variable of the rule can reach.
    fresh_variables: Set<Term>,
    /// The index of the last goal that uses each variable.
    last_use: Map<Term, usize>,
    next_register: usize,
    peak_register_count: usize,
}

impl<'a> CodeGenerator<'a, '_> {
    /// The registers below `next_register` are allocated.
    pub(super) fn compile_rule(
        &mut self,
        candidate: Candidate<'a>,
        fresh_mask: u64,
        next_register: Register,
    ) -> Result<(), SpannedDiagnostic> {
        let Candidate { rule, registers, unmatched, satisfied_goals, computed, .. } = candidate;
        let goals: Vec<_> = rule
            .body
            .iter()
            .copied()
            .enumerate()
            .filter(|(index, _)| !satisfied_goals.contains(index))
            .collect();
        let mut last_use = Map::default();
        for &(index, goal) in &goals {
            for variable in self.terms.iter_variables(goal) {
                last_use.insert(variable, index);
            }
        }
        let passes_fresh = !self.strategies[rule.head.functor().index()].is_relational;
        let mut body = BodyCompiler {
            generator: self,
            registers,
            fresh_variables: Set::default(),
            last_use,
            next_register: usize::from(next_register),
            peak_register_count: 0,
        };

        unmatched.into_iter().for_each(|(register, term)| body.emit_unify(register, term));
        body.bind_outputs(rule.head, fresh_mask);
        let mut has_tail_call = false;
        for (position, &(index, goal)) in goals.iter().enumerate() {
            let is_last = position + 1 == goals.len();
            has_tail_call = is_last;
            match body.generator.terms.decode_goal(goal) {
                Goal::Call(atom) if body.generator.rules[atom.functor().index()].is_empty() => {
                    body.emit_lookup(atom, is_last)
                }
                Goal::Call(atom) => body.emit_call(atom, index, is_last, passes_fresh),
                Goal::Rows(atom) => body.emit_lookup(atom, is_last),
                Goal::Absent(atom) => body.emit_absent(atom, is_last),
                builtin => {
                    has_tail_call = false;
                    body.emit_builtin(
                        builtin,
                        computed.iter().find(|entry| entry.0 == index).map(|entry| entry.1),
                    );
                }
            }
            if !is_last && computed.iter().all(|entry| entry.0 <= index) {
                body.compact_registers(index);
            }
        }
        if !has_tail_call {
            body.emit(Instruction::Proceed {});
        }
        if body.peak_register_count > LAST_REGISTER {
            let message = format!("this rule holds more than {LAST_REGISTER} terms at once");
            return Err(SpannedDiagnostic::error(
                DiagnosticCode::SizeLimit,
                rule.span.to_span().unwrap_or_default(),
                message,
                "split it into several rules",
            ));
        }
        Ok(())
    }
}

impl BodyCompiler<'_, '_, '_> {
    fn emit(&mut self, instruction: Instruction) {
        self.generator.emit(instruction);
    }

    fn get_arguments(&self, term: Term) -> Arguments {
        self.generator.terms.get_arguments(term).into()
    }

    fn allocate_registers(&mut self, count: usize) -> Register {
        self.next_register += count;
        self.peak_register_count = self.peak_register_count.max(self.next_register);
        (self.next_register - count).min(LAST_REGISTER) as Register
    }

    /// `term` is about to be shared, so its variables are no longer fresh.
    fn mark_shared(&mut self, term: Term) {
        if !self.fresh_variables.is_empty() {
            self.generator
                .terms
                .iter_variables(term)
                .for_each(|variable| _ = self.fresh_variables.remove(&variable));
        }
    }

    /// Binds the arguments of `head` that `fresh_mask` marks as fresh.
    fn bind_outputs(&mut self, head: Term, fresh_mask: u64) {
        let mut outputs: Vec<(Term, Register)> = self
            .get_arguments(head)
            .into_iter()
            .zip(0..)
            .filter(|&(_, index)| is_fresh(fresh_mask, index))
            .collect();
        sort_by_key(&mut outputs, |(term, _)| !term.has_tag(Tag::Variable));
        for (term, variable) in outputs {
            let new_variables: Vec<Term> = self
                .generator
                .terms
                .iter_variables(term)
                .filter(|part| !self.registers.contains_key(part))
                .collect();
            if new_variables == [term] {
                self.registers.insert(term, variable);
            } else {
                let value = self.load_value(term);
                self.emit(Instruction::BindFresh { variable, value });
            }
            self.fresh_variables.extend(new_variables);
        }
    }

    /// Unifies `register` with `term`.
    fn emit_unify(&mut self, register: Register, term: Term) {
        let mut stack = vec![(register, term)];
        while let Some((register, term)) = stack.pop() {
            match term.tag() {
                Tag::Variable => match self.registers.get(&term) {
                    Some(&existing) => self.emit(Instruction::Unify { a: register, b: existing }),
                    None => _ = self.registers.insert(term, register),
                },
                Tag::Compound if !self.is_large_ground_term(term) => {
                    let first = self.allocate_registers(term.functor().arity());
                    self.emit(Instruction::MatchStructure {
                        from: register,
                        functor: term.functor(),
                        first,
                    });
                    let parts = self.get_arguments(term).into_iter().enumerate();
                    stack
                        .extend(parts.rev().map(|(index, part)| (first + index as Register, part)));
                }
                Tag::Compound => {
                    let b = self.load_value(term);
                    self.emit(Instruction::Unify { a: register, b });
                }
                _ => self.emit(Instruction::MatchConstant { register, constant: term }),
            }
        }
    }

    /// Whether a compound is cheaper to copy from the pool than to build with instructions.
    fn is_large_ground_term(&self, term: Term) -> bool {
        let shape = self.generator.terms.get_metadata(term);
        !shape.has_variable && shape.depth > 2
    }

    /// Returns a register that holds `term`, and loads it if necessary.
    fn load_value(&mut self, term: Term) -> Register {
        self.registers.get(&term).copied().unwrap_or_else(|| {
            let to = self.allocate_registers(1);
            self.emit_load(to, term);
            to
        })
    }

    fn emit_load(&mut self, to: Register, term: Term) {
        match (term.tag(), self.registers.get(&term)) {
            (_, Some(&from)) => self.emit(Instruction::Shuffle { moves: Box::new([(to, from)]) }),
            (Tag::Variable, None) => {
                self.registers.insert(term, to);
                self.emit(Instruction::NewVariable { to });
            }
            (Tag::Compound, _) if self.is_large_ground_term(term) => {
                self.emit(Instruction::Import { to, compound: term })
            }
            (Tag::Compound, _) => self.emit_build(to, term),
            _ => self.emit(Instruction::Load { to, constant: term }),
        }
    }

    /// Iterates along last arguments, so that recursion depth depends on nesting and not on a list's length.
    fn emit_build(&mut self, to: Register, term: Term) {
        let get_last_compound = |&outer: &Term| {
            self.get_arguments(outer)
                .pop()
                .filter(|&last| last.has_tag(Tag::Compound) && !self.is_large_ground_term(last))
        };
        let spine: Vec<Term> = std::iter::successors(Some(term), get_last_compound).collect();
        for (depth, &structure) in spine.iter().enumerate().rev() {
            let arguments = self.get_arguments(structure);
            let is_built = |index: usize| depth + 1 < spine.len() && index + 1 == arguments.len();
            let inner = arguments.iter().enumerate().map(|(index, &part)| match part.tag() {
                _ if is_built(index) => Some(to),
                Tag::Compound => Some(self.load_value(part)),
                _ => None,
            });
            let inner: Vec<Option<Register>> = inner.collect();
            let parts = arguments.iter().zip(inner).map(|(&part, inner)| {
                match inner.or(self.registers.get(&part).copied()) {
                    Some(register) => BuildArgument::Register(register),
                    None if part.has_tag(Tag::Variable) => {
                        let register = self.allocate_registers(1);
                        self.registers.insert(part, register);
                        BuildArgument::New(register)
                    }
                    None => BuildArgument::Constant(part),
                }
            });
            let parts = parts.collect();
            self.emit(Instruction::Build { to, functor: structure.functor(), parts });
        }
    }

    /// `computed` is the register that already holds the value of a computation.
    fn emit_builtin(&mut self, goal: Goal, computed: Option<Register>) {
        match goal {
            Goal::Test(test, a, b, span) => {
                let (a, b) = (self.load_shared(a), self.load_shared(b));
                self.emit(Instruction::Test { test, a, b, site: span });
            }
            Goal::Compute(function, a, b, result, span) => {
                let to = computed.unwrap_or_else(|| {
                    let (a, b, to) =
                        (self.load_shared(a), self.load_shared(b), self.allocate_registers(1));
                    self.emit(Instruction::Compute { function, to, a, b, site: span });
                    to
                });
                self.emit_assign(result, to);
            }
            Goal::Unify(a, b) => {
                let is_unbound = |side: Term, other: Term| {
                    let is_new = side.has_tag(Tag::Variable)
                        && (self.fresh_variables.contains(&side)
                            || !self.registers.contains_key(&side));
                    is_new && !self.generator.terms.contains_variable(other, side)
                };
                let assigns_a = is_unbound(a, b) || !is_unbound(b, a) && !a.has_tag(Tag::Variable);
                let (target, source) = if assigns_a { (a, b) } else { (b, a) };
                let value = self.load_shared(source);
                self.emit_assign(target, value);
            }
            Goal::Call(_) | Goal::Rows(_) | Goal::Absent(_) => {}
        }
    }

    fn load_shared(&mut self, term: Term) -> Register {
        self.mark_shared(term);
        self.load_value(term)
    }

    fn emit_assign(&mut self, target: Term, value: Register) {
        if self.fresh_variables.remove(&target) {
            let variable = self.registers.insert(target, value).unwrap_or(value);
            self.emit(Instruction::BindFresh { variable, value });
        } else {
            self.mark_shared(target);
            self.emit_unify(value, target);
        }
    }

    /// Emits a jump whose continuation is the next instruction, or the caller if `is_last`.
    fn emit_jump(&mut self, is_last: bool, make_instruction: impl FnOnce(Label) -> Instruction) {
        let next = if is_last { routine::PROCEED } else { self.generator.create_label() };
        self.emit(make_instruction(next));
        if !is_last {
            self.generator.bind_label(next);
        }
    }

    fn emit_lookup(&mut self, atom: Term, is_last: bool) {
        self.mark_shared(atom);
        let arguments = self.get_arguments(atom);
        // Only registers below the arguments are preserved, so compounds are built first.
        let built: Vec<_> = arguments
            .iter()
            .map(|&term| term.has_tag(Tag::Compound).then(|| self.load_value(term)))
            .collect();
        let first = self.allocate_registers(arguments.len());
        for ((term, built), to) in arguments.into_iter().zip(built).zip(first..) {
            match built {
                Some(from) => self.emit(Instruction::Shuffle { moves: Box::new([(to, from)]) }),
                None => self.emit_load(to, term),
            }
        }
        self.emit_jump(is_last, |next| Instruction::Lookup {
            predicate: atom.functor(),
            first,
            next,
        });
    }

    fn emit_absent(&mut self, atom: Term, is_last: bool) {
        let (built, atom) = (self.load_shared(atom), self.allocate_registers(1));
        self.emit(Instruction::Shuffle { moves: Box::new([(atom, built)]) });
        self.emit_jump(is_last, |next| Instruction::Absent { atom, next });
    }

    fn emit_call(&mut self, atom: Term, index: usize, is_last: bool, passes_fresh: bool) {
        let (predicate, arguments) = (atom.functor(), self.get_arguments(atom));
        let mut fresh_mask = 0;
        for (position, &term) in
            arguments.iter().enumerate().take(if passes_fresh { 64 } else { 0 })
        {
            let is_new = term.has_tag(Tag::Variable)
                && (self.fresh_variables.contains(&term) || !self.registers.contains_key(&term));
            if is_new
                && self
                    .generator
                    .terms
                    .iter_variables(atom)
                    .filter(|&variable| variable == term)
                    .count()
                    == 1
            {
                fresh_mask |= 1 << position;
            }
        }
        let sources: Vec<Register> = arguments.iter().map(|&term| self.load_shared(term)).collect();
        let next = self.generator.create_label();
        if !is_last {
            self.release_dead_registers(index);
            self.emit(Instruction::PushFrame {
                next,
                live: self.registers.values().copied().collect(),
            });
        }
        self.emit_parallel_move(&sources);
        let version = self.generator.request_version(predicate, fresh_mask);
        let is_tabled = self.generator.strategies[predicate.index()].is_tabled;
        self.emit(if is_tabled {
            Instruction::CallTabled { predicate }
        } else {
            Instruction::Goto(version)
        });
        if !is_last {
            self.generator.bind_label(next);
            self.renumber_registers();
            self.emit(Instruction::PopFrame { count: self.next_register as Register });
        }
    }

    fn release_dead_registers(&mut self, index: usize) {
        self.registers.retain(|variable, _| {
            self.last_use.get(variable).is_some_and(|&last_index| last_index > index)
        });
    }

    fn renumber_registers(&mut self) {
        self.registers.values_mut().zip(0..).for_each(|(register, number)| *register = number);
        self.next_register = self.registers.len();
    }

    /// Compacts the registers of a long rule, which keeps its choice points small.
    fn compact_registers(&mut self, index: usize) {
        if self.next_register > MAX_DEAD_REGISTERS {
            self.release_dead_registers(index);
            if self.next_register > 2 * self.registers.len() + MAX_DEAD_REGISTERS {
                self.emit_parallel_move(&self.registers.values().copied().collect::<Vec<_>>());
                self.renumber_registers();
            }
        }
    }

    /// Emits a parallel move of each of `sources` to the register of its index.
    fn emit_parallel_move(&mut self, sources: &[Register]) {
        let mut pending_moves: Vec<(Register, Register)> =
            (0..).zip(sources.iter().copied()).filter(|(to, from)| to != from).collect();
        let mut moves = Vec::new();
        self.next_register = self.next_register.max(sources.len());
        while let Some(&(blocked, _)) = pending_moves.first() {
            if let Some(index) = pending_moves
                .iter()
                .position(|&(to, _)| pending_moves.iter().all(|&(_, from)| from != to))
            {
                moves.push(pending_moves.remove(index));
            } else {
                let temporary = self.allocate_registers(1);
                moves.push((temporary, blocked));
                pending_moves
                    .iter_mut()
                    .filter(|(_, from)| *from == blocked)
                    .for_each(|(_, from)| *from = temporary);
            }
        }
        if !moves.is_empty() {
            self.emit(Instruction::Shuffle { moves: moves.into() });
        }
    }
}
