//! Copying terms between the pool and the heap.

use optacc_compiler::program::Register;
use optacc_compiler::term::{Arguments, Functor, Goal, Tag, Term};
use optacc_runtime::{OrderedSet, Set, Test};

use super::{Machine, Registers, write_register};

/// The step cost of interning one compound.
const INTERN_STEPS: usize = 8;
/// The bytes per cell needed to build a [`Value`](crate::Value), which shares no subterms.
const VALUE_BYTES_PER_CELL: usize = 96;

impl Machine<'_> {
    /// Loads a ground compound.
    pub fn load_compound(&mut self, x: &mut [u64], to: Register, compound: Term) {
        write_register(x, to, self.import_term(compound));
    }

    /// Copies a term to the heap. Its variables are shared with those imported since
    /// [`ColdState::imported_variables`](super::ColdState::imported_variables) was last cleared.
    #[inline]
    pub(super) fn import_term(&mut self, term: Term) -> Term {
        match term.tag() {
            Tag::Variable => self.get_imported_variable(term).unwrap_or_else(|| {
                let variable = self.allocate_variable();
                *self.state.imported_variables[term.index()].insert(variable)
            }),
            Tag::Compound => self.import_compound(term),
            _ => term,
        }
    }

    #[inline]
    fn get_imported_variable(&mut self, variable: Term) -> Option<Term> {
        let imported = &mut self.state.imported_variables;
        if imported.len() <= variable.index() {
            imported.resize(variable.index() + 1, None);
        }
        imported[variable.index()]
    }

    /// Copies breadth first, with the heap itself as the queue.
    fn import_compound(&mut self, compound: Term) -> Term {
        let mut address = self.heap.len();
        let structure = self.copy_arguments(compound);
        while let Some(&cell) = self.heap.get(address) {
            self.heap[address] = match cell.tag() {
                Tag::Compound if self.charge_steps(1) => self.copy_arguments(cell),
                Tag::Compound => Term::NIL,
                Tag::Variable => self.get_imported_variable(cell).unwrap_or_else(|| {
                    *self.state.imported_variables[cell.index()]
                        .insert(Term::from_tag(Tag::Reference, address))
                }),
                _ => cell,
            };
            address += 1;
        }
        structure
    }

    fn copy_arguments(&mut self, compound: Term) -> Term {
        let structure = Term::with_functor(Tag::Structure, compound.functor(), self.heap.len());
        self.heap.extend_from_slice(self.terms.get_arguments(compound));
        structure
    }

    /// Loads the `arguments` of a call, and returns a bit mask of those that are fresh.
    #[inline]
    pub(super) fn import_arguments(&mut self, x: &mut Registers, arguments: &[Term]) -> u64 {
        let (mut fresh, mut may_alias) = (0, false);
        for (index, &argument) in arguments.iter().enumerate() {
            if argument.has_tag(Tag::Variable) {
                may_alias |= arguments[..index].contains(&argument);
                fresh |= 1_u64.checked_shl(index as u32).unwrap_or(0);
            } else {
                may_alias |= argument.has_tag(Tag::Compound) && !self.terms.is_ground(argument);
            }
            x[index] = self.import_term(argument).0;
        }
        if may_alias { 0 } else { fresh }
    }

    /// Interns a heap term. Variables are numbered in order of appearance, and stay marked with
    /// their numbers until [`Machine::end_export`].
    #[inline]
    pub(super) fn export_term(&mut self, term: Term) -> Term {
        let term = self.dereference(term);
        match term.tag() {
            Tag::Reference => {
                let variable = Term::from_variable_index(self.state.exported_variables.len());
                self.heap[term.index()] = variable;
                self.state.exported_variables.push(term);
                variable
            }
            Tag::Structure => self.export_structure(term),
            _ => term,
        }
    }

    fn export_structure(&mut self, root: Term) -> Term {
        let (mut exported, mut cell_count) = (Arguments::new(), 0);
        let mut stack = smallvec::SmallVec::<[(Term, usize); 4]>::from_elem((root, 0), 1);
        while let Some(&(structure, start)) = stack.last() {
            if let Some(&argument) = self.get_arguments(structure).get(exported.len() - start) {
                match self.dereference(argument) {
                    argument if argument.has_tag(Tag::Structure) => {
                        stack.push((argument, exported.len()))
                    }
                    argument => exported.push(self.export_term(argument)),
                }
                continue;
            }
            cell_count += structure.functor().arity();
            if !self.charge_steps(INTERN_STEPS)
                || !self.check_allocation(cell_count * VALUE_BYTES_PER_CELL)
            {
                return self
                    .terms
                    .intern_compound(root.functor(), &vec![Term::NIL; root.functor().arity()]);
            }
            let compound = self.terms.intern_compound(structure.functor(), &exported[start..]);
            exported.truncate(start);
            exported.push(compound);
            stack.pop();
        }
        exported[0]
    }

    /// Replaces `goals` with the exported pending goals, without duplicates.
    #[inline]
    pub(super) fn export_pending(&mut self, goals: &mut Vec<Term>) {
        goals.clear();
        if self.pending != Term::NIL {
            goals.extend(self.export_residual_goals());
        }
    }

    /// Exports the pending goals, omitting those that a new individual would satisfy: a disequality or an absence
    /// test on a variable that occurs in no term exported so far and in no other kind of built-in.
    fn export_residual_goals(&mut self) -> OrderedSet<Term> {
        let (exported_count, pending) = (
            self.state.exported_variables.len(),
            Vec::from_iter(self.iter_heap_list(self.pending)),
        );
        let mut goals: OrderedSet<Term> =
            pending.iter().rev().map(|&goal| self.export_term(goal)).collect();
        let get_excluded_terms = |goal: Term| match self.terms.decode_goal(goal) {
            Goal::Test(Test::Differ | Test::Distinct, a, b, _) => {
                Some(Arguments::from_slice(&[a, b]))
            }
            Goal::Absent(atom)
                if goal.functor() == Functor::ABSENT
                    && self.code.get_entry(atom.functor()).versions.is_empty() =>
            {
                Some(self.terms.get_arguments(atom).into())
            }
            _ => None,
        };
        let mut constrained = Set::<Term>::default();
        for &goal in goals.iter().filter(|&&goal| get_excluded_terms(goal).is_none()) {
            constrained.extend(self.terms.iter_variables(goal));
        }
        let is_unconstrained = |term: &Term| {
            term.has_tag(Tag::Variable)
                && term.index() >= exported_count
                && !constrained.contains(term)
        };
        goals.retain(|&goal| {
            !get_excluded_terms(goal).is_some_and(|terms| terms.iter().any(is_unconstrained))
        });
        goals
    }

    #[inline]
    pub(super) fn end_export(&mut self) {
        for variable in self.state.exported_variables.drain(..) {
            self.heap[variable.index()] = variable;
        }
    }

    /// Interns a heap term that has no variable.
    pub(super) fn export_ground(&mut self, term: Term) -> Option<Term> {
        let term = self.dereference(term);
        match term.tag() {
            Tag::Reference => None,
            Tag::Structure => {
                (!self.has_variable(term, |_| true)).then(|| self.export_structure(term))
            }
            _ => Some(term),
        }
    }
}
