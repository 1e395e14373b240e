//! The coherent semantics: which instances apply, are undefeated and are accepted.
//!
//! Each [`Status`] of an instance is defined by a search among the instances that have another status.
//! Statuses are computed on demand. Those that depend on each other in a cycle are computed
//! together, by the alternating fixpoint of what definitely and what possibly applies.

use std::collections::VecDeque;

use optacc_compiler::program::id;
use optacc_runtime::Map;
use smallvec::{SmallVec, smallvec};

id! {
    /// A ground instance of a hypothesis.
    InstanceId
}

/// A property that an instance may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// Its conditions follow from instances that are accepted.
    DefinitelyApplies,
    /// Its conditions follow from instances that are possibly undefeated.
    PossiblyApplies,
    /// It definitely applies, and conflicts with no higher instances that are possibly undefeated.
    DefinitelyUndefeated,
    /// It possibly applies, and conflicts with no higher instances that are definitely undefeated.
    PossiblyUndefeated,
    /// It definitely applies, and conflicts with no higher or equal instances that are possibly undefeated.
    Accepted,
}

/// The relation to an instance that a consistent set of instances must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchTarget {
    /// The instance's conditions follow from it.
    Support,
    /// It contradicts the instance, and all its members rank higher.
    Overrule,
    /// It contradicts the instance, and none of its members ranks lower.
    Contest,
}

impl SearchTarget {
    /// Whether an instance of rank `member_rank` may support or attack one of rank `instance_rank`.
    pub fn allows_rank(self, member_rank: u32, instance_rank: u32) -> bool {
        match self {
            Self::Support => true,
            Self::Overrule => member_rank < instance_rank,
            Self::Contest => member_rank <= instance_rank,
        }
    }
}

impl Status {
    /// The prerequisite status of the instance, the target of the search, and the status of the set's members.
    fn get_definition(self) -> (Option<Self>, SearchTarget, Self) {
        match self {
            Self::DefinitelyApplies => (None, SearchTarget::Support, Self::Accepted),
            Self::PossiblyApplies => (None, SearchTarget::Support, Self::PossiblyUndefeated),
            Self::DefinitelyUndefeated => {
                (Some(Self::DefinitelyApplies), SearchTarget::Overrule, Self::PossiblyUndefeated)
            }
            Self::PossiblyUndefeated => {
                (Some(Self::PossiblyApplies), SearchTarget::Overrule, Self::DefinitelyUndefeated)
            }
            Self::Accepted => {
                (Some(Self::DefinitelyApplies), SearchTarget::Contest, Self::PossiblyUndefeated)
            }
        }
    }
}

/// A three-valued truth value. It is inconclusive, with a reason, if a search was incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TruthValue<D> {
    No,
    Inconclusive(D),
    Yes,
}

impl<D> std::ops::Not for TruthValue<D> {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Yes => Self::No,
            inconclusive => inconclusive,
        }
    }
}

/// The statuses that have been computed.
pub struct StatusTable<D>(SmallVec<[[Option<TruthValue<D>>; 5]; 16]>);

impl<D> Default for StatusTable<D> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<D: Copy> StatusTable<D> {
    pub fn get(&self, instance: InstanceId, status: Status) -> Option<TruthValue<D>> {
        self.0.get(instance.index())?[status as usize]
    }

    fn set(&mut self, (instance, status): Node, truth: Option<TruthValue<D>>) {
        if self.0.len() <= instance.index() {
            self.0.resize(instance.index() + 1, [None; 5]);
        }
        self.0[instance.index()][status as usize] = truth;
    }
}

/// The result of a search.
pub enum SearchResult<D> {
    /// Whether there is such a set.
    Known(TruthValue<D>),
    /// There is one if these instances have the status, which is not known yet.
    DependsOn(Instances),
}

pub type Instances = SmallVec<[InstanceId; 4]>;

/// Finds the sets of instances that support or contradict an instance.
pub trait ArgumentOracle {
    type IncompleteReason: Copy + Ord;
    type Error;

    fn statuses(&mut self) -> &mut StatusTable<Self::IncompleteReason>;

    /// Whether the instance has conditions at all.
    fn is_conditional(&self, instance: InstanceId) -> bool;

    /// Searches for a consistent set that satisfies `target`, and whose members all have `member_status`.
    fn find_set(
        &mut self,
        instance: InstanceId,
        target: SearchTarget,
        member_status: Status,
    ) -> Result<SearchResult<Self::IncompleteReason>, Self::Error>;

    /// Every instance that could be in such a set.
    fn find_neighbours(
        &mut self,
        instance: InstanceId,
        target: SearchTarget,
    ) -> Result<Vec<InstanceId>, Self::Error>;
}

type Node = (InstanceId, Status);

/// The truth value of a node, or the unresolved nodes that it depends on.
type Progress<D> = Result<TruthValue<D>, SmallVec<[Node; 4]>>;

/// A strongly connected component: the nodes of the path from `start` up to the next component.
struct Component {
    start: usize,
    pending: SmallVec<[Node; 4]>,
    /// A pair for each member and each node that it may depend on. Empty for a single node that is in no cycle.
    edges: Vec<(Node, Node)>,
}

/// Whether `instance` has `status`. This is Gabow's search for strongly connected components, with no
/// recursion, because a chain of priorities can be as long as the theory.
pub fn resolve_status<O: ArgumentOracle>(
    oracle: &mut O,
    instance: InstanceId,
    status: Status,
) -> Result<TruthValue<O::IncompleteReason>, O::Error> {
    let mut path = SearchPath::default();
    let mut components = SmallVec::<[Component; 6]>::new();
    let mut next = Some((instance, status));
    loop {
        if let Some(truth) = oracle.statuses().get(instance, status) {
            return Ok(truth);
        }
        match next.take().filter(|node| oracle.statuses().get(node.0, node.1).is_none()) {
            Some(node) if let Some(position) = path.find_position(node) => {
                merge_components(oracle, &path.nodes, &mut components, position)?
            }
            Some(node) => {
                components.push(Component {
                    start: path.nodes.len(),
                    pending: SmallVec::new(),
                    edges: Vec::new(),
                });
                path.push(node);
            }
            None => {}
        }
        let Some(component) = components.last_mut() else { continue };
        next = component.pending.pop();
        if next.is_some() {
            continue;
        }
        let progress = match path.nodes[component.start..] {
            [node] => evaluate_node(oracle, node)?
                .inspect(|&truth| oracle.statuses().set(node, Some(truth))),
            ref members => solve_fixpoint(oracle, members, &component.edges)?,
        };
        match progress {
            Err(dependencies) => component.pending = dependencies,
            Ok(truth) => {
                path.nodes.truncate(component.start);
                components.pop();
                // The set that a single node depends on has a false member, so its other members are irrelevant.
                if let Some(parent) = components
                    .last_mut()
                    .filter(|next| truth == TruthValue::No && next.edges.is_empty())
                {
                    parent.pending.clear();
                }
            }
        }
    }
}

/// The nodes whose truth values are being computed. A short path is searched without hashing.
#[derive(Default)]
struct SearchPath {
    nodes: SmallVec<[Node; SearchPath::LINEAR_SEARCH_LIMIT]>,
    /// It retains nodes that have left the path, but those are resolved and are not looked up again.
    positions: Option<Map<Node, usize>>,
}

impl SearchPath {
    const LINEAR_SEARCH_LIMIT: usize = 16;

    fn find_position(&self, node: Node) -> Option<usize> {
        let linear_match =
            self.nodes.iter().take(Self::LINEAR_SEARCH_LIMIT).position(|&other| other == node);
        linear_match.or_else(|| self.positions.as_ref()?.get(&node).copied())
    }

    fn push(&mut self, node: Node) {
        if self.nodes.len() >= Self::LINEAR_SEARCH_LIMIT {
            self.positions.get_or_insert_default().insert(node, self.nodes.len());
        }
        self.nodes.push(node);
    }
}

/// Merges the components from the node at `position` on. Every possible dependency of a member becomes pending.
fn merge_components<O: ArgumentOracle>(
    oracle: &mut O,
    path: &[Node],
    components: &mut SmallVec<[Component; 6]>,
    position: usize,
) -> Result<(), O::Error> {
    let mut merged = Component { start: path.len(), pending: SmallVec::new(), edges: Vec::new() };
    while merged.start > position
        && let Some(mut component) = components.pop()
    {
        if component.edges.is_empty() {
            let node @ (instance, status) = path[component.start];
            let (prerequisite, target, member_status) = status.get_definition();
            let dependencies = oracle
                .find_neighbours(instance, target)?
                .into_iter()
                .map(|other| (other, member_status));
            component.edges.extend(
                dependencies
                    .chain(prerequisite.map(|prerequisite| (instance, prerequisite)))
                    .map(|other| (node, other)),
            );
            component.pending = component.edges.iter().map(|edge| edge.1).collect();
        }
        if component.edges.len() < merged.edges.len() {
            std::mem::swap(&mut component.edges, &mut merged.edges);
            std::mem::swap(&mut component.pending, &mut merged.pending);
        }
        component.edges.append(&mut merged.edges);
        component.pending.append(&mut merged.pending);
        merged = component;
    }
    components.push(merged);
    Ok(())
}

/// Applies the definition of a status once.
fn evaluate_node<O: ArgumentOracle>(
    oracle: &mut O,
    (instance, status): Node,
) -> Result<Progress<O::IncompleteReason>, O::Error> {
    let (prerequisite, target, member_status) = status.get_definition();
    let applies = match prerequisite {
        None if !oracle.is_conditional(instance) => return Ok(Ok(TruthValue::Yes)),
        Some(prerequisite) if oracle.is_conditional(instance) => {
            match oracle.statuses().get(instance, prerequisite) {
                None => return Ok(Err(smallvec![(instance, prerequisite)])),
                Some(TruthValue::No) => return Ok(Ok(TruthValue::No)),
                Some(applies) => applies,
            }
        }
        _ => TruthValue::Yes,
    };
    Ok(match oracle.find_set(instance, target, member_status)? {
        SearchResult::DependsOn(dependencies) => {
            Err(dependencies.into_iter().map(|other| (other, member_status)).collect())
        }
        SearchResult::Known(truth) if target == SearchTarget::Support => Ok(truth),
        SearchResult::Known(truth) => Ok(applies.min(!truth)),
    })
}

/// The statuses that are computed together, with their initial truth values.
type Phase<D> = [(Status, Option<TruthValue<D>>)];

/// Resolves a component by alternating fixpoint. `PossiblyApplies` grows from the empty set while `DefinitelyApplies`
/// is held fixed, and then the reverse, until `DefinitelyApplies` stops growing.
///
/// The returned truth value is a placeholder: each member's value is stored in `oracle`.
fn solve_fixpoint<O: ArgumentOracle>(
    oracle: &mut O,
    members: &[Node],
    edges: &[(Node, Node)],
) -> Result<Progress<O::IncompleteReason>, O::Error> {
    use Status::{
        Accepted, DefinitelyApplies, DefinitelyUndefeated, PossiblyApplies, PossiblyUndefeated,
    };
    let phases: [&Phase<O::IncompleteReason>; 2] = [
        &[
            (PossiblyApplies, Some(TruthValue::No)),
            (PossiblyUndefeated, Some(TruthValue::No)),
            (DefinitelyUndefeated, Some(TruthValue::Yes)),
        ],
        &[
            (DefinitelyApplies, None),
            (DefinitelyUndefeated, Some(TruthValue::No)),
            (Accepted, Some(TruthValue::No)),
            (PossiblyUndefeated, Some(TruthValue::Yes)),
        ],
    ];
    let mut dependents = Map::<Node, Vec<Node>>::default();
    edges.iter().for_each(|&(node, other)| dependents.entry(other).or_default().push(node));
    members.iter().for_each(|&node| oracle.statuses().set(node, Some(TruthValue::No)));
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for phase in phases {
            let get_initial_truth =
                |node: &Node| phase.iter().find(|entry| entry.0 == node.1).map(|entry| entry.1);
            let mut queue = VecDeque::from_iter(
                members.iter().rev().copied().filter(|node| get_initial_truth(node).is_some()),
            );
            let mut queued = optacc_runtime::Set::from_iter(queue.iter().copied());
            for (&node, truth) in
                queue.iter().filter_map(|node| Some((node, get_initial_truth(node)??)))
            {
                oracle.statuses().set(node, Some(truth));
            }
            while let Some(node) = queue.pop_front() {
                queued.remove(&node);
                let truth = match evaluate_node(oracle, node)? {
                    Ok(truth) => truth,
                    dependencies => {
                        members.iter().for_each(|&node| oracle.statuses().set(node, None));
                        return Ok(dependencies);
                    }
                };
                let previous = oracle.statuses().get(node.0, node.1);
                // `DefinitelyApplies` is kept between rounds, although its support is recomputed.
                let truth = previous
                    .filter(|_| node.1 == DefinitelyApplies)
                    .map_or(truth, |previous| previous.max(truth));
                if previous.is_some_and(|previous| {
                    std::mem::discriminant(&previous) != std::mem::discriminant(&truth)
                }) {
                    oracle.statuses().set(node, Some(truth));
                    has_grown |= node.1 == DefinitelyApplies;
                    let affected = dependents.get(&node).into_iter().flatten().copied();
                    queue.extend(affected.filter(|other| {
                        get_initial_truth(other).is_some() && queued.insert(*other)
                    }));
                }
            }
        }
    }
    Ok(Ok(TruthValue::Yes))
}
