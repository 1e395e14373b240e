//! Settles a question about all inputs, by a proof or by an example.

use optacc_core::{Result, Theory};

use super::graph::{FALSE, Graph, Inputs, Lit, TRUE};
use super::prover::Prover;
use super::search::{Assignment, Search, SearchState, Vocabulary};
use crate::Example;

/// The number of repairs that are tried before the prover is asked.
const QUICK_REPAIRS: usize = 2;
/// A search follows up to this many of the prover's models, with this many repairs for each.
const MAX_MODELS: usize = 4;
const REPAIRS_PER_MODEL: usize = 8;
/// After this many failed searches, each further one gets one model and a fraction of its mutations. Otherwise a theory
/// on which most searches fail would take minutes.
const MAX_FULL_EFFORT_FAILURES: usize = 8;
const REDUCED_EFFORT_DIVISOR: usize = 16;

/// The model of the inputs of one theory, or of two versions of one.
pub struct InputSpace {
    pub graph: Graph,
    pub prover: Prover,
    state: SearchState,
    typical: Assignment,
    seeds: Vec<Assignment>,
    failed_search_count: usize,
}

/// Whether some input satisfies a formula.
pub struct Question<'q> {
    pub goal: Lit,
    /// An example should satisfy this too, if it can.
    pub preference: Lit,
    /// The number of random mutations that are tried.
    pub mutation_count: usize,
    /// Whether the example is shown to the user, and so is worth simplifying.
    pub is_shown: bool,
    /// Checks an example by running the theory. `None` if it cannot be checked, so the graph must be exact on it.
    pub check: Option<&'q mut dyn FnMut(&Example) -> bool>,
    /// A necessary condition that is faster than `check`. It is used where the graph cannot evaluate the goal.
    pub filter: Option<&'q dyn Fn(&Example) -> bool>,
    /// Inputs that are tried first, such as the example for a related question.
    pub candidates: &'q [Assignment],
}

pub enum SearchResult {
    Example(Example, Assignment),
    /// It is proved that there is none.
    Impossible,
    Unknown {
        is_settled_for_short_lists: bool,
    },
}

impl<'q> Question<'q> {
    pub fn new(goal: Lit, check: &'q mut dyn FnMut(&Example) -> bool) -> Self {
        Self { check: Some(check), ..Self::new_unchecked(goal) }
    }

    pub fn new_unchecked(goal: Lit) -> Self {
        Self {
            goal,
            preference: TRUE,
            mutation_count: 400,
            is_shown: true,
            check: None,
            filter: None,
            candidates: &[],
        }
    }

    /// Whether the current input of `search` is an example.
    fn accepts(&mut self, search: &mut Search, graph: &Graph) -> bool {
        match (search.evaluate_literal(self.goal), &mut self.check) {
            (Some(false), _) => false,
            (truth, Some(check)) => {
                let example = search.assignment().to_example(graph);
                (truth.is_some() || self.filter.is_none_or(|filter| filter(&example)))
                    && check(&example)
            }
            (truth, None) => truth.is_some(),
        }
    }
}

impl InputSpace {
    pub fn new(theories: &[&Theory]) -> Result<Self> {
        let graph = Graph::new(Inputs::new(theories)?);
        Ok(Self {
            graph,
            prover: Prover::new(),
            state: SearchState::new(),
            typical: Assignment::default(),
            seeds: Vec::new(),
            failed_search_count: 0,
        })
    }

    /// Chooses the inputs that searches start from: a typical one, which should meet the `goals`, and the `seeds`.
    pub fn prepare_searches(&mut self, goals: &[Lit], seeds: &[Example]) {
        let mut search = self.start_search(Assignment::default());
        search.prefers_ordinary_values = true;
        search.make_typical(goals);
        self.typical = search.assignment().clone();
        self.seeds = seeds.iter().map(|seed| Assignment::from_example(seed, &self.graph)).collect();
    }

    /// A search at `assignment`, which can evaluate the formulas that the graph has now.
    pub fn start_search(&mut self, assignment: Assignment) -> Search<'_> {
        Search::new(&self.graph, &mut self.state, assignment)
    }

    /// Whether it is proved that no input satisfies `goal`.
    pub fn is_impossible(&mut self, goal: Lit) -> bool {
        goal == FALSE || self.prover.check_with_tails(&mut self.graph, &[goal]) == Some(false)
    }

    pub fn find_example(&mut self, mut question: Question) -> SearchResult {
        let goal = question.goal;
        if goal == FALSE {
            return SearchResult::Impossible;
        }
        for candidate in question.candidates {
            let mut search = Search::new(&self.graph, &mut self.state, candidate.clone());
            if search.evaluate_literal(question.preference) != Some(false)
                && question.accepts(&mut search, &self.graph)
            {
                return finish_search(search, &mut question, &self.graph, &self.typical);
            }
        }
        if let Some(result) = self.try_repairs(&mut question, &[], QUICK_REPAIRS) {
            return result;
        }
        let mut assumptions = vec![goal];
        let is_settled_for_short_lists =
            self.prover.check_with_short_lists(&mut self.graph, &assumptions) == Some(false);
        if is_settled_for_short_lists && self.is_impossible(goal) {
            return SearchResult::Impossible;
        }
        let is_full_effort = self.failed_search_count < MAX_FULL_EFFORT_FAILURES;
        for _ in 0..if is_full_effort { MAX_MODELS } else { 1 } {
            let has_model = !is_settled_for_short_lists
                && self.prover.check_with_short_lists(&mut self.graph, &assumptions) == Some(true)
                || self.prover.check_satisfiable(&mut self.graph, &assumptions) == Some(true);
            let reasons =
                if has_model { self.prover.list_reasons(&self.graph, goal) } else { Vec::new() };
            if let Some(result) = self.try_repairs(&mut question, &reasons, REPAIRS_PER_MODEL) {
                return result;
            } else if !has_model {
                break;
            }
            assumptions.push(!self.graph.add_and(reasons));
        }
        self.try_mutations(&mut question).unwrap_or_else(|| {
            self.failed_search_count += 1;
            SearchResult::Unknown { is_settled_for_short_lists }
        })
    }

    /// Repairs the typical input `count` times, each time for the `reasons` of a model and then for the goal.
    fn try_repairs(
        &mut self,
        question: &mut Question,
        reasons: &[Lit],
        count: usize,
    ) -> Option<SearchResult> {
        let mut search = Search::new(&self.graph, &mut self.state, self.typical.clone());
        let (goal, preference) = (question.goal, question.preference);
        for attempt in 0..count {
            search.prefers_ordinary_values = attempt < REPAIRS_PER_MODEL / 2;
            if attempt % 2 == 0 {
                search.set_assignment(self.typical.clone());
            }
            search.repair(&[reasons, &[goal]].concat());
            if search.evaluate_literal(goal) == Some(false) {
                search.repair(&[goal]);
            }
            if search.evaluate_literal(preference) == Some(false)
                && search.evaluate_literal(goal) != Some(false)
            {
                let earlier = search.assignment().clone();
                search.repair(&[goal, preference]);
                if search.evaluate_literal(goal) == Some(false) {
                    search.set_assignment(earlier);
                }
            }
            if question.accepts(&mut search, &self.graph) {
                return Some(finish_search(search, question, &self.graph, &self.typical));
            }
        }
        None
    }

    /// Tries each seed as it is, and then random mutations of the seeds and of the typical input.
    fn try_mutations(&mut self, question: &mut Question) -> Option<SearchResult> {
        const MUTATIONS_PER_START: usize = 16;
        let divisor = if self.failed_search_count < MAX_FULL_EFFORT_FAILURES {
            1
        } else {
            REDUCED_EFFORT_DIVISOR
        };
        let (vocabulary, mut search) = (
            Vocabulary::new(&self.graph, question.goal),
            Search::new(&self.graph, &mut self.state, self.typical.clone()),
        );
        let mut starts = self.seeds.iter().chain([&self.typical]).cycle();
        for step in 0..self.seeds.len() + question.mutation_count / divisor {
            if step < self.seeds.len() || step % MUTATIONS_PER_START == 0 {
                search.set_assignment(starts.next()?.clone());
            }
            if step >= self.seeds.len() {
                search.mutate(&vocabulary);
            }
            if step % 8 == 7
                && step >= self.seeds.len()
                && search.evaluate_literal(question.goal) == Some(false)
            {
                search.repair(&[question.goal]);
            }
            if question.accepts(&mut search, &self.graph) {
                return Some(finish_search(search, question, &self.graph, &self.typical));
            }
        }
        None
    }
}

/// The result for the current input of `search`, which is an example.
fn finish_search(
    mut search: Search,
    question: &mut Question,
    graph: &Graph,
    typical: &Assignment,
) -> SearchResult {
    if question.is_shown {
        let (original, is_preferred) = (
            search.assignment().clone(),
            search.evaluate_literal(question.preference) != Some(false),
        );
        // The graph is faster than the theory, so only what it leaves unknown is checked at each step.
        search.simplify(typical, &mut |search| {
            (!is_preferred || search.evaluate_literal(question.preference) != Some(false))
                && search
                    .evaluate_literal(question.goal)
                    .unwrap_or_else(|| question.accepts(search, graph))
        });
        if !question.accepts(&mut search, graph) {
            search.set_assignment(original);
        }
    }
    SearchResult::Example(search.assignment().to_example(graph), search.assignment().clone())
}
