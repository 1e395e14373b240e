//! Matching a goal against ground facts.

use optacc_compiler::program::{AttributeValue, Label, Register, Relation, routine};
use optacc_compiler::term::{Arguments, Functor, PackedSpan, Tag, Term};

use super::{Machine, Registers};

/// A source of ground facts. A lookup tries the theory's facts, then the query's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FactLayer {
    Theory,
    Query,
    Assumed,
}

/// A row that is known to match the bound arguments.
type Cursor = (FactLayer, usize);

/// The number of cells that a choice point saves after the arguments.
const SAVED_CELL_COUNT: usize = 5;
/// In a pattern, this matches anything.
pub(super) const WILDCARD: Term = Term::from_variable_index(0);

impl Machine<'_> {
    #[inline]
    pub(crate) fn has_rows(&self, predicate: Functor) -> bool {
        self.facts.get_relation(predicate).is_some()
            || self.state.query_facts.get_relation(predicate).is_some()
    }

    /// The value that the ground facts give `attribute` for `subject`.
    #[inline]
    pub(crate) fn read_attribute(&self, attribute: Functor, subject: Term) -> AttributeValue<'_> {
        let layers =
            [FactLayer::Theory, FactLayer::Query].map(|layer| self.get_relation(layer, attribute));
        AttributeValue::from_rows(
            layers.into_iter().flatten().flat_map(|rows| rows.iter_rows_with(0, subject)),
            |value| AttributeValue::from_term(value, &self.terms),
        )
    }

    /// The source span of `atom`, if it is a ground fact.
    pub(crate) fn find_fact_span(&self, atom: Term) -> Option<PackedSpan> {
        let (layer, row) =
            self.find_row(atom.functor(), self.terms.get_arguments(atom), FactLayer::Theory, None)?;
        Some(self.get_relation(layer, atom.functor())?.get_span(row))
    }

    /// Unifies the registers that start at `first` with each fact of `predicate`, and continues at `next`.
    /// The registers below `first` are preserved.
    #[inline(never)]
    pub fn look_up_facts(
        &mut self,
        x: &mut Registers,
        predicate: Functor,
        first: Register,
        next: Label,
    ) -> Label {
        if predicate == Functor::MEMBER {
            return self.enumerate_members(x, usize::from(first), next);
        }
        if self.program.get_predicate(predicate).path_automata.is_some() {
            return self.traverse_closure(x, predicate, usize::from(first), next);
        }
        self.scan_rows(x, predicate, usize::from(first), next, FactLayer::Theory, None)
    }

    /// The alternative of a `Possible` goal, whose atom is in the first register.
    pub(super) fn try_assumed_atoms(&mut self, x: &mut Registers) -> Label {
        let predicate = self.load_arguments(x, Term(x[0]));
        self.scan_rows(x, predicate, 0, routine::PROCEED, FactLayer::Assumed, None)
    }

    pub(super) fn next_row(&mut self, x: &mut Registers) -> Label {
        let [predicate, first, next, layer, row] = std::array::from_fn(|offset| {
            x[self.restored_register_count - SAVED_CELL_COUNT + offset] as usize
        });
        let layer = [FactLayer::Theory, FactLayer::Query, FactLayer::Assumed][layer];
        self.scan_rows(x, Functor(predicate as u32), first, next as Label, layer, Some(row))
    }

    #[inline(always)]
    fn scan_rows(
        &mut self,
        x: &mut Registers,
        predicate: Functor,
        first: usize,
        next: Label,
        layer: FactLayer,
        row: Option<usize>,
    ) -> Label {
        if !self.charge_steps(2) {
            return routine::EXHAUSTED;
        }
        let end = first + predicate.arity();
        let mut pattern = Arguments::new();
        for register in &mut x[first..end] {
            let term = self.dereference(Term(*register));
            *register = term.0;
            pattern.push(match term.tag() {
                Tag::Reference => WILDCARD,
                Tag::Structure => self.export_ground(term).unwrap_or(WILDCARD),
                _ => term,
            });
        }
        let cursor =
            row.map(|row| (layer, row)).or_else(|| self.find_row(predicate, &pattern, layer, None));
        let Some((layer, row)) = cursor else { return routine::FAIL };
        if pattern.contains(&WILDCARD)
            && let Some((next_layer, next_row)) =
                self.find_row(predicate, &pattern, layer, Some(row))
        {
            let state = [predicate.0 as usize, first, next as usize, next_layer as usize, next_row];
            x[end..end + SAVED_CELL_COUNT].copy_from_slice(&state.map(|cell| cell as u64));
            self.push_choice_point(x, routine::NEXT_ROW, end + SAVED_CELL_COUNT);
        }
        for column in (0..pattern.len()).filter(|&column| pattern[column] == WILDCARD) {
            let Some(relation) = self.get_relation(layer, predicate) else { return routine::FAIL };
            let value = self.import_term(relation.get_row(row)[column]);
            if !self.unify_terms(Term(x[first + column]), value) {
                return routine::FAIL;
            }
        }
        if self.wake_pending() { next } else { routine::FAIL }
    }

    #[inline(always)]
    fn get_relation(&self, layer: FactLayer, predicate: Functor) -> Option<&Relation> {
        match layer {
            FactLayer::Theory => self.facts.get_relation(predicate),
            FactLayer::Query => self.state.query_facts.get_relation(predicate),
            FactLayer::Assumed => self.state.assumed_atoms.get_relation(predicate),
        }
    }

    #[inline(always)]
    fn find_row(
        &self,
        predicate: Functor,
        pattern: &[Term],
        layer: FactLayer,
        after: Option<usize>,
    ) -> Option<Cursor> {
        if let Some(relation) = self.get_relation(layer, predicate)
            && let Some(row) = relation.find_row(pattern, after)
        {
            return Some((layer, row));
        }
        let query_relation = self
            .state
            .query_facts
            .get_relation(predicate)
            .filter(|_| layer == FactLayer::Theory)?;
        Some((FactLayer::Query, query_relation.find_row(pattern, None)?))
    }
}
