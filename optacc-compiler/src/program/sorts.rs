//! Sort inference: which terms are relevant at each argument. Two arguments share a sort if a variable joins them.

use optacc_runtime::Function;
use optacc_runtime::{Map, Number, OrderedMap, OrderedSet, Test};
use petgraph::unionfind::UnionFind;

use super::{Clause, Facts, Hypothesis, id};
use crate::term::{Functor, FunctorKind, Goal, Tag, Term, Terms};

id! {
/// A set of arguments that variables join.
SortId
}

/// A term on which every built-in can be evaluated, so that a sort always has at least one such term.
const WITNESS: Term = Term::from_usize(1);

#[derive(Debug, Default)]
pub struct Sort {
    /// The ground terms written at its arguments.
    pub constants: OrderedSet<Term>,
    /// The function symbols that are applied to variables there.
    pub functions: OrderedSet<Functor>,
    /// The symbols in `functions`, and the function symbols of `constants`.
    pub symbols: OrderedSet<Functor>,
    /// Its arguments, each a predicate or a function symbol with an argument position.
    pub arguments: Vec<(Functor, usize)>,
    /// One of `arguments` belongs to a function symbol.
    pub is_nested: bool,
    /// Arithmetic, or `lower`, computes terms of this sort.
    pub is_computed: bool,
    pub properties: SortProperties,

    /// The maximum number of variables of this sort in one clause.
    pub max_variable_count: usize,
}

/// Properties of a sort, which the sorts of its subterms inherit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SortProperties {
    /// A built-in or a closed table distinguishes its terms.
    pub is_compared: bool,
    /// A closed table distinguishes its terms.
    pub is_looked_up: bool,
    /// A hypothesis has a variable of this sort.
    pub is_assumed: bool,
}

impl SortProperties {
    /// Adds the properties of `other`, and returns whether any was new.
    pub fn merge_from(&mut self, other: Self) -> bool {
        let before = *self;
        self.is_compared |= other.is_compared;
        self.is_looked_up |= other.is_looked_up;
        self.is_assumed |= other.is_assumed;
        *self != before
    }
}

#[derive(Debug, Default)]
pub struct Sorts {
    /// The slot of each functor's first argument. The others follow.
    first_slots: OrderedMap<Functor, usize>,
    /// The slot of each variable, keyed by clause index and variable.
    variables: Map<(usize, Term), usize>,
    slots: UnionFind<usize>,
    sorts: Map<SortId, Sort>,
}

/// One use of a slot in the source.
#[derive(Clone, Copy)]
enum Usage {
    Constant(Term),
    Function(Functor),
    Computed,
    Compared,
    LookedUp,
    Assumed,
}

impl Sorts {
    /// `query` counts as one more clause, after the others.
    pub fn new(
        terms: &Terms,
        clauses: &[Clause],
        hypotheses: &[Hypothesis],
        query: &[Term],
        facts: &[&Facts],
    ) -> Self {
        let mut collector =
            SortCollector { sorts: Self::default(), usages: Vec::new(), terms, clause_index: 0 };
        for clause in clauses {
            for &goal in clause.conditions.iter().chain(&clause.conclusions) {
                collector.visit_goal(goal);
            }
            collector.clause_index += 1;
        }
        query.iter().for_each(|&goal| collector.visit_goal(goal));
        for atom in hypotheses.iter().map(Hypothesis::assumed_atom) {
            collector.clause_index += 1;
            collector.visit_goal(atom);
            collector.record_variable_usages(atom, Usage::Assumed);
        }

        for facts in facts {
            for (predicate, relation) in facts.iter() {
                relation.iter_rows().for_each(|row| collector.visit_arguments(predicate, row));
            }
        }

        let SortCollector { mut sorts, usages, .. } = collector;
        for (slot, usage) in usages {
            let sort = sorts.sorts.entry(SortId::new(sorts.slots.find_mut(slot))).or_default();
            match usage {
                Usage::Constant(term) => {
                    sort.constants.insert(term);
                    sort.symbols.extend(term.has_tag(Tag::Compound).then(|| term.functor()));
                }
                Usage::Function(functor) => {
                    sort.functions.insert(functor);
                    sort.symbols.insert(functor);
                }
                Usage::Computed => sort.is_computed = true,
                Usage::Compared => sort.properties.is_compared = true,
                Usage::LookedUp => {
                    (sort.properties.is_compared, sort.properties.is_looked_up) = (true, true)
                }
                Usage::Assumed => sort.properties.is_assumed = true,
            }
        }
        sorts.propagate_properties();
        let mut symbols = OrderedSet::<Functor>::default();
        for sort in sorts.sorts.values() {
            for &symbol in &sort.symbols {
                symbols.insert(symbol);
            }
        }
        for (&functor, &first_slot) in &sorts.first_slots {
            for position in 0..functor.arity() {
                let id = SortId::new(sorts.slots.find(first_slot + position));
                let sort = sorts.sorts.entry(id).or_default();
                sort.arguments.push((functor, position));
                sort.is_nested |= symbols.contains(&functor);
            }
        }
        let mut variable_counts = Map::default();
        for (&(clause, _), &slot) in &sorts.variables {
            let id = SortId::new(sorts.slots.find_mut(slot));
            let variable_count: &mut usize = variable_counts.entry((clause, id)).or_default();
            *variable_count += 1;
            let sort = sorts.sorts.entry(id).or_default();
            sort.max_variable_count = sort.max_variable_count.max(*variable_count);
        }
        sorts
    }

    /// Propagates the properties of each sort to the sorts of its subterms.
    fn propagate_properties(&mut self) {
        let mut stack: Vec<SortId> = self.sorts.keys().copied().collect();
        while let Some(id) = stack.pop() {
            let properties = self.sorts[&id].properties;
            for argument_sort in self.collect_subterm_sorts(&self.sorts[&id]) {
                if self.sorts.entry(argument_sort).or_default().properties.merge_from(properties) {
                    stack.push(argument_sort);
                }
            }
        }
    }

    /// The sorts of the arguments of the function symbols of `sort`.
    fn collect_subterm_sorts(&self, sort: &Sort) -> Vec<SortId> {
        let mut ids = Vec::new();
        for &symbol in &sort.symbols {
            for position in 0..symbol.arity() {
                ids.extend(self.get_argument_sort(symbol, position));
            }
        }
        ids
    }

    /// Each argument of each predicate and function symbol, with its sort.
    pub fn iter_arguments(&self) -> impl Iterator<Item = (Functor, usize, SortId)> {
        self.first_slots.iter().flat_map(move |(&functor, &first_slot)| {
            (0..functor.arity()).map(move |position| {
                (functor, position, SortId::new(self.slots.find(first_slot + position)))
            })
        })
    }

    #[inline]
    pub fn get(&self, id: SortId) -> Option<&Sort> {
        self.sorts.get(&id)
    }

    #[inline]
    pub fn get_argument_sort(&self, functor: Functor, position: usize) -> Option<SortId> {
        Some(SortId::new(self.slots.find(self.first_slots.get(&functor)? + position)))
    }

    #[inline]
    pub fn get_variable_sort(&self, clause: usize, variable: Term) -> Option<SortId> {
        Some(SortId::new(self.slots.find(*self.variables.get(&(clause, variable))?)))
    }

    /// Whether a term of the sort can have a Skolem term in it.
    pub(crate) fn may_contain_skolem(&self, terms: &Terms, id: SortId) -> bool {
        let mut reached = OrderedSet::from_iter([id]);
        let mut next = 0;
        while let Some(&id) = reached.get_index(next) {
            next += 1;
            let Some(sort) = self.get(id) else { continue };
            if sort.constants.iter().any(|&term| terms.has_skolem(term))
                || sort
                    .functions
                    .iter()
                    .any(|&function| terms.get_kind(function) == FunctorKind::Skolem)
            {
                return true;
            }
            for argument_sort in self.collect_subterm_sorts(sort) {
                reached.insert(argument_sort);
            }
        }
        false
    }
}

struct SortCollector<'a> {
    sorts: Sorts,
    usages: Vec<(usize, Usage)>,
    terms: &'a Terms<'a>,
    clause_index: usize,
}

impl SortCollector<'_> {
    fn visit_goal(&mut self, goal: Term) {
        match self.terms.decode_goal(goal) {
            Goal::Call(atom)
                if let (Functor::MEMBER, &[item, list]) =
                    (atom.functor(), self.terms.get_arguments(atom)) =>
            {
                self.record_usage(item, Usage::Compared);
                if self.terms.is_ground(list) {
                    self.terms
                        .iter_items(list)
                        .for_each(|member| _ = self.unify_terms(item, member));
                } else {
                    self.visit_arguments(Functor::CONS, &[item, list]);
                }
            }
            Goal::Call(atom) | Goal::Rows(atom) => {
                self.visit_arguments(atom.functor(), self.terms.get_arguments(atom))
            }
            Goal::Absent(atom) => {
                self.visit_goal(atom);
                self.record_variable_usages(atom, Usage::LookedUp);
            }
            Goal::Unify(a, b) => _ = self.unify_terms(a, b),
            Goal::Test(Test::Named | Test::Unnamed | Test::Assumable, ..) => {}
            Goal::Test(test, a, b, _) => {
                let slot = self.unify_terms(a, b);
                self.usages.push((slot, Usage::Compared));
                self.record_variable_usages(goal, Usage::Compared);
                if !matches!(test, Test::Differ | Test::Distinct | Test::Apart) {
                    self.usages.push((slot, Usage::Constant(WITNESS)));
                }
                // The integers on either side of a threshold are boundary cases.
                for threshold in [a, b].into_iter().filter(|_| test.is_ordering()) {
                    let Some(threshold) = self.terms.as_number(threshold).map(Number::to_f64)
                    else {
                        continue;
                    };
                    let boundary_values = [threshold.ceil() - 1.0, threshold.floor() + 1.0]
                        .map(|n| Term::from_small_integer(n as i64));
                    for term in boundary_values.into_iter().flatten() {
                        self.usages.push((slot, Usage::Constant(term)));
                    }
                }
            }
            Goal::Compute(Function::Settled | Function::Lookup, atom, _, result, _) => {
                self.record_usage(result, Usage::Computed);
                self.visit_goal(atom);
                self.record_variable_usages(atom, Usage::LookedUp);
            }
            Goal::Compute(_, a, b, result, _) => {
                self.record_usage(result, Usage::Computed);
                for input in self.terms.iter_variables(a).chain(self.terms.iter_variables(b)) {
                    self.record_usage(input, Usage::Compared);
                    self.record_usage(input, Usage::Computed);
                    self.record_usage(input, Usage::Constant(WITNESS));
                }
            }
        }
    }

    fn record_usage(&mut self, term: Term, usage: Usage) {
        let slot = self.unify_terms(term, term);
        self.usages.push((slot, usage));
    }

    fn record_variable_usages(&mut self, term: Term, usage: Usage) {
        for variable in self.terms.iter_variables(term) {
            self.record_usage(variable, usage);
        }
    }

    fn unify_terms(&mut self, a: Term, b: Term) -> usize {
        let slot = self.sorts.slots.new_set();
        self.assign_slots(vec![(slot, b), (slot, a)]);
        slot
    }

    fn get_first_slot(&mut self, functor: Functor) -> usize {
        let Sorts { first_slots, slots, .. } = &mut self.sorts;
        *first_slots.entry(functor).or_insert_with(|| {
            let first_slot = slots.len();
            (0..functor.arity()).for_each(|_| _ = slots.new_set());
            first_slot
        })
    }

    fn visit_arguments(&mut self, functor: Functor, arguments: &[Term]) {
        let first_slot = self.get_first_slot(functor);
        self.assign_slots(
            arguments
                .iter()
                .enumerate()
                .rev()
                .map(|(position, &term)| (first_slot + position, term))
                .collect(),
        );
    }

    fn assign_slots(&mut self, mut stack: Vec<(usize, Term)>) {
        while let Some((slot, term)) = stack.pop() {
            if term == Term::WILDCARD || term == Term::NO_VALUE {
                continue;
            }
            if term.has_tag(Tag::Variable) {
                let existing_slot =
                    *self.sorts.variables.entry((self.clause_index, term)).or_insert(slot);
                self.sorts.slots.union(existing_slot, slot);
                continue;
            }
            let is_ground = self.terms.is_ground(term);
            self.usages.push((
                slot,
                if is_ground { Usage::Constant(term) } else { Usage::Function(term.functor()) },
            ));
            if term.has_tag(Tag::Compound) {
                let first_slot = self.get_first_slot(term.functor());
                stack.extend(
                    self.terms
                        .get_arguments(term)
                        .iter()
                        .enumerate()
                        .rev()
                        .map(|(position, &argument)| (first_slot + position, argument)),
                );
            }
        }
    }
}
