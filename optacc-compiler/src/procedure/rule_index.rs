//! Filters a long list of rules before any is tried, with no unpredictable branches.
//!
//! A [`FieldIndex`] reads one value, maps it to an integer *key*, and finds the key's bucket in a [`RuleIndex`].

use optacc_runtime::procedure::{
    Block, Buckets, Condition, Datum, DatumRef, Expr, FieldIndex, KeyFunction, MAX_BUCKETS,
    MAX_FIELD_INDEXES, Op, Procedure, StoreId,
};
use optacc_runtime::{OrderedMap, RuleIndex, Set, Test, sort_by, sort_by_key};

use super::get_leading_conditions;
use super::text_index::build_text_indexes;

/// Fewer rules than this are faster to try sequentially.
const MIN_INDEXED_RULES: usize = 8;
/// A value is indexed only if more than one rule in this many tests it.
const MAX_RULES_PER_TEST: usize = 48;

/// The cheap key functions for texts, cheapest first, each with the maximum number of texts that may share a key.
const TEXT_KEY_FUNCTIONS: [(KeyFunction, usize); 2] =
    [(KeyFunction::Length, 1), (KeyFunction::LengthAndFirstByte, 4)];

/// The constraint that one operation of a rule puts on a value.
struct ValueConstraint<'r> {
    rule_index: usize,
    /// The index of the operation in the rule.
    op_index: usize,
    /// `None` if the value must be one of the constants.
    test: Option<Test>,
    constants: Vec<DatumRef<'r>>,
}

impl<'r> ValueConstraint<'r> {
    /// `None` unless the operation tests a value against constants.
    fn from_op(op: &'r Op, rule_index: usize, op_index: usize) -> Option<(&'r Expr, Self)> {
        let (value, test, constants): (_, _, &[Datum]) = match op {
            Op::Require(Condition::OneOf(value, constants), true) => (value, None, constants),
            Op::Require(Condition::Compare(test, operands), expected) => {
                let (value, test, constant) = match operands {
                    [value, Expr::Constant(constant)] => (value, *test, constant),
                    [Expr::Constant(constant), value] => (value, test.swap_operands(), constant),
                    _ => return None,
                };
                (
                    value,
                    if *expected { Some(test) } else { test.negate() },
                    std::slice::from_ref(constant),
                )
            }
            _ => return None,
        };
        let constants = Vec::from_iter(constants.iter().filter_map(Datum::to_ref));
        let is_indexable =
            matches!((test, constants.first()?), (None, _) | (_, DatumRef::Integer(_)))
                || test != Some(Test::Differ) && constants[0].as_text().is_none();
        is_indexable.then_some((value, Self { rule_index, op_index, test, constants }))
    }

    /// The inclusive ranges of the keys that might satisfy the constraint.
    fn compute_key_ranges(&self, key_function: KeyFunction) -> Vec<(i64, i64)> {
        let step = i64::from(key_function == KeyFunction::Integer);
        let ranges_for_constant = |constant: i64| {
            let (below, above) = (
                constant.checked_sub(step).map(|last| (i64::MIN, last)),
                constant.checked_add(step).map(|first| (first, i64::MAX)),
            );
            match self.test {
                None => [Some((constant, constant)), None],
                Some(Test::Less) => [below, None],
                Some(Test::Greater) => [None, above],
                Some(Test::LessEqual) => [Some((i64::MIN, constant)), None],
                Some(Test::GreaterEqual) => [None, Some((constant, i64::MAX))],
                Some(_) => [below, above],
            }
        };
        let mut ranges = Vec::new();
        for &constant in &self.constants {
            for range in ranges_for_constant(key_function.compute_key(constant)) {
                ranges.extend(range);
            }
        }
        ranges
    }
}

/// Builds an [`Op::Rules`] with indexes over `rules`. `written_stores` are the stores that the rules modify.
pub(super) fn index_rules(
    mut rules: Vec<Block>,
    written_stores: &[StoreId],
    procedure: &Procedure,
) -> Op {
    // An index is read before any rule runs, so its value must be known by then, cheap, and infallible.
    let is_available = |expr: &Expr| match expr {
        Expr::Input
        | Expr::Field(..)
        | Expr::Length(_)
        | Expr::ToDecimal(_)
        | Expr::ChoiceToText(..) => true,
        Expr::Stored(store) => !written_stores.contains(store),
        _ => false,
    };
    let mut constraints = OrderedMap::<&Expr, Vec<ValueConstraint>>::default();
    for (rule_index, rule) in rules.iter().enumerate().filter(|_| rules.len() >= MIN_INDEXED_RULES)
    {
        for (op_index, op) in get_leading_conditions(rule).iter().enumerate() {
            if let Some((value, constraint)) = ValueConstraint::from_op(op, rule_index, op_index)
                && value.all_subexpressions(&is_available)
            {
                constraints.entry(value).or_default().push(constraint);
            }
        }
    }
    let mut constraints = Vec::from_iter(constraints);
    constraints.retain(|(_, constraints)| constraints.len() > 1 + rules.len() / MAX_RULES_PER_TEST);
    sort_by_key(&mut constraints, |(_, constraints)| std::cmp::Reverse(constraints.len()));
    let mut redundant_ops = Set::default();
    let field_indexes = constraints
        .iter()
        .take(MAX_FIELD_INDEXES)
        .map(|(value, constraints)| {
            build_field_index(value, constraints, rules.len(), &mut redundant_ops)
        })
        .collect();
    for (rule_index, rule) in rules.iter_mut().enumerate() {
        let mut op_indexes = 0..;
        rule.retain(|_| {
            op_indexes
                .next()
                .is_none_or(|op_index| !redundant_ops.contains(&(rule_index, op_index)))
        });
    }
    Op::Rules(field_indexes, build_text_indexes(&rules, procedure, &is_available), rules)
}

/// Builds the index on `value`. Adds to `redundant_ops` the operations that hold whenever it selects their rule.
fn build_field_index(
    value: &Expr,
    constraints: &[ValueConstraint],
    rule_count: usize,
    redundant_ops: &mut Set<(usize, usize)>,
) -> FieldIndex {
    let key_function = match constraints[0].constants[0] {
        DatumRef::Integer(_) => KeyFunction::Integer,
        DatumRef::Decimal(_) => KeyFunction::Hundredths,
        _ => {
            let mut texts = Set::default();
            for constraint in constraints {
                for text in constraint.constants.iter().filter_map(|constant| constant.as_text()) {
                    texts.insert(text);
                }
            }
            let is_selective = |&(key_function, max_collisions): &(KeyFunction, usize)| {
                let mut keys = Vec::from_iter(
                    texts.iter().map(|text| key_function.compute_key(DatumRef::Text(text))),
                );
                sort_by(&mut keys, Ord::cmp);
                keys.chunk_by(i64::eq).all(|equal_keys| equal_keys.len() <= max_collisions)
            };
            TEXT_KEY_FUNCTIONS
                .into_iter()
                .find(is_selective)
                .map_or(KeyFunction::Hash, |(key_function, _)| key_function)
        }
    };
    let ranges = Vec::from_iter(
        constraints.iter().map(|constraint| constraint.compute_key_ranges(key_function)),
    );
    let mut boundaries = Vec::new();
    for ranges in &ranges {
        for &(first, last) in ranges {
            boundaries.extend((first > i64::MIN).then_some(first));
            boundaries.extend(last.checked_add(1));
        }
    }
    sort_by(&mut boundaries, Ord::cmp);
    boundaries.dedup();
    let buckets = Buckets::new(&boundaries);
    let mut rules = RuleIndex::new(rule_count, buckets.find_bucket(i64::MAX) + 2);
    for (constraint, ranges) in constraints.iter().zip(&ranges) {
        let mut is_selected = vec![false; rules.bucket_count()];
        for &(first, last) in ranges {
            is_selected[buckets.find_bucket(first)..=buckets.find_bucket(last)].fill(true);
        }
        rules.restrict_rule(constraint.rule_index, &|bucket| is_selected[bucket]);
        if key_function == KeyFunction::Integer && boundaries.len() < MAX_BUCKETS {
            redundant_ops.insert((constraint.rule_index, constraint.op_index));
        }
    }
    FieldIndex { value: value.clone(), key_function, buckets, rules }
}
