//! Versions of a theory in which only some of the rules of one decision are enabled.

use optacc_core::Theory;
use optacc_core::view::{HypothesisId, TheoryView};
use optacc_runtime::Map;

use crate::symbolic::EncodedDecision;

pub struct RuleIsolator<'s> {
    theory: &'s Theory,
    /// The defaults of the decision, by name.
    own_rules: Map<&'s str, Option<HypothesisId>>,
    other_rules: Vec<HypothesisId>,
}

impl<'s> RuleIsolator<'s> {
    pub fn new(theory: &'s Theory, decision: &EncodedDecision<'s>) -> Self {
        let mut own_rules = Map::from_iter(
            decision.rules.iter().filter_map(|ranked| Some((ranked.rule.name?, None))),
        );
        let mut other_rules = Vec::new();
        for &hypothesis in TheoryView(theory).order() {
            match own_rules.get_mut(TheoryView(theory).get_name(hypothesis)) {
                Some(entry) => *entry = Some(hypothesis),
                None => other_rules.push(hypothesis),
            }
        }
        Self { theory, own_rules, other_rules }
    }

    /// The theory in which the decision has only the defaults `names`, which rank below those of other decisions.
    pub fn isolate_rules(&self, names: &[&str]) -> Theory {
        let enabled = names.iter().filter_map(|name| *self.own_rules.get(name)?);
        TheoryView(self.theory)
            .with_unchecked_order(self.other_rules.iter().copied().chain(enabled).collect())
    }
}
