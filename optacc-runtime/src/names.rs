//! The lexical rules for names, and suggestions for typos.

/// The keyword that means that there is no answer.
pub const ABSTENTION: &str = "IDK";

/// Whether `text` is spelled as a Rust identifier.
pub fn is_name(text: &str) -> bool {
    let mut characters = text.chars();
    characters.next().is_some_and(|first| first == '_' || unicode_ident::is_xid_start(first))
        && characters.all(unicode_ident::is_xid_continue)
}

/// Whether `name` is one lower-case letter, which in a theory is a variable.
pub fn is_variable_letter(name: &str) -> bool {
    let mut letters = name.chars();
    letters.next().is_some_and(char::is_lowercase) && letters.next().is_none()
}

/// Whether `text` can name a predicate or a function symbol.
pub fn is_functor(text: &str) -> bool {
    is_name(text) && !matches!(text, "_" | "forall" | "exists" | "true" | "false")
}

/// The candidate for which `word` is most likely a typo, if any is within a small edit distance.
pub fn find_nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    find_nearest_in(word, &mut candidates.into_iter())
}

/// It is not generic, so that it is compiled once.
fn find_nearest_in<'a>(
    word: &str,
    candidates: &mut dyn Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let lowercase = word.to_lowercase();
    let max_distance = match word.chars().count() {
        0..=2 => 0,
        3..=7 => 1,
        _ => 2,
    };
    candidates
        .filter(|&candidate| {
            candidate != word && candidate.len().abs_diff(word.len()) <= 2 * max_distance
        })
        .map(|candidate| (strsim::osa_distance(&lowercase, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= max_distance)
        .min()
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allowed_edit_distance_grows_with_word_length() {
        assert_eq!(find_nearest("ab", ["ac"]), None);
        assert_eq!(find_nearest("ab", ["AB"]), Some("AB"));
        assert_eq!(find_nearest("totla", ["total", "title"]), Some("total"));
        assert_eq!(find_nearest("tatla", ["total"]), None);
        assert_eq!(find_nearest("disconut_rat", ["discount_rate"]), Some("discount_rate"));
        assert_eq!(find_nearest("total", ["total"]), None);
    }

    #[test]
    fn keywords_are_names_but_not_functors() {
        assert!(is_name("größe") && is_functor("größe"));
        assert!(is_name("forall") && !is_functor("forall"));
        assert!(!is_name("2nd") && !is_name(""));
        assert!(is_variable_letter("é") && !is_variable_letter("X") && !is_variable_letter("xs"));
    }
}
