//! How two versions of a theory differ on past cases.

use std::fmt::{self, Display, Formatter};

use optacc_core::view::{OrderedMap, OrderedSet, TheoryView};
use optacc_core::{Input, Query, Result, Theory, Value};
use serde::Serialize;

use crate::Outcome;
use crate::inner::flatten_inner_decisions;
use crate::listing::{MAX_DISPLAYED, write_omitted_count};
use crate::outcome::is_same_answer;

/// One answer that the new version changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The decision that changes. For an inner record it is a path, such as `drivers[0].status`.
    pub decision: String,
    /// The old version's outcome.
    pub old: Outcome,
    /// The new version's outcome.
    pub new: Outcome,
    /// The correct answer, if it is known.
    pub correct: Option<Value>,
}

/// Whether a change is an improvement. It displays as one or two words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The new answer is the correct one.
    Fixed,
    /// The old answer was the correct one.
    Broken,
    /// Neither is.
    StillWrong,
}

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(["fixed", "broken", "still wrong"][*self as usize])
    }
}

impl Change {
    /// Asks both versions for one decision about one case, given the query for it in each. `None` if they agree.
    /// A decision that is in doubt, or is `required` and has no value, is an [`Outcome::error`].
    ///
    /// # Errors
    ///
    /// As for [`Theory::ask`], a search reached a limit, or `decision` belongs to another record than the input's.
    pub fn of(
        decision: &str,
        [old, new]: [(&Theory, Query); 2],
        correct: Option<&Value>,
    ) -> Result<Option<Self>> {
        let [old, new] =
            [old, new].map(|(theory, query)| Outcome::decide_field(theory, decision, &query));
        let (old, new) = (old?, new?);
        Ok((!old.agrees_with(&new)).then(|| Self {
            decision: decision.to_owned(),
            old,
            new,
            correct: correct.cloned(),
        }))
    }

    /// Lists the changes to the decisions about the inner records of one case, given its input in each version.
    /// If any decision of a version is undecided, that error is the outcome of all its inner decisions.
    ///
    /// # Errors
    ///
    /// As for [`Theory::decide`], except that an undecided field is an [`Outcome::error`].
    pub fn list_inner_changes(versions: [(&Theory, &Input); 2]) -> Result<Vec<Self>> {
        if !versions.iter().any(|&(theory, _)| TheoryView(theory).has_inner_decisions()) {
            return Ok(Vec::new());
        }
        let results = versions.map(|(theory, input)| theory.decide(input));
        // Each version's decisions by path, and its outcome for any other path.
        let [old, new] = results.each_ref().map(|result| match result {
            Ok(decisions) => Ok((flatten_inner_decisions(decisions), Outcome::default())),
            Err(error) => Outcome::from_undecided(error.clone())
                .map(|outcome| (OrderedMap::default(), outcome)),
        });
        let versions = [old?, new?];
        let paths =
            OrderedSet::from_iter(versions.iter().flat_map(|(decisions, _)| decisions.keys()));
        let compare_path = |path: &String| {
            let [old, new] = versions.each_ref().map(|(decisions, fallback)| {
                decisions
                    .get(path)
                    .copied()
                    .map_or_else(|| fallback.clone(), Outcome::from_decision)
            });
            (!old.agrees_with(&new)).then(|| Self {
                decision: path.clone(),
                old,
                new,
                correct: None,
            })
        };
        Ok(paths.into_iter().filter_map(compare_path).collect())
    }

    /// `None` if the correct answer is not known.
    pub fn verdict(&self) -> Option<Verdict> {
        let correct = self.correct.as_ref()?;
        let is_correct = |outcome: &Outcome| is_same_answer(outcome.value.as_ref(), Some(correct));
        Some(if is_correct(&self.new) {
            Verdict::Fixed
        } else if is_correct(&self.old) {
            Verdict::Broken
        } else {
            Verdict::StillWrong
        })
    }
}

/// A decision with no list indices, and the rule that decides it in each version.
type ChangeKind = (String, [Option<String>; 2]);

/// A count of the changes on some cases, by kind. It displays as a summary.
///
/// ```
/// use optacc::upkeep::{Change, Changes};
/// use optacc::{Theory, Value};
///
/// let version = |age| Theory::parse(&format!("decide rate: Child | Adult;
///     default child: c.age < {age} => c.rate = Child; default adult: c.rate = Adult;"));
/// let (old, new, mut changes) = (version(18)?, version(16)?, Changes::default());
/// for case in [r#"{"age": 10}"#, r#"{"age": 17}"#] {
///     let [before, after] = [old.input_of_json(case)?, new.input_of_json(case)?];
///     let asked = [(&old, before.query("rate")), (&new, after.query("rate"))];
///     changes.add_case(Change::of("rate", asked, Some(&Value::from("Adult")))?.as_slice());
/// }
/// assert_eq!((changes.cases, changes.changed, changes.fixed, changes.broken), (2, 1, 1, 0));
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Changes {
    /// The number of cases.
    pub cases: u64,
    /// The number in which some answer changes.
    pub changed: u64,
    /// The number of answers that become correct.
    pub fixed: u64,
    /// The number of answers that were correct and are no longer.
    pub broken: u64,
    /// The number of changed answers that have a label, and match it in neither version.
    pub still_wrong: u64,
    /// For each kind: its first change, and its total, fixed and broken counts.
    #[serde(skip)]
    kinds: OrderedMap<ChangeKind, (Change, [u64; 3])>,
}

impl Changes {
    /// Counts one case, with the changes to its decisions.
    pub fn add_case(&mut self, changes: &[Change]) {
        self.cases += 1;
        self.changed += u64::from(!changes.is_empty());
        for change in changes {
            let [fixed, broken, still_wrong] =
                [Verdict::Fixed, Verdict::Broken, Verdict::StillWrong]
                    .map(|verdict| u64::from(change.verdict() == Some(verdict)));
            (self.fixed, self.broken, self.still_wrong) =
                (self.fixed + fixed, self.broken + broken, self.still_wrong + still_wrong);
            let rules = [&change.old, &change.new].map(|outcome| outcome.because.first().cloned());
            // The even segments of a path are outside its brackets.
            let decision = change.decision.split(['[', ']']).step_by(2).collect();
            let (_, counts) =
                self.kinds.entry((decision, rules)).or_insert_with(|| (change.clone(), [0; 3]));
            *counts = [counts[0] + 1, counts[1] + fixed, counts[2] + broken];
        }
    }
}

impl Display for Changes {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { cases, changed, fixed, broken, still_wrong, .. } = *self;
        let has_labels = fixed + broken + still_wrong > 0;
        write!(f, "Rows that change: {changed} of {cases}.")?;
        if has_labels {
            write!(f, " Answers fixed: {fixed}. Broken: {broken}. Still wrong: {still_wrong}.")?;
        }
        let mut kinds = Vec::from_iter(self.kinds.values());
        kinds.sort_by_key(|(_, [total, ..])| std::cmp::Reverse(*total));
        for (Change { decision, old, new, .. }, [total, fixed, broken]) in
            kinds.iter().take(MAX_DISPLAYED)
        {
            write!(f, "\n{total:>8} like this: {decision} goes from {old} to {new}")?;
            if has_labels {
                write!(f, "; {fixed} fixed, {broken} broken")?;
            }
        }
        writeln!(f)?;
        write_omitted_count(f, kinds.len())
    }
}
