//! Building terms on the heap, and unifying them, with the occurs check.

use optacc_compiler::program::{BuildArgument, Register};
use optacc_compiler::term::{Functor, Tag, Term};

use super::{Machine, read_register, write_register};

/// The cell to store at heap `address` for one `part` of a structure.
#[inline(always)]
fn make_cell(x: &mut [u64], part: BuildArgument, address: usize) -> Term {
    match part {
        BuildArgument::Register(from) => read_register(x, from),
        BuildArgument::Constant(constant) => constant,
        BuildArgument::New(to) => {
            let variable = Term::from_tag(Tag::Reference, address);
            write_register(x, to, variable);
            variable
        }
    }
}

impl Machine<'_> {
    /// Follows references to a value, or to an unbound variable.
    #[inline(always)]
    pub(super) fn dereference(&self, mut term: Term) -> Term {
        while term.has_tag(Tag::Reference) {
            let next = self.heap[term.index()];
            if next == term {
                break;
            }
            term = next;
        }
        term
    }

    #[inline(always)]
    pub(super) fn allocate_variable(&mut self) -> Term {
        let variable = Term::from_tag(Tag::Reference, self.heap.len());
        self.heap.push(variable);
        variable
    }

    pub(super) fn allocate_structure(&mut self, functor: Functor, arguments: &[Term]) -> Term {
        let structure = Term::with_functor(Tag::Structure, functor, self.heap.len());
        self.heap.extend_from_slice(arguments);
        structure
    }

    #[inline(always)]
    pub(super) fn get_arguments(&self, structure: Term) -> &[Term] {
        &self.heap[structure.arguments_index()..][..structure.functor().arity()]
    }

    #[inline(always)]
    pub(super) fn bind_variable(&mut self, variable: Term, value: Term) {
        self.heap[variable.index()] = value;
        if variable.index() < self.heap_mark {
            self.trail.push(variable.index() as u32);
        }
    }

    /// Loads a constant.
    #[inline(always)]
    pub fn load_constant(&mut self, x: &mut [u64], to: Register, constant: Term) {
        write_register(x, to, constant);
    }

    /// Loads a new variable.
    #[inline(always)]
    pub fn new_variable(&mut self, x: &mut [u64], to: Register) {
        write_register(x, to, self.allocate_variable());
    }

    /// Loads a new structure.
    #[inline(always)]
    pub fn build_structure(
        &mut self,
        x: &mut [u64],
        to: Register,
        functor: Functor,
        parts: &[BuildArgument],
    ) {
        let address = self.heap.len();
        // Plain loops here and below, since in a user's crate rustc often leaves an iterator's `fold` as a call.
        let mut index = 0;
        while let [first, rest @ ..] = &parts[index..] {
            let first = make_cell(x, *first, address + index);
            let Some(&second) = rest.first() else {
                self.heap.push(first);
                break;
            };
            self.heap.extend_from_slice(&[first, make_cell(x, second, address + index + 1)]);
            index += 2;
        }
        write_register(x, to, Term::with_functor(Tag::Structure, functor, address));
    }

    /// Binds a fresh variable, which cannot occur in the value.
    #[inline(always)]
    pub fn bind_fresh(&mut self, x: &mut [u64], variable: Register, value: Register) {
        self.bind_variable(read_register(x, variable), read_register(x, value));
    }

    /// Dereferences `register`, and returns its key for clause selection. `None` if it is unbound.
    #[inline(always)]
    pub fn read_switch_key(&mut self, x: &mut [u64], register: Register) -> Option<u64> {
        let term = self.dereference(read_register(x, register));
        write_register(x, register, term);
        match term.tag() {
            Tag::Reference => None,
            Tag::Structure => Some(u64::from(term.0 as u32)),
            _ => Some(term.0),
        }
    }

    /// Loads the arguments of the dereferenced structure in `from` into the registers that start at `first`.
    #[inline(always)]
    pub fn unpack_structure(
        &mut self,
        x: &mut [u64],
        from: Register,
        first: Register,
        arity: Register,
    ) {
        let address = read_register(x, from).arguments_index();
        for (to, &argument) in (first..).zip(&self.heap[address..address + usize::from(arity)]) {
            write_register(x, to, argument);
        }
    }

    /// Unifies a register with a constant.
    #[inline(always)]
    pub fn match_constant(&mut self, x: &mut [u64], register: Register, constant: Term) -> bool {
        let term = self.dereference(read_register(x, register));
        if term.has_tag(Tag::Reference) {
            self.bind_variable(term, constant);
            return true;
        }
        term == constant
    }

    /// Unifies register `from` with a `functor` structure of new variables, and unpacks its arguments.
    #[inline(always)]
    pub fn match_structure(
        &mut self,
        x: &mut [u64],
        from: Register,
        functor: Functor,
        first: Register,
    ) -> bool {
        let mut term = self.dereference(read_register(x, from));
        if term.0 as u32 != Term::with_functor(Tag::Structure, functor, 0).0 as u32 {
            if !term.has_tag(Tag::Reference) {
                return false;
            }
            term = self.bind_to_structure(term, functor);
        }
        write_register(x, from, term);
        self.unpack_structure(x, from, first, functor.arity() as Register);
        true
    }

    #[inline(never)]
    fn bind_to_structure(&mut self, variable: Term, functor: Functor) -> Term {
        let address = self.heap.len();
        self.heap.extend(
            (address..address + functor.arity())
                .map(|cell_address| Term::from_tag(Tag::Reference, cell_address)),
        );
        let structure = Term::with_functor(Tag::Structure, functor, address);
        self.bind_variable(variable, structure);
        structure
    }

    /// Unifies two registers.
    #[inline(always)]
    pub fn unify_registers(&mut self, x: &mut [u64], a: Register, b: Register) -> bool {
        let (a, b) = (read_register(x, a), read_register(x, b));
        a == b || self.unify_terms(a, b)
    }

    /// On failure, some bindings may be left for backtracking to undo.
    #[inline]
    pub(super) fn unify_terms(&mut self, a: Term, b: Term) -> bool {
        let (a, b) = (self.dereference(a), self.dereference(b));
        self.unify_shallow(a, b).unwrap_or_else(|| self.unify_structures(a, b))
    }

    /// Unifies two dereferenced terms. `None` if they are structures with the same functor.
    #[inline(always)]
    fn unify_shallow(&mut self, a: Term, b: Term) -> Option<bool> {
        if a == b {
            return Some(true);
        }
        // The newer of two variables is bound, because that seldom needs trailing.
        let (variable, value) = match (a.has_tag(Tag::Reference), b.has_tag(Tag::Reference)) {
            (false, false) => {
                return (!a.has_tag(Tag::Structure) || a.0 as u32 != b.0 as u32).then_some(false);
            }
            (true, true) => (a.max(b), a.min(b)),
            (true, false) => (a, b),
            (false, true) => (b, a),
        };
        if value.has_tag(Tag::Structure) && self.occurs_in(variable, value) {
            return Some(false);
        }
        self.bind_variable(variable, value);
        Some(true)
    }

    #[inline(never)]
    fn unify_structures(&mut self, mut a: Term, mut b: Term) -> bool {
        let mut pending_count = 0;
        loop {
            for index in 0..a.functor().arity() {
                let (a, b) = (
                    self.dereference(self.heap[a.arguments_index() + index]),
                    self.dereference(self.heap[b.arguments_index() + index]),
                );
                match self.unify_shallow(a, b) {
                    Some(true) => {}
                    Some(false) => return self.discard_work(pending_count, false),
                    None => {
                        self.state.work_stack.push((a, b));
                        pending_count += 1;
                    }
                }
            }
            if pending_count == 0 {
                return true;
            }
            if !self.charge_steps(1) {
                return self.discard_work(pending_count, false);
            }
            (a, b) = self.state.work_stack.pop().unwrap_or((a, b));
            pending_count -= 1;
        }
    }

    #[inline(always)]
    fn discard_work(&mut self, pending_count: usize, result: bool) -> bool {
        if pending_count > 0 {
            self.state.work_stack.truncate(self.state.work_stack.len() - pending_count);
        }
        result
    }

    #[inline(never)]
    fn occurs_in(&mut self, variable: Term, structure: Term) -> bool {
        self.has_variable(structure, |candidate| candidate == variable)
    }

    /// Whether `structure` contains an unbound variable that satisfies `predicate`. True if a limit is exceeded.
    #[inline(always)]
    pub(super) fn has_variable(
        &mut self,
        mut structure: Term,
        predicate: impl Fn(Term) -> bool,
    ) -> bool {
        let mut pending_count = 0;
        loop {
            for index in 0..structure.functor().arity() {
                let argument = self.dereference(self.heap[structure.arguments_index() + index]);
                if argument.has_tag(Tag::Structure) {
                    self.state.work_stack.push((argument, argument));
                    pending_count += 1;
                } else if argument.has_tag(Tag::Reference) && predicate(argument) {
                    return self.discard_work(pending_count, true);
                }
            }
            if pending_count == 0 {
                return false;
            }
            if !self.charge_steps(1) {
                return self.discard_work(pending_count, true);
            }
            structure = self.state.work_stack.pop().map_or(structure, |(argument, _)| argument);
            pending_count -= 1;
        }
    }

    /// Like [`Machine::test_differ`] for dereferenced terms, but compares only the constants among their arguments.
    #[inline(always)]
    pub(super) fn test_differ_shallow(&self, a: Term, b: Term) -> Option<bool> {
        // By tag, a mask that is all ones for an integer, a text or another number.
        const CONSTANT_MASKS: [u64; 8] = [!0, 0, 0, !0, !0, 0, 0, 0];
        let constant_mask = |term: Term| CONSTANT_MASKS[(term.0 & 7) as usize];
        if a.has_tag(Tag::Structure) && a.0 as u32 == b.0 as u32 {
            // Branch-free, because in a search the outcome is unpredictable.
            let mut mismatch_bits = 0;
            for (&a, &b) in self.get_arguments(a).iter().zip(self.get_arguments(b)) {
                mismatch_bits |= (a.0 ^ b.0) & constant_mask(a) & constant_mask(b);
            }
            return (mismatch_bits != 0).then_some(true);
        }
        let is_rigid = |term: Term| {
            constant_mask(term) != 0
                || term.has_tag(Tag::Structure)
                || term == Term::NIL
                || term == Term::ABSTENTION
                || term == Term::NO_VALUE
        };
        (is_rigid(a) && is_rigid(b)).then_some(a != b)
    }

    /// Whether `a` and `b` differ under every binding of their variables. `None` if it depends on the bindings.
    pub(super) fn test_differ(&mut self, a: Term, b: Term) -> Option<bool> {
        let (heap_mark, trail_length) =
            (std::mem::replace(&mut self.heap_mark, usize::MAX), self.trail.len());
        let is_unified = self.unify_terms(a, b);
        let has_new_bindings = self.trail.len() > trail_length;
        self.undo_bindings(trail_length);
        self.heap_mark = heap_mark;
        (!is_unified || !has_new_bindings).then_some(!is_unified)
    }
}
