//! Filters out the rules whose text searches cannot succeed, with one pass over the text.

use optacc_runtime::procedure::{
    Block, Condition, Expr, Op, PatternId, Procedure, ScalarKind, TextFieldIndex,
};
use optacc_runtime::text::{RequiredLiterals, TextIndex};
use optacc_runtime::{Function, OrderedMap, Test};

use super::get_leading_conditions;

/// Builds an index for each text that many `rules` search, if all its subexpressions satisfy `is_available`.
pub(super) fn build_text_indexes(
    rules: &[Block],
    procedure: &Procedure,
    is_available: &impl Fn(&Expr) -> bool,
) -> Vec<TextFieldIndex> {
    let mut searches_by_text =
        OrderedMap::<&Expr, (Vec<RequiredLiterals>, Vec<Function>)>::default();
    for (rule_index, rule) in rules.iter().enumerate() {
        for op in get_leading_conditions(rule) {
            let Some((text, literals)) = find_search(procedure, op) else { continue };
            let (value, function) = strip_normalization(procedure, text);
            if value.all_subexpressions(is_available) {
                let (literals_by_rule, functions) = searches_by_text.entry(value).or_default();
                literals_by_rule.resize(rules.len(), RequiredLiterals::default());
                literals_by_rule[rule_index] = RequiredLiterals::from_conjunction([
                    std::mem::take(&mut literals_by_rule[rule_index]),
                    literals,
                ]);
                functions.extend(function);
            }
        }
    }
    let build_index = |(value, (literals_by_rule, functions)): (&Expr, (Vec<_>, _))| {
        Some(TextFieldIndex {
            value: value.clone(),
            index: TextIndex::new(&literals_by_rule, functions)?,
        })
    };
    searches_by_text.into_iter().filter_map(build_index).collect()
}

/// The text that `op` searches, and the literals that the search requires.
fn find_search<'e>(procedure: &'e Procedure, op: &'e Op) -> Option<(&'e Expr, RequiredLiterals)> {
    let pattern_literals = |pattern: PatternId| {
        RequiredLiterals::from_test(Test::Matches, procedure.patterns[pattern].text())
    };
    match op {
        Op::Require(Condition::Matches(pattern, text), true) => {
            Some((text, pattern_literals(*pattern)))
        }
        Op::Require(Condition::Search(test, [text, Expr::Constant(substring)]), true)
            if !test.is_negated() =>
        {
            Some((text, RequiredLiterals::from_test(*test, substring.to_ref()?.as_text()?)))
        }
        Op::Let(_, value)
            if let Expr::Extract(pattern, operands) = resolve_shared(procedure, value) =>
        {
            Some((&operands[0], pattern_literals(*pattern)))
        }
        _ => None,
    }
}

/// Strips calls of `trim`, and at most one `lower` or `fold`, from `text`. Also returns the case conversion.
fn strip_normalization<'e>(
    procedure: &'e Procedure,
    mut text: &'e Expr,
) -> (&'e Expr, Option<Function>) {
    let mut case_conversion = None;
    while let Expr::Apply(signature, operands) = resolve_shared(procedure, text)
        && signature.operands[0] == ScalarKind::Text
        && let Some(function) = TextIndex::compose_function(signature.function, case_conversion)
    {
        (text, case_conversion) = (&operands[0], function);
    }
    (text, case_conversion)
}

fn resolve_shared<'e>(procedure: &'e Procedure, value: &'e Expr) -> &'e Expr {
    if let Expr::Shared(shared) = value { &procedure.shared_values[*shared].value } else { value }
}
