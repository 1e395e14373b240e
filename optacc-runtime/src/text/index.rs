//! Finds the [`RequiredLiterals`] of many rules in one pass over a text, to select the rules that might apply.

use std::sync::OnceLock;

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::contiguous::NFA;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::RequiredLiterals;
use super::literals::normalize_char;
use crate::{Function, OrderedMap, Scalar, sort_by_key};

/// With fewer rules than this, evaluating each rule is faster than the index.
const MIN_RULES: usize = 6;
/// The maximum number of literal sets that are indexed for each rule.
const MAX_SETS: usize = 3;

/// An index of the searches that a list of rules makes in one text. Sets of rules are bit sets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TextIndex {
    literals: Vec<SmolStr>,
    /// For each literal, the bits that it sets in a copy of `initial_masks`, each with the index of its word.
    literal_masks: Vec<SmallVec<[(u32, u64); 1]>>,
    /// For each 64 rules, a word for each literal set. A bit is set if the rule has no literal set at that position.
    initial_masks: Vec<[u64; MAX_SETS]>,
    /// `lower` and `fold`, if some rule searches the text after applying one.
    functions: Vec<Function>,
    #[serde(skip)]
    searcher: OnceLock<Option<NFA>>,
}

impl TextIndex {
    /// Returns `Some` if the index is valid for a search of text that is transformed by both `function` and `previous`.
    /// The inner value is whichever of the two changes letters, if either does.
    pub fn compose_function(
        function: Function,
        previous: Option<Function>,
    ) -> Option<Option<Function>> {
        match (function, previous) {
            (Function::Trim, _) => Some(previous),
            (Function::Lower | Function::Fold, None) => Some(Some(function)),
            _ => None,
        }
    }

    /// `rules` has the required literals of each rule. `None` if fewer than `MIN_RULES` rules have any.
    pub fn new(rules: &[RequiredLiterals], mut functions: Vec<Function>) -> Option<Self> {
        rules.iter().filter(|rule| rule.iter_sets().next().is_some()).nth(MIN_RULES - 1)?;
        let mut initial_masks = vec![[u64::MAX; MAX_SETS]; rules.len().div_ceil(64)];
        let mut literal_masks = OrderedMap::<SmolStr, SmallVec<[(u32, u64); 1]>>::default();
        for (rule, literals) in rules.iter().enumerate() {
            for (set_index, set) in literals.iter_sets().take(MAX_SETS).enumerate() {
                let (word, bit) = ((rule / 64 * MAX_SETS + set_index) as u32, 1 << (rule % 64));
                initial_masks[rule / 64][set_index] &= !bit;
                for literal in set {
                    let bits = literal_masks.entry(literal.clone()).or_default();
                    match bits.iter_mut().rev().take(MAX_SETS).find(|bits| bits.0 == word) {
                        Some(bits) => bits.1 |= bit,
                        None => bits.push((word, bit)),
                    }
                }
            }
        }
        sort_by_key(&mut functions, |&function| function as usize);
        functions.dedup();
        let (literals, literal_masks) = literal_masks.into_iter().unzip();
        Some(Self { literals, literal_masks, initial_masks, functions, searcher: OnceLock::new() })
    }

    /// Removes from `rules` those whose searches of `text` must fail.
    pub fn filter_rules(&self, text: &str, rules: &mut [u64]) {
        let Some(searcher) = self.searcher.get_or_init(|| self.build_automaton()) else { return };
        let mut satisfied = SmallVec::<[[u64; MAX_SETS]; 16]>::from_slice(&self.initial_masks);
        let mut search =
            |text: &str| self.mark_matches(searcher, text, satisfied.as_flattened_mut());
        if text.is_ascii() {
            // On ASCII text both functions only change case, which the searcher ignores.
            search(text);
        } else {
            let transformed = self.functions.iter().filter_map(|&function| {
                Scalar::Text(text.into()).apply_function(function, Scalar::Number(0.into())).ok()
            });
            for text in transformed.map(Scalar::into_text).chain([text.into()]) {
                search(&String::from_iter(text.chars().map(normalize_char)));
            }
        }
        for (rules, satisfied) in rules.iter_mut().zip(satisfied) {
            *rules &=
                satisfied.into_iter().fold(u64::MAX, |intersection, mask| intersection & mask);
        }
    }

    fn mark_matches(&self, automaton: &NFA, text: &str, satisfied: &mut [u64]) {
        let Ok(mut state) = automaton.start_state(Anchored::No) else {
            return satisfied.fill(u64::MAX);
        };
        for byte in text.bytes() {
            state = automaton.next_state(Anchored::No, state, byte);
            if automaton.is_match(state) {
                for match_index in 0..automaton.match_len(state) {
                    for &(word, bits) in
                        &self.literal_masks[automaton.match_pattern(state, match_index).as_usize()]
                    {
                        satisfied[word as usize] |= bits;
                    }
                }
            }
        }
    }

    #[cold]
    fn build_automaton(&self) -> Option<NFA> {
        let literals = self.literals.iter().map(SmolStr::as_str);
        NFA::builder()
            .ascii_case_insensitive(true)
            .prefilter(false)
            .dense_depth(3)
            .build(literals)
            .ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Test;

    #[test]
    fn index_keeps_only_rules_whose_literals_occur() {
        let needles = ["alpha", "beta", "gamma", "delta", "cafe", "", "zeta"];
        let rules = needles.map(|needle| RequiredLiterals::from_test(Test::Contains, needle));
        assert!(TextIndex::new(&rules[..6], Vec::new()).is_none());
        let index = TextIndex::new(&rules, vec![Function::Fold]).unwrap();
        for (text, expected) in
            [("BETA zeta", 0b110_0010), ("Café", 0b011_0000), ("other", 0b010_0000)]
        {
            let mut selected = [0b111_1111];
            index.filter_rules(text, &mut selected);
            assert_eq!(selected, [expected], "{text}");
        }
    }
}
