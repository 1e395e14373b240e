//! The conclusion of each default.

use optacc_compiler::hir::{ClaimValue, Expr};
use optacc_core::view::{HypothesisId, TheoryView};
use smol_str::SmolStr;

use crate::{Theory, Value};

pub struct Conclusion {
    pub predicate: SmolStr,
    is_positive: bool,
    /// The constants that it gives, such as `High`. `None` if one of its values is computed or copied.
    values: Option<Vec<Value>>,
}

impl Conclusion {
    /// Indexed by hypothesis. `None` for one that is not a default with a single conclusion, or that adds to a list.
    pub fn list_all(theory: &Theory) -> Vec<Option<Self>> {
        let view = TheoryView(theory);
        let get_conclusion = |hypothesis| {
            let (_, rule) = view.find_rule(hypothesis)?.1.as_default()?;
            let claim = rule.claim().filter(|claim| !claim.is_membership)?;
            let values = match claim.value {
                ClaimValue::Boolean(boolean) => Some(vec![boolean.into()]),
                ClaimValue::Terms([term]) if term.is_abstention() => Some(Vec::new()),
                ClaimValue::Terms(terms) => terms.iter().map(Expr::evaluate).collect(),
            };
            Some(Self { predicate: claim.predicate.into(), is_positive: claim.is_positive, values })
        };
        HypothesisId::all(view.hypothesis_count()).map(get_conclusion).collect()
    }

    /// Whether the two conclusions could give one subject different answers.
    pub fn may_conflict(&self, other: &Self) -> bool {
        self.predicate == other.predicate
            && (self.is_positive != other.is_positive
                || self.values.is_none()
                || self.values != other.values)
    }
}
