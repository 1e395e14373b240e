//! The runtime state of the generic functions: their versions, constants, caches and call budget.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex};

use foldhash::quality::FixedState;
use optacc_core::view::Map;
use serde::{Deserialize, Serialize};

use super::domain::{Body, Function};
use super::lattice::find_reachable;

/// An argument that a generic function takes by value. Constants are fitted for each, and stored by its code.
pub trait Argument: Copy {
    /// Returns a code that is unique to this value.
    fn encode(self) -> u64;
    /// The value whose code this is.
    fn decode(code: u64) -> Self;
}

macro_rules! integer_arguments {
    ($($type:ty)*) => {$(
        impl Argument for $type {
            #[inline]
            fn encode(self) -> u64 {
                self as u64
            }

            #[inline]
            fn decode(code: u64) -> Self {
                code as Self
            }
        }
    )*};
}

integer_arguments!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

impl Argument for bool {
    fn encode(self) -> u64 {
        self.into()
    }

    fn decode(code: u64) -> Self {
        code != 0
    }
}

impl Argument for f64 {
    fn encode(self) -> u64 {
        self.to_bits()
    }

    fn decode(code: u64) -> Self {
        Self::from_bits(code)
    }
}

/// The constants of one version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FittedConstants {
    /// By argument: the code of the value that replaces it if the version is invariant in it.
    pub typical: Vec<u64>,
    /// The function's overall mean. `table` has its mean for each value of the non-invariant arguments, sorted by key.
    pub mean: f64,
    pub table: Vec<(Vec<u64>, f64)>,
}

/// The value and call count of each costly call on one example, shared by all candidate theories.
pub type SharedCache = Mutex<Map<(u64, u64), (f64, u64)>>;
/// For each function, the arguments of each call, and its value if that is a number.
pub type Observations = Vec<Vec<(Vec<u64>, f64)>>;

/// A call is cached for sharing only if it made at least this many nested calls.
const MIN_CALLS_TO_SHARE: u64 = 32;
const MAX_CACHE_ENTRIES: usize = 1 << 12;
const MAX_OBSERVATIONS: usize = 1 << 18;

#[derive(Clone)]
struct ActiveVersion {
    body: Body,
    implied: u64,
    /// The bit set of the arguments in which the version is invariant.
    invariant_mask: u64,
    fitted: Option<Arc<FittedConstants>>,
    /// `fitted.table` indexed by the code of its single argument, if all the codes are small.
    dense_table: Vec<f64>,
    /// Whether its calls must be memoised, shared or recorded.
    is_instrumented: bool,
    /// A hash of the versions that its value depends on, if its results may be shared.
    signature: Option<u64>,
}

/// The runtime state of one approximate theory.
#[derive(Clone)]
pub struct Evaluator {
    active_versions: Vec<ActiveVersion>,
    call_count: Cell<u64>,
    budget: Cell<u64>,
    /// By function with an invariant argument: the hash of the latest state, and the memoised values in that state.
    memo_tables: RefCell<Vec<(u64, Map<u64, f64>)>>,
    shared_cache: RefCell<Option<Arc<SharedCache>>>,
    observations: RefCell<Option<Observations>>,
}

fn compute_hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// Iterates over the `arguments` that are not in `invariant_mask`. They are the key of a table of constants.
#[inline]
pub fn iter_varying_arguments(arguments: &[u64], invariant_mask: u64) -> impl Iterator<Item = u64> {
    let indexed = arguments.iter().enumerate();
    indexed.filter(move |(index, _)| invariant_mask >> index & 1 == 0).map(|(_, &code)| code)
}

impl Evaluator {
    pub(super) fn exact(functions: &[Function]) -> Self {
        Self::new(functions, &vec![None; functions.len()], |_, _| None)
    }

    /// `fitted` gives the constants for a function and a version.
    pub(super) fn new(
        functions: &[Function],
        selection: &[Option<usize>],
        fitted: impl Fn(usize, usize) -> Option<Arc<FittedConstants>>,
    ) -> Self {
        let activate_version = |(function_index, function): (usize, &Function)| {
            let index = selection[function_index].unwrap_or(0);
            let (version, fitted) = (&function.versions[index], fitted(function_index, index));
            let (invariant_mask, mut dense_table) = (function.invariant_mask(version), Vec::new());
            if let Some(fitted) = fitted
                .as_ref()
                .filter(|fitted| fitted.table.iter().all(|(key, _)| matches!(key[..], [0..4096])))
            {
                dense_table.resize(
                    fitted.table.last().map_or(0, |(key, _)| key[0] as usize + 1),
                    fitted.mean,
                );
                fitted.table.iter().for_each(|(key, value)| dense_table[key[0] as usize] = *value);
            }
            ActiveVersion {
                body: version.body,
                implied: version.implied,
                invariant_mask,
                fitted,
                dense_table,
                is_instrumented: invariant_mask != 0,
                signature: None,
            }
        };
        Self {
            active_versions: functions.iter().enumerate().map(activate_version).collect(),
            call_count: Cell::new(0),
            budget: Cell::new(u64::MAX),
            memo_tables: RefCell::new(vec![Default::default(); functions.len()]),
            shared_cache: RefCell::new(None),
            observations: RefCell::new(None),
        }
    }

    /// Enables the shared cache, except for calls that can reach a memoised function, whose cost depends on history.
    pub(super) fn with_sharing(
        mut self,
        functions: &[Function],
        selection: &[Option<usize>],
    ) -> Self {
        let is_memoized: Vec<bool> = self
            .active_versions
            .iter()
            .map(|active| active.invariant_mask != 0 && active.body != Body::Table)
            .collect();
        for (function, active) in self.active_versions.iter_mut().enumerate() {
            let reached = find_reachable(functions, selection, function);
            if reached.len() > 1 && !reached.iter().any(|&callee| is_memoized[callee]) {
                active.signature = Some(compute_hash(Vec::from_iter(
                    reached.iter().map(|&callee| (callee, selection[callee])),
                )));
                active.is_instrumented = true;
            }
        }
        self
    }

    pub(super) fn with_recording(mut self) -> Self {
        self.active_versions.iter_mut().for_each(|active| active.is_instrumented = true);
        Self {
            observations: RefCell::new(Some(vec![Vec::new(); self.active_versions.len()])),
            ..self
        }
    }

    pub(super) fn take_observations(&self) -> Observations {
        self.observations.take().unwrap_or_default()
    }

    /// Resets the call count and the memoised values for a new example.
    pub(super) fn start_example(&self, budget: u64, shared_cache: Option<Arc<SharedCache>>) {
        self.call_count.set(0);
        self.budget.set(budget);
        self.shared_cache.replace(shared_cache);
        self.memo_tables.borrow_mut().iter_mut().for_each(|(_, values)| values.clear());
    }

    pub(super) fn call_count(&self) -> u64 {
        self.call_count.get()
    }

    pub(super) fn is_over_budget(&self) -> bool {
        self.call_count.get() > self.budget.get()
    }

    /// Counts a call, and returns whether it is within the budget. After that, every function returns a meaningless
    /// default value immediately.
    #[inline(always)]
    pub fn charge_call(&self) -> bool {
        self.call_count.set(self.call_count.get().wrapping_add(1));
        !self.is_over_budget()
    }

    /// The body that a function is to run, and the assumptions in force.
    #[inline(always)]
    pub fn get_version(&self, function: usize) -> (Body, u64) {
        (self.active_versions[function].body, self.active_versions[function].implied)
    }

    /// The fitted value for these arguments.
    #[inline]
    pub fn get_constant(&self, function: usize, arguments: &[u64]) -> f64 {
        let ActiveVersion { invariant_mask, fitted: Some(fitted), dense_table, .. } =
            &self.active_versions[function]
        else {
            return 0.0;
        };
        let key = || iter_varying_arguments(arguments, *invariant_mask);
        match key().next() {
            None => fitted.mean,
            Some(code) if !dense_table.is_empty() => usize::try_from(code)
                .ok()
                .and_then(|index| dense_table.get(index))
                .copied()
                .unwrap_or(fitted.mean),
            Some(_) => fitted
                .table
                .binary_search_by(|(entry_key, _)| entry_key.iter().copied().cmp(key()))
                .map_or(fitted.mean, |index| fitted.table[index].1),
        }
    }

    /// Returns `actual`, or the typical value if the version is invariant in the argument at `index`.
    #[inline(always)]
    pub fn resolve_argument<T: Argument>(&self, function: usize, index: usize, actual: T) -> T {
        let active = &self.active_versions[function];
        if active.invariant_mask >> index & 1 == 0 {
            actual
        } else {
            active.fitted.as_ref().map_or(actual, |fitted| T::decode(fitted.typical[index]))
        }
    }

    /// Runs the `body` of a function whose value is a number.
    #[inline(always)]
    pub fn evaluate_numeric(
        &self,
        function: usize,
        arguments: &[u64],
        state: impl Hash,
        body: impl Fn() -> f64,
    ) -> f64 {
        if self.active_versions[function].is_instrumented {
            self.evaluate_instrumented(function, arguments, compute_hash(state), &body)
        } else {
            body()
        }
    }

    /// Records a call, if constants are being fitted.
    #[inline(always)]
    pub fn record_call(&self, function: usize, arguments: &[u64], value: f64) {
        if self.active_versions[function].is_instrumented
            && let Some(observations) = &mut *self.observations.borrow_mut()
            && observations[function].len() < MAX_OBSERVATIONS
            && value.is_finite()
            && !self.is_over_budget()
        {
            observations[function].push((arguments.to_vec(), value));
        }
    }

    #[inline(never)]
    fn evaluate_instrumented(
        &self,
        function: usize,
        arguments: &[u64],
        state: u64,
        body: &dyn Fn() -> f64,
    ) -> f64 {
        let (active, call_hash) =
            (&self.active_versions[function], compute_hash((arguments, state)));
        if active.invariant_mask != 0 {
            let memoized = self.memo_tables.borrow()[function].1.get(&call_hash).copied();
            let value = memoized.unwrap_or_else(body);
            let (last_state, values) = &mut self.memo_tables.borrow_mut()[function];
            if std::mem::replace(last_state, state) != state || values.len() >= MAX_CACHE_ENTRIES {
                values.clear();
            }
            values.insert(call_hash, value);
            return value;
        }
        let shared_cache = active.signature.zip(self.shared_cache.borrow().clone());
        if let Some((value, call_count)) =
            shared_cache.as_ref().and_then(|(signature, shared_cache)| {
                shared_cache.lock().ok()?.get(&(*signature, call_hash)).copied()
            })
        {
            self.call_count.set(self.call_count.get().saturating_add(call_count));
            return value;
        }
        let calls_before = self.call_count();
        let value = body();
        if let Some((signature, shared_cache)) = shared_cache.filter(|_| {
            self.call_count() - calls_before >= MIN_CALLS_TO_SHARE && !self.is_over_budget()
        }) && let Ok(mut shared_cache) = shared_cache.lock()
            && shared_cache.len() < MAX_CACHE_ENTRIES
        {
            shared_cache.insert((signature, call_hash), (value, self.call_count() - calls_before));
        }
        self.record_call(function, arguments, value);
        value
    }
}
