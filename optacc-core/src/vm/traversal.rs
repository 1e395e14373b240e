//! Transitive closures over ground facts, computed by breadth-first traversal with no rules and no tables.
//!
//! Traversals are lazy: one advances only as its nodes are requested. Only the newest can be unfinished.

use optacc_compiler::program::{Label, PathState, Relation, Transition, routine};
use optacc_compiler::term::{Functor, Term};
use optacc_runtime::{Map, OrderedSet, Set};

use super::rows::WILDCARD;
use super::{Limit, Machine, Registers};

/// The step cost of following one edge.
const EDGE_STEPS: usize = 4;
/// Up to this many nodes are searched without hashing.
const LINEAR_SEARCH_LIMIT: usize = 16;
/// The number of cells that a choice point saves after the arguments.
const SAVED_CELL_COUNT: usize = 4;

/// A closure predicate, the index of its bound argument, and that argument's value.
/// With [`WILDCARD`] as the value, the traversal lists every start node.
type TraversalKey = (Functor, usize, Term);

#[derive(Default)]
pub(super) struct Traversals {
    keys: OrderedSet<TraversalKey>,
    /// The index in `nodes` at which each traversal's nodes begin.
    start_offsets: Vec<usize>,
    nodes: Vec<Term>,
    /// The node sets of long, finished traversals that a ground call has tested.
    node_sets: Map<usize, Set<Term>>,
    node_set_entry_count: usize,
    /// For each end node of a ground call, the number of nodes that long traversals have visited to search for it.
    search_cost: Map<(Functor, Term), usize>,
    /// The BFS queue of the newest traversal, and the number of its entries that have been expanded.
    visited: Vec<(Term, PathState)>,
    expanded_count: usize,
    /// The contents of `visited` as a hash set, once `visited` is long.
    visited_set: Set<(Term, PathState)>,
}

impl Traversals {
    #[inline]
    pub fn clear(&mut self) {
        if self.start_offsets.len() > LINEAR_SEARCH_LIMIT
            || !self.node_sets.is_empty()
            || !self.search_cost.is_empty()
        {
            *self = Self::default();
        } else if !self.is_empty() {
            self.keys.clear();
            self.start_offsets.clear();
            self.nodes.clear();
            self.clear_visited();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.start_offsets.is_empty()
    }

    pub fn memory_usage(&self) -> usize {
        56 * self.start_offsets.len()
            + 8 * self.nodes.len()
            + 18 * self.node_set_entry_count
            + 50 * self.visited.len()
    }

    fn clear_visited(&mut self) {
        if !self.visited_set.is_empty() {
            self.visited_set = Set::default();
        }
        self.visited.clear();
        self.expanded_count = 0;
    }

    #[inline]
    fn has_visited(&self, entry: (Term, PathState)) -> bool {
        if self.visited_set.is_empty() {
            self.visited.contains(&entry)
        } else {
            self.visited_set.contains(&entry)
        }
    }

    #[inline]
    fn visit_node(&mut self, entry: (Term, PathState)) {
        if self.visited.len() == 2 * LINEAR_SEARCH_LIMIT && self.visited_set.is_empty() {
            self.visited_set.extend(&self.visited);
        }
        let is_new = if self.visited_set.is_empty() {
            !self.visited.contains(&entry)
        } else {
            self.visited_set.insert(entry)
        };
        if is_new {
            self.visited.push(entry);
            self.nodes.extend((entry.1 == PathState::Reached).then_some(entry.0));
        }
    }

    /// The nodes that `traversal` has reached so far.
    #[inline]
    fn get_nodes(&self, traversal: usize) -> &[Term] {
        &self.nodes[self.start_offsets[traversal]
            ..self.start_offsets.get(traversal + 1).copied().unwrap_or(self.nodes.len())]
    }

    #[inline]
    fn is_finished(&self, traversal: usize) -> bool {
        traversal + 1 < self.start_offsets.len() || self.expanded_count == self.visited.len()
    }
}

impl Machine<'_> {
    /// Like [`Machine::look_up_facts`], for a predicate that has
    /// [`PathAutomata`](optacc_compiler::program::PathAutomata).
    pub(super) fn traverse_closure(
        &mut self,
        x: &mut Registers,
        predicate: Functor,
        first: usize,
        next: Label,
    ) -> Label {
        if !self.charge_steps(EDGE_STEPS) {
            return routine::EXHAUSTED;
        }
        let key = match [first, first + 1].map(|index| self.export_ground(Term(x[index]))) {
            [Some(start), Some(end)] => {
                return if self.is_reachable(predicate, start, end) && self.wake_pending() {
                    next
                } else {
                    routine::FAIL
                };
            }
            [None, Some(end)] => (predicate, 1, end),
            [start, None] => (predicate, 0, start.unwrap_or(WILDCARD)),
        };
        let traversal = self.get_or_start_traversal(key);
        self.bind_node(x, [first, next as usize, traversal, 0])
    }

    /// Calls `callback` with each pair of the closure that matches `endpoints`, until it returns false.
    /// At least one of `endpoints` must be `None`.
    pub(crate) fn list_paths(
        &mut self,
        predicate: Functor,
        endpoints: [Option<Term>; 2],
        callback: &mut impl FnMut(&Self, [Term; 2]) -> bool,
    ) -> Result<bool, Limit> {
        let bound_index = usize::from(endpoints[1].is_some());
        let (traversal, mut index) = (
            self.get_or_start_traversal((
                predicate,
                bound_index,
                endpoints[bound_index].unwrap_or(WILDCARD),
            )),
            0,
        );
        loop {
            self.expand_while(traversal, |traversals| {
                traversals.get_nodes(traversal).len() <= index
            });
            self.charge_resources(2, 0)?;
            let Some(&node) = self.state.traversals.get_nodes(traversal).get(index) else {
                return Ok(true);
            };
            let should_continue = match endpoints {
                [None, None] => self.list_paths(predicate, [Some(node), None], callback)?,
                _ => callback(self, endpoints.map(|end| end.unwrap_or(node))),
            };
            if !should_continue {
                return Ok(false);
            }
            index += 1;
        }
    }

    pub(super) fn next_node(&mut self, x: &mut Registers) -> Label {
        self.bind_node(
            x,
            std::array::from_fn(|index| {
                x[self.restored_register_count - SAVED_CELL_COUNT + index] as usize
            }),
        )
    }

    /// Binds the unbound argument to each node of `traversal`, starting at `index`.
    #[inline]
    fn bind_node(
        &mut self,
        x: &mut Registers,
        [first, next, traversal, index]: [usize; SAVED_CELL_COUNT],
    ) -> Label {
        self.expand_while(traversal, |traversals| traversals.get_nodes(traversal).len() <= index);
        let traversals = &self.state.traversals;
        let ((predicate, bound_index, start), nodes) =
            (traversals.keys[traversal], traversals.get_nodes(traversal));
        let Some(&node) = nodes.get(index) else { return routine::FAIL };
        if index + 1 < nodes.len() || !traversals.is_finished(traversal) {
            x[first + 2..][..SAVED_CELL_COUNT]
                .copy_from_slice(&[first, next, traversal, index + 1].map(|cell| cell as u64));
            self.push_choice_point(x, routine::NEXT_NODE, first + 2 + SAVED_CELL_COUNT);
        }
        let (column, node) =
            (if start == WILDCARD { bound_index } else { 1 - bound_index }, self.import_term(node));
        if !(self.charge_steps(2)
            && self.unify_terms(Term(x[first + column]), node)
            && self.wake_pending())
        {
            routine::FAIL
        } else if start == WILDCARD {
            self.traverse_closure(x, predicate, first, next as Label)
        } else {
            next as Label
        }
    }

    /// Whether `end` is reachable from `start`. Searches forward, until the forward searches for `end` have cost as
    /// much as one backward traversal from it would.
    fn is_reachable(&mut self, predicate: Functor, start: Term, end: Term) -> bool {
        let traversals = &self.state.traversals;
        let (initial_node_count, search_cost) =
            (traversals.nodes.len(), traversals.search_cost.get(&(predicate, end)).copied());
        let edges =
            self.program.get_predicate(predicate).path_automata.iter().flat_map(|paths| &paths[1]);
        let row_counts = |edge: &Transition| {
            [self.facts, &self.state.query_facts]
                .map(|facts| facts.get_relation(edge.relation).map_or(0, Relation::len))
        };
        let is_backward = traversals.keys.contains(&(predicate, 1, end))
            || search_cost.is_some_and(|search_cost| {
                search_cost >= edges.flat_map(row_counts).sum::<usize>() / 2
            });
        let (key, target) =
            if is_backward { ((predicate, 1, end), start) } else { ((predicate, 0, start), end) };
        let traversal = self.get_or_start_traversal(key);
        self.expand_while(traversal, |traversals| {
            !traversals.has_visited((target, PathState::Reached))
        });
        let traversals = &mut self.state.traversals;
        if traversals.nodes.len() > initial_node_count + LINEAR_SEARCH_LIMIT {
            *traversals.search_cost.entry((predicate, end)).or_default() +=
                traversals.nodes.len() - initial_node_count;
        }
        if traversal + 1 == traversals.start_offsets.len() {
            return traversals.has_visited((target, PathState::Reached));
        }
        if traversals.get_nodes(traversal).len() <= LINEAR_SEARCH_LIMIT {
            return traversals.get_nodes(traversal).contains(&target);
        }
        if !traversals.node_sets.contains_key(&traversal) {
            traversals.node_set_entry_count += traversals.get_nodes(traversal).len();
            traversals
                .node_sets
                .insert(traversal, traversals.get_nodes(traversal).iter().copied().collect());
        }
        traversals.node_sets[&traversal].contains(&target)
    }

    fn get_or_start_traversal(&mut self, key: TraversalKey) -> usize {
        let (traversal, is_new) = self.state.traversals.keys.insert_full(key);
        if is_new {
            if let Some(previous) = traversal.checked_sub(1) {
                self.expand_while(previous, |_| true);
            }
            let traversals = &mut self.state.traversals;
            traversals.clear_visited();
            traversals.start_offsets.push(traversals.nodes.len());
            traversals.visited.push((key.2, PathState::Start));
        }
        traversal
    }

    /// Expands `traversal` until it finishes, `should_continue` returns false, or a limit is exceeded.
    #[inline]
    fn expand_while(&mut self, traversal: usize, should_continue: impl Fn(&Traversals) -> bool) {
        while !self.state.traversals.is_finished(traversal)
            && should_continue(&self.state.traversals)
            && self.expand_next_node(traversal)
        {}
    }

    /// Follows every edge from the next node of the newest traversal. Returns false if a limit is exceeded.
    fn expand_next_node(&mut self, traversal: usize) -> bool {
        let super::ColdState { traversals, query_facts, .. } = &mut *self.state;
        let ((predicate, bound_index, start), (node, state)) =
            (traversals.keys[traversal], traversals.visited[traversals.expanded_count]);
        traversals.expanded_count += 1;
        let mut edge_count = 1;
        let edges = self
            .program
            .get_predicate(predicate)
            .path_automata
            .iter()
            .flat_map(|paths| &paths[bound_index]);
        for Transition {
            to,
            relation,
            fixed_columns: constants,
            source_column,
            target_column,
            ..
        } in edges.filter(|edge| edge.from == state)
        {
            let (column, to) = if start == WILDCARD {
                (*source_column, PathState::Reached)
            } else {
                (*target_column, *to)
            };
            for rows in [self.facts.get_relation(*relation), query_facts.get_relation(*relation)]
                .into_iter()
                .flatten()
            {
                let visit_row = |row: &[Term]| {
                    edge_count += 1;
                    if constants.iter().all(|&(index, expected)| row[index] == expected) {
                        traversals.visit_node((row[column], to));
                    }
                };
                if start == WILDCARD {
                    rows.iter_rows().for_each(visit_row)
                } else {
                    rows.iter_rows_with(*source_column, node).for_each(visit_row)
                }
            }
        }
        if start == WILDCARD {
            traversals.expanded_count = traversals.visited.len();
        }
        self.charge_steps(EDGE_STEPS * edge_count)
    }
}
