//! Regular expressions, with cost estimates. A search cannot be interrupted, so its steps are charged before it runs.

use std::sync::OnceLock;

use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Capture, Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};
use smallvec::SmallVec;
use std::borrow::Cow;

use super::template::{TemplatePart, parse_template};
use crate::{EvaluationError, Nesting, with_stack};

/// Compilation recurses to the nesting depth of a pattern, with a large stack frame for each level.
const MAX_SHALLOW_DEPTH: u32 = 8;
const MAX_DEPTH: u32 = 50;
/// A pattern up to this width is searched by an automaton, at one step for every four bytes.
const MAX_AUTOMATON_WIDTH: usize = 64;
/// A search with captures stores a slot for each group at every state of the pattern.
const MAX_GROUPS: usize = 100;
/// Without the automaton, every four bytes take at least this many steps.
const MIN_SIMULATION_STEPS: usize = 16;

/// A pattern whose [`estimate_size`] is below this always compiles.
const SAFE_SIZE_LIMIT: usize = Pattern::MAX_BYTES / 2;

/// A regular expression. Each variant of it is compiled on first use.
#[derive(Debug)]
pub struct Pattern {
    text: Box<str>,
    /// Indexed by [`Alphabet`], and then by [`CaptureMode`].
    compiled: [[OnceLock<Option<Regex>>; 2]; 2],
    /// An estimate of the number of states that are active at once in a search.
    width: usize,
    size: usize,
    /// It has a Unicode `\b`, which the automaton supports only on ASCII text.
    has_word_boundary: bool,
    /// The index of each explicit capture group, and its name if it has one.
    groups: Vec<(usize, Option<Box<str>>)>,
}

/// Parses `text` and calls `task` with the result, on a large enough stack. The error is a one-line message.
pub(super) fn with_parsed_hir<R: Send>(
    text: &str,
    task: impl FnOnce(&Hir) -> R + Send,
) -> Result<R, String> {
    let parse = |depth| {
        ParserBuilder::new().nest_limit(depth).build().parse(text).map_err(|error| {
            let message = error.to_string();
            message.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
        })
    };
    let shallow_result = parse(MAX_SHALLOW_DEPTH);
    let nesting = if shallow_result.is_ok() { Nesting::Shallow } else { Nesting::Deep };
    with_stack(nesting, || Ok(task(&shallow_result.or_else(|_| parse(MAX_DEPTH))?)))
}

impl Pattern {
    /// The maximum memory that compiling one pattern uses, whether or not it succeeds.
    pub const MAX_BYTES: usize = 10 << 20;

    /// The error is a one-line message.
    pub fn new(text: &str) -> Result<Self, String> {
        let pattern = with_parsed_hir(text, |parsed| Self {
            text: text.into(),
            compiled: Default::default(),
            width: estimate_width(parsed),
            size: estimate_size(parsed),
            has_word_boundary: parsed.properties().look_set().contains_word_unicode(),
            groups: list_groups(parsed),
        })?;
        if pattern.size >= SAFE_SIZE_LIMIT
            && pattern.get_regex(Alphabet::Unicode, CaptureMode::Ignored).is_err()
        {
            return Err("it is too large to compile".to_owned());
        }
        Ok(pattern)
    }

    #[inline]
    fn get_regex(
        &self,
        alphabet: Alphabet,
        capture_mode: CaptureMode,
    ) -> Result<&Regex, EvaluationError> {
        self.compiled[alphabet as usize][capture_mode as usize]
            .get_or_init(|| self.compile_regex(alphabet, capture_mode))
            .as_ref()
            .ok_or(EvaluationError::InvalidPattern)
    }

    #[cold]
    fn compile_regex(&self, alphabet: Alphabet, capture_mode: CaptureMode) -> Option<Regex> {
        let compile = |parsed: &Hir| {
            // Unless groups are ignored, a search stores a slot for each group at every state.
            let which_captures = if capture_mode == CaptureMode::Captured {
                WhichCaptures::All
            } else {
                WhichCaptures::Implicit
            };
            let config = Regex::config()
                .nfa_size_limit(Some(Self::MAX_BYTES))
                .which_captures(which_captures)
                .dfa(false);
            let ascii_hir = (alphabet == Alphabet::Ascii).then(|| restrict_to_ascii(parsed));
            let regex = Regex::builder()
                .configure(config)
                .build_from_hir(ascii_hir.as_ref().unwrap_or(parsed));
            regex.ok().filter(|_| {
                capture_mode == CaptureMode::Ignored
                    || parsed.properties().explicit_captures_len() < MAX_GROUPS
            })
        };
        with_parsed_hir(&self.text, compile).ok()?
    }

    /// Whether every match of the pattern `text` contains an upper-case letter.
    pub fn requires_uppercase(text: &str) -> bool {
        with_parsed_hir(text, requires_uppercase).unwrap_or(false)
    }

    /// An estimate of the bytes that the compiled pattern uses.
    pub fn memory_usage(&self) -> usize {
        let large_regex = (self.size >= SAFE_SIZE_LIMIT)
            .then(|| self.get_regex(Alphabet::Unicode, CaptureMode::Ignored));
        large_regex.and_then(Result::ok).map_or(self.size / 4, Regex::memory_usage)
    }

    /// The number of steps to charge for searching `text`.
    pub fn estimate_steps(&self, text: &str) -> usize {
        let rate = if self.has_word_boundary && !text.is_ascii() {
            self.width.max(MIN_SIMULATION_STEPS)
        } else if self.width <= MAX_AUTOMATON_WIDTH {
            1
        } else {
            self.width
        };
        (text.len() / 4).saturating_mul(rate)
    }

    /// The index of the capture group that `${reference}` refers to, by index or by name. Group 0 is the whole match.
    pub fn find_group(&self, reference: &str) -> Option<usize> {
        match reference.parse() {
            Ok(index) => {
                (index == 0 || self.groups.iter().any(|group| group.0 == index)).then_some(index)
            }
            Err(_) => self
                .groups
                .iter()
                .find(|group| group.1.as_deref() == Some(reference))
                .map(|group| group.0),
        }
    }

    /// Fills each `${1}` or `${name}` in `template` from the first match. `reserve` is called with the length of the
    /// result before it is allocated; if it returns false, the error is [`EvaluationError::Overflow`].
    pub fn extract_with_template<'t>(
        &self,
        text: &'t str,
        template: &'t str,
        reserve: impl FnOnce(usize) -> bool,
    ) -> Result<Option<Cow<'t, str>>, EvaluationError> {
        let regex = match self.get_regex(Alphabet::from_text(text), CaptureMode::Captured) {
            Ok(regex) => regex,
            Err(error) => return if self.is_match(text)? { Err(error) } else { Ok(None) },
        };
        let mut slots = SmallVec::<[_; 8]>::from_elem(None, regex.group_info().slot_len());
        if regex.search_slots(&Input::new(text), &mut slots).is_none() {
            return Ok(None);
        }
        let fill_part = |part| match part {
            TemplatePart::Literal(literal) => Ok(literal),
            TemplatePart::UnescapedDollar => Ok("$"),
            TemplatePart::Group(reference) => {
                let index = self.find_group(reference).ok_or(EvaluationError::UnknownGroup)?;
                // A single pattern has the start and the end of each group in consecutive slots.
                let Some(&[Some(start), Some(end)]) = slots.get(2 * index..2 * index + 2) else {
                    return Ok("");
                };
                Ok(text.get(start.get()..end.get()).unwrap_or_default())
            }
        };
        let pieces = || parse_template(template).map(fill_part);
        let mut leading_pieces = pieces();
        if let (Some(only), None) = (leading_pieces.next(), leading_pieces.next()) {
            return only.map(|piece| Some(piece.into()));
        }
        let length =
            pieces().try_fold(0_usize, |length, piece| Ok(length.saturating_add(piece?.len())))?;
        let mut filled = reserve(length)
            .then(|| String::with_capacity(length))
            .ok_or(EvaluationError::Overflow)?;
        filled.extend(pieces().flatten());
        Ok(Some(filled.into()))
    }

    pub fn is_match(&self, text: &str) -> Result<bool, EvaluationError> {
        Ok(self.get_regex(Alphabet::from_text(text), CaptureMode::Ignored)?.is_match(text))
    }
}

/// The characters of the text that is searched.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Alphabet {
    Ascii,
    Unicode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CaptureMode {
    Ignored,
    Captured,
}

impl Alphabet {
    fn from_text(text: &str) -> Self {
        if text.is_ascii() { Self::Ascii } else { Self::Unicode }
    }
}

/// A pattern that is equivalent to `hir` on ASCII text. Without Unicode classes it is many times smaller.
fn restrict_to_ascii(hir: &Hir) -> Hir {
    match hir.kind() {
        HirKind::Empty | HirKind::Literal(_) | HirKind::Class(Class::Bytes(_)) => hir.clone(),
        HirKind::Class(Class::Unicode(class)) => {
            let mut ascii = ClassUnicode::new([ClassUnicodeRange::new('\0', '\x7f')]);
            ascii.intersect(class);
            Hir::class(Class::Unicode(ascii))
        }
        HirKind::Look(Look::WordUnicode) => Hir::look(Look::WordAscii),
        HirKind::Look(look) => Hir::look(*look),
        HirKind::Repetition(repetition) => {
            Hir::repetition(repetition.with(restrict_to_ascii(&repetition.sub)))
        }
        HirKind::Capture(Capture { index, name, sub }) => Hir::capture(Capture {
            index: *index,
            name: name.clone(),
            sub: restrict_to_ascii(sub).into(),
        }),
        HirKind::Concat(children) => Hir::concat(children.iter().map(restrict_to_ascii).collect()),
        HirKind::Alternation(children) => {
            Hir::alternation(children.iter().map(restrict_to_ascii).collect())
        }
    }
}

fn list_groups(pattern: &Hir) -> Vec<(usize, Option<Box<str>>)> {
    let (mut groups, mut stack) = (Vec::new(), vec![pattern]);
    while let Some(hir) = stack.pop() {
        if let HirKind::Capture(capture) = hir.kind() {
            groups.push((capture.index as usize, capture.name.clone()));
        }
        stack.extend(
            hir.kind().subs().iter().filter(|sub| sub.properties().explicit_captures_len() > 0),
        );
    }
    groups
}

/// An overestimate of the bytes that `hir` uses once compiled.
fn estimate_size(hir: &Hir) -> usize {
    let children_size = hir.kind().subs().iter().map(estimate_size).fold(64, usize::saturating_add);
    match hir.kind() {
        HirKind::Literal(literal) => 64 * literal.0.len(),
        HirKind::Class(Class::Unicode(class)) if !class.is_ascii() => {
            1024 + 128 * class.ranges().len()
        }
        HirKind::Class(_) => 256,
        HirKind::Repetition(repetition) => {
            children_size.saturating_mul(repetition.max.unwrap_or(repetition.min).max(1) as usize)
        }
        _ => children_size,
    }
}

fn estimate_width(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(_) => 1,
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Capture(capture) => estimate_width(&capture.sub),
        HirKind::Repetition(repetition) => estimate_width(&repetition.sub)
            .saturating_mul(repetition.max.unwrap_or(repetition.min).max(1) as usize),
        HirKind::Concat(children) => {
            children.iter().map(estimate_width).fold(0, usize::saturating_add)
        }
        // Most alternatives fail at their first characters.
        HirKind::Alternation(children) => {
            let widths = Vec::from_iter(children.iter().map(estimate_width));
            widths.iter().fold(widths.iter().copied().max().unwrap_or(0), |sum, width| {
                sum.saturating_add(width / 16)
            })
        }
    }
}

fn requires_uppercase(hir: &Hir) -> bool {
    let is_uppercase = |character: char| character.to_lowercase().ne([character]);
    match hir.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).contains(is_uppercase),
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().flat_map(|range| range.start()..=range.end()).all(is_uppercase)
        }
        HirKind::Capture(capture) => requires_uppercase(&capture.sub),
        HirKind::Repetition(repetition) => {
            repetition.min > 0 && requires_uppercase(&repetition.sub)
        }
        HirKind::Concat(children) => children.iter().any(requires_uppercase),
        HirKind::Alternation(children) => children.iter().all(requires_uppercase),
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_match_ascii_and_unicode_text() {
        let pattern = Pattern::new(r"^\w+$").unwrap();
        assert_eq!(
            ["abc", "été", "a b"].map(|text| pattern.is_match(text)),
            [Ok(true), Ok(true), Ok(false)]
        );
        assert_eq!(Pattern::new("(a").unwrap_err(), "unclosed group");
    }

    #[test]
    fn template_is_filled_from_first_match() {
        let pattern = Pattern::new(r"(?<major>\d+)\.(\d+)").unwrap();
        let extract_text = |text, template| pattern.extract_with_template(text, template, |_| true);
        assert_eq!(
            extract_text("v1.20 v3.4", "${2}/${major} $$ $x ${"),
            Ok(Some("20/1 $ $x ${".into()))
        );
        assert_eq!(extract_text("none", "${1}"), Ok(None));
        assert_eq!(extract_text("1.2", "${3}"), Err(EvaluationError::UnknownGroup));
        assert_eq!(
            pattern.extract_with_template("1.2", "v${0}", |length| length < 4),
            Err(EvaluationError::Overflow)
        );
    }
}
