//! Detects identifier columns. In a log that is sorted by label or by time, a threshold on an identifier scores
//! well even on held-out rows, but does not generalise to another log.

use crate::Value;

/// A column with fewer distinct values than this may be categorical.
pub const MIN_IDENTIFIERS: usize = 20;
/// Suffixes of identifier names. They also end measures such as `uv_index` or `pixel_row`, whose values repeat more.
const IDENTIFIER_SUFFIXES: [&str; 10] =
    ["key", "no", "nr", "num", "number", "index", "idx", "row", "ref", "serial"];

/// Words that end in "id", as `orderid` does, but do not name an identifier.
const NON_IDENTIFIER_WORDS: [&str; 10] =
    ["paid", "unpaid", "prepaid", "repaid", "bid", "aid", "acid", "fluid", "liquid", "solid"];

/// `cells` must be in row order.
pub fn is_identifier<'a>(header: &str, cells: impl Iterator<Item = &'a Value>) -> bool {
    let Some(numbers) = cells.map(Value::as_i64).collect::<Option<Vec<i64>>>() else {
        return false;
    };
    let mut distinct = numbers.clone();
    distinct.sort_unstable();
    distinct.dedup();
    if distinct.len() < MIN_IDENTIFIERS {
        return false;
    }
    // A word ends at punctuation, or at a change from lower to upper case, as in `customerID`.
    let starts_word = |&offset: &usize| {
        header.is_char_boundary(offset)
            && header[..offset].ends_with(|previous_char: char| {
                !previous_char.is_alphanumeric()
                    || previous_char.is_lowercase()
                        && header[offset..].starts_with(char::is_uppercase)
            })
    };
    let last_word = header[(0..header.len()).rfind(starts_word).unwrap_or(0)..]
        .trim_end_matches('.')
        .to_lowercase();
    let is_monotonic = numbers.is_sorted() || numbers.iter().rev().is_sorted();
    // Shuffled row numbers leave few gaps, even if some rows are held out.
    let is_dense = distinct[distinct.len() - 1].abs_diff(distinct[0]) < 3 * distinct.len() as u64;
    last_word == "id"
        || IDENTIFIER_SUFFIXES.contains(&last_word.as_str())
            && (is_monotonic || 4 * distinct.len() >= numbers.len())
        || distinct.len() == numbers.len()
            && (is_monotonic
                || is_dense
                || last_word.ends_with("id") && !NON_IDENTIFIER_WORDS.contains(&last_word.as_str()))
}
