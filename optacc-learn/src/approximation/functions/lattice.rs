//! The space of approximate theories (§6 of the paper), generated lazily.

use super::domain::{Function, Version};

/// The version index of each function. A complete theory has one for exactly the functions that it reaches.
pub type Selection = Vec<Option<usize>>;

pub struct Lattice {
    functions: &'static [Function],
    /// By function: its simplest versions, and the refinements of each version.
    simplest: Vec<Vec<usize>>,
    refinements: Vec<Vec<Vec<usize>>>,
}

/// Returns the functions reachable from `start`, breadth first. A function with no selected version is not expanded.
pub fn find_reachable(
    functions: &[Function],
    selection: &[Option<usize>],
    start: usize,
) -> Vec<usize> {
    let mut reached = vec![start];
    let mut next_index = 0;
    while let Some(&function) = reached.get(next_index) {
        next_index += 1;
        let Some(version) = selection[function] else { continue };
        for &callee in functions[function].versions[version].callees {
            if !reached.contains(&callee) {
                reached.push(callee);
            }
        }
    }
    reached
}

impl Lattice {
    /// Includes only the versions that satisfy `is_usable`, which also receives the function index.
    pub fn new(
        functions: &'static [Function],
        is_usable: impl Fn(usize, &Version) -> bool,
    ) -> Self {
        let find_refinements = |function: usize, parent| {
            functions[function].find_refinements(parent, |version| is_usable(function, version))
        };
        let function_indices = 0..functions.len();
        let refinements_by_version = |function: usize| {
            (0..functions[function].versions.len())
                .map(|version| find_refinements(function, Some(version)))
                .collect()
        };
        Self {
            functions,
            simplest: function_indices
                .clone()
                .map(|function| find_refinements(function, None))
                .collect(),
            refinements: function_indices.map(refinements_by_version).collect(),
        }
    }

    pub fn generate_roots(&self) -> Vec<Selection> {
        self.complete_selection(vec![None; self.functions.len()])
    }

    /// The theories that differ by one primitive refinement.
    pub fn generate_refinements(&self, theory: &Selection) -> Vec<Selection> {
        let mut refinements = Vec::new();
        for (function, &version) in theory.iter().enumerate() {
            let Some(version) = version else { continue };
            for &refined_version in &self.refinements[function][version] {
                let mut refined = theory.clone();
                refined[function] = Some(refined_version);
                refinements.append(&mut self.complete_selection(refined));
            }
        }
        refinements
    }

    /// Selects a simplest version for each newly reached function, and clears the versions of unreachable ones.
    fn complete_selection(&self, theory: Selection) -> Vec<Selection> {
        let (mut complete, mut stack) = (Vec::new(), vec![theory]);
        while let Some(theory) = stack.pop() {
            let reached = find_reachable(self.functions, &theory, 0);
            match reached.iter().find(|&&function| theory[function].is_none()) {
                Some(&missing) => {
                    stack.extend(self.simplest[missing].iter().rev().map(|&version| {
                        let mut theory = theory.clone();
                        theory[missing] = Some(version);
                        theory
                    }))
                }
                None => complete.push(
                    (0..theory.len())
                        .map(|function| theory[function].filter(|_| reached.contains(&function)))
                        .collect(),
                ),
            }
        }
        complete
    }
}
