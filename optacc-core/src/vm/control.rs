//! Calls, returns and backtracking.
//!
//! A frame holds a caller's live registers after a header of two cells: the return label with the register
//! count, then the index of the parent frame. Frames are immutable, so a choice point only has to prevent
//! them from being popped, and tabling can copy them.

use optacc_compiler::program::{Label, Register, routine};
use optacc_compiler::term::{Functor, Tag, Term};

use super::{Machine, Registers, read_register, write_register};

pub(super) const FRAME_HEADER_LENGTH: usize = 2;

/// Keeps the compiler from copying a few cells with `memcpy`, or with loads that straddle recent stores.
#[inline(always)]
fn prevent_vectorization(cell: u64) -> u64 {
    std::hint::black_box(cell)
}

#[derive(Clone, Copy)]
pub(super) struct ChoicePoint {
    alternative: Label,
    /// The number of saved registers, which end at stack index `stack_length`.
    register_count: u32,
    frame: u32,
    heap_length: u32,
    pub stack_length: u32,
    trail_length: u32,
    pending: Term,
}

impl Machine<'_> {
    /// Starts a call of `predicate`, whose rules are at `label`: counts the step, runs any built-in
    /// that has become decidable, and tries the predicate's ground facts.
    #[inline(always)]
    pub fn enter_predicate(
        &mut self,
        x: &mut Registers,
        predicate: Functor,
        label: Label,
    ) -> Option<Label> {
        self.fuel -= 1;
        if self.fuel >= 0
            && self.pending == Term::NIL
            && self.fact_predicate_mask & predicate.filter_bit() == 0
        {
            return None;
        }
        self.enter_predicate_slow(x, predicate, label)
    }

    #[cold]
    #[inline(never)]
    fn enter_predicate_slow(
        &mut self,
        x: &mut Registers,
        predicate: Functor,
        label: Label,
    ) -> Option<Label> {
        if !self.charge_steps(0) {
            return Some(routine::EXHAUSTED);
        }
        if std::mem::take(&mut self.has_tried_facts) {
            return None;
        }
        if !self.wake_pending() {
            return Some(routine::FAIL);
        }
        if !self.has_rows(predicate) {
            return None;
        }
        x[predicate.arity()] = Term::from_usize(label as usize).0;
        self.push_choice_point(x, routine::RULES, predicate.arity() + 1);
        Some(self.look_up_facts(x, predicate, 0, routine::PROCEED))
    }

    pub(super) fn resume_rules_after_facts(&mut self, x: &Registers) -> Label {
        self.has_tried_facts = true;
        Term(x[self.restored_register_count - 1]).index() as Label
    }

    /// Calls a `predicate` that is known only at run time. The arguments are in the first registers.
    #[inline]
    pub(super) fn call_predicate(
        &mut self,
        x: &mut Registers,
        predicate: Functor,
        fresh: u64,
    ) -> Label {
        let entry = self.code.get_entry(predicate);
        if entry.is_tabled {
            return self.call_tabled(x, predicate);
        }
        entry
            .select_version(fresh)
            .unwrap_or_else(|| self.look_up_facts(x, predicate, 0, routine::PROCEED))
    }

    /// Saves the `live` registers across a call that is to return to `next`.
    #[inline(always)]
    pub fn push_frame(&mut self, x: &mut Registers, next: Label, live: &[Register]) {
        self.push_header(next, live.len());
        let (pairs, last) = live.as_chunks();
        for &[first, second] in pairs {
            self.stack.extend_from_slice(&[read_register(x, first), read_register(x, second)]);
        }
        if let [last] = *last {
            self.stack.push(read_register(x, last));
        }
    }

    #[inline(always)]
    pub(super) fn push_frame_cells(&mut self, next: Label, cells: &[Term]) {
        self.push_header(next, cells.len());
        self.stack.extend_from_slice(cells);
    }

    #[inline(always)]
    fn push_header(&mut self, next: Label, length: usize) {
        let parent_frame = std::mem::replace(&mut self.frame, self.stack.len());
        self.stack.extend_from_slice(&[
            Term(u64::from(next) << 32 | (length as u64) << 3),
            Term::from_usize(parent_frame),
        ]);
    }

    /// The return label of `frame`, its saved cells, and its parent frame.
    pub(super) fn read_frame(&self, frame: usize) -> (Label, &[Term], usize) {
        let header = self.stack[frame];
        let length = (header.0 as u32 >> 3) as usize;
        (
            header.arguments_index() as Label,
            &self.stack[frame + FRAME_HEADER_LENGTH..][..length],
            self.stack[frame + 1].index(),
        )
    }

    /// Returns from a call.
    #[inline(always)]
    pub fn proceed(&mut self, _: &mut Registers) -> Label {
        self.stack[self.frame].arguments_index() as Label
    }

    /// Restores the `count` saved registers as the first ones.
    #[inline(always)]
    pub fn pop_frame(&mut self, x: &mut Registers, count: Register) {
        let (frame, count) = (self.frame, usize::from(count));
        let cells = &self.stack[frame..frame + FRAME_HEADER_LENGTH + count];
        for (register, cell) in x.iter_mut().zip(&cells[FRAME_HEADER_LENGTH..]) {
            *register = prevent_vectorization(cell.0);
        }
        self.frame = cells[1].index();
        self.stack.truncate(frame.max(self.stack_mark));
    }

    /// Performs each `(to, from)` register copy of `moves`, in order.
    #[inline(always)]
    pub fn move_registers(&mut self, x: &mut [u64], moves: &[(Register, Register)]) {
        for &(to, from) in moves {
            write_register(x, to, read_register(x, from));
        }
    }

    /// Pushes a choice point that resumes at `alternative` and restores the first `count` registers.
    #[inline(always)]
    pub fn push_choice(&mut self, x: &mut Registers, alternative: Label, count: Register) {
        self.push_choice_point(x, alternative, usize::from(count));
    }

    #[inline(always)]
    pub(super) fn push_choice_point(&mut self, x: &Registers, alternative: Label, count: usize) {
        for &cell in &x[..count] {
            self.stack.push(Term(cell));
        }
        (self.heap_mark, self.stack_mark) = (self.heap.len(), self.stack.len());
        self.choices.push(ChoicePoint {
            alternative,
            register_count: count as u32,
            frame: self.frame as u32,
            heap_length: self.heap_mark as u32,
            stack_length: self.stack_mark as u32,
            trail_length: self.trail.len() as u32,
            pending: self.pending,
        });
    }

    /// Pops the newest choice point, restores the state that it saved, and returns its alternative.
    #[inline]
    pub fn backtrack(&mut self, x: &mut Registers) -> Label {
        let Some(choice) = self.choices.pop() else { return routine::EXHAUSTED };
        self.undo_bindings(choice.trail_length as usize);
        self.heap.truncate(choice.heap_length as usize);
        let (top, count) = (choice.stack_length as usize, choice.register_count as usize);
        for (register, cell) in x.iter_mut().zip(&self.stack[top - count..top]) {
            *register = prevent_vectorization(cell.0);
        }
        self.stack.truncate(top - count);
        (self.frame, self.pending, self.restored_register_count) =
            (choice.frame as usize, choice.pending, count);
        let previous_choice = self.choices.last();
        (self.heap_mark, self.stack_mark) = previous_choice.map_or((0, 0), |previous_choice| {
            (previous_choice.heap_length as usize, previous_choice.stack_length as usize)
        });
        choice.alternative
    }

    #[inline(always)]
    pub(super) fn undo_bindings(&mut self, trail_length: usize) {
        for &address in &self.trail[trail_length..] {
            self.heap[address as usize] = Term::from_tag(Tag::Reference, address as usize);
        }
        self.trail.truncate(trail_length);
    }
}
