//! The tables of lookups.

use optacc_runtime::{Type, Value, id};

use super::comparison::{Bound, to_number};
use super::{FALSE, Graph, Lit, Node, NodeId};

id! {
    /// A table of the [`Graph`]. Tables with the same rows have the same id.
    TableId
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LookupRow {
    /// The keys that are compared for equality.
    pub keys: Vec<Value>,
    /// If the table has a range, the last key is at or above the first of these, and is below the second.
    pub range: [Option<Bound>; 2],
    pub value: Value,
}

/// One column of a table, by its keys. The rows are sorted, and no two match the same keys.
#[derive(PartialEq, Eq, Hash)]
pub struct LookupTable {
    pub rows: Vec<LookupRow>,
}

impl LookupTable {
    pub fn find_row(&self, keys: &[Value]) -> Option<&LookupRow> {
        let (equal_keys, range_key) = keys.split_at(self.rows.first()?.keys.len());
        let number = range_key.first().and_then(to_number);
        let is_reached = |bound: Bound| number.is_some_and(|number| bound.is_reached_by(number));
        let end = self.rows.partition_point(|row| {
            row.keys[..] < *equal_keys
                || row.keys == equal_keys && row.range[0].is_none_or(is_reached)
        });
        self.rows[..end]
            .last()
            .filter(|row| row.keys == equal_keys && !row.range[1].is_some_and(is_reached))
    }
}

impl Graph {
    pub fn get_table(&self, table: TableId) -> &LookupTable {
        &self.tables[table.index()]
    }

    /// Also returns the type of the cells, if they have one.
    pub fn add_table(&mut self, mut rows: Vec<LookupRow>) -> (TableId, Option<Type>) {
        rows.sort();
        let cells = Vec::from_iter(rows.iter().map(|row| self.add_constant(row.value.clone())));
        (
            TableId::new(self.tables.insert_full(LookupTable { rows }).0),
            self.find_common_type(cells),
        )
    }

    /// The cell of the row that has `keys`, and whether there is such a row.
    pub fn add_lookup(
        &mut self,
        (table, value_type): (TableId, Option<Type>),
        keys: Vec<NodeId>,
    ) -> (NodeId, Lit) {
        let constants: Option<Vec<Value>> =
            keys.iter().map(|&key| self.as_constant(key).cloned()).collect();
        let rows = &self.get_table(table).rows;
        if constants.is_some() || rows.is_empty() {
            let cell = constants
                .and_then(|keys| Some(self.get_table(table).find_row(&keys)?.value.clone()));
            let has_row = FALSE.with_sign(cell.is_none());
            return (self.add_constant(cell.unwrap_or_else(Value::null)), has_row);
        }
        for (&key, example) in keys.iter().zip(rows[0].keys.clone()) {
            self.infer_input_type(key, example.infer_type());
        }
        let node = self.add_node(Node::Lookup(table, keys.into()), value_type);
        (node, self.add_formula(super::Formula::IsDefined(node)))
    }

    /// For each row of `table`, whether it matches `keys`, and its cell.
    pub(super) fn list_row_cases(&mut self, table: TableId, keys: &[NodeId]) -> Vec<(Lit, NodeId)> {
        let rows = self.get_table(table).rows.clone();
        let encode_row = |LookupRow { keys: row_keys, range, value }| {
            let mut tests = Vec::new();
            for (&key, expected) in keys.iter().zip(row_keys) {
                let expected = self.add_constant(expected);
                tests.push(self.add_equality(key, expected));
            }
            for (bound, is_lower) in range.into_iter().zip([true, false]) {
                let test =
                    bound.zip(keys.last()).map(|(bound, &key)| self.add_threshold(key, bound));
                tests.extend(test.map(|test| test.with_sign(is_lower)));
            }
            (self.add_and(tests), self.add_constant(value))
        };
        rows.into_iter().map(encode_row).collect()
    }
}
