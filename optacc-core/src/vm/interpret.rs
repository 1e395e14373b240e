//! The interpreter.

use optacc_compiler::program::{Instruction, Label, Operand, for_instruction_set, routine};

use super::{Machine, Registers};

macro_rules! next_label {
    (Next, $call:expr, $next:expr, $fail:expr) => {{
        $call;
        $next
    }};
    (NextOrFail, $call:expr, $next:expr, $fail:expr) => {
        if $call { $next } else { $fail }
    };
    (NextOrJump, $call:expr, $next:expr, $fail:expr) => {
        $call.unwrap_or($next)
    };
    (Jump, $call:expr, $next:expr, $fail:expr) => {
        $call
    };
}

macro_rules! interpreter {
    ($($flow:ident $variant:ident = $method:ident($($operand:ident: $type:ty),*);)*) => {
        impl Machine<'_> {
            /// Runs from `label` until it reaches one of the machine's routines, or native code.
            /// The first arms run common pairs of instructions with one dispatch.
            #[allow(unreachable_patterns)]
            #[inline(never)]
            pub(super) fn interpret(&mut self, x: &mut Registers, mut label: Label) -> Label {
                let instructions = self.code.instructions.as_slice();
                loop {
                    label = match &instructions[label as usize] {
                        Instruction::Shuffle { moves } if let Instruction::Goto(target) = instructions[label as usize + 1] => {
                            self.move_registers(x, moves);
                            self.jump_to(x, instructions, target)
                        }
                        &Instruction::Load { to, constant }
                            if let Instruction::Compute { function, to: result, a, b, site } = instructions[label as usize + 1] =>
                        {
                            self.load_constant(x, to, constant);
                            self.compute_function(x, function, result, a, b, site);
                            label + 2
                        }
                        &Instruction::TryCompute { function, to, a, b, undecided }
                            if let Instruction::Branch { test, a: left, b: right, otherwise, undecided: branch_undecided } = instructions[label as usize + 1] =>
                        {
                            self.try_compute(x, function, to, a, b, undecided)
                                .unwrap_or_else(|| select_branch(self.try_compare(x, test, left, right), label + 2, otherwise, branch_undecided))
                        }
                        Instruction::PushFrame { next, live } if let [Instruction::Shuffle { moves }, Instruction::Goto(target), ..] = &instructions[label as usize + 1..] => {
                            self.push_frame(x, *next, live);
                            self.move_registers(x, moves);
                            self.jump_to(x, instructions, *target)
                        }
                        Instruction::Proceed {} => {
                            let next = self.proceed(x);
                            let Instruction::PopFrame { count } = instructions[next as usize] else { label = next; continue };
                            self.pop_frame(x, count);
                            next + 1
                        }
                        $(Instruction::$variant { $($operand),* } => {
                            next_label!($flow, self.$method(x, $($operand.as_argument()),*), label + 1, self.backtrack(x))
                        })*
                        Instruction::Routine if label == routine::FAIL => self.backtrack(x),
                        Instruction::Routine => return label,
                        Instruction::Goto(target) => self.jump_to(x, instructions, *target),
                        Instruction::Switch(switch) => switch.find_target(self.read_switch_key(x, switch.register)),
                        &Instruction::Branch { test, a, b, otherwise, undecided } => {
                            select_branch(self.try_compare(x, test, a, b), label + 1, otherwise, undecided)
                        }
                    };
                }
            }
        }
    };
}

for_instruction_set!(interpreter);

impl Machine<'_> {
    /// Jumps to `label`. If a predicate starts there, also executes its leading `Enter` and `Switch`.
    #[inline(always)]
    fn jump_to(&mut self, x: &mut Registers, instructions: &[Instruction], label: Label) -> Label {
        let [Instruction::Enter { predicate, label: rules_label }, next, ..] =
            &instructions[label as usize..]
        else {
            return label;
        };
        match (self.enter_predicate(x, *predicate, *rules_label), next) {
            (Some(target), _) => target,
            (None, Instruction::Switch(switch)) => {
                switch.find_target(self.read_switch_key(x, switch.register))
            }
            (None, _) => label + 1,
        }
    }
}

#[inline(always)]
fn select_branch(outcome: Option<bool>, next: Label, otherwise: Label, undecided: Label) -> Label {
    match outcome {
        Some(true) => next,
        Some(false) => {
            // A jump can be predicted, whereas a conditional move would stall the next instruction.
            std::hint::cold_path();
            otherwise
        }
        None => undecided,
    }
}
