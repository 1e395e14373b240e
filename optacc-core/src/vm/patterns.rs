//! Caching and step accounting for the regular expressions of a query.

use std::ops::Deref;
use std::sync::Arc;

use optacc_compiler::term::Term;
use optacc_runtime::text::Pattern;
use optacc_runtime::{EvaluationError, Map};

use super::Machine;
use super::builtin::{DelayReason, zip_operands};

/// The base step cost of compiling a regular expression. Each byte of its compiled size adds one step.
const COMPILE_STEPS: usize = 20_000;
/// The maximum step cost of one search, so that sums of steps cannot overflow.
const MAX_SEARCH_STEPS: usize = usize::MAX >> (usize::BITS / 8);
/// The maximum total size of the patterns that a thread caches between queries.
const MAX_CACHED_BYTES: usize = 128 << 20;
/// The approximate working memory of a search, however small the pattern is.
const SEARCH_MEMORY_BYTES: usize = 30_000;

/// Patterns that are not literals in a rule, such as those from a table. `None` marks an invalid pattern.
#[derive(Default)]
pub(super) struct PatternCache {
    /// The patterns whose compilation has been charged to this query.
    charged_patterns: Map<Term, Option<Arc<Pattern>>>,
    /// The patterns of this query and of this thread's earlier queries.
    cached_patterns: Map<Box<str>, Option<Arc<Pattern>>>,
    cached_bytes: usize,
}

impl PatternCache {
    #[inline]
    pub fn end_query(&mut self) {
        self.charged_patterns.clear();
        if self.cached_bytes > MAX_CACHED_BYTES {
            *self = Self::default();
        }
    }
}

/// A reference to a pattern that does not borrow the machine.
pub(super) enum PatternRef<'a> {
    Literal(&'a Pattern),
    Computed(Arc<Pattern>),
}

impl Deref for PatternRef<'_> {
    type Target = Pattern;

    fn deref(&self) -> &Pattern {
        match self {
            Self::Literal(pattern) => pattern,
            Self::Computed(pattern) => pattern,
        }
    }
}

impl<'a> Machine<'a> {
    /// Returns the compiled `pattern`, after charging the steps for searching `text` with it.
    pub(super) fn prepare_search(
        &mut self,
        text: Term,
        pattern: Term,
    ) -> Result<PatternRef<'a>, DelayReason> {
        zip_operands(self.read_text(text), self.read_text(pattern))?;
        let pattern_term = self.dereference(pattern);
        let pattern = match self.program.patterns.get(&pattern_term) {
            // Compiling a literal pattern costs no steps, but it takes time, so check the limits first.
            Some(literal) if literal.get().is_none() && !self.check_limits() => {
                return Err(DelayReason::Undecided);
            }
            Some(literal) => {
                let compile = || Pattern::new(self.terms.as_text(pattern_term)?).ok();
                literal.get_or_init(compile).as_ref().map(PatternRef::Literal)
            }
            None => self.compile_computed_pattern(pattern_term)?.map(PatternRef::Computed),
        };
        let pattern = pattern.ok_or(EvaluationError::InvalidPattern)?;
        let steps = pattern.estimate_steps(&self.read_text(text)?);
        if self.charge_steps(steps.min(MAX_SEARCH_STEPS) + 4) {
            Ok(pattern)
        } else {
            Err(DelayReason::Undecided)
        }
    }

    /// Charges each query for compilation even on a cache hit, so that an answer does not depend on earlier queries.
    fn compile_computed_pattern(
        &mut self,
        pattern_term: Term,
    ) -> Result<Option<Arc<Pattern>>, DelayReason> {
        if let Some(pattern) = self.state.patterns.charged_patterns.get(&pattern_term) {
            return Ok(pattern.clone());
        }
        let text = self.read_text(pattern_term)?;
        let cached_pattern = self.state.patterns.cached_patterns.get(&*text).cloned();
        let new_text = cached_pattern.is_none().then(|| Box::<str>::from(&*text));
        let pattern = cached_pattern.unwrap_or_else(|| Pattern::new(&text).ok().map(Arc::new));
        let bytes = pattern.as_deref().map(Pattern::memory_usage);
        let total_bytes = SEARCH_MEMORY_BYTES + bytes.unwrap_or(0);
        let patterns = &mut self.state.patterns;
        if let Some(text) = new_text {
            patterns.cached_bytes += text.len() + total_bytes;
            patterns.cached_patterns.insert(text, pattern.clone());
        }
        patterns.charged_patterns.insert(pattern_term, pattern.clone());
        let steps = COMPILE_STEPS + bytes.unwrap_or(Pattern::MAX_BYTES / 16);
        self.charge_resources(steps, total_bytes).map_err(|_| DelayReason::Undecided)?;
        Ok(pattern)
    }
}
