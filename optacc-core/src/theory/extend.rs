//! Extends a theory with more statements.

use optacc_compiler::hir::StatementKind;
use optacc_compiler::program::HypothesisId;
use optacc_grammar::{SyntaxTree, syntax};
use optacc_runtime::{OrderedSet, Set};

use super::Theory;
use crate::Result;

impl Theory {
    /// Recompiles this theory with the statements of `text` appended. Facts that were added at run time are kept.
    /// Unless `text` has an `order`, the current order is kept too, with new hypotheses last.
    ///
    /// # Errors
    ///
    /// As for [`Loader::load`](crate::Loader::load).
    pub fn extended(&self, name: &str, text: &str) -> Result<Self> {
        let (mut sources, existing) =
            (self.program.sources.clone(), &self.program.hir().statements);
        // Erasing, unlike removing, preserves all source locations.
        for order in
            existing.iter().filter(|statement| matches!(statement.kind, StatementKind::Order(_)))
        {
            sources.erase(order.span);
        }
        let mut tree = SyntaxTree::parse(&sources);
        let existing_count = tree.statements.len();
        tree.add_source(sources.add(name, text, 1));
        let (mut order, mut disabled) = (None, Vec::new());
        for statement in &tree.statements[existing_count..] {
            match &statement.kind {
                syntax::StatementKind::Order(names) => order = Some(names.clone()),
                syntax::StatementKind::Disable(names) => disabled.extend_from_slice(names),
                _ => {}
            }
        }
        if let Some(order) = &order {
            let mut mentioned_names =
                Set::from_iter(order.iter().chain(&disabled).map(|name| name.text.as_str()));
            for statement in existing {
                mentioned_names
                    .extend(statement.disabled_names().iter().map(|name| name.text.as_str()));
            }
            let mut unmentioned = self.list_disabled_names();
            unmentioned.retain(|name| !mentioned_names.contains(name));
            if !unmentioned.is_empty() {
                tree.add_source(sources.add(
                    "disabled",
                    &format!("disable {};", unmentioned.join(", ")),
                    1,
                ));
            }
        }
        let mut theory = self.recompile_tree(tree, sources)?;
        if order.is_none() {
            let disabled =
                theory.resolve_names(&Vec::from_iter(disabled.iter().map(|name| &name.text)))?;
            let old_ids = Set::from_iter(theory.resolve_names(&self.hypotheses())?);
            let new_ids = HypothesisId::all(theory.program.hypotheses.len())
                .filter(|hypothesis| !old_ids.contains(hypothesis));
            let mut enabled = OrderedSet::from_iter(
                theory.resolve_names(&self.order())?.into_iter().chain(new_ids),
            );

            enabled.retain(|hypothesis| !disabled.contains(hypothesis));
            let order = theory.program.preferences.complete_order(enabled.iter().copied());
            theory.apply_order(
                order.into_iter().filter(|hypothesis| enabled.contains(hypothesis)).collect(),
            )?;
        }
        Ok(theory)
    }
}
