//! The errors for a decision that is in doubt, and for a `required` one that has no value.

use optacc_compiler::procedure::TIE_HELP;
use optacc_compiler::program::HypothesisId;
use optacc_compiler::term::Term;
use optacc_runtime::OrderedSet;
use optacc_runtime::trace::{Account, make_required_error};

use super::Theory;
use crate::vm::Machine;
use crate::{Error, ErrorKind, solver};

/// A message lists at most this many values or rules.
const MAX_LISTED: usize = 6;

impl Theory {
    /// `used` has the rule that concluded `IDK`, if one did.
    #[cold]
    pub(super) fn make_required_error(
        &self,
        path: &str,
        used: &[HypothesisId],
        account: Option<Account>,
    ) -> Error {
        make_required_error(path, used.first().map(|&rule| self.describe_rule(rule)), account)
    }

    /// `atom` is `field(subject, _)`. The cause may be a tie in another decision about that subject.
    #[cold]
    pub(super) fn make_doubt_error(&self, machine: &mut Machine, atom: Term) -> Error {
        let (subject, mut atoms) =
            (machine.terms.get_arguments(atom)[0], OrderedSet::from_iter([atom]));
        for field in &self.program.schema.decided {
            let predicate = self.data.pool.find_functor(&field.name, 2);
            atoms.extend(predicate.map(|predicate| {
                machine.terms.intern_compound(predicate, &[subject, Term::WILDCARD])
            }));
        }
        let mut rules = OrderedSet::default();
        for atom in atoms {
            let claims =
                solver::find_doubtful_claims(machine, &self.priorities, atom).unwrap_or_default();
            if let Some(rule) =
                claims.iter().find(|claim| claim.is_tied).map(|claim| claim.hypothesis)
            {
                let values = claims
                    .iter()
                    .filter(|claim| claim.hypothesis == rule)
                    .map(|claim| machine.terms.to_value(claim.value));
                let values = std::collections::BTreeSet::from_iter(values)
                    .into_iter()
                    .map(|value| value.to_string());
                let message = format!(
                    "`{}` is in doubt, because {} ties with itself on {}; {TIE_HELP}",
                    format_path(machine, atom),
                    self.describe_rule(rule),
                    format_list(values.collect())
                );
                return Error::new(ErrorKind::Undecided, message);
            }
            rules.extend(claims.iter().map(|claim| claim.hypothesis));
        }
        let message = format!(
            "`{}` is in doubt, because the conditions of {} depend on a cycle or on another subject's tie; split the decision, so that no rule reads what depends on it",
            format_path(machine, atom),
            format_list(rules.into_iter().map(|rule| self.describe_rule(rule)).collect())
        );
        Error::new(ErrorKind::Undecided, message)
    }

    fn describe_rule(&self, rule: HypothesisId) -> String {
        let source = self.program.describe_rule(self.program.hypotheses[rule].span);
        source.map_or_else(
            || format!("`{}`", self.get_hypothesis_name(rule)),
            |source| source.to_string(),
        )
    }
}

/// The field of `atom`, after the path from the input to its subject, as in `drivers[1].status`.
pub(super) fn format_path(machine: &Machine, atom: Term) -> String {
    let (subject, field) =
        (machine.terms.get_arguments(atom)[0], machine.terms.get_name(atom.functor()));
    match machine.terms.as_text(subject).and_then(|subject| subject.split_once('.')) {
        Some((_, path)) => format!("{path}.{field}"),
        None => field.to_owned(),
    }
}

fn format_list(mut items: Vec<String>) -> String {
    if items.len() > MAX_LISTED {
        let omitted_count = items.split_off(MAX_LISTED).len();
        items.push(format!("{omitted_count} more"));
    }
    items.join(" and ")
}
