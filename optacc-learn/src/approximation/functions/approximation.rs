//! The serialisable description of an approximate theory.

use std::fmt;
use std::sync::Arc;

use optacc_core::view::sort_by_key;
use serde::{Deserialize, Serialize};

use super::calibrate::Constants;
use super::domain::{Body, Function, Shape};
use super::evaluator::{Evaluator, FittedConstants};
use super::lattice::{Selection, find_reachable};
use crate::{Error, ErrorKind, Result};

/// A version of each function that the first one reaches, with the constants fitted for it.
/// [`Domain::with`](super::Domain::with) makes it callable. It displays as its formula and its assumptions.
/// With `{:#}`, it displays as its formula and then the version of each function, including those that are exact.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approximation {
    formula: String,
    functions: Vec<SelectedVersion>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SelectedVersion {
    name: String,
    /// The key and the description of each assumption.
    assumptions: Vec<(String, String)>,
    fitted: Option<Arc<FittedConstants>>,
}

/// The prefix of a stored approximation. The last byte is the format version.
const MAGIC: &[u8] = b"optacc approximation \x01";

fn iter_stated_assumptions(
    function: &Function,
    version: usize,
) -> impl Iterator<Item = &super::domain::Assumption> {
    function
        .assumptions
        .iter()
        .enumerate()
        .filter(move |(bit, _)| function.versions[version].stated >> bit & 1 == 1)
        .map(|(_, assumption)| assumption)
}

impl Approximation {
    pub(super) fn new(
        functions: &[Function],
        selection: &Selection,
        constants: &Constants,
    ) -> Self {
        let select_version = |function_index: usize| {
            let (function, version) =
                (&functions[function_index], selection[function_index].unwrap_or(0));
            let assumptions = iter_stated_assumptions(function, version)
                .map(|assumption| (assumption.key.to_owned(), assumption.description.to_owned()));
            SelectedVersion {
                name: function.name.to_owned(),
                assumptions: assumptions.collect(),
                fitted: constants[function_index][version].clone(),
            }
        };
        let formula = format!(
            "{} = {}",
            functions[0].name,
            FormulaFormatter { functions, selection, constant_count: 0 }.format_function(
                0,
                &[],
                false
            )
        );
        Self {
            formula,
            functions: find_reachable(functions, selection, 0)
                .into_iter()
                .map(select_version)
                .collect(),
        }
    }

    /// The first function in terms of the others, such as `score = C1 * odds + C2`. Sums and products of
    /// calls are expanded, and each constant is numbered.
    pub fn formula(&self) -> &str {
        &self.formula
    }

    /// What it assumes, in words.
    pub fn assumptions(&self) -> impl Iterator<Item = &str> {
        self.functions
            .iter()
            .flat_map(|function| &function.assumptions)
            .map(|(_, description)| description.as_str())
    }

    /// Each function that it reaches, with the assumptions of the selected version, which are empty if it is exact.
    /// Two theories can have the same formula and still differ in these.
    pub fn versions(&self) -> impl Iterator<Item = (&str, Vec<&str>)> {
        self.functions.iter().map(|function| {
            (
                function.name.as_str(),
                function.assumptions.iter().map(|(_, description)| description.as_str()).collect(),
            )
        })
    }

    /// The theory in a form that can be stored.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_extend(self, MAGIC.to_vec()).unwrap_or_default()
    }

    /// Reads what [`Approximation::to_bytes`] wrote.
    ///
    /// # Errors
    ///
    /// `bytes` is corrupt, or is from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let stored = bytes.strip_prefix(MAGIC).and_then(crate::serialization::deserialize_exact);
        stored.ok_or_else(|| {
            Error::new(
                ErrorKind::Data,
                "this is not an approximation that this release can read; search again",
            )
        })
    }

    pub(super) fn build_evaluator(&self, functions: &[Function]) -> Result<Evaluator> {
        let (mut selection, mut fitted) =
            (vec![None; functions.len()], vec![None; functions.len()]);
        for selected in &self.functions {
            let indices = functions
                .iter()
                .position(|function| function.name == selected.name)
                .and_then(|function_index| {
                    let function = &functions[function_index];
                    let keys = || selected.assumptions.iter().map(|(key, _)| key.as_str());
                    let version = (0..function.versions.len()).find(|&version| {
                        iter_stated_assumptions(function, version)
                            .map(|assumption| assumption.key)
                            .eq(keys())
                    })?;
                    let is_valid = |fitted: &Arc<FittedConstants>| {
                        fitted.typical.len() == function.argument_count
                            && fitted.table.is_sorted_by(|a, b| a.0 < b.0)
                    };
                    (!function.is_fitted(&function.versions[version])
                        || selected.fitted.as_ref().is_some_and(is_valid))
                    .then_some((function_index, version))
                });
            let stale_error = || {
                Error::new(
                    ErrorKind::Data,
                    format!(
                        "`{}` has no version with the assumptions of this approximation; search again",
                        selected.name
                    ),
                )
            };
            let (function_index, version) = indices.ok_or_else(stale_error)?;
            let is_fitted =
                functions[function_index].is_fitted(&functions[function_index].versions[version]);
            (selection[function_index], fitted[function_index]) =
                (Some(version), selected.fitted.clone().filter(|_| is_fitted));
        }
        Ok(Evaluator::new(functions, &selection, |function, _| fitted[function].clone()))
    }
}

struct FormulaFormatter<'a> {
    functions: &'a [Function],
    selection: &'a Selection,
    constant_count: usize,
}

impl FormulaFormatter<'_> {
    fn is_constant(&self, function_index: usize) -> bool {
        let function = &self.functions[function_index];
        let version = &function.versions[self.selection[function_index].unwrap_or(0)];
        version.body == Body::Table
            && function.invariant_mask(version).count_ones() as usize == function.argument_count
    }

    /// `ancestors` are the functions that are already being expanded.
    fn format_function(
        &mut self,
        function_index: usize,
        ancestors: &[usize],
        is_factor: bool,
    ) -> String {
        let version =
            self.functions[function_index].versions[self.selection[function_index].unwrap_or(0)];
        if self.is_constant(function_index) {
            self.constant_count += 1;
            return format!("C{}", self.constant_count);
        }
        if version.shape == Shape::Other || ancestors.contains(&function_index) {
            let name = self.functions[function_index].name;
            return match (ancestors.is_empty(), version.body) {
                (false, _) => name.to_owned(),
                (true, Body::Table) => "a table of constants".to_owned(),
                (true, Body::Written(_)) => "its own body".to_owned(),
            };
        }
        let (mut calls, is_product) = (version.callees.to_vec(), version.shape == Shape::Product);
        sort_by_key(&mut calls, |&callee| self.is_constant(callee) != is_product);
        let parts: Vec<String> = calls
            .into_iter()
            .map(|callee| {
                self.format_function(callee, &[ancestors, &[function_index]].concat(), is_product)
            })
            .collect();
        match (is_product, is_factor) {
            (true, _) => parts.join(" * "),
            (false, true) => format!("({})", parts.join(" + ")),
            (false, false) => parts.join(" + "),
        }
    }
}

impl fmt::Display for Approximation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.formula)?;
        if f.alternate() {
            return self.versions().try_for_each(|(name, assumptions)| match assumptions[..] {
                [] => write!(f, "\n  {name}: as written"),
                _ => write!(f, "\n  {name}: assuming that {}", assumptions.join(", and that ")),
            });
        }
        self.assumptions().try_for_each(|description| write!(f, "\n  assuming that {description}"))
    }
}
