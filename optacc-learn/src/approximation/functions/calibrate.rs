//! Fits the constants of invariant versions, by recording the calls that the functions make on the examples.

use std::sync::Arc;

use optacc_core::view::{Map, sort_by, sort_by_key};

use super::domain::{Body, Function};
use super::evaluator::{Evaluator, FittedConstants, Observations, iter_varying_arguments};
use super::lattice::Selection;

/// Indexed by function and version. `None` if the version has no constants, or no calls were recorded.
pub type Constants = Vec<Vec<Option<Arc<FittedConstants>>>>;

/// `run` evaluates the examples, and returns the recorded calls unless it exceeded the budget.
///
/// A function is recorded under the most refined theory that reaches it and stays within the budget. The exact
/// theory seldom does, so the less exact bodies of each function are tried in turn.
pub fn fit_constants(
    functions: &[Function],
    run: impl Fn(Evaluator) -> Option<Observations>,
) -> Constants {
    let mut constants: Constants =
        functions.iter().map(|function| vec![None; function.versions.len()]).collect();
    let list_unfitted_versions = |function: usize| {
        let versions = functions[function].versions;
        let mut computed: Vec<usize> = (0..versions.len())
            .filter(|&version| !functions[function].is_fitted(&versions[version]))
            .collect();
        sort_by_key(&mut computed, |&version| versions[version].implied.count_ones());
        computed
    };
    let mut tried_selections: Vec<Selection> = Vec::new();
    for (function, path) in find_call_paths(functions, list_unfitted_versions).into_iter().rev() {
        for (uses_cheapest, version) in [false, true].into_iter().flat_map(|uses_cheapest| {
            list_unfitted_versions(function)
                .into_iter()
                .map(move |version| (uses_cheapest, version))
        }) {
            if functions[function].versions.iter().zip(&constants[function]).all(
                |(version, fitted)| fitted.is_some() || !functions[function].is_fitted(version),
            ) {
                break;
            }
            let find_cheapest_version = |function_index: usize| {
                let versions = functions[function_index].versions;
                let usable = (0..versions.len()).filter(|&version| {
                    !functions[function_index].is_fitted(&versions[version])
                        || constants[function_index][version].is_some()
                });
                usable.max_by_key(|&version| versions[version].implied.count_ones())
            };
            let mut selection: Selection =
                (0..functions.len())
                    .map(|function_index| {
                        if uses_cheapest { find_cheapest_version(function_index) } else { Some(0) }
                    })
                    .collect();
            path.iter()
                .chain([&(function, version)])
                .for_each(|&(caller, version)| selection[caller] = Some(version));
            if tried_selections.contains(&selection) {
                continue;
            }
            let observations = run(Evaluator::new(functions, &selection, |function, version| {
                constants[function][version].clone()
            })
            .with_recording());
            tried_selections.push(selection);
            for (function_index, calls) in
                observations.iter().flatten().enumerate().filter(|(_, calls)| !calls.is_empty())
            {
                for (version, fitted) in functions[function_index]
                    .versions
                    .iter()
                    .zip(&mut constants[function_index])
                    .filter(|(version, _)| functions[function_index].is_fitted(version))
                {
                    fitted.get_or_insert_with(|| {
                        Arc::new(fit_version(
                            calls,
                            functions[function_index].invariant_mask(version),
                            version.body == Body::Table,
                        ))
                    });
                }
            }
        }
    }
    constants
}

/// Returns each function reachable from the first, nearest first, with the caller versions on the path to it.
fn find_call_paths(
    functions: &[Function],
    versions: impl Fn(usize) -> Vec<usize>,
) -> Vec<(usize, Vec<(usize, usize)>)> {
    let mut paths = vec![(0, Vec::new())];
    let mut next_index = 0;
    while let Some((caller, path)) = paths.get(next_index).cloned() {
        next_index += 1;
        // An inexact caller still passes typical arguments, and is cheaper.
        for version in versions(caller).into_iter().rev() {
            for &callee in functions[caller].versions[version].callees {
                if paths.iter().all(|entry| entry.0 != callee) {
                    paths.push((callee, [&path[..], &[(caller, version)]].concat()));
                }
            }
        }
    }
    paths
}

fn fit_version(calls: &[(Vec<u64>, f64)], invariant_mask: u64, is_table: bool) -> FittedConstants {
    let most_frequent = |argument_index: usize| {
        let mut codes = Vec::from_iter(calls.iter().map(|call| call.0[argument_index]));
        codes.sort_unstable();
        codes.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(0, |run| run[0])
    };
    let mut sums = Map::<Vec<u64>, (f64, f64)>::default();
    for (arguments, value) in calls.iter().filter(|_| is_table) {
        let sum =
            sums.entry(iter_varying_arguments(arguments, invariant_mask).collect()).or_default();
        *sum = (sum.0 + value, sum.1 + 1.0);
    }
    let mut table = Vec::new();
    for (key, (sum, count)) in sums {
        if !key.is_empty() {
            table.push((key, sum / count));
        }
    }
    sort_by(&mut table, |a, b| a.0.cmp(&b.0));
    FittedConstants {
        typical: (0..calls[0].0.len()).map(most_frequent).collect(),
        mean: calls.iter().map(|call| call.1).sum::<f64>() / calls.len() as f64,
        table,
    }
}
