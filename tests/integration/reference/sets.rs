//! Sets of truth assignments as binary decision diagrams (BDDs), which scale to dozens of atoms.

use std::cell::RefCell;
use std::collections::HashMap;

/// A hash-consed BDD handle: equal sets have equal IDs. Valid only on the thread that created it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Models(usize);

/// A BDD node: the atom, the models in which it is false, and the models in which it is true.
type Node = (usize, Models, Models);

#[derive(Default)]
struct BddStore {
    nodes: Vec<Node>,
    unique_table: HashMap<Node, Models>,
    cache: HashMap<[Models; 3], Models>,
}

thread_local! {
    static BDD_STORE: RefCell<BddStore> = RefCell::default();
}

impl BddStore {
    fn intern_node(&mut self, node: Node) -> Models {
        if node.1 == node.2 {
            return node.1;
        }
        *self.unique_table.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Models(self.nodes.len() + 1)
        })
    }

    fn if_then_else(&mut self, operands @ [condition, then, otherwise]: [Models; 3]) -> Models {
        match condition {
            Models::ALL => return then,
            Models::NONE => return otherwise,
            _ if then == otherwise => return then,
            _ if let Some(&cached) = self.cache.get(&operands) => return cached,
            _ => {}
        }
        let nodes = operands.map(|operand| {
            operand
                .0
                .checked_sub(2)
                .map_or((usize::MAX, operand, operand), |index| self.nodes[index])
        });
        let atom = nodes.iter().map(|node| node.0).min().unwrap();
        let compute_cofactors = |select_child: fn(Node) -> Models| {
            std::array::from_fn(|index| {
                if nodes[index].0 == atom { select_child(nodes[index]) } else { operands[index] }
            })
        };
        let node = (
            atom,
            self.if_then_else(compute_cofactors(|node| node.1)),
            self.if_then_else(compute_cofactors(|node| node.2)),
        );
        let result = self.intern_node(node);
        self.cache.insert(operands, result);
        result
    }
}

impl Models {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(1);

    /// Frees this thread's BDD nodes, which invalidates every `Models` that it has created.
    pub fn clear_store() {
        BDD_STORE.take();
    }

    pub fn from_atom(atom_index: usize) -> Self {
        BDD_STORE.with_borrow_mut(|store| store.intern_node((atom_index, Self::NONE, Self::ALL)))
    }

    /// Returns the models of `then` where `self` holds, and of `otherwise` where it does not.
    pub fn if_then_else(self, then: Self, otherwise: Self) -> Self {
        BDD_STORE.with_borrow_mut(|store| store.if_then_else([self, then, otherwise]))
    }

    pub fn and(self, other: Self) -> Self {
        self.if_then_else(other, Self::NONE)
    }

    pub fn not(self) -> Self {
        self.if_then_else(Self::NONE, Self::ALL)
    }

    pub fn intersects(self, other: Self) -> bool {
        self.and(other) != Self::NONE
    }

    pub fn entails(self, other: Self) -> bool {
        self.if_then_else(other, Self::ALL) == Self::ALL
    }

    pub fn intersect_all(sets: impl IntoIterator<Item = Self>) -> Self {
        sets.into_iter().fold(Self::ALL, Self::and)
    }
}
