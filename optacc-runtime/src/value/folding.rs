//! The built-in `fold`: case folding, and the removal of diacritics from Latin and Greek letters.

use std::sync::LazyLock;

use caseless::Caseless;
use regex_syntax::hir::ClassUnicode;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::Map;
use crate::unicode::{is_in_class, parse_class};

/// Each base letter, with its lower-case variants that have no Unicode decomposition. Those are the characters named
/// `LATIN SMALL LETTER X WITH …`, `… DOTLESS X`, `… BARRED X` or `… X BAR`.
const LATIN_VARIANTS: [(char, &str); 26] = [
    ('a', "ᶏⱥ"),
    ('b', "ƀƃɓᵬᶀꞗ"),
    ('c', "ƈȼɕꞓꞔ\u{1df1d}"),
    ('d', "đƌȡɖɗᵭᶁᶑꟈ"),
    ('e', "ɇᶒⱸꬳꬴ"),
    ('f', "ƒᵮᶂꞙ"),
    ('g', "ǥɠᶃꞡ"),
    ('h', "ħɦⱨꞕ"),
    ('i', "ıɨᶖ\u{1df1a}"),
    ('j', "ȷɉɟʄʝ"),
    ('k', "ƙᶄⱪꝁꝃꝅꞣ"),
    ('l', "łƚȴɫɬɭᶅⱡꝉꞎꬷꬸꬹ\u{1df11}\u{1df13}"),
    ('m', "ɱᵯᶆꬺ"),
    ('n', "ƞȵɲɳᵰᶇꞑꞥꬻ"),
    ('o', "øɵⱺꝋꝍ\u{1df1b}"),
    ('p', "ƥᵱᵽᶈꝑꝓꝕ"),
    ('q', "ɋʠꝗꝙ"),
    ('r', "ɍɼɽɾᵲᵳᶉꞧꭉ\u{1df16}"),
    ('s', "ȿʂᵴᶊꞩꟊ\u{1df1e}"),
    ('t', "ŧƫƭȶʈᵵⱦ\u{1df09}"),
    ('u', "ʉᶙꞹꭎꭒ"),
    ('v', "ʋᶌⱱⱴꝟ"),
    ('w', "ⱳ"),
    ('x', "ᶍꭖꭗꭘꭙ"),
    ('y', "ƴɏỿꭚ"),
    ('z', "ƶȥɀʐʑᵶᶎⱬ"),
];

static BASE_LETTERS: LazyLock<Map<char, char>> = LazyLock::new(|| {
    let mut base_letters = Map::default();
    for (base, variants) in LATIN_VARIANTS {
        for variant in variants.chars() {
            base_letters.insert(variant, base);
        }
    }
    base_letters
});

static LATIN_AND_GREEK: LazyLock<ClassUnicode> =
    LazyLock::new(|| parse_class(r"[\p{Latin}\p{Greek}]"));

fn is_latin_or_greek(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphabetic();
    }
    is_in_class(character, &LATIN_AND_GREEK)
}

/// Applies full case folding and reduces Latin and Greek letters to their base letters. The result is in NFC.
pub fn fold_text(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // This is the sequence for compatibility caseless matching, in section 3.13 of the Unicode Standard.
    let folded = text.nfd().default_case_fold().nfkd().default_case_fold().nfkd();
    let mut base = ' ';
    let reduced = folded.filter_map(|character| {
        if character.is_ascii() {
            base = character;
        } else if is_combining_mark(character) {
            return (!is_latin_or_greek(base)).then_some(character);
        } else {
            base = *BASE_LETTERS.get(&character).unwrap_or(&character);
        }
        Some(base)
    });
    reduced.nfc().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fold_removes_diacritics_only_from_latin_and_greek() {
        for (text, expected) in
            [("Straße", "strasse"), ("Łódź", "lodz"), ("Άλφα", "αλφα"), ("Йод", "йод")]
        {
            assert_eq!(fold_text(text), expected);
        }
    }
}
