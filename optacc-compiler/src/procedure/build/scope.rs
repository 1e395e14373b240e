//! The compile-time bindings of variables at one point in the code being emitted.

use optacc_runtime::Type;
use optacc_runtime::procedure::{Expr, StoreId};

use crate::term::{PackedSpan, Tag, Term, Terms};

/// An expression that is known to have a value, and its type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TypedExpr {
    pub expr: Expr,
    pub value_type: Type,
}

/// A term of a rule, and the scope index at which the variables of that use of the rule start.
#[derive(Clone, Copy, Debug)]
pub struct ScopedTerm {
    pub term: Term,
    pub base: usize,
}

/// What a term is bound to.
#[derive(Clone, Debug)]
pub enum Binding {
    /// The unbound variable at this scope index.
    Unbound(usize),
    /// A constant or a compound.
    Term(ScopedTerm),
    /// A value that is known only at run time.
    Value(TypedExpr),
    /// A comprehension. It is never materialized: each use iterates over its items.
    Comprehension(LazyComprehension),
    /// The settled items of a decided list.
    Store(StoreId),
}

#[derive(Clone, Copy, Debug)]
pub struct LazyComprehension {
    /// The argument for [`Terms::decode_comprehension`].
    pub comprehension_id: Term,
    pub inputs: ScopedTerm,
}

#[derive(Clone, Default)]
pub struct Scope {
    variables: Vec<Option<Binding>>,
    /// The values that the rule has read from other decisions so far.
    pub reads: Vec<(StoreId, Expr)>,
    /// The code checks the input for contradictions.
    pub is_check: bool,
    /// The code has already iterated over the records of the input to bind a subject.
    pub has_enumerated_subjects: bool,
    /// The span of the statement whose conditions are being emitted, once that is known.
    pub statement: Option<PackedSpan>,
}

impl TypedExpr {
    pub fn is_record(&self) -> bool {
        matches!(self.value_type, Type::Record(_))
    }
}

impl ScopedTerm {
    /// Another `term` of the same use of the rule.
    pub fn with_term(self, term: Term) -> Self {
        Self { term, ..self }
    }

    pub fn with_terms(self, terms: &[Term]) -> Vec<Self> {
        terms.iter().map(|&term| self.with_term(term)).collect()
    }
}

impl Scope {
    pub fn new_for_check() -> Self {
        Self { is_check: true, ..Self::default() }
    }

    /// Allocates `count` new variables, and returns the first.
    pub fn allocate_variables(&mut self, count: usize) -> ScopedTerm {
        let base = self.variables.len();
        self.variables.resize(base + count, None);
        ScopedTerm { term: Term::from_variable_index(0), base }
    }

    /// Allocates a variable that is bound to `value`.
    pub fn allocate_bound(&mut self, value: TypedExpr) -> ScopedTerm {
        let variable = self.allocate_variables(1);
        self.bind_variable(variable.base, Binding::Value(value));
        variable
    }

    pub fn bind_variable(&mut self, variable: usize, binding: Binding) {
        self.variables[variable] = Some(binding);
    }

    pub fn resolve_term(&self, scoped_term: ScopedTerm) -> Binding {
        if !scoped_term.term.has_tag(Tag::Variable) {
            return Binding::Term(scoped_term);
        }
        let mut index = scoped_term.base + scoped_term.term.index();
        loop {
            match &self.variables[index] {
                None => return Binding::Unbound(index),
                Some(Binding::Unbound(other)) => index = *other,
                Some(binding) => return binding.clone(),
            }
        }
    }

    /// Whether every variable in the term has a value.
    pub fn is_bound(&self, scoped_term: ScopedTerm, terms: &Terms) -> bool {
        terms.iter_variables(scoped_term.term).all(|variable| {
            match self.resolve_term(scoped_term.with_term(variable)) {
                Binding::Unbound(_) => false,
                Binding::Term(inner) => self.is_bound(inner, terms),
                Binding::Value(_) | Binding::Comprehension(_) | Binding::Store(_) => true,
            }
        })
    }

    pub fn is_same_unbound(&self, a: ScopedTerm, b: ScopedTerm) -> bool {
        matches!((self.resolve_term(a), self.resolve_term(b)), (Binding::Unbound(a), Binding::Unbound(b)) if a == b)
    }

    /// The record that `scoped_term` is bound to, if it is bound to one.
    pub fn resolve_record(&self, scoped_term: ScopedTerm) -> Option<TypedExpr> {
        match self.resolve_term(scoped_term) {
            Binding::Value(value) if value.is_record() => Some(value),
            _ => None,
        }
    }
}
