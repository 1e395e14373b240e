//! Sets of characters, from the Unicode tables of the regular expression parser.

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind};

/// The characters that the class `pattern` matches. Empty if `pattern` is not a class.
pub fn parse_class(pattern: &str) -> ClassUnicode {
    match regex_syntax::parse(pattern).map(Hir::into_kind) {
        Ok(HirKind::Class(Class::Unicode(class))) => class,
        _ => ClassUnicode::empty(),
    }
}

#[inline]
pub fn is_in_class(character: char, class: &ClassUnicode) -> bool {
    let ranges = class.ranges();
    ranges
        .get(ranges.partition_point(|range| range.end() < character))
        .is_some_and(|range| range.start() <= character)
}
