//! The parts of the input: its fields, and the items of its lists.
//!
//! The first [`MAX_LIST_LENGTH`] items of a list are parts of their own. Any further items are its *tail*. A *generic*
//! item stands for each item of the tail, and an aggregate of the tail is a term whose value is unconstrained.

use optacc_core::view::{Field, TheoryView};
use optacc_core::{Result, Theory};
use optacc_runtime::{Map, OrderedMap, Type, ValueRange, id};

use super::{Bound, Formula, Graph, Lit, Node, NodeId, TRUE};

/// The number of items of each list about which the reasoning is exact.
pub const MAX_LIST_LENGTH: usize = 4;
/// The declared parts of the input are created in advance, up to this number, so that a search can vary them all.
const MAX_ADVANCE_PARTS: usize = 2000;

id! {
    /// A part of the input. The default is the input itself.
    InputId
}

/// How a part is reached from the one that holds it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Step {
    Field(String),
    Item(usize),
    /// The generic item for an iteration that is within this many iterations over other tails.
    Generic(usize),
}

pub struct InputPart {
    /// `None` for the input itself.
    pub parent: Option<(InputId, Step)>,
    pub children: Vec<InputId>,
    pub declared_type: Option<Type>,
    /// For an undeclared part, the type that its uses suggest.
    pub inferred_type: Option<Type>,
    pub range: Option<Box<ValueRange>>,
    /// It is in its parent, if that exists.
    pub is_present: Lit,
    pub node: NodeId,
    /// Set if it is a list.
    pub length: Option<NodeId>,
    /// The number of iterations over tails that it depends on.
    pub generic_depth: usize,
}

pub struct Inputs {
    /// The input's record, if the theory declares one.
    pub record: Option<String>,
    /// The fields of each record. If two versions differ, the first takes precedence, except that their ranges are
    /// intersected.
    records: Map<String, OrderedMap<String, Field>>,
    parts: Vec<InputPart>,
    ids: Map<(InputId, Step), InputId>,
}

impl std::ops::Index<InputId> for Inputs {
    type Output = InputPart;

    fn index(&self, id: InputId) -> &InputPart {
        &self.parts[id]
    }
}

impl InputPart {
    pub fn get_type(&self) -> Option<&Type> {
        self.declared_type.as_ref().or(self.inferred_type.as_ref())
    }

    /// The name of its record, if it is declared as one.
    pub fn as_record(&self) -> Option<&str> {
        if let Some(Type::Record(name)) = &self.declared_type { Some(name) } else { None }
    }
}

impl Inputs {
    pub fn new(theories: &[&Theory]) -> Result<Self> {
        let mut inputs =
            Self { record: None, records: Map::default(), parts: Vec::new(), ids: Map::default() };
        for &theory in theories {
            inputs.record =
                inputs.record.or(TheoryView(theory).find_input_record()?.map(str::to_owned));
            for field in &TheoryView(theory).schema().inputs {
                let record =
                    inputs.records.entry(field.record.as_deref().unwrap_or_default().to_owned());
                let merged =
                    record.or_default().entry(field.name.to_string()).or_insert(field.clone());
                if let Some(range) = &field.range
                    && merged.value_type.widest_type() == field.value_type.widest_type()
                {
                    merged.range = Some(Box::new(intersect_ranges(
                        merged.range.as_ref().unwrap_or(range),
                        range,
                    )));
                }
            }
        }
        Ok(inputs)
    }

    pub fn iter_fields(&self, record: &str) -> impl Iterator<Item = &Field> {
        self.records.get(record).into_iter().flat_map(OrderedMap::values)
    }

    pub fn find_child(&self, parent: InputId, step: Step) -> Option<InputId> {
        self.ids.get(&(parent, step)).copied()
    }

    /// `id`, and then each part that holds it.
    pub fn iter_ancestors(&self, id: InputId) -> impl Iterator<Item = InputId> {
        std::iter::successors(Some(id), |&id| Some(self[id].parent.as_ref()?.0))
    }

    /// The length of the list that holds `item`.
    pub fn find_list_length(&self, item: InputId) -> Option<NodeId> {
        self[self[item].parent.as_ref()?.0].length
    }

    /// The path to `id`, such as `drivers[0]`. It is empty for the input itself.
    pub fn format_path(&self, id: InputId) -> String {
        let Some((parent, step)) = &self[id].parent else { return String::new() };
        match (self.format_path(*parent), step) {
            (path, Step::Field(name)) if path.is_empty() => name.clone(),
            (path, Step::Field(name)) => format!("{path}.{name}"),
            (path, Step::Item(index)) => format!("{path}[{index}]"),
            (path, Step::Generic(_)) => format!("{path}[{MAX_LIST_LENGTH}]"),
        }
    }
}

impl Graph {
    pub(super) fn add_declared_inputs(&mut self) {
        let root_type = self.inputs.record.as_deref().map(|name| Type::Record(name.into()));
        self.add_part(None, root_type, None, false);
        let mut next = 0;
        while next < self.inputs.parts.len() && self.inputs.parts.len() < MAX_ADVANCE_PARTS {
            let id = InputId::new(next);
            match self.inputs[id].declared_type.clone() {
                Some(Type::Record(record))
                    if self.inputs.iter_ancestors(id).nth(4 * MAX_LIST_LENGTH).is_none() =>
                {
                    let names = Vec::from_iter(
                        self.inputs.iter_fields(&record).map(|field| field.name.clone()),
                    );
                    names.iter().for_each(|name| _ = self.add_field(id, name));
                }
                Some(Type::List(_)) => {
                    (0..MAX_LIST_LENGTH).for_each(|index| _ = self.add_item(id, Step::Item(index)))
                }
                _ => {}
            }
            next += 1;
        }
    }

    fn add_part(
        &mut self,
        parent: Option<(InputId, Step)>,
        declared_type: Option<Type>,
        range: Option<Box<ValueRange>>,
        is_optional: bool,
    ) -> InputId {
        let (id, mut generic_depth, mut is_present) =
            (InputId::new(self.inputs.parts.len()), 0, TRUE);
        if let Some((parent, step)) = &parent {
            self.inputs.parts[*parent].children.push(id);
            self.inputs.ids.insert((*parent, step.clone()), id);
            generic_depth = self.inputs[*parent].generic_depth;
            match *step {
                Step::Item(index) => is_present = self.add_length_test(*parent, index + 1),
                Step::Generic(outer_count) => generic_depth = generic_depth.max(outer_count) + 1,
                Step::Field(_) => {}
            }
        }
        self.inputs.parts.push(InputPart {
            parent,
            children: Vec::new(),
            declared_type: declared_type.clone(),
            inferred_type: None,
            range,
            is_present,
            node: NodeId::default(),
            length: None,
            generic_depth,
        });
        if matches!(declared_type, Some(Type::List(_))) {
            self.add_length(id);
        }
        self.inputs.parts[id].node = self.add_node(Node::Input(id), declared_type);
        if is_optional {
            self.inputs.parts[id].is_present = self.add_formula(Formula::IsPresent(id));
        }
        id
    }

    /// `None` if `owner` is declared, and has no field `name`.
    pub fn add_field(&mut self, owner: InputId, name: &str) -> Option<InputId> {
        let step = Step::Field(name.to_owned());
        if let Some(existing) = self.inputs.find_child(owner, step.clone()) {
            return Some(existing);
        }
        let (declared_type, range, is_optional) = match self.inputs[owner].declared_type {
            None => (None, None, true),
            Some(_) => {
                let field = self.inputs.records.get(self.inputs[owner].as_record()?)?.get(name)?;
                (Some(field.value_type.clone()), field.range.clone(), field.is_optional)
            }
        };
        Some(self.add_part(Some((owner, step)), declared_type, range, is_optional))
    }

    pub fn add_item(&mut self, list: InputId, step: Step) -> InputId {
        self.inputs.find_child(list, step.clone()).unwrap_or_else(|| {
            let item_type = self.inputs[list]
                .declared_type
                .as_ref()
                .map(|list_type| list_type.item_type().clone());
            self.add_length(list);
            self.add_part(Some((list, step)), item_type, None, false)
        })
    }

    pub fn add_length(&mut self, list: InputId) -> NodeId {
        let length = self.add_node(Node::Length(list), Some(Type::Integer));
        *self.inputs.parts[list].length.insert(length)
    }

    /// The test that `list` has at least `count` items.
    pub fn add_length_test(&mut self, list: InputId, count: usize) -> Lit {
        let length = self.add_length(list);
        self.add_formula(Formula::AtLeast(length, Bound::inclusive((count as i64).into())))
    }

    /// The test that the list of `generic_item` has a tail.
    pub fn add_tail_test(&mut self, generic_item: InputId) -> Lit {
        let list =
            self.inputs[generic_item].parent.as_ref().map_or(generic_item, |parent| parent.0);
        self.add_length_test(list, MAX_LIST_LENGTH + 1)
    }

    /// For each list that the graph reads, the test that it has a tail.
    pub fn list_tail_tests(&mut self) -> Vec<Lit> {
        let lists =
            InputId::all(self.inputs.parts.len()).filter(|&id| self.inputs[id].length.is_some());
        Vec::from_iter(lists)
            .into_iter()
            .map(|list| self.add_length_test(list, MAX_LIST_LENGTH + 1))
            .collect()
    }

    /// The test that the input has the part `id`.
    pub fn add_existence_test(&mut self, id: InputId) -> Lit {
        let literals =
            Vec::from_iter(self.inputs.iter_ancestors(id).map(|part| self.inputs[part].is_present));
        self.add_and(literals)
    }

    /// Records that examples must give `node` this type, if it is an undeclared input.
    pub fn infer_input_type(&mut self, node: NodeId, value_type: Option<Type>) {
        if let Some(input) = self.as_input(node) {
            let inferred_type = &mut self.inputs.parts[input].inferred_type;
            *inferred_type = inferred_type.take().or(value_type);
        }
    }
}

/// The range of the values that are in both `left` and `right`.
fn intersect_ranges(left: &ValueRange, right: &ValueRange) -> ValueRange {
    let upper = [left, right].into_iter().filter(|range| range.high.is_some());
    let upper = upper.min_by_key(|range| (&range.high, range.includes_high)).unwrap_or(left);
    ValueRange { low: left.low.clone().max(right.low.clone()), ..upper.clone() }
}
