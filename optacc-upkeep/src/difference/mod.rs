//! How two versions of a theory differ, on all inputs.
//!
//! Both are encoded in one graph. A decision that is unchanged, or is proved equal, is then one term in both, so only
//! what an edit touches is searched.

mod decisions;
mod declarations;
mod tables;

use std::fmt::{self, Display, Formatter};

use optacc_core::{Columns, Error, ErrorKind, Result, Theory};
use optacc_runtime::{Nesting, with_stack};
use serde::Serialize;

use crate::listing::{MAX_DISPLAYED, write_inconclusive, write_omitted_count};
use crate::symbolic::{Inconclusive, Rulebook};
use crate::{Example, Outcome};

pub use tables::RowChange;

/// The kinds of input on which two versions of a theory give different answers. It displays as a report.
///
/// ```
/// use optacc::{Theory, upkeep::Difference};
///
/// let version = |rule: &str| Theory::parse(&format!(
///     "record Case {{ age: integer }} decide Case.rate: Child | Adult;
///     default child: {rule} => c.rate = Child;
///     default adult: c.rate = Adult;"));
/// let old = version("c.age < 18")?;
/// assert!(Difference::between(&old, &version("c.age <= 17")?)?.is_equivalent());
///
/// let difference = Difference::between(&old, &version("c.age < 17")?)?;
/// assert_eq!(difference.witnesses[0].example.to_string(), r#"{"age":17}"#);
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// An example for each pair of an old rule and a new one that give different answers to one input, up to 100 for a decision.
    pub witnesses: Vec<Witness>,
    /// The rows of tables that were added, removed or changed, whether or not any answer depends on them.
    pub table_rows: Vec<RowChange>,
    /// The questions for which the analysis was inconclusive.
    pub unsure: Vec<Inconclusive>,
}

/// An input on which two versions differ. It has been checked by running both.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Witness {
    /// The decision that differs. For an inner record it is a path, such as `drivers[0].status`.
    pub decision: String,
    /// The old version's outcome.
    pub old: Outcome,
    /// The new version's outcome.
    pub new: Outcome,
    /// The input.
    pub example: Example,
}

impl Difference {
    /// Compares every decision about the input and the records within it, under the order in force in each version.
    ///
    /// # Errors
    ///
    /// A version decides for several records, and none of those contains the others.
    pub fn between(old: &Theory, new: &Theory) -> Result<Self> {
        Self::compare_versions([old, new], None, &[])
    }

    /// The same, for these decisions alone.
    ///
    /// # Errors
    ///
    /// As for [`Difference::between`], or neither version concludes one of them.
    pub fn in_decisions<S: AsRef<str>>(
        old: &Theory,
        new: &Theory,
        decisions: &[S],
    ) -> Result<Self> {
        Self::compare_versions(
            [old, new],
            Some(&Vec::from_iter(decisions.iter().map(S::as_ref))),
            &[],
        )
    }

    /// Like [`Difference::in_decisions`], or [`Difference::between`] if `decisions` is empty. Where reasoning finds no
    /// example of a change, the search also tries the `seeds`, such as past inputs, and mutations of them.
    ///
    /// # Errors
    ///
    /// As for [`Difference::in_decisions`].
    pub fn from_seeds(
        old: &Theory,
        new: &Theory,
        decisions: &[&str],
        seeds: &[Example],
    ) -> Result<Self> {
        Self::compare_versions([old, new], Some(decisions).filter(|names| !names.is_empty()), seeds)
    }

    fn compare_versions(
        theories: [&Theory; 2],
        requested: Option<&[&str]>,
        seeds: &[Example],
    ) -> Result<Self> {
        let requested = requested
            .map(|names| Vec::from_iter(names.iter().map(|name| Columns::predicate_for(name))));
        if let Some(unknown) = requested
            .iter()
            .flatten()
            .find(|name| !theories.iter().any(|theory| Columns::can_label(theory, name)))
        {
            return Err(Error::new(
                ErrorKind::Query,
                format!("neither version concludes `{unknown}`; name one of their decisions"),
            ));
        }
        let is_requested = |name: &str| {
            requested
                .as_ref()
                .is_none_or(|requested| requested.contains(&Columns::predicate_for(name)))
        };
        with_stack(Nesting::Deep, || {
            let rulebooks = theories.map(Rulebook::new);
            let mut difference =
                Self { table_rows: tables::list_row_changes(theories), ..Self::default() };
            difference.compare_decisions(&rulebooks, &is_requested, seeds)?;
            difference.unsure.extend(declarations::list_questions(&rulebooks, &is_requested)?);
            Ok(difference)
        })
    }

    /// Whether it is proved that the two give the same answers to every input.
    pub fn is_equivalent(&self) -> bool {
        self.witnesses.is_empty() && self.unsure.is_empty()
    }
}

impl Display for Difference {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.witnesses.len() {
            _ if self.is_equivalent() => writeln!(
                f,
                "The two versions are equivalent: they give the same answers to every input."
            ),
            0 => writeln!(
                f,
                "No input was found on which the two versions differ, but that is not proved."
            ),
            count => writeln!(f, "Kinds of change: {count}"),
        }?;
        for Witness { decision, old, new, example } in self.witnesses.iter().take(MAX_DISPLAYED) {
            writeln!(f, "  {decision} goes from {old} to {new} on {example}")?;
        }
        write_omitted_count(f, self.witnesses.len())?;
        if !self.table_rows.is_empty() {
            writeln!(f, "\nRows of tables that differ: {}", self.table_rows.len())?;
        }
        self.table_rows.iter().take(MAX_DISPLAYED).try_for_each(|row| writeln!(f, "  {row}"))?;
        write_omitted_count(f, self.table_rows.len())?;
        write_inconclusive(f, &self.unsure)
    }
}
