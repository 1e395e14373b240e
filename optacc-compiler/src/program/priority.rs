//! Orders on hypotheses: the fixed partial order, and the current total order.

use optacc_runtime::{OrderedSet, sort_by};
use serde::{Deserialize, Serialize};

use super::{HypothesisId, Program, RuleId, Stage};

/// The partial order that `prefer` statements declare.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preferences {
    /// For each hypothesis, those written directly above it, in order of declaration.
    superiors: Vec<Vec<HypothesisId>>,
}

/// Why a list of hypotheses cannot be the order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OrderError {
    Repeated(HypothesisId),
    Inverted { superior: HypothesisId, inferior: HypothesisId },
}

impl Preferences {
    /// `pairs` are (superior, inferior), and must have no cycle.
    pub fn new(
        hypothesis_count: usize,
        pairs: impl IntoIterator<Item = (HypothesisId, HypothesisId)>,
    ) -> Self {
        let mut superiors = vec![Vec::new(); hypothesis_count];
        for (superior, inferior) in pairs {
            superiors[inferior].push(superior);
        }
        for direct_superiors in &mut superiors {
            sort_by(direct_superiors, Ord::cmp);
            direct_superiors.dedup();
        }
        Self { superiors }
    }

    fn len(&self) -> usize {
        self.superiors.len()
    }

    /// The order of all hypotheses when the theory has no `order` statement.
    pub fn get_default_order(&self) -> OrderedSet<HypothesisId> {
        self.complete_order(HypothesisId::all(self.len()))
    }

    /// Every hypothesis that must come before `hypothesis`.
    pub fn get_superiors(&self, hypothesis: HypothesisId) -> Vec<HypothesisId> {
        self.complete_order([hypothesis]).into_iter().filter(|&other| other != hypothesis).collect()
    }

    /// Returns `requested`, with the superiors of each hypothesis inserted just before it unless they come earlier.
    pub fn complete_order(
        &self,
        requested: impl IntoIterator<Item = HypothesisId>,
    ) -> OrderedSet<HypothesisId> {
        let mut order = OrderedSet::default();
        for hypothesis in requested {
            let mut stack = vec![(hypothesis, self.superiors[hypothesis].iter())];
            while let Some((hypothesis, superiors)) = stack.last_mut() {
                if let Some(&superior) = superiors.find(|&superior| !order.contains(superior)) {
                    stack.push((superior, self.superiors[superior].iter()));
                    continue;
                }
                order.insert(*hypothesis);
                stack.pop();
            }
        }
        order
    }

    /// Preferences are transitive, even through a hypothesis that `order` omits.
    pub fn check_order(&self, order: &[HypothesisId]) -> Result<(), OrderError> {
        let mut ranks = vec![None; self.len()];
        for (rank, &hypothesis) in order.iter().enumerate() {
            if ranks[hypothesis].replace(rank).is_some() {
                return Err(OrderError::Repeated(hypothesis));
            }
        }
        let mut lowest_superior = vec![None; self.len()];
        for inferior in self.get_default_order() {
            let superior_ranks = self.superiors[inferior]
                .iter()
                .map(|&superior| ranks[superior].or(lowest_superior[superior]));
            lowest_superior[inferior] = superior_ranks.max().flatten();
            if let (Some(rank), Some(superior_rank)) = (ranks[inferior], lowest_superior[inferior])
                && superior_rank > rank
            {
                return Err(OrderError::Inverted { superior: order[superior_rank], inferior });
            }
        }
        Ok(())
    }
}

/// The current total order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Priorities {
    /// The hypotheses that are not disabled, best first.
    pub order: Vec<HypothesisId>,
    ranks: Vec<Option<u32>>,
    /// For each stage, the rules whose hypotheses are enabled, best first, each with its rank.
    pub stages: Vec<Vec<(u32, RuleId)>>,
    /// For each stage, the position of each of its rules in that list.
    pub positions: Vec<Vec<Option<u32>>>,
}

impl Priorities {
    pub fn new(order: Vec<HypothesisId>, program: &Program) -> Self {
        let mut ranks = vec![None; program.hypotheses.len()];
        for (&hypothesis, rank) in order.iter().zip(0..) {
            ranks[hypothesis] = Some(rank);
        }
        let rank_enabled_rules = |stage: &Stage| {
            let ranked = RuleId::enumerate(&stage.rules)
                .filter_map(|(id, rule)| Some((ranks[rule.hypothesis?]?, id)));
            let mut ranked = Vec::from_iter(ranked);
            ranked.sort_unstable();
            ranked
        };
        let stages = Vec::from_iter(program.stages.iter().map(rank_enabled_rules));
        let get_positions = |(stage, ranked): (&Stage, &Vec<(u32, RuleId)>)| {
            let mut positions = vec![None; stage.rules.len()];
            ranked
                .iter()
                .zip(0..)
                .for_each(|(&(_, rule), position)| positions[rule] = Some(position));
            positions
        };
        Self {
            positions: program.stages.iter().zip(&stages).map(get_positions).collect(),
            stages,
            order,
            ranks,
        }
    }

    /// 0 is the best. `None` if the hypothesis is disabled.
    #[inline]
    pub fn get_rank(&self, hypothesis: HypothesisId) -> Option<u32> {
        self.ranks[hypothesis]
    }
}
