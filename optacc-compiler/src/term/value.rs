//! Conversions between terms and values.

use optacc_runtime::{Node, OrderedMap, Representation, Scalar, Value};
use smol_str::format_smolstr;

use super::{Arguments, Functor, FunctorKind, Individual, Tag, Term, Terms};

impl Terms<'_> {
    #[inline]
    pub fn to_value(&self, term: Term) -> Value {
        match term.tag() {
            Tag::Text => Value::from_text(self.get_stored_text(term).clone()),
            Tag::Integer => term.to_integer().into(),
            _ => self.to_tree_value(term),
        }
    }

    /// Converts the terms of one answer. Each free variable that occurs more than once in `terms` gets a number.
    pub fn to_answer_values(&self, terms: &[Term]) -> Vec<Value> {
        let iter_subterms = |term: Term| self.iter_subterms(term, |_| true);
        let mut repeated_variables = OrderedMap::<Term, bool>::default();
        for &term in terms {
            for subterm in iter_subterms(term) {
                if self.to_node(subterm) == Node::Free(0) {
                    repeated_variables
                        .entry(subterm)
                        .and_modify(|is_repeated| *is_repeated = true)
                        .or_default();
                }
            }
        }
        repeated_variables.retain(|_, is_repeated| *is_repeated);
        let to_numbered_node = |subterm| {
            repeated_variables
                .get_index_of(&subterm)
                .map_or_else(|| self.to_node(subterm), |index| Node::Free(index as u32 + 1))
        };
        terms
            .iter()
            .map(|&term| {
                Value::from_nodes(&Vec::from_iter(iter_subterms(term).map(to_numbered_node)))
            })
            .collect()
    }

    fn to_tree_value(&self, term: Term) -> Value {
        Value::from_nodes(&Vec::from_iter(
            self.iter_subterms(term, |_| true).map(|term| self.to_node(term)),
        ))
    }

    fn to_node(&self, term: Term) -> Node {
        let functor = term.functor();
        match term.tag() {
            Tag::Text => Node::Text(self.get_stored_text(term).clone()),
            Tag::Compound if functor == Functor::CONS => Node::Cons,
            Tag::Compound if self.get_kind(functor) == FunctorKind::Named => {
                Node::Apply(self.get_name(functor).into(), functor.arity() as u16)
            }
            Tag::Compound => {
                let preceding_functors = self.iter_functors().take_while(|&other| other != functor);
                let number = 1 + preceding_functors
                    .filter(|&other| self.get_kind(other) == FunctorKind::Skolem)
                    .count();
                let label = format_smolstr!("some#{number}");
                if functor.arity() == 0 {
                    Node::Unnamed(label)
                } else {
                    Node::Apply(label, functor.arity() as u16)
                }
            }
            _ if let Some(temporal) = self.as_temporal(term) => Node::Temporal(temporal),
            _ if term == Term::NIL => Node::Nil,
            _ if term == Term::ABSTENTION => Node::Abstention,
            _ if term == Term::NO_VALUE => Node::Null,
            _ => match term.as_individual() {
                Some(Individual::Any(number)) => {
                    Node::Unnamed(format_smolstr!("any#{}", number + 1))
                }
                _ => self.as_number(term).map_or(Node::Free(0), Node::Number),
            },
        }
    }

    /// `None` if `value` has a free variable, or the limit on the number of functors is exceeded.
    #[inline]
    pub fn intern_value(&mut self, value: &Value) -> Option<Term> {
        match value.representation() {
            Representation::Text(text) => Some(self.intern_text(text)),
            Representation::Number(number) => Some(self.intern_number(*number)),
            Representation::Temporal(temporal) => Some(self.intern_temporal(*temporal)),
            Representation::Tree(_) if value.is_null() => Some(Term::NO_VALUE),
            Representation::Tree(nodes) => self.intern_nodes(nodes),
        }
    }

    fn intern_nodes(&mut self, nodes: &[Node]) -> Option<Term> {
        let mut stack = Arguments::new();
        for node in nodes.iter().rev() {
            let arguments: Arguments = stack.drain(stack.len() - node.arity()..).rev().collect();
            stack.push(match node {
                Node::Free(_) | Node::Unnamed(_) | Node::Null => return None,
                Node::Abstention => Term::ABSTENTION,
                Node::Temporal(temporal) => self.intern_temporal(*temporal),
                Node::Number(number) => self.intern_number(*number),
                Node::Text(text) => self.intern_text(text),
                Node::Nil => Term::NIL,
                Node::Cons => self.intern_compound(Functor::CONS, &arguments),
                Node::Apply(name, arity) => {
                    let functor = self.intern_functor(name, usize::from(*arity))?;
                    self.intern_compound(functor, &arguments)
                }
            });
        }
        stack.pop()
    }
}

impl Terms<'_> {
    #[inline]
    pub fn as_scalar(&self, term: Term) -> Option<Scalar<'_>> {
        let as_text_scalar = || self.as_text(term).map(|text| Scalar::Text(text.into()));
        self.as_number(term)
            .map(Scalar::Number)
            .or_else(as_text_scalar)
            .or_else(|| self.as_temporal(term).map(Scalar::Temporal))
    }

    pub fn intern_scalar(&mut self, scalar: &Scalar) -> Term {
        match scalar {
            Scalar::Number(number) => self.intern_number(*number),
            Scalar::Text(text) => self.intern_text(text),
            Scalar::Temporal(temporal) => self.intern_temporal(*temporal),
        }
    }
}
