//! Random changes to the input, towards the constants and the boundaries that a formula depends on.

use optacc_runtime::{Function, OrderedSet, Set, Type, Value};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::Search;
use super::assignment::{clamp_value, get_default_value};
use super::texts::generate_matching_texts;
use crate::symbolic::graph::{Formula, Graph, InputId, Lit, Node, NodeId, TRUE, from_number};

/// A mutation makes a list up to this long.
const MAX_MUTATED_LENGTH: i64 = 40;

/// The tests and the constants that a formula depends on.
#[derive(Default)]
pub struct Vocabulary {
    atoms: Vec<Lit>,
    numbers: Vec<Value>,
    temporals: Vec<Value>,
    texts: Vec<Value>,
}

impl Vocabulary {
    pub fn new(graph: &Graph, goal: Lit) -> Self {
        let (mut vocabulary, mut constants) = (Self::default(), OrderedSet::default());
        let (mut literals, mut nodes) = (vec![goal], Vec::new());
        let (mut visited_atoms, mut visited_nodes) = (Set::default(), Set::default());
        let get_hints = |key| graph.hints.get(key).into_iter().flatten().cloned();
        while !literals.is_empty() || !nodes.is_empty() {
            if let Some(literal) =
                literals.pop().filter(|literal| visited_atoms.insert(literal.atom()))
            {
                let formula = graph.get_formula(literal);
                match formula {
                    Formula::And(_) => {}
                    Formula::Unknown(key, _) => constants.extend(get_hints(key)),
                    _ => vocabulary.atoms.push(literal),
                }
                match *formula {
                    Formula::AtLeast(node, bound) => {
                        constants.extend(from_number(bound.number, graph.get_type(node)))
                    }
                    Formula::TextTest(_, _, operand) => constants.extend(
                        graph.as_constant(operand).into_iter().flat_map(generate_matching_texts),
                    ),
                    _ => {}
                }
                let (operands, conjuncts) = formula.list_parts();
                nodes.extend(operands);
                literals.extend(conjuncts);
            }
            if let Some(node) = nodes
                .pop()
                .filter(|&node| visited_nodes.insert(node))
                .map(|node| graph.get_node(node))
            {
                match node {
                    Node::Constant(value) => _ = constants.insert(value.clone()),
                    Node::Opaque(key) => constants.extend(get_hints(key)),
                    Node::Lookup(table, _) => constants.extend(
                        graph
                            .get_table(*table)
                            .rows
                            .iter()
                            .flat_map(|row| row.keys.iter().cloned()),
                    ),
                    _ => {}
                }
                let (operands, guards) = node.list_parts();
                nodes.extend(operands);
                literals.extend(guards);
            }
        }
        for constant in constants {
            match constant.infer_type() {
                Some(Type::Integer | Type::Decimal) => vocabulary.numbers.push(constant),
                Some(Type::Date | Type::Timestamp) => vocabulary.temporals.push(constant),
                Some(_) => vocabulary.texts.push(constant),
                None => {}
            }
        }
        vocabulary
    }
}

impl Search<'_> {
    /// Changes a few parts of the input, or all of them, or moves it across the boundary of one test.
    pub fn mutate(&mut self, vocabulary: &Vocabulary) {
        self.start_repair();
        match (self.state.rng.random_range(0..8), vocabulary.atoms.choose(&mut self.state.rng)) {
            (0 | 1, _) => self.randomise_part(InputId::default(), vocabulary),
            (2..=4, Some(&atom)) => {
                let holds = self.evaluate_literal(atom).unwrap_or(false);
                self.repair(&[atom.with_sign(!holds)]);
            }
            _ => {
                for _ in 0..self.state.rng.random_range(1..4) {
                    let part = self.choose_part();
                    self.randomise_part(part, vocabulary);
                }
            }
        }
    }

    /// A random part within one that the input has.
    fn choose_part(&mut self) -> InputId {
        let mut part = InputId::default();
        loop {
            let children = match self.graph.inputs[part].length {
                Some(_) if self.state.rng.random_bool(0.3) => return part,
                Some(_) => {
                    self.assignment.list_children(self.graph, part).into_iter().flatten().collect()
                }
                None => self.graph.inputs[part].children.clone(),
            };
            match children.choose(&mut self.state.rng) {
                Some(&child)
                    if self.graph.inputs[child].is_present == TRUE
                        || self.graph.inputs[part].length.is_some()
                        || self.state.rng.random_bool(0.6) =>
                {
                    part = child
                }
                child => return child.copied().unwrap_or(part),
            }
        }
    }

    fn randomise_part(&mut self, id: InputId, vocabulary: &Vocabulary) {
        let (graph, part) = (self.graph, &self.graph.inputs[id]);
        if matches!(graph.get_formula(part.is_present), Formula::IsPresent(_))
            && self.assignment.present_fields.contains(&id) != self.state.rng.random_bool(0.8)
        {
            self.toggle_presence(id);
        }
        if let Some(length) = part.length {
            let counts = vocabulary
                .numbers
                .choose(&mut self.state.rng)
                .and_then(Value::as_i64)
                .filter(|count| (0..MAX_MUTATED_LENGTH).contains(count));
            let counts = Vec::from_iter(
                counts
                    .into_iter()
                    .flat_map(|count| [count, count + 1])
                    .chain([0, 1, 1, 1, 2, 2, 3, 4]),
            );
            let count = counts.choose(&mut self.state.rng).copied().unwrap_or(0);
            self.set_value(length, count.into());
            let items = OrderedSet::from_iter(
                self.assignment.list_children(graph, id).into_iter().flatten(),
            );
            items.into_iter().for_each(|item| self.randomise_part(item, vocabulary));
        } else if part.children.is_empty() && part.as_record().is_none() {
            let value = self
                .generate_value(part.node, vocabulary)
                .unwrap_or_else(|| get_default_value(part.get_type(), None));
            let value = clamp_value(value, part.range.as_deref());
            if self.is_allowed(part.node, &value) {
                self.set_value(part.node, value);
            }
        } else {
            part.children.iter().for_each(|&child| self.randomise_part(child, vocabulary));
        }
    }

    fn generate_value(&mut self, node: NodeId, vocabulary: &Vocabulary) -> Option<Value> {
        let (value_type, current) =
            (self.get_value_type(node).cloned(), self.assignment.get_value(self.graph, node));
        let rng = &mut self.state.rng;
        let [hint, other_hint] =
            [1, 2].map(|default| vocabulary.numbers.choose(rng).cloned().unwrap_or(default.into()));
        let magnitude = 10_i64.pow(rng.random_range(0..7));
        let number = match rng.random_range(0..10) {
            0 | 1 => Some(rng.random_range(-1..6).into()),
            2 => Some(hint),
            3 => hint.apply(Function::Add, &rng.random_range(-1..=1).into()),
            4 => hint.apply(*[Function::Add, Function::Multiply].choose(rng)?, &other_hint),
            5 => hint.apply(
                Function::Multiply,
                &Value::from(rng.random_range(1..40)).apply(Function::Divide, &10.into())?,
            ),
            6 => Value::from(rng.random_range(-100..10_000)).apply(Function::Divide, &100.into()),
            7 => Some(rng.random_range(0..=10 * magnitude).into()),
            _ => Some((rng.random_range(1..10) * magnitude).into()),
        }?;
        let whole_number = number.apply(Function::Floor, &0.into())?;
        match &value_type {
            Some(known) if let Some(choices) = known.choices() => {
                Some(choices.choose(rng)?.as_str().into())
            }
            Some(Type::Integer) => Some(whole_number),
            Some(temporal @ (Type::Date | Type::Timestamp)) => {
                let start = vocabulary
                    .temporals
                    .choose(rng)
                    .filter(|_| rng.random())
                    .cloned()
                    .unwrap_or(current);
                let (conversion, unit) = if *temporal == Type::Date {
                    (Function::Date, 1)
                } else {
                    (Function::Timestamp, *[1, 3600, 86_400].choose(rng)?)
                };
                let offset = Value::from(whole_number.as_i64()? % 30_000 * unit);
                start
                    .apply(conversion, &0.into())?
                    .apply(*[Function::Add, Function::Subtract].choose(rng)?, &offset)
            }
            Some(Type::Text) if rng.random_bool(0.15) => Some(number.to_string().into()),
            Some(Type::Text) | None
                if value_type.is_some() || !vocabulary.texts.is_empty() && rng.random() =>
            {
                let count = *[0, 1, 1, 1, 2, 3].choose(rng)?;
                let words =
                    Vec::from_iter(vocabulary.texts.sample(rng, count).filter_map(Value::as_str));
                (!words.is_empty()).then(|| words.join(" ").into())
            }
            _ => Some(number),
        }
    }
}
