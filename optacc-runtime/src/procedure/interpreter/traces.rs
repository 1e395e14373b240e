//! Builds traces and accounts from what a traced run has recorded.

use smallvec::SmallVec;

use super::TracedRunner;
use super::recorder::{Finding, Notes, RecordedNote, RecordedReport};
use super::stores::Slot;
use crate::procedure::datum::DatumRef;
use crate::procedure::ir::{NoteValue, SourceId};
use crate::trace::{Account, DecisionTrace, Read, RuleTrace, Trace, make_required_error};
use crate::{Result, Set, Type, Value};

/// The firings of one rule's claims are listed once if they are within this distance in the queue.
const MAX_MERGED_CLAIMS: usize = 8;

/// Which of the firings that a rule depends on are listed after it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Support {
    All,
    /// Those that have no entry of their own.
    Undeclared,
}

struct TraceBuilder<'r, 'a> {
    runner: &'r TracedRunner<'a>,
    /// Each shared aggregate whose items have been listed for a rule. An inner rule lists them for its first record only.
    expanded: Set<(u32, SourceId)>,
    /// For each firing, the number of the last decision that it was queued for.
    queued_for: Vec<u32>,
    decision_count: u32,
    queue: SmallVec<[u32; 16]>,
    support: Support,
}

impl<'a> TracedRunner<'a> {
    /// Fails if a `required` decision has no value.
    pub fn check_required(&self) -> Result<()> {
        let is_missing = |recorded: &&RecordedReport| {
            recorded.report.is_required && matches!(recorded.values, Slot::Empty)
        };
        self.recorder.reports.iter().find(is_missing).map_or(Ok(()), |recorded| {
            let decision = TraceBuilder::new(self).build_decision(recorded, Support::Undeclared);
            let (field, abstaining_rule) = (
                decision.field().to_owned(),
                decision.fired.first().map(|rule| rule.source.to_string()),
            );
            Err(make_required_error(&field, abstaining_rule, Some(Account::new(decision))))
        })
    }

    pub fn build_trace(&self) -> Trace {
        let mut builder = TraceBuilder::new(self);
        Trace::new(
            self.recorder
                .reports
                .iter()
                .map(|recorded| builder.build_decision(recorded, Support::Undeclared))
                .collect(),
        )
    }

    /// The account of each decision that was reported. That of an inner record refers to other decisions only by name.
    pub fn build_accounts(&self) -> Vec<Account> {
        let mut builder = TraceBuilder::new(self);
        let build_account = |recorded: &RecordedReport<'a>| {
            let is_repeated = !recorded.arguments.is_empty();
            if !is_repeated {
                builder.expanded.clear();
            }
            Account::new(builder.build_decision(
                recorded,
                if is_repeated { Support::Undeclared } else { Support::All },
            ))
        };
        self.recorder.reports.iter().map(build_account).collect()
    }
}

impl<'r, 'a> TraceBuilder<'r, 'a> {
    fn new(runner: &'r TracedRunner<'a>) -> Self {
        let queued_for = vec![0; runner.firings.len()];
        Self {
            runner,
            expanded: Set::default(),
            queued_for,
            decision_count: 0,
            queue: SmallVec::new(),
            support: Support::All,
        }
    }

    fn build_decision(&mut self, recorded: &RecordedReport<'a>, support: Support) -> DecisionTrace {
        let (runner, report) = (self.runner, recorded.report);
        let entries = runner.get_slot_entries(&recorded.values);
        let values =
            entries.iter().filter_map(|entry| entry.item.to_value(report.value_type.item_type()));
        let mut decision = DecisionTrace::new(report.name.fill(recorded.arguments), values);
        decision.is_abridged = report.is_abridged && recorded.findings.is_some();
        self.decision_count += 1;
        self.queue.clear();
        self.support = Support::All;
        entries
            .iter()
            .chain(runner.get_slot_entries(&recorded.abstention))
            .for_each(|entry| self.queue_firing(entry.firing));
        self.support = support;
        decision.fired.reserve_exact(self.queue.len());
        let mut next = 0;
        while let Some(&firing) = self.queue.get(next) {
            // A rule with several claims has a firing for each.
            let is_listed =
                |&earlier: &u32| next >= entries.len() && self.is_same_application(earlier, firing);
            if !self.queue[next.saturating_sub(MAX_MERGED_CLAIMS)..next].iter().any(is_listed) {
                decision.fired.extend(self.build_firing(firing));
            }
            next += 1;
        }
        for finding in &runner.recorder.findings[recorded.findings.clone().unwrap_or_default()] {
            self.add_finding(finding, &mut decision.examined);
        }
        decision
    }

    fn is_same_application(&self, a: u32, b: u32) -> bool {
        let identify = |firing: u32| {
            let (source, recorded) = (
                &self.runner.firings[firing as usize].provenance.source,
                &self.runner.recorder.firings[firing as usize],
            );
            (
                source.as_ref().map(|source| (source.rule, &source.subject.suffix)),
                recorded.notes,
                recorded.subject,
            )
        };
        identify(a) == identify(b)
    }

    fn queue_firing(&mut self, firing: u32) {
        let source = self
            .runner
            .firings
            .get(firing as usize)
            .and_then(|firing| firing.provenance.source.as_ref());
        if source.is_some_and(|source| self.support == Support::All || !source.is_declared)
            && std::mem::replace(&mut self.queued_for[firing as usize], self.decision_count)
                != self.decision_count
        {
            self.queue.push(firing);
        }
    }

    fn build_firing(&mut self, index: u32) -> Option<RuleTrace> {
        let (firing, recorded) =
            (&self.runner.firings[index as usize], &self.runner.recorder.firings[index as usize]);
        let source = firing.provenance.source.as_ref()?;
        let mut rule = RuleTrace::new(self.runner.procedure.rules[source.rule].clone());
        rule.subject = source.subject.fill(recorded.subject);
        rule.value =
            source.value_type.as_ref().and_then(|value_type| recorded.item.to_value(value_type));
        firing.premises.iter().for_each(|&premise| self.queue_firing(premise));
        self.add_reads(recorded.notes, Some(source.rule), &mut rule.read);
        rule.deduplicate_reads();
        Some(rule)
    }

    fn add_finding(&mut self, finding: &Finding<'a>, examined: &mut Vec<RuleTrace>) {
        let (rule, notes) = match (finding, examined.last_mut()) {
            (Finding::Rule(rule), _) => {
                return examined.push(RuleTrace::new(self.runner.procedure.rules[*rule].clone()));
            }
            (Finding::Unmet(condition, notes), Some(rule)) => {
                rule.unmet.push((*condition).clone());
                (rule, notes)
            }
            (Finding::Value(value, value_type, notes), Some(rule)) => {
                rule.value = value.to_value(value_type);
                (rule, notes)
            }
            (_, None) => return,
        };
        self.add_reads(*notes, None, &mut rule.read);
        rule.deduplicate_reads();
    }

    /// Appends `notes` in the order read. For a `fired_rule`, also queues the firings that they depend on.
    fn add_reads(&mut self, notes: Notes, fired_rule: Option<SourceId>, reads: &mut Vec<Read>) {
        let runner = self.runner;
        let get_note = |index: Notes| index.map(|index| &runner.recorder.notes[index as usize]);
        let (mut chain, mut next) = (SmallVec::<[&RecordedNote; 16]>::new(), get_note(notes));
        while let Some(note) = next {
            chain.push(note);
            next = get_note(note.previous);
        }
        reads.reserve(chain.len());
        while let Some(RecordedNote { note, arguments, value, .. }) = chain.pop() {
            let entries = runner.get_slot_entries(value);
            if let NoteValue::Cause(_) = note.value {
                for entry in entries {
                    self.add_reads(
                        runner.recorder.firings[entry.firing as usize].notes,
                        fired_rule,
                        reads,
                    );
                }
                continue;
            }
            if let (NoteValue::WholeStore(_), Some(rule)) = (&note.value, fired_rule) {
                for entry in entries {
                    let is_aggregate = runner
                        .firings
                        .get(entry.firing as usize)
                        .is_some_and(|firing| firing.provenance.source.is_none());
                    if !is_aggregate {
                        self.queue_firing(entry.firing);
                    } else if self.expanded.insert((entry.firing, rule)) {
                        self.add_reads(
                            runner.recorder.firings[entry.firing as usize].notes,
                            fired_rule,
                            reads,
                        );
                    }
                }
            }
            let value = match (&note.value, &note.value_type) {
                (NoteValue::Store(_) | NoteValue::WholeStore(_), Type::List(item_type)) => Some(
                    Value::list(entries.iter().filter_map(|entry| entry.item.to_value(item_type))),
                ),
                _ => entries.first().and_then(|entry| convert_item(entry.item, &note.value_type)),
            };
            reads.push(Read { name: note.name.fill(arguments), kind: note.kind, value });
        }
    }
}

fn convert_item(item: DatumRef, value_type: &Type) -> Option<Value> {
    match value_type {
        Type::List(item_type) => Some(Value::list(
            item.members().iter().filter_map(|member| convert_item(member.to_ref()?, item_type)),
        )),
        _ => item.to_value(value_type),
    }
}
