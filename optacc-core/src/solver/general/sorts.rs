//! Joins the theory's precomputed sorts with those of one query.

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::{Sort, SortId, SortProperties, Sorts};
use optacc_compiler::term::{Functor, Tag, Term, Terms};
use optacc_runtime::{Map, OrderedSet, sort_by};
use smallvec::{SmallVec, smallvec};

use crate::vm::{Limit, Machine};

/// A sort of the theory or of the query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum SortComponent {
    Theory(SortId),
    Query(SortId),
}

/// Sorts that the query's variables join into one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JoinedSort(SmallVec<[SortComponent; 2]>);

pub struct QuerySorts<'a> {
    theory: &'a Sorts,
    query: Sorts,
    /// The two sorts of each argument that both the theory and the query have.
    shared: Vec<[SortComponent; 2]>,
    /// The traits that a sort inherits from joined sorts whose terms contain its terms as arguments.
    inherited: Map<JoinedSort, SortProperties>,
}

impl<'a> QuerySorts<'a> {
    pub fn new(machine: &Machine<'a>, query: &LoweredQuery) -> Self {
        let theory = machine.program.get_sorts(&machine.terms);
        let goals = Vec::from_iter(query.goals.iter().copied().chain(query.iter_open_atoms()));
        let query = Sorts::new(&machine.terms, &[], &[], &goals, &[]);
        let shared = query.iter_arguments().filter_map(|(functor, index, query_sort)| {
            Some([
                SortComponent::Query(query_sort),
                SortComponent::Theory(theory.get_argument_sort(functor, index)?),
            ])
        });
        let mut sorts = Self { theory, shared: shared.collect(), query, inherited: Map::default() };
        let mut stack = Vec::from_iter(sorts.shared.iter().map(|pair| sorts.join_sorts(pair[0])));
        while let Some(sort) = stack.pop() {
            let (outer_traits, mut argument_sorts) = (sorts.get_traits(&sort), Vec::new());
            for component in sorts.iter_components(&sort) {
                for &symbol in &component.symbols {
                    argument_sorts.extend(
                        (0..symbol.arity())
                            .filter_map(|index| sorts.get_argument_sort(symbol, index)),
                    );
                }
            }
            for argument_sort in argument_sorts {
                if sorts.get_traits(&argument_sort).merge_from(outer_traits) {
                    sorts
                        .inherited
                        .entry(argument_sort.clone())
                        .or_default()
                        .merge_from(outer_traits);
                    stack.push(argument_sort);
                }
            }
        }
        sorts
    }

    pub fn get_traits(&self, sort: &JoinedSort) -> SortProperties {
        let mut traits = self.inherited.get(sort).copied().unwrap_or_default();
        self.iter_components(sort)
            .for_each(|component| _ = traits.merge_from(component.properties));
        traits
    }

    fn join_sorts(&self, component: SortComponent) -> JoinedSort {
        let (mut components, mut next_index): (SmallVec<[SortComponent; 2]>, _) =
            (smallvec![component], 0);
        while let Some(&component) = components.get(next_index) {
            next_index += 1;
            for &other in self.shared.iter().filter(|pair| pair.contains(&component)).flatten() {
                if !components.contains(&other) {
                    components.push(other);
                }
            }
        }
        if components.len() > 1 {
            sort_by(&mut components, Ord::cmp);
        }
        JoinedSort(components)
    }

    pub fn get_argument_sort(&self, functor: Functor, index: usize) -> Option<JoinedSort> {
        let theory_sort = self.theory.get_argument_sort(functor, index).map(SortComponent::Theory);
        Some(self.join_sorts(
            theory_sort.or_else(|| {
                self.query.get_argument_sort(functor, index).map(SortComponent::Query)
            })?,
        ))
    }

    pub fn get_variable_sort(&self, variable: Term) -> Option<JoinedSort> {
        Some(self.join_sorts(SortComponent::Query(self.query.get_variable_sort(0, variable)?)))
    }

    pub fn iter_components<'s>(
        &'s self,
        sort: &'s JoinedSort,
    ) -> impl Iterator<Item = &'s Sort> + Clone {
        sort.0.iter().filter_map(|&component| match component {
            SortComponent::Theory(id) => self.theory.get(id),
            SortComponent::Query(id) => self.query.get(id),
        })
    }

    /// The ground terms of `sort`: those written in the theory or query, followed by those in the facts.
    pub fn collect_constants(
        &self,
        sort: &JoinedSort,
        machine: &mut Machine,
    ) -> Result<OrderedSet<Term>, Limit> {
        let mut constants = OrderedSet::<Term>::default();
        let mut argument_positions = OrderedSet::<(Functor, usize)>::default();
        for component in self.iter_components(sort) {
            constants.extend(&component.constants);
            argument_positions.extend(&component.arguments);
        }
        let mut visited_count = argument_positions.len();
        for facts in machine.ground_facts() {
            for &(predicate, index) in &argument_positions {
                if let Some(rows) = facts.get_relation(predicate) {
                    constants.extend(rows.iter_distinct_values(index));
                }
            }
            if !self.iter_components(sort).any(|component| component.is_nested) {
                continue;
            }
            for (_, rows) in facts.iter().filter(|(_, rows)| rows.has_compounds()) {
                for &cell in rows.iter_rows().flatten() {
                    visited_count += collect_nested_constants(
                        cell,
                        &argument_positions,
                        &machine.terms,
                        &mut constants,
                    );
                }
            }
        }
        machine.charge_resources(4 * (visited_count + constants.len()), 32 * constants.len())?;
        Ok(constants)
    }
}

/// Adds to `constants` the subterms of `term` at `argument_positions`. Returns the number of compounds visited.
fn collect_nested_constants(
    term: Term,
    argument_positions: &OrderedSet<(Functor, usize)>,
    terms: &Terms,
    constants: &mut OrderedSet<Term>,
) -> usize {
    let mut compound_count = 0;
    for compound in terms.iter_subterms(term, |_| true).filter(|part| part.has_tag(Tag::Compound)) {
        for (index, &argument) in terms.get_arguments(compound).iter().enumerate() {
            if argument_positions.contains(&(compound.functor(), index)) {
                constants.insert(argument);
            }
        }
        compound_count += 1;
    }
    compound_count
}
