//! Word features for a free-text column.

use aho_corasick::AhoCorasick;
use optacc_core::view::{Map, Set, sort_by, sort_by_key};

use super::search::{Code, MISSING, RowSet};

/// A column with fewer distinct texts than this is categorical, and is not split into words.
const MIN_DISTINCT_TEXTS: usize = 10;
const MIN_WORD_LENGTH: usize = 3;
const MAX_WORDS: usize = 2000;

/// Returns the most frequent words of the distinct `texts`, each with the rows that contain it as a substring.
/// `codes` has the 1-based index in `texts` of each row's text.
pub fn find_frequent_words(texts: &[String], codes: &[Code]) -> Vec<(String, RowSet)> {
    let has_space = |text: &&String| text.contains(char::is_whitespace);
    if texts.len() < MIN_DISTINCT_TEXTS || 2 * texts.iter().filter(has_space).count() < texts.len()
    {
        return Vec::new();
    }
    let mut counts = Map::<&str, usize>::default();
    for text in texts {
        let words = text.split(|character: char| !character.is_alphabetic());
        for word in Set::from_iter(words.filter(|word| word.chars().count() >= MIN_WORD_LENGTH)) {
            *counts.entry(word).or_default() += 1;
        }
    }
    let mut words = Vec::from_iter(counts.into_iter().filter(|&(_, count)| count > 1));
    sort_by(&mut words, |a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
    words.truncate(MAX_WORDS);
    // The search breaks ties by taking the first word, and a longer word has fewer accidental matches.
    sort_by_key(&mut words, |(word, _)| std::cmp::Reverse(word.len()));
    let Ok(matcher) = AhoCorasick::new(words.iter().map(|(word, _)| word)) else {
        return Vec::new();
    };

    let mut rows = vec![RowSet::with_capacity(codes.len()); words.len()];
    for (row, &code) in codes.iter().enumerate().filter(|&(_, &code)| code != MISSING) {
        for word_match in matcher.find_overlapping_iter(&texts[code as usize - 1]) {
            rows[word_match.pattern()].insert(row);
        }
    }
    words.into_iter().map(|(word, _)| word.to_owned()).zip(rows).collect()
}
