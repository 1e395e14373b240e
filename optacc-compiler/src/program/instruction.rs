//! The instruction set.

use optacc_runtime::{Function, Test};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::term::{Functor, PackedSpan, Term};

/// The index of an instruction, or of one of the machine's built-in routines.
pub type Label = u32;
/// The index of a register.
pub type Register = u16;

/// The labels of the machine's built-in routines. Compiled rules start after them.
pub mod routine {
    use super::Label;

    /// Backtrack to the newest choice point.
    pub const FAIL: Label = 0;
    /// No choice point remains.
    pub const EXHAUSTED: Label = 1;
    /// Return to the caller.
    pub const PROCEED: Label = 2;
    pub const SOLUTION: Label = 3;
    pub const GOALS: Label = 4;
    pub const ASSUMED: Label = 5;
    pub const NEXT_ROW: Label = 6;
    pub const RULES: Label = 7;
    pub const ANSWER: Label = 8;
    pub const NEXT_ANSWER: Label = 9;
    pub const SCHEDULE: Label = 10;
    pub const PRESENT: Label = 11;
    pub const ABSENT: Label = 12;
    pub const NEXT_NODE: Label = 13;
    pub const NEXT_MEMBER: Label = 14;
    /// The first label of compiled rules.
    pub const COUNT: Label = 15;
}

/// An argument of a structure that is being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BuildArgument {
    /// The term in a register.
    Register(Register),
    /// A constant.
    Constant(Term),
    /// A new variable, which is also loaded into a register.
    New(Register),
}

/// A jump on the key of a register.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switch {
    /// The register whose key is tested.
    pub register: Register,
    /// Sorted by key.
    pub cases: SmallVec<[(u64, Label); 4]>,
    /// The target for a key that is not in `cases`.
    pub otherwise: Label,
    /// The target for an unbound variable.
    pub unbound: Label,
}

/// The return type of an instruction's method, which determines the control flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// `()`: continue with the next instruction.
    Next,
    /// A `bool`: continue if it is true, and otherwise backtrack.
    NextOrFail,
    /// An `Option<Label>`: jump to the label if there is one, and otherwise continue.
    NextOrJump,
    /// A `Label`: jump to it.
    Jump,
}

/// An operand: how it is passed to its method, and how it is written as Rust source.
pub trait Operand {
    type Passed<'a>
    where
        Self: 'a;

    fn as_argument(&self) -> Self::Passed<'_>;
    fn to_source(&self) -> String;
}

macro_rules! copied_operands {
    ($($type:ty: |$operand:ident| $spelling:expr,)*) => {$(
        impl Operand for $type {
            type Passed<'a> = Self;

            #[inline(always)]
            fn as_argument(&self) -> Self {
                *self
            }

            fn to_source(&self) -> String {
                let $operand = self;
                $spelling
            }
        }
    )*};
}

copied_operands! {
    Register: |register| register.to_string(),
    Label: |label| label.to_string(),
    (Register, Register): |pair| format!("{pair:?}"),
    Term: |term| format!("{term:?}"),
    Functor: |functor| format!("{functor:?}"),
    PackedSpan: |span| format!("{span:?}"),
    Test: |test| format!("Test::{test:?}"),
    Function: |function| format!("Function::{function:?}"),
    BuildArgument: |argument| format!("BuildArgument::{argument:?}"),
}

impl<T: Operand> Operand for Box<[T]> {
    type Passed<'a>
        = &'a [T]
    where
        T: 'a;

    #[inline(always)]
    fn as_argument(&self) -> &[T] {
        self
    }

    fn to_source(&self) -> String {
        format!("&[{}]", self.iter().map(T::to_source).collect::<Vec<_>>().join(", "))
    }
}

/// Calls the macro `$callback` with each instruction's flow, name, machine method and operands.
#[macro_export]
macro_rules! for_instruction_set {
    ($callback:ident) => {
        $callback! {
            Next Load = load_constant(to: Register, constant: Term);
            Next Import = load_compound(to: Register, compound: Term);
            Next NewVariable = new_variable(to: Register);
            Next Build = build_structure(to: Register, functor: Functor, parts: Box<[BuildArgument]>);
            Next Unpack = unpack_structure(from: Register, first: Register, arity: Register);
            Next BindFresh = bind_fresh(variable: Register, value: Register);
            Next Compute = compute_function(function: Function, to: Register, a: Register, b: Register, site: PackedSpan);
            Next Shuffle = move_registers(moves: Box<[(Register, Register)]>);
            Next PushFrame = push_frame(next: Label, live: Box<[Register]>);
            Next PopFrame = pop_frame(count: Register);
            Next PushChoice = push_choice(alternative: Label, count: Register);
            NextOrFail MatchConstant = match_constant(register: Register, constant: Term);
            NextOrFail MatchStructure = match_structure(from: Register, functor: Functor, first: Register);
            NextOrFail Unify = unify_registers(a: Register, b: Register);
            NextOrFail Test = run_test(test: Test, a: Register, b: Register, site: PackedSpan);
            NextOrJump Enter = enter_predicate(predicate: Functor, label: Label);
            NextOrJump TryCompute = try_compute(function: Function, to: Register, a: Register, b: Register, undecided: Label);
            Jump Proceed = proceed();
            Jump Lookup = look_up_facts(predicate: Functor, first: Register, next: Label);
            Jump Absent = test_absence(atom: Register, next: Label);
            Jump CallTabled = call_tabled(predicate: Functor);
        }
    };
}
pub use for_instruction_set;

macro_rules! instructions {
    ($($flow:ident $variant:ident = $method:ident($($operand:ident: $type:ty),*);)*) => {
        /// One step of the machine. Most are documented at the method of the same name.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[allow(missing_docs)]
        pub enum Instruction {
            $($variant { $($operand: $type),* },)*
            /// A placeholder for one of the machine's built-in routines, or for native code.
            Routine,
            Goto(Label),
            Switch(Box<Switch>),
            /// Continues if the test is true, jumps to `otherwise` if it is false, and jumps to `undecided` if
            /// the fast path cannot evaluate it.
            Branch { test: Test, a: Register, b: Register, otherwise: Label, undecided: Label },
        }

        impl Instruction {
            /// The method that runs this instruction, and its operands as Rust source.
            /// `None` for instructions that only transfer control.
            pub fn method(&self) -> Option<(Flow, &'static str, Vec<String>)> {
                match self {
                    $(Self::$variant { $($operand),* } => {
                        Some((Flow::$flow, stringify!($method), vec![$($operand.to_source()),*]))
                    })*
                    _ => None,
                }
            }
        }
    };
}
for_instruction_set!(instructions);

impl Instruction {
    /// Each label that the instruction names.
    pub fn labels_mut(&mut self) -> Vec<&mut Label> {
        match self {
            Self::PushFrame { next: label, .. }
            | Self::PushChoice { alternative: label, .. }
            | Self::Enter { label, .. }
            | Self::TryCompute { undecided: label, .. }
            | Self::Lookup { next: label, .. }
            | Self::Absent { next: label, .. }
            | Self::Goto(label) => vec![label],
            Self::Branch { otherwise, undecided, .. } => vec![otherwise, undecided],
            Self::Switch(switch) => {
                let cases = switch.cases.iter_mut().map(|(_, label)| label);
                cases.chain([&mut switch.otherwise, &mut switch.unbound]).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Switch {
    #[inline(always)]
    pub fn find_target(&self, key: Option<u64>) -> Label {
        let Some(key) = key else { return self.unbound };
        let case = if self.cases.len() <= 8 {
            self.cases.iter().find(|case| case.0 == key)
        } else {
            self.cases
                .binary_search_by_key(&key, |case| case.0)
                .ok()
                .map(|index| &self.cases[index])
        };
        case.map_or(self.otherwise, |case| case.1)
    }
}
