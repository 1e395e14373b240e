//! Accounts and traces. They come from a traced procedure, or else from examining each rule with the prover.

mod examine;

use optacc_compiler::term::Tag;
use optacc_runtime::procedure::Examined;

use self::examine::RuleExaminer;
use crate::{Account, DecisionTrace, Error, ErrorKind, Input, Query, Result, Theory, Trace};

impl Theory {
    /// Why a field has its value: each deciding rule, with its reason and the values that it read, and why the field
    /// has no other value.
    /// [`Theory::explain`] gives a proof instead, of any query.
    ///
    /// # Errors
    ///
    /// As for [`Theory::ask`], the search reached a limit, or the query is not of the form `Subject.field = ?v`.
    pub fn account<'q>(&self, query: impl Into<Query<'q>>) -> Result<Account> {
        let query = query.into();
        match self.account_by_procedure(&query) {
            // A tie ends the procedure even if it is in another decision.
            Some(Err(error)) if error.kind() == ErrorKind::Undecided => {
                self.account_by_proving(&query)
            }
            result => result.unwrap_or_else(|| self.account_by_proving(&query)),
        }
    }

    /// Decides an input, and returns every decision with the rules that fired and the values that they read.
    ///
    /// # Errors
    ///
    /// As for [`Theory::decide`].
    pub fn trace(&self, input: &Input) -> Result<Trace> {
        self.check_records(input)?;
        let trace = self.run_input_traced(input, Examined::Missing, |runner| runner.build_trace());
        trace.unwrap_or_else(|| self.trace_by_proving(input, Examined::Missing).map(Trace::new))
    }

    /// The account of every decision about an input and the records within it.
    #[doc(hidden)]
    pub fn list_accounts(&self, input: &Input) -> Result<Vec<Account>> {
        self.check_records(input)?;
        let accounts =
            self.run_input_traced(input, Examined::All, |runner| runner.build_accounts());
        accounts.unwrap_or_else(|| {
            Ok(self.trace_by_proving(input, Examined::All)?.into_iter().map(Account::new).collect())
        })
    }

    fn account_by_proving(&self, query: &Query) -> Result<Account> {
        self.with_query(query, |machine, lowered| {
            let atom = match (&lowered.goals[..], &lowered.outputs[..]) {
                (&[atom], [_]) if lowered.open_literals.len() == 1 => atom,
                _ => return Err(make_query_shape_error(query)),
            };
            let subject = match *machine.terms.get_arguments(atom) {
                [subject, value]
                    if machine.terms.is_ground(subject) && value.has_tag(Tag::Variable) =>
                {
                    subject
                }
                _ => return Err(make_query_shape_error(query)),
            };
            let field = machine.terms.get_name(atom.functor()).to_owned();
            let (values, rule_names) = self.find_values_and_rules(&field, query)?;
            let mut decision = DecisionTrace::new(field.into(), values.into_iter());
            let mut examiner =
                RuleExaminer { theory: self, machine, root: subject, subject, is_abridged: false };
            examiner.examine_decision(
                &mut decision,
                atom.functor(),
                &self.resolve_names(&rule_names)?,
                true,
            );
            Ok(Account::new(decision))
        })
    }

    fn trace_by_proving(&self, input: &Input, examined: Examined) -> Result<Vec<DecisionTrace>> {
        input.check_ranges()?;
        let (decisions, root_name) = (self.decide_by_proving(input)?, input.format_subject());
        self.with_input(input, |machine| {
            let (root, mut traces) = (machine.terms.intern_text(&root_name), Vec::new());
            for (path, decision) in decisions.list_with_paths() {
                let owner = path.rsplit_once('.').map(|(owner, _)| owner);
                let subject = owner.map_or(root, |owner| {
                    machine.terms.intern_text(&format!("{root_name}.{owner}"))
                });
                let mut trace =
                    DecisionTrace::new(path.as_str().into(), decision.list_values().into_iter());
                if let Some(predicate) = self.data.pool.find_functor(decision.field(), 2) {
                    machine.renew_budget();
                    let examines_others = examined == Examined::All || decision.value().is_none();
                    let mut examiner =
                        RuleExaminer { theory: self, machine, root, subject, is_abridged: false };
                    examiner.examine_decision(
                        &mut trace,
                        predicate,
                        &self.resolve_names(decision.because())?,
                        examines_others,
                    );
                }
                trace
                    .fired
                    .iter_mut()
                    .for_each(|rule| rule.subject = owner.unwrap_or_default().into());
                traces.push(trace);
            }
            Ok(traces)
        })
    }
}

fn make_query_shape_error(query: &Query) -> Error {
    Error::new(
        ErrorKind::Query,
        format!(
            "`{query}` does not ask for one field of one subject; write it as `Order1.risk = ?r`"
        ),
    )
}
