//! Goals that are terms on the heap: conjunctions, and the absence of a closed atom.

use super::builtin::DelayReason;
use optacc_compiler::program::{Label, Register, routine};
use optacc_compiler::term::{Functor, Role, Tag, Term};

use super::control::FRAME_HEADER_LENGTH;
use super::{Machine, Registers, read_register};

/// The number of cells that an absence test's choice point saves after the caller's registers: the atom, the
/// continuation label, the truncation count, and an undecided built-in from some proof of the atom (or 0).
const SAVED_CELL_COUNT: usize = 4;

impl Machine<'_> {
    pub(super) fn load_arguments(&self, x: &mut Registers, atom: Term) -> Functor {
        for (register, argument) in x.iter_mut().zip(self.get_arguments(atom)) {
            *register = argument.0;
        }
        atom.functor()
    }

    /// Proves a list of goals, then returns to the current frame.
    pub(super) fn run_goals(&mut self, x: &mut Registers, mut list: Term) -> Label {
        while list.has_tag(Tag::Structure) {
            let goal = self.heap[list.arguments_index()];
            list = self.heap[list.arguments_index() + 1];
            let role = goal.functor().role();
            if !matches!(role, Role::Call | Role::Possible | Role::Absent) {
                match self.run_builtin(goal) {
                    Some(true) => {}
                    Some(false) => return routine::FAIL,
                    None => self.suspend_goal(goal),
                }
                continue;
            }
            if list != Term::NIL {
                self.push_frame_cells(routine::GOALS, &[list]);
            }
            let atom = if role == Role::Call { goal } else { self.heap[goal.arguments_index()] };
            x[0] = atom.0;
            if role == Role::Absent {
                return self.test_absence(x, 0, routine::PROCEED);
            }
            if role == Role::Possible {
                self.push_choice_point(x, routine::ASSUMED, 1);
            }
            let predicate = self.load_arguments(x, atom);
            return self.call_predicate(x, predicate, 0);
        }
        routine::PROCEED
    }

    pub(super) fn resume_goals(&mut self, x: &mut Registers) -> Label {
        self.pop_frame(x, 1);
        self.run_goals(x, Term(x[0]))
    }

    /// Continues at `next` if the atom in register `atom` has no proof. Lower registers are preserved.
    /// A non-ground atom is delayed until [`Machine::run_pending_goals`].
    #[inline(never)]
    pub fn test_absence(&mut self, x: &mut Registers, atom: Register, next: Label) -> Label {
        let (live_count, atom) = (usize::from(atom), read_register(x, atom));
        if self.state.is_closed_world_disabled {
            return routine::FAIL;
        }
        if self.has_variable(atom, |_| true) {
            self.suspend_call(Functor::ABSENT, &[atom]);
            return next;
        }
        x[live_count..live_count + SAVED_CELL_COUNT].copy_from_slice(&[
            atom.0,
            u64::from(next),
            self.state.truncation_count as u64,
            0,
        ]);
        self.push_choice_point(x, routine::ABSENT, live_count + SAVED_CELL_COUNT);
        self.push_frame_cells(routine::PRESENT, &[Term::from_usize(self.choices.len() - 1)]);
        self.pending = Term::NIL;
        let predicate = self.load_arguments(x, atom);
        for argument in &mut x[..predicate.arity()] {
            *argument = self.replace_blanks(Term(*argument)).0;
        }
        self.call_predicate(x, predicate, 0)
    }

    /// Copies the ground `term`, with a new variable for each [`Term::WILDCARD`].
    #[inline]
    fn replace_blanks(&mut self, term: Term) -> Term {
        if term == Term::WILDCARD {
            return self.allocate_variable();
        }
        if !term.has_tag(Tag::Structure) {
            return term;
        }
        let (exported, start) = (self.export_term(term), self.heap.len());
        let copy = self.import_term(exported);
        for (address, cell) in self
            .heap
            .iter_mut()
            .enumerate()
            .skip(start)
            .filter(|(_, cell)| **cell == Term::WILDCARD)
        {
            *cell = Term::from_tag(Tag::Reference, address);
        }
        copy
    }

    /// Runs when the atom of an absence test has been proved.
    pub(super) fn handle_atom_proved(&mut self) -> Label {
        let choice_index = self.stack[self.frame + FRAME_HEADER_LENGTH].index();
        let mut residue = Vec::new();
        self.export_pending(&mut residue);
        self.end_export();
        match self.find_blocking_goal(&residue) {
            None => self.choices.truncate(choice_index),
            Some((goal, _)) => {
                self.stack[self.choices[choice_index].stack_length as usize - 1] = goal
            }
        }
        routine::FAIL
    }

    /// The first goal of `residue` that can never be decided, or else its first goal, and why it is delayed.
    pub(crate) fn find_blocking_goal(&mut self, residue: &[Term]) -> Option<(Term, DelayReason)> {
        let failing = residue.iter().find_map(|&goal| Some((goal, self.find_failure(goal)?)));
        failing.or(residue.first().map(|&goal| (goal, DelayReason::Undecided)))
    }

    /// Runs when the atom of an absence test has no unconditional proof.
    pub(super) fn handle_atom_unproved(&mut self, x: &Registers) -> Label {
        let [atom, next, truncation_count, undecided_goal] = std::array::from_fn(|offset| {
            x[self.restored_register_count - SAVED_CELL_COUNT + offset]
        });
        if undecided_goal != 0 && self.find_failure(Term(undecided_goal)).is_some() {
            self.state.imported_variables.clear();
            let failing_goal = self.import_term(Term(undecided_goal));
            self.suspend_goal(failing_goal);
        } else if undecided_goal != 0
            || truncation_count != self.state.truncation_count as u64
            || self.has_skolem(Term(atom))
        {
            self.suspend_call(Functor::UNDETERMINED, &[Term(atom)]);
        }
        next as Label
    }

    /// Whether `atom` contains a Skolem term, which might equal an individual in the closed predicate's facts.
    fn has_skolem(&mut self, atom: Term) -> bool {
        self.program.membership_predicate.is_some()
            && self.export_ground(atom).is_some_and(|atom| self.terms.has_skolem(atom))
    }

    /// Runs every decidable pending goal before a proof completes, returning to `label` after each absence test.
    /// Returns `None` when no pending goal can run.
    #[inline]
    pub(super) fn run_pending_goals(&mut self, x: &mut Registers, label: Label) -> Option<Label> {
        if self.pending == Term::NIL { None } else { self.run_pending_goals_slow(x, label) }
    }

    fn run_pending_goals_slow(&mut self, x: &mut Registers, label: Label) -> Option<Label> {
        if !self.wake_pending() {
            return Some(routine::FAIL);
        }
        let mut goals: Vec<Term> = self.iter_heap_list(self.pending).collect();
        let is_ready =
            |&goal: &Term| goal.functor() == Functor::ABSENT && !self.has_variable(goal, |_| true);
        let ready_goal = goals.remove(goals.iter().position(is_ready)?);
        self.pending = Term::NIL;
        goals.into_iter().rev().for_each(|goal| self.suspend_goal(goal));
        x[0] = self.heap[ready_goal.arguments_index()].0;
        Some(self.test_absence(x, 0, label))
    }
}
