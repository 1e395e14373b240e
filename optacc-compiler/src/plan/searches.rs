//! Finds the text searches in a rule's conditions.

use optacc_runtime::text::{RequiredLiterals, TextIndex};
use optacc_runtime::{Function, Map, Test};

use crate::term::{Functor, Goal, Tag, Term, Terms};

/// A search that must succeed.
pub struct TextSearch {
    /// `lower` or `fold`, if one is applied to the text first.
    pub function: Option<Function>,
    pub required_literals: RequiredLiterals,
}

/// The searches that `goals` apply to the text in the variable `value`.
pub fn find_searches(value: Term, goals: &[Term], terms: &Terms) -> Vec<TextSearch> {
    // The variables that hold the text, possibly transformed, and those that range over a constant list.
    let mut transforms = Map::default();
    transforms.insert(value, None);
    let mut lists = Map::<Term, Term>::default();
    let mut searches = Vec::new();
    for &goal in goals {
        let (test, text, pattern) = match terms.decode_goal(goal) {
            Goal::Test(test, text, pattern, _) if test.is_text_search() => (test, text, pattern),
            Goal::Compute(Function::Extract, text, packed_arguments, ..) => (
                Test::Matches,
                text,
                terms.iter_items(packed_arguments).next().unwrap_or(packed_arguments),
            ),
            Goal::Compute(function, text, _, result, _) => {
                let transform = transforms
                    .get(&text)
                    .and_then(|&transform| TextIndex::compose_function(function, transform));
                if let Some(transform) = transform {
                    transforms.insert(result, transform);
                }
                continue;
            }
            Goal::Unify(a, b) if a.has_tag(Tag::Variable) && b.has_tag(Tag::Variable) => {
                if let Some(&transform) = transforms.get(&a).or(transforms.get(&b)) {
                    transforms.insert(a, transform);
                    transforms.insert(b, transform);
                }
                continue;
            }
            Goal::Call(atom)
                if let (Functor::MEMBER, &[item, list]) =
                    (atom.functor(), terms.get_arguments(atom)) =>
            {
                if item.has_tag(Tag::Variable) && terms.is_ground(list) {
                    lists.insert(item, list);
                }
                continue;
            }
            _ => continue,
        };
        let Some(&function) = transforms.get(&text) else { continue };
        let extract_literals = |pattern| {
            terms
                .as_text(pattern)
                .map(|pattern| RequiredLiterals::from_test(test, pattern))
                .unwrap_or_default()
        };
        let required_literals = match lists.get(&pattern) {
            Some(&list) => {
                RequiredLiterals::from_disjunction(terms.iter_items(list).map(extract_literals))
            }
            None => extract_literals(pattern),
        };
        searches.push(TextSearch { function, required_literals });
    }
    searches
}
