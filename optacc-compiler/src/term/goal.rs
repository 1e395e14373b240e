//! Goals: terms whose functor selects an operation of the machine.

use optacc_grammar::Span;
use optacc_runtime::{Function, Test};
use serde::{Deserialize, Serialize};

use super::{Functor, Tag, Term, Terms};

/// What a functor means as a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An atom to prove.
    Call,
    /// `Unify(a, b)`
    Unify,
    /// `Absent(atom)`: the atom of a closed predicate does not hold.
    Absent,
    /// `Possible(atom)`: the atom can be proved, or is among the assumed atoms.
    Possible,
    /// `Undetermined(atom)`: the absence of the atom could not be determined. The goal stays delayed.
    Undetermined,
    /// `Rows(atom)`: the atom is among the ground facts. Only compiled rules have it.
    Rows,
    /// `Test(a, b, span)`
    Test(Test),
    /// `Function(a, b, result, span)`
    Compute(Function),
}

/// A decoded goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Goal {
    Call(Term),
    Unify(Term, Term),
    Absent(Term),
    Rows(Term),
    Test(Test, Term, Term, PackedSpan),
    Compute(Function, Term, Term, Term, PackedSpan),
}

impl Goal {
    /// The atom that it proves, or tests the absence of.
    #[inline]
    pub fn atom(self) -> Option<Term> {
        if let Self::Call(atom) | Self::Absent(atom) = self { Some(atom) } else { None }
    }
}

/// A source span, packed to fit in a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PackedSpan(pub u64);

impl PackedSpan {
    /// The span of an item that is not in the theory's source: a query, or a fact added at run time.
    pub const NONE: PackedSpan = PackedSpan(0);
    /// Marks a fact that has been removed.
    pub const REMOVED: PackedSpan = PackedSpan(u64::MAX);
    const LENGTH_BITS: u32 = 26;

    pub fn new(span: Span) -> Self {
        let length = (span.end - span.start) as u64;
        Self(
            (span.start as u64) << Self::LENGTH_BITS
                | if length >> Self::LENGTH_BITS == 0 { length } else { 0 },
        )
    }

    pub fn to_span(self) -> Option<Span> {
        let start = (self.0 >> Self::LENGTH_BITS) as usize;
        let length = (self.0 % (1 << Self::LENGTH_BITS)) as usize;
        (self != Self::NONE).then(|| Span::new(start, start + length))
    }

    #[inline]
    pub fn to_term(self) -> Term {
        Term(self.0 << 3)
    }

    #[inline]
    pub fn from_term(term: Term) -> Self {
        Self(term.0 >> 3)
    }
}

impl Functor {
    pub const CONS: Functor = Functor::new(0, 2);
    pub const UNIFY: Functor = Functor::new(1, 2);
    pub const ABSENT: Functor = Functor::new(2, 1);
    pub const POSSIBLE: Functor = Functor::new(3, 1);
    pub const UNDETERMINED: Functor = Functor::new(4, 1);
    pub const ROWS: Functor = Functor::new(5, 1);
    /// `Member(item, list)`: a closed predicate that the machine itself answers.
    pub const MEMBER: Functor = Functor::new(6, 2);
    const FIRST_TEST: usize = 7;
    const FIRST_FUNCTION: usize = Self::FIRST_TEST + Test::ALL.len();
    /// The index of the first functor that a theory names.
    pub const RESERVED: usize = Self::FIRST_FUNCTION + Function::ALL.len();

    #[inline]
    pub const fn from_test(test: Test) -> Self {
        Self::new(Self::FIRST_TEST + test as usize, 3)
    }

    #[inline]
    pub const fn from_function(function: Function) -> Self {
        Self::new(Self::FIRST_FUNCTION + function as usize, 4)
    }

    #[inline]
    pub fn role(self) -> Role {
        match self.index() {
            0 | 6 | Self::RESERVED.. => Role::Call,
            1 => Role::Unify,
            2 => Role::Absent,
            3 => Role::Possible,
            4 => Role::Undetermined,
            5 => Role::Rows,
            index @ Self::FIRST_TEST..Self::FIRST_FUNCTION => {
                Role::Test(Test::ALL[index - Self::FIRST_TEST])
            }
            index => Role::Compute(Function::ALL[index - Self::FIRST_FUNCTION]),
        }
    }

    /// Whether its goals are built-ins, including membership, and not atoms of a predicate.
    pub(crate) fn is_built_in(self) -> bool {
        self.role() != Role::Call || self == Self::MEMBER
    }
}

impl Terms<'_> {
    pub fn decode_goal(&self, term: Term) -> Goal {
        let get_argument = |index: usize| self.get_arguments(term)[index];
        match term.functor().role() {
            Role::Call => Goal::Call(term),
            Role::Possible => Goal::Call(get_argument(0)),
            Role::Rows => Goal::Rows(get_argument(0)),
            Role::Unify => Goal::Unify(get_argument(0), get_argument(1)),
            Role::Absent | Role::Undetermined => Goal::Absent(get_argument(0)),
            Role::Test(test) => Goal::Test(
                test,
                get_argument(0),
                get_argument(1),
                PackedSpan::from_term(get_argument(2)),
            ),
            Role::Compute(function) => Goal::Compute(
                function,
                get_argument(0),
                get_argument(1),
                get_argument(2),
                PackedSpan::from_term(get_argument(3)),
            ),
        }
    }

    pub fn intern_goal(&mut self, goal: Goal) -> Term {
        match goal {
            Goal::Call(atom) => atom,
            Goal::Unify(a, b) => self.intern_compound(Functor::UNIFY, &[a, b]),
            Goal::Rows(atom) => self.intern_compound(Functor::ROWS, &[atom]),
            Goal::Absent(atom) => self.intern_compound(Functor::ABSENT, &[atom]),
            Goal::Test(test, a, b, span) => {
                self.intern_compound(Functor::from_test(test), &[a, b, span.to_term()])
            }
            Goal::Compute(function, a, b, result, span) => self
                .intern_compound(Functor::from_function(function), &[a, b, result, span.to_term()]),
        }
    }
}

/// A goal `result = input + delta`, where `input` and `result` are variables and `delta` is an integer.
#[derive(Clone, Copy)]
pub struct Offset {
    pub input: Term,
    pub result: Term,
    pub delta: i64,
}

impl Terms<'_> {
    pub fn match_offset(&self, goal: Term) -> Option<Offset> {
        let Goal::Compute(function, a, b, result, _) = self.decode_goal(goal) else { return None };
        let (input, delta) = match (function, a.tag(), b.tag()) {
            (Function::Add, Tag::Variable, Tag::Integer) => (a, b.to_integer()),
            (Function::Add, Tag::Integer, Tag::Variable) => (b, a.to_integer()),
            (Function::Subtract, Tag::Variable, Tag::Integer) => (a, -b.to_integer()),
            _ => return None,
        };
        result.has_tag(Tag::Variable).then_some(Offset { input, result, delta })
    }
}
