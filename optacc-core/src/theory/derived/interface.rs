//! Decides a derived struct under any theory that is compatible with it.

use std::borrow::Cow;
use std::sync::OnceLock;

use optacc_runtime::procedure::{Datum, OutputMap, Results, Runner, StoreEntry};

use super::compatibility::CompatibilityCheck;
use crate::theory::Image;
use crate::{Decision, Decisions, Input, Result, Theory};

/// What the code for one derived struct expects of a theory.
pub struct Interface {
    image: Image,
    record_index: usize,
    has_ranges: bool,
    /// The decided texts that the struct of decisions borrows.
    borrowed_fields: &'static [&'static str],
}

/// Converts the decisions to the struct that the derive wrote.
type Convert<'c, 'a, T> = &'c dyn Fn(&mut Results<'_, 'a>) -> Option<T>;

impl Interface {
    /// `image` is the theory that the program is built with, in whose schema the record is at `record_index`.
    pub const fn new(
        image: Image,
        record_index: usize,
        has_ranges: bool,
        borrowed_fields: &'static [&'static str],
    ) -> Self {
        Self { image, record_index, has_ranges, borrowed_fields }
    }

    /// The theory that the program was built with.
    #[inline]
    pub fn get_theory(&self) -> &Theory {
        self.image.get_theory()
    }

    /// Creates an input from `datum`, without checking its ranges.
    #[inline]
    pub fn make_input<'a>(&'a self, datum: Datum<'a>) -> Input<'a> {
        Input {
            program: Cow::Borrowed(&self.get_theory().program),
            typed: Some((self.record_index, datum)),
            facts: OnceLock::new(),
            labels: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn check_ranges(&self, input: &Input) -> Result<()> {
        if self.has_ranges { input.check_ranges() } else { Ok(()) }
    }

    /// Checks `theory`, once for as long as it does not change, and passes the indexes of its decisions to `job`.
    #[inline]
    pub(super) fn with_output_map<R>(
        &'static self,
        theory: &Theory,
        job: impl FnOnce(&OutputMap) -> Result<R>,
    ) -> Result<R> {
        let (address, uncached) = (std::ptr::from_ref(self).addr(), OnceLock::new());
        let slots =
            theory.procedures.by_interface.get_or_init(Box::default).iter().chain([&uncached]);
        let mut entries =
            slots.map(|slot| slot.get_or_init(|| (address, self.map_outputs(theory))));
        match entries.find(|entry| entry.0 == address) {
            Some((_, map)) => job(map.as_ref().map_err(Clone::clone)?),
            None => unreachable!("the last slot is new"),
        }
    }

    #[cold]
    fn map_outputs(&self, loaded: &Theory) -> Result<OutputMap> {
        CompatibilityCheck {
            built: self.get_theory(),
            loaded,
            borrowed_fields: self.borrowed_fields,
        }
        .map_outputs(self.record_index)
    }

    /// Decides `input` under `theory`, and converts the decisions with `convert`.
    #[inline]
    pub fn decide<'a, T>(
        &'static self,
        theory: &'a Theory,
        input: &Input<'a>,
        convert: Convert<'_, 'a, T>,
    ) -> Result<T> {
        let mut converted = None;
        self.run(theory, input, &mut |results| {
            converted = convert(results);
            converted.is_some()
        })?;
        Ok(converted.expect("a run succeeds only after a conversion"))
    }

    // Not generic, so that it is compiled once.
    fn run<'a>(
        &'static self,
        theory: &'a Theory,
        input: &Input<'a>,
        convert: &mut dyn FnMut(&mut Results<'_, 'a>) -> bool,
    ) -> Result<()> {
        let find_text = |text: &str| {
            let pool = &theory.data.pool;
            let interned = pool.find_text(text).and_then(|term| pool.as_text(term));
            interned.map(|text| text.as_str()).or_else(|| input.typed.as_ref()?.1.find_text(text))
        };
        let convert = std::cell::RefCell::new(convert);
        let finish = |results: &mut Results<'_, 'a>| {
            if convert.borrow_mut()(results) {
                Ok(())
            } else {
                Err(results.make_conversion_error())
            }
        };
        self.with_output_map(theory, |map| {
            let prove = || {
                self.check_ranges(input)?;
                convert_proved_decisions(
                    &theory.decide_by_proving(input)?,
                    map,
                    &find_text,
                    &finish,
                )
            };

            theory.run_decisions(
                input,
                false,
                |runner| convert_run(runner, map, &find_text, finish).ok(),
                |runner| Some(convert_run(runner, map, &find_text, finish)),
                prove,
            )
        })
    }
}

type FindText<'f, 'a> = &'f dyn Fn(&str) -> Option<&'a str>;

#[inline]
fn convert_run<'a, const IS_TRACED: bool>(
    runner: &Runner<IS_TRACED>,
    map: &OutputMap,
    find_text: FindText<'_, 'a>,
    finish: impl Fn(&mut Results<'_, 'a>) -> Result<()>,
) -> Result<()> {
    let mut results = Results::new(find_text);
    runner.collect_results(map, &mut results);
    finish(&mut results)
}

fn convert_proved_decisions<'a>(
    decisions: &Decisions,
    map: &OutputMap,
    find_text: FindText<'_, 'a>,
    finish: &dyn Fn(&mut Results<'_, 'a>) -> Result<()>,
) -> Result<()> {
    let mut selected = Vec::new();
    select_decisions(decisions, map, &mut selected);
    let to_datums = |(decision, _): &(&Decision, _)| {
        let item_type = decision.field.value_type.item_type();
        Vec::from_iter(
            decision.list_values().iter().filter_map(|value| Datum::from_value(value, item_type)),
        )
    };
    let datums = Vec::from_iter(selected.iter().map(to_datums));
    let entries =
        Vec::from_iter(datums.iter().map(|items| {
            Vec::from_iter(items.iter().filter_map(Datum::to_ref).map(StoreEntry::new))
        }));
    let mut results = Results::new(find_text);
    for ((decision, choice_indexes), entries) in selected.into_iter().zip(&entries) {
        results.push(
            decision.field(),
            decision.field.value_type.item_type(),
            entries,
            choice_indexes,
        );
    }
    finish(&mut results)
}

/// Appends the decisions that `map` selects, in the order of [`Results`], each with the indexes of its constants.
fn select_decisions<'d, 't>(
    decisions: &'d Decisions<'t>,
    map: &'d OutputMap,
    selected: &mut Vec<(&'d Decision<'t>, &'d [i64])>,
) {
    selected.extend(
        map.outputs
            .iter()
            .map(|(index, choice_indexes)| (&decisions.own[*index], &choice_indexes[..])),
    );
    for (index, inner_map) in &map.inner {
        decisions.inner[*index]
            .1
            .records()
            .into_iter()
            .for_each(|record| select_decisions(record, inner_map, selected));
    }
}
