//! The differences in declarations and in hard rules, which may change which inputs are accepted.

use optacc_core::Result;
use optacc_core::view::{Field, TheoryView, Type};
use optacc_runtime::Set;

use crate::symbolic::{Inconclusive, Rulebook};

pub fn list_questions(
    rulebooks: &[Rulebook; 2],
    is_requested: &dyn Fn(&str) -> bool,
) -> Result<Vec<Inconclusive>> {
    let ([old, new], mut questions) =
        (rulebooks.each_ref().map(|rulebook| TheoryView(rulebook.theory)), Vec::new());
    if old.schema().inputs != new.schema().inputs
        || old.find_input_record()? != new.find_input_record()?
    {
        questions.push(Inconclusive::new(
            "whether both accept the same inputs, since their records differ".to_owned(),
            None,
        ));
    }
    let hashes = rulebooks.each_ref().map(|rulebook| {
        Vec::from_iter(
            rulebook.unsupported_hard_rules.iter().map(|rule| rulebook.hash_rule_and_reads(rule)),
        )
    });
    let is_changed = |name: &str| {
        rulebooks[0].fingerprints.compute_fingerprint(name)
            != rulebooks[1].fingerprints.compute_fingerprint(name)
    };
    let changed_rule = rulebooks.iter().enumerate().find_map(|(version, rulebook)| {
        let others = Set::from_iter(&hashes[1 - version]);
        let mut unsupported = rulebook.unsupported_hard_rules.iter().zip(&hashes[version]);
        let span = unsupported.find(|(_, hash)| !others.contains(hash)).map(|(rule, _)| rule.span);
        let span = span.or_else(|| {
            Some(rulebook.iter_unencoded_denials().find(|(name, _)| is_changed(name))?.1)
        })?;
        Some(rulebook.describe_approximation(span))
    });
    if changed_rule.is_some() {
        let question =
            "whether both accept the same inputs, since a hard rule or what it reads differs";
        questions.push(Inconclusive::new(question.to_owned(), changed_rule.as_ref()));
    }
    for field in old.schema().decided.iter().filter(|field| is_requested(&field.name)) {
        if new
            .schema()
            .find_decision(&field.name)
            .is_some_and(|new_field| is_item_order_changed(field, new_field))
        {
            let question = format!(
                "whether the items of `{}` keep their order, since its type differs",
                field.name
            );
            questions.push(Inconclusive::new(question, None).with_decision(field.name.to_string()));
        }
    }
    Ok(questions)
}

/// Whether two versions of a decided list sort the items that both allow differently.
fn is_item_order_changed(old: &Field, new: &Field) -> bool {
    let item_types = [old, new].map(|field| field.value_type.item_type());
    old.is_list()
        && new.is_list()
        && match item_types {
            [Type::Choice(old_items), Type::Choice(new_items)] => {
                let new_indices = old_items
                    .iter()
                    .filter_map(|item| new_items.iter().position(|new_item| new_item == item));
                !new_indices.is_sorted()
            }
            [Type::Choice(items), _] | [_, Type::Choice(items)] => !items.is_sorted(),
            _ => false,
        }
}
