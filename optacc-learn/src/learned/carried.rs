//! Carrying an earlier result over to a theory whose rules have since been added, removed or renamed.

use optacc_compiler::hir::{Name, Statement, StatementKind};
use optacc_core::Columns;
use optacc_core::view::{Categories, Map, Set, TheoryView, find_copy_notes};
use optacc_grammar::{Comments, make_error};
use optacc_runtime::find_nearest;

use super::authorship::{
    EarlierFile, RuleChecksums, find_authored_statements, find_statements_to_keep,
};
use crate::evidence::{Order, Precedence};
use crate::revision::Applied;
use crate::rules::find_preferred;
use crate::{Error, ErrorKind, Result, Theory};

/// The current rules in an earlier result's order. Pass it to [`Learner::continuing`](crate::Learner::continuing).
///
/// ```
/// use optacc::{Carried, Theory};
///
/// let today = Theory::parse("default dove: Pacifist; default hawk: !Pacifist; default quiet: Silent;")?;
/// let carried = Carried::new(&today, "order.thy", "order hawk, gone, dove;")?;
/// assert_eq!(carried.theory.order(), ["hawk", "dove", "quiet"]);
/// assert_eq!((carried.added, carried.removed), (vec!["quiet".to_owned()], vec!["gone".to_owned()]));
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Carried {
    /// The theory, with the earlier order in force, and with the earlier result's rules that are still valid.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub theory: Theory,
    /// The rules that are not in the earlier result. Each is ranked as close as possible to its declaration order.
    pub added: Vec<String>,
    /// The rules of the earlier result that no longer exist, including copies of rules that have since been edited.
    pub removed: Vec<String>,
    /// The old and new name of each rule that has the same statement under another name, or a very similar name.
    pub renamed: Vec<(String, String)>,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) revisions: Vec<Applied>,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) source_name: String,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) categories: Categories,
    /// Each rule in force that is from the earlier result, with each name that it uses as a field or a predicate.
    #[cfg_attr(feature = "serde", serde(skip))]
    field_uses: Vec<(String, String)>,
    /// The condition count of each such rule.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) condition_counts: Map<String, usize>,
}

impl Carried {
    /// Parses the `text` of an earlier learned file. `name` is its file name in error messages.
    ///
    /// # Errors
    ///
    /// `text` has a syntax error, has no order, or has a statement that the learner did not write.
    pub fn new(theory: &Theory, name: &str, text: &str) -> Result<Self> {
        let file = EarlierFile::parse(name, text)?;
        match find_authored_statements(&file).get(..1) {
            Some(first_error) => Err(make_error(ErrorKind::Theory, first_error, &file.sources)),
            None => Self::from_learned_file(theory, &file),
        }
    }

    fn from_learned_file(theory: &Theory, file: &EarlierFile) -> Result<Self> {
        let (revisions, stale) = find_valid_revisions(theory, file);
        let extended = TheoryView(theory)
            .with_defaults(revisions.iter().flat_map(|revision| &revision.added))?;
        let carried_names = Set::from_iter(
            revisions.iter().flat_map(|revision| &revision.added).map(|(name, _)| name.clone()),
        );
        Ok(Self { revisions, ..Self::carry_order(&extended, file, stale, &carried_names)? })
    }

    /// As [`Carried::new`], for [`Learner::induce`](crate::Learner::induce). The `text` may also be a whole theory.
    /// Its statements are then added to `theory`, apart from those that it had copied from the files of `theory`.
    ///
    /// # Errors
    ///
    /// `text` has a syntax error, or does not load together with `theory`.
    pub fn from_theory(theory: &Theory, name: &str, text: &str) -> Result<Self> {
        let file = EarlierFile::parse(name, text)?;
        if find_authored_statements(&file).is_empty() {
            return Self::from_learned_file(theory, &file);
        }
        let retained = find_statements_to_keep(&file, theory);
        let retained_text = String::from_iter(
            retained.iter().map(|statement| file.format_with_comments(statement)),
        );
        let extended = if retained.is_empty() {
            theory.clone()
        } else {
            theory.extended(name, &retained_text)?
        };
        let is_loaded = TheoryView(theory).sources().iter().any(|source| source.name() == name);
        let carried = if is_loaded { file.statements.iter().collect() } else { retained };
        let carried_names = Set::from_iter(
            carried.into_iter().filter_map(|statement| Some(statement.as_default()?.0.to_owned())),
        );
        Self::carry_order(&extended, &file, Vec::new(), &carried_names)
    }

    /// Returns a rule of the earlier result that is in force and reads `column`.
    pub fn find_reader(&self, column: &str) -> Option<&str> {
        let name = Columns::predicate_for(column.rsplit('.').next().unwrap_or(column));
        let is_match = |field: &str| {
            [&name, &Columns::predicate_for(column)].contains(&&Columns::predicate_for(field))
        };
        self.field_uses.iter().find(|(_, field)| is_match(field)).map(|(rule, _)| rule.as_str())
    }

    /// Applies the order of the earlier file to `theory`, which includes its rules named in `carried_names`.
    /// `stale` has the name of each dropped copy, with the name of its original.
    fn carry_order<'s>(
        theory: &'s Theory,
        EarlierFile { name: source_name, statements, sources, comments }: &'s EarlierFile,
        stale: Vec<(&'s str, &'s str)>,
        carried_names: &Set<String>,
    ) -> Result<Self> {
        let (old_order, mut disabled) = read_priorities(statements);
        if old_order.is_empty() && disabled.is_empty() {
            return Err(Error::new(
                ErrorKind::Theory,
                format!(
                    "{source_name} has no `order` and no rules; give a file that `learn` wrote"
                ),
            ));
        }
        let (old_names, current_names) = (
            Set::from_iter(old_order.iter().chain(&disabled).copied()),
            Set::from_iter(theory.hypotheses()),
        );
        let mut added =
            Vec::from_iter(theory.order().into_iter().filter(|name| !old_names.contains(name)));
        let mut removed = Vec::from_iter(
            old_order.iter().chain(&disabled).copied().filter(|name| !current_names.contains(name)),
        );
        let renamed = match_renamed_rules(&mut removed, &mut added, comments, theory);
        let mut successors = Map::from_iter(renamed.iter().copied());
        // A rule that was disabled in favour of a copy takes the copy's rank again.
        for (copy, original) in stale {
            if disabled.contains(&original) {
                disabled.retain(|&name| name != original);
                successors.insert(copy, successors.get(original).copied().unwrap_or(original));
            }
        }

        let in_force = Set::from_iter(theory.order());
        let carried = old_order.iter().map(|name| *successors.get(name).unwrap_or(name));
        let mut order = Vec::from_iter(optacc_core::view::OrderedSet::from_iter(
            carried.filter(|name| in_force.contains(name) && !disabled.contains(name)),
        ));
        let declared_ranks = Map::from_iter(theory.order().into_iter().zip(0..));
        added.iter().for_each(|&name| {
            order.insert(find_insertion_index(name, &order, &declared_ranks), name)
        });
        let enabled = Set::from_iter(order.iter().copied());
        let (mut field_uses, mut condition_counts) = (Vec::new(), Map::default());
        for (name, rule) in statements.iter().filter_map(Statement::as_default) {
            if carried_names.contains(name) && enabled.contains(name) {
                condition_counts.insert(name.to_owned(), rule.conditions().len());
                field_uses.extend(
                    rule.formula
                        .referenced_names()
                        .map(|field| (name.to_owned(), field.to_owned())),
                );
            }
        }
        let order = Order::new(
            TheoryView(theory).resolve_names(&order)?,
            TheoryView(theory).hypothesis_count(),
        );

        let to_owned_names =
            |names: Vec<&str>| Vec::from_iter(names.into_iter().map(str::to_owned));
        Ok(Self {
            theory: Precedence::from_theory(theory).repair_order(&order).apply_to(theory)?,
            added: to_owned_names(added),
            removed: to_owned_names(removed),
            renamed: renamed
                .into_iter()
                .map(|(old, new)| (old.to_owned(), new.to_owned()))
                .collect(),
            revisions: Vec::new(),
            source_name: source_name.to_owned(),
            categories: Categories::read(comments, sources)?,
            field_uses,
            condition_counts,
        })
    }
}

/// Returns the order that `statements` give, and the rules that they disable. The default is declaration order.
fn read_priorities(statements: &[Statement]) -> (Vec<&str>, Vec<&str>) {
    fn iter_names(names: &[Name]) -> impl Iterator<Item = &str> {
        names.iter().map(|name| name.text.as_str())
    }
    let (mut order, mut declared, mut disabled) = (None, Vec::new(), Vec::new());
    for statement in statements {
        match &statement.kind {
            StatementKind::Order(names) => order = Some(Vec::from_iter(iter_names(names))),
            StatementKind::Disable(names) => disabled.extend(iter_names(names)),
            StatementKind::Default(name, ..) => declared.push(name.text.as_str()),
            _ => {}
        }
    }
    (order.unwrap_or(declared), disabled)
}

/// Returns the revised rules of a learned file that still load after `theory`.
/// Also returns the name of each stale copy, whose original has changed, with the name of that original.
fn find_valid_revisions<'s>(
    theory: &Theory,
    EarlierFile { statements, sources, comments, .. }: &'s EarlierFile,
) -> (Vec<Applied>, Vec<(&'s str, &'s str)>) {
    let (view, mut valid, mut stale, mut previous_end) =
        (TheoryView(theory), Vec::new(), Vec::new(), 0);
    let (notes, is_preferred) = (Vec::from_iter(find_copy_notes(comments)), find_preferred(theory));
    for statement in statements {
        let preceding_range =
            std::mem::replace(&mut previous_end, statement.span.end)..statement.span.start;
        let StatementKind::Default(name, _, rule) = &statement.kind else { continue };
        let rule_notes = Vec::from_iter(
            notes
                .iter()
                .filter(|(_, span)| preceding_range.contains(&span.start))
                .map(|&(original, span)| (original, sources.text(span).trim_end())),
        );
        let is_current = |original: &str, note: &str| {
            view.resolve_names(&[original])
                .ok()
                .filter(|hypotheses| !is_preferred[hypotheses[0]])
                .and_then(|hypotheses| view.format_copy_note(hypotheses[0]))
                .is_some_and(|current_note| current_note == note)
        };
        match rule_notes.iter().find(|(original, note)| !is_current(original, note)) {
            Some(&(original, _)) => stale.push((name.text.as_str(), original)),
            None if theory.hypotheses().contains(&name.text.as_str()) => {}
            None => {
                let copied =
                    rule_notes.first().map(|&(original, _)| (name.text.as_str(), original));
                valid.push((
                    Applied::from_carried_rule(
                        &name.text,
                        sources.text(rule.formula.span),
                        rule_notes.iter().map(|(_, note)| *note),
                    ),
                    copied,
                ));
            }
        }
    }
    if view.with_defaults(valid.iter().flat_map(|(revision, _)| &revision.added)).is_err() {
        let invalid =
            valid.extract_if(.., |(revision, _)| view.with_defaults(&revision.added).is_err());
        stale.extend(invalid.filter_map(|(_, copied)| copied));
    }
    (valid.into_iter().map(|(revision, _)| revision).collect(), stale)
}

/// Pairs `removed` rules with `added` ones by checksum, or else by name similarity, and deletes the pairs from both.
fn match_renamed_rules<'o, 'n>(
    removed: &mut Vec<&'o str>,
    added: &mut Vec<&'n str>,
    comments: &Comments,
    theory: &Theory,
) -> Vec<(&'o str, &'n str)> {
    let RuleChecksums(old_checksums) = RuleChecksums::from_comments(comments);
    let (new_checksums, mut renamed) = (RuleChecksums::from_theory(theory).0, Vec::new());
    let find_by_checksum = |name: &str, added: &[&'n str]| {
        added.iter().copied().find(|&other| {
            new_checksums
                .get(other)
                .is_some_and(|checksum| old_checksums.get(name) == Some(checksum))
        })
    };
    // Numbered rules, such as `r12` and `r13`, have like names and nothing else in common.
    let find_by_name = |name: &str, added: &[&'n str]| {
        find_nearest(
            name,
            added
                .iter()
                .copied()
                .filter(|other| other.matches(char::is_numeric).eq(name.matches(char::is_numeric))),
        )
    };
    for is_by_name in [false, true] {
        removed.retain(|&name| {
            let new_name =
                if is_by_name { find_by_name(name, added) } else { find_by_checksum(name, added) };
            let Some(new_name) = new_name else { return true };
            added.retain(|&other| other != new_name);
            renamed.push((name, new_name));
            false
        });
    }
    renamed
}

/// Returns the index in `order` at which the rule `name` agrees with `declared_ranks` for the most other rules.
/// Ties go to the lowest index.
fn find_insertion_index(name: &str, order: &[&str], declared_ranks: &Map<&str, usize>) -> usize {
    let agreements = order.iter().scan(0, |agreement: &mut i64, other| {
        *agreement += if declared_ranks[other] < declared_ranks[name] { 1 } else { -1 };
        Some(*agreement)
    });
    (0..)
        .zip(std::iter::once(0).chain(agreements))
        .min_by_key(|&(index, agreement)| (-agreement, index))
        .map_or(0, |(index, _)| index)
}
