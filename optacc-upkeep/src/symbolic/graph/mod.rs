//! A graph of formulas and terms over the input. It is hash-consed, so the parts that two versions of a theory share
//! are one node, and need no proof.

mod cases;
mod comparison;
mod inputs;
mod linear;
mod tables;

use std::hash::{DefaultHasher, Hash, Hasher};

use optacc_runtime::{Function, Map, Number, OrderedSet, Set, Test, Type, Value, id};

pub use comparison::{Bound, from_number, to_number};
pub use inputs::{InputId, Inputs, MAX_LIST_LENGTH, Step};
pub use linear::Interval;
pub use linear::divide_exactly;
pub use optacc_core::view::Literal as Lit;
pub use tables::{LookupRow, LookupTable, TableId};

id! {
    /// A term of the [`Graph`].
    NodeId
}

/// A recursion over the graph gives up at this depth, so that it cannot overflow the stack.
pub const MAX_RECURSION_DEPTH: usize = 1500;

pub const TRUE: Lit = Lit(0);
pub const FALSE: Lit = Lit(1);

/// What the atom of a literal stands for. A test of a term that has no value may have either result.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Formula {
    /// A conjunction. The empty one is [`TRUE`].
    And(Box<[Lit]>),
    /// An optional field is in the input.
    IsPresent(InputId),
    /// A number, a date or a timestamp is at or above the bound.
    AtLeast(NodeId, Bound),
    /// Two terms are equal. A constant among them is the second, and is not a number.
    Equal(NodeId, NodeId),
    /// A search in a text, or `<` between two texts.
    TextTest(Test, NodeId, NodeId),
    /// A lookup or a partial function has a result.
    IsDefined(NodeId),
    /// A condition that is not modelled, by its key. A search assumes the value, if there is one.
    Unknown(u64, Option<bool>),
    /// Always true. It keeps apart the formulas whose keys differ.
    Marker(u64),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(Value),
    Input(InputId),
    /// The length of a list in the input.
    Length(InputId),
    /// A built-in. One that takes one argument ignores the second.
    Apply(Function, [NodeId; 2]),
    /// `extract`, with the text, the pattern and the template.
    Extract([NodeId; 3]),
    /// A linear combination, in which a date counts as days and a timestamp as seconds.
    Sum(Box<[(NodeId, Number)]>),
    /// The term whose guard holds. At most one does.
    Cases(Box<[(Lit, NodeId)]>),
    /// The cell of the row that has these keys.
    Lookup(TableId, Box<[NodeId]>),
    /// An aggregate of the items of a list after its first [`MAX_LIST_LENGTH`]. A generic item stands for each of them.
    Tail {
        combine: Function,
        generic_item: InputId,
        filter: Lit,
        item: NodeId,
    },
    /// A term that is not modelled, by its key.
    Opaque(u64),
}

#[derive(Clone, Copy, Default)]
pub struct Depths {
    /// The length of the longest path to the input.
    pub path_length: usize,
    /// An upper bound on the generic depth of the parts of the input that it depends on.
    pub generic: usize,
}

pub struct Graph {
    pub inputs: Inputs,
    /// By the key of an unknown condition or an opaque term, the values that its source text mentions.
    pub hints: Map<u64, Vec<Value>>,
    formulas: OrderedSet<Formula>,
    formula_depths: Vec<Depths>,
    nodes: OrderedSet<Node>,
    /// For each node, its type if that is known, and its depths.
    node_details: Vec<(Option<Type>, Depths)>,
    tables: OrderedSet<LookupTable>,
    intervals: Map<NodeId, Interval>,
}

pub fn compute_hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Node {
    /// The terms and the literals that it is computed from.
    pub fn list_parts(&self) -> (Vec<NodeId>, Vec<Lit>) {
        match self {
            Self::Constant(_) | Self::Input(_) | Self::Length(_) | Self::Opaque(_) => {
                Default::default()
            }
            Self::Apply(_, operands) => (operands.to_vec(), Vec::new()),
            Self::Extract(operands) => (operands.to_vec(), Vec::new()),
            Self::Lookup(_, keys) => (keys.to_vec(), Vec::new()),
            Self::Sum(addends) => (addends.iter().map(|addend| addend.0).collect(), Vec::new()),
            Self::Cases(cases) => cases.iter().map(|&(guard, node)| (node, guard)).unzip(),
            Self::Tail { filter, item, .. } => (vec![*item], vec![*filter]),
        }
    }
}

impl Formula {
    /// The terms that it tests, and its conjuncts.
    pub fn list_parts(&self) -> (Vec<NodeId>, &[Lit]) {
        match *self {
            Self::And(ref conjuncts) => (Vec::new(), conjuncts),
            Self::AtLeast(node, _) | Self::IsDefined(node) => (vec![node], &[]),
            Self::Equal(left, right) | Self::TextTest(_, left, right) => (vec![left, right], &[]),
            Self::IsPresent(_) | Self::Unknown(..) | Self::Marker(_) => (Vec::new(), &[]),
        }
    }
}

impl Graph {
    pub fn new(inputs: Inputs) -> Self {
        let mut graph = Self {
            inputs,
            hints: Map::default(),
            formulas: OrderedSet::default(),
            formula_depths: Vec::new(),
            nodes: OrderedSet::default(),
            node_details: Vec::new(),
            tables: OrderedSet::default(),
            intervals: Map::default(),
        };
        graph.add_formula(Formula::And(Box::default()));
        graph.add_declared_inputs();
        graph
    }

    pub fn get_formula(&self, literal: Lit) -> &Formula {
        &self.formulas[literal.atom()]
    }

    pub fn formulas(&self) -> &OrderedSet<Formula> {
        &self.formulas
    }

    pub fn get_node(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }

    pub fn nodes(&self) -> &OrderedSet<Node> {
        &self.nodes
    }

    /// `None` if the type is not known.
    pub fn get_type(&self, node: NodeId) -> Option<&Type> {
        self.node_details[node].0.as_ref()
    }

    pub fn get_depths(&self, node: NodeId) -> Depths {
        self.node_details[node].1
    }

    pub fn as_constant(&self, node: NodeId) -> Option<&Value> {
        if let Node::Constant(value) = self.get_node(node) { Some(value) } else { None }
    }

    pub fn as_input(&self, node: NodeId) -> Option<InputId> {
        if let Node::Input(input) = *self.get_node(node) { Some(input) } else { None }
    }

    fn combine_depths(&self, nodes: &[NodeId], literals: &[Lit]) -> Depths {
        let literal_depths = literals.iter().map(|literal| self.formula_depths[literal.atom()]);
        nodes.iter().map(|&node| self.get_depths(node)).chain(literal_depths).fold(
            Depths::default(),
            |depths, part| Depths {
                path_length: depths.path_length.max(part.path_length + 1),
                generic: depths.generic.max(part.generic),
            },
        )
    }

    pub fn add_formula(&mut self, formula: Formula) -> Lit {
        let (index, is_new) = self.formulas.insert_full(formula);
        if is_new {
            let (nodes, literals) = self.formulas[index].list_parts();
            let depths = self.combine_depths(&nodes, literals);
            let generic = match self.formulas[index] {
                Formula::IsPresent(input) => self.inputs[input].generic_depth,
                Formula::Unknown(..) => usize::MAX,
                _ => depths.generic,
            };
            self.formula_depths.push(Depths { generic, ..depths });
        }
        Lit::new(index)
    }

    pub fn add_node(&mut self, node: Node, value_type: Option<Type>) -> NodeId {
        let (index, is_new) = self.nodes.insert_full(node);
        if is_new {
            let (nodes, literals) = self.nodes[index].list_parts();
            let depths = self.combine_depths(&nodes, &literals);
            let generic = match self.nodes[index] {
                Node::Input(input) | Node::Length(input) => self.inputs[input].generic_depth,
                Node::Tail { generic_item, .. } => self.inputs[generic_item].generic_depth - 1,
                Node::Opaque(_) => usize::MAX,
                _ => depths.generic,
            };
            self.node_details.push((value_type, Depths { generic, ..depths }));
        }
        NodeId::new(index)
    }

    pub fn add_constant(&mut self, value: impl Into<Value>) -> NodeId {
        let value = value.into();
        let value_type = value.infer_type();
        self.add_node(Node::Constant(value), value_type)
    }

    pub fn add_unknown(&mut self, key: impl Hash, assumed_value: Option<bool>) -> Lit {
        self.add_formula(Formula::Unknown(compute_hash(key), assumed_value))
    }

    pub fn add_and(&mut self, literals: impl IntoIterator<Item = Lit>) -> Lit {
        let mut conjuncts = Vec::from_iter(literals.into_iter().filter(|&literal| literal != TRUE));
        conjuncts.sort_unstable();
        conjuncts.dedup();
        match conjuncts[..] {
            [] => TRUE,
            [only] => only,
            [FALSE, ..] => FALSE,
            _ if conjuncts.windows(2).any(|pair| pair[0] == !pair[1]) => FALSE,
            _ => self.add_formula(Formula::And(conjuncts.into())),
        }
    }

    /// The operands of nested conjunctions, or `literal` alone if it is not one.
    pub fn list_conjuncts(&self, literal: Lit) -> Vec<Lit> {
        let (mut conjuncts, mut stack, mut visited) = (Vec::new(), vec![literal], Set::default());
        while let Some(literal) = stack.pop() {
            match self.get_formula(literal) {
                _ if !visited.insert(literal) => {}
                Formula::And(parts) if literal.is_positive() => stack.extend(parts.iter().rev()),
                _ => conjuncts.push(literal),
            }
        }
        conjuncts
    }

    pub fn add_or(&mut self, literals: impl IntoIterator<Item = Lit>) -> Lit {
        !self.add_and(literals.into_iter().map(|literal| !literal))
    }

    pub fn add_xor(&mut self, left: Lit, right: Lit) -> Lit {
        let cases = [self.add_and([left, !right]), self.add_and([!left, right])];
        self.add_or(cases)
    }

    /// Applies a built-in, and folds it if its operands are constants.
    pub fn add_application(&mut self, function: Function, left: NodeId, right: NodeId) -> NodeId {
        let constants = self.as_constant(left).zip(self.as_constant(right));
        if let Some(result) = constants.and_then(|(left, right)| left.apply(function, right)) {
            return self.add_constant(result);
        }
        let [left_type, right_type] = [left, right].map(|operand| self.get_type(operand));
        let value_type = match (function, left_type, right_type) {
            (Function::Length | Function::Floor | Function::Ceil | Function::YearsBetween, ..)
            | (Function::Subtract, Some(Type::Date), Some(Type::Date)) => Some(Type::Integer),
            (Function::Round, ..) if self.as_constant(right) == Some(&0.into()) => {
                Some(Type::Integer)
            }
            (Function::Number | Function::Divide | Function::Pow, ..)
            | (Function::Subtract, Some(Type::Timestamp), Some(Type::Timestamp)) => {
                Some(Type::Decimal)
            }
            (Function::Date | Function::StartOfMonth | Function::WithDay, ..) => Some(Type::Date),
            (Function::Timestamp, ..) => Some(Type::Timestamp),
            _ if function.takes_date() => Some(Type::Integer),
            _ if function.takes_text() => Some(Type::Text),
            (
                Function::AddMonths | Function::InZone | Function::Abs | Function::Round,
                first,
                _,
            ) => first.cloned(),
            (
                Function::Add | Function::Subtract,
                Some(temporal @ (Type::Date | Type::Timestamp)),
                Some(Type::Integer),
            )
            | (
                Function::Add,
                Some(Type::Integer),
                Some(temporal @ (Type::Date | Type::Timestamp)),
            ) => Some(temporal.clone()),
            _ => self.find_common_type([left, right]),
        };
        self.add_node(Node::Apply(function, [left, right]), value_type)
    }

    /// The type that holds the values of all the `nodes`, if one is known.
    pub fn find_common_type(&self, nodes: impl IntoIterator<Item = NodeId>) -> Option<Type> {
        let mut types = nodes.into_iter().map(|node| self.get_type(node));
        let first = types.next()??.clone();
        types.try_fold(first, |common, other| match other? {
            other if *other == common => Some(common),
            other => Some(common.widest_type()).filter(|widest| *widest == other.widest_type()),
        })
    }
}

/// A disjunction that grows. Each prefix is a formula of logarithmic depth.
#[derive(Clone, Default)]
pub struct GrowingDisjunction {
    /// Each is the disjunction of this many of the literals.
    parts: Vec<(Lit, usize)>,
}

impl GrowingDisjunction {
    pub fn push(&mut self, literal: Lit, graph: &mut Graph) {
        let mut part = (literal, 1);
        while let Some((earlier, count)) = self.parts.pop_if(|last| last.1 == part.1) {
            part = (graph.add_or([earlier, part.0]), 2 * count);
        }
        self.parts.push(part);
    }

    pub fn to_literal(&self, graph: &mut Graph) -> Lit {
        graph.add_or(self.parts.iter().map(|part| part.0))
    }
}
