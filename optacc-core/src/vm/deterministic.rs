//! Runs a call as a plain Rust function, which the macro writes for recursive rules that seldom leave a choice.
//!
//! Such a function keeps its registers in locals, recurses on the native stack and returns its outputs. If it needs
//! more than that, it *bails out*: its effects are undone, and the machine makes the call in the usual way.

use optacc_compiler::program::{Label, Register, routine};
use optacc_compiler::term::{Functor, Term};

use super::{Machine, Registers};

/// The approximate maximum native stack use of one call.
const MAX_NATIVE_STACK_BYTES: usize = 64 << 10;
/// After a bail-out, the machine runs this many steps per wasted step before it tries a function again.
const BACKOFF_FACTOR: u64 = 4;
const BAIL_OUT_OVERHEAD_STEPS: u64 = 16;

/// Why a function returned no outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Exit {
    Failed,
    BailedOut,
}

/// One output of a function. A loop that builds a term top-down leaves a hole for its next iteration to fill.
#[derive(Clone, Copy)]
pub struct Output {
    /// What the function returns.
    pub value: u64,
    hole: Option<Term>,
}

impl Output {
    /// An output that has no value yet.
    pub const UNSET: Self = Self { value: 0, hole: None };

    /// Directs the next write to the variable `hole`, which is part of the value built so far.
    #[inline(always)]
    pub fn set_hole(&mut self, hole: u64) {
        self.hole = Some(Term(hole));
    }
}

#[inline(always)]
fn get_stack_address() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(&local).addr()
}

impl Machine<'_> {
    /// Runs a call as `function`, which may reach `predicates`, and binds the registers `fresh` to its outputs.
    /// Returns the next label, or `None` if the machine must make the call itself.
    #[inline(always)]
    pub fn call_function<const N: usize>(
        &mut self,
        x: &mut Registers,
        predicates: &[Functor],
        fresh: [Register; N],
        function: impl FnOnce(&mut Self, &Registers) -> Result<[u64; N], Exit>,
    ) -> Option<Label> {
        let (start_step, predicate_mask) = (
            self.step_count(),
            predicates
                .iter()
                .fold(0, |predicate_mask, predicate| predicate_mask | predicate.filter_bit()),
        );
        if start_step < self.next_function_step || self.pending != Term::NIL {
            return None;
        }
        // The functions implement only rules, and would miss ground facts.
        if self.fact_predicate_mask & predicate_mask != 0
            && predicates.iter().any(|&predicate| self.has_rows(predicate))
        {
            return None;
        }
        let (heap_length, trail_length) = (self.heap.len(), self.trail.len());
        let heap_mark = std::mem::replace(&mut self.heap_mark, heap_length);
        self.native_stack_limit = get_stack_address().saturating_sub(MAX_NATIVE_STACK_BYTES);
        let result = function(self, x);
        self.heap_mark = heap_mark;
        match result {
            Ok(outputs) => {
                for (register, output) in fresh.into_iter().zip(outputs) {
                    self.bind_variable(super::read_register(x, register), Term(output));
                }
                Some(routine::PROCEED)
            }
            Err(Exit::Failed) => Some(routine::FAIL),
            Err(Exit::BailedOut) => self.bail_out(heap_length, trail_length, start_step),
        }
    }

    #[cold]
    fn bail_out(
        &mut self,
        heap_length: usize,
        trail_length: usize,
        start_step: u64,
    ) -> Option<Label> {
        self.undo_bindings(trail_length);
        self.heap.truncate(heap_length);
        self.pending = Term::NIL;
        let wasted_steps = self.step_count() - start_step;
        self.next_function_step =
            start_step + BACKOFF_FACTOR * (wasted_steps + BAIL_OUT_OVERHEAD_STEPS);
        self.refund_steps(wasted_steps).err().map(|_| routine::EXHAUSTED)
    }

    /// Bails out if the native stack limit is exceeded.
    #[inline(always)]
    pub fn check_depth(&self) -> Result<(), Exit> {
        if get_stack_address() >= self.native_stack_limit { Ok(()) } else { Err(Exit::BailedOut) }
    }

    /// Counts a call. Bails out at a limit, or if a built-in is pending, since only the machine can wake it.
    #[inline(always)]
    pub fn count_call(&mut self) -> Result<(), Exit> {
        if self.charge_steps(1) && self.pending == Term::NIL {
            Ok(())
        } else {
            Err(Exit::BailedOut)
        }
    }

    /// Writes `value` to the hole of `output` if it has one, and otherwise to `output` itself.
    #[inline(always)]
    pub fn write_output(&mut self, output: &mut Output, value: u64) {
        match output.hole {
            Some(hole) => self.fill_hole(hole.0, value),
            None => output.value = value,
        }
    }

    /// Binds a variable that a function has made, and which therefore needs no trailing.
    #[inline(always)]
    pub fn fill_hole(&mut self, hole: u64, value: u64) {
        self.heap[Term(hole).index()] = Term(value);
    }
}
