//! Evaluates conditions and expressions.

use std::mem::replace;

use super::stores::Slot;
use super::{Exit, PAGE_SIZE, Runner, StoreEntry};
use crate::Test;
use crate::procedure::datum::DatumRef;
use crate::procedure::functions::{Signature, parse_decimal};
use crate::procedure::ir::{Block, Condition, Expr, PatternId, SharedId};
use crate::procedure::{Datum, FieldPosition, ScalarKind};

impl<'a, const IS_TRACED: bool> Runner<'a, IS_TRACED> {
    #[inline(always)]
    pub(super) fn evaluate_condition(&mut self, condition: &'a Condition) -> Result<bool, Exit> {
        Ok(match condition {
            Condition::InRange(value, low, high) => {
                (*low..=*high).contains(&self.evaluate_integer(value)?)
            }
            Condition::IsSet(store) => !self.read_entries(*store)?.is_empty(),
            Condition::Compare(test, operands) => self.compare_operands(*test, operands)?,
            Condition::Any(block) => self.search_block(block)?,
            _ => return self.evaluate_rare_condition(condition),
        })
    }

    #[inline(never)]
    fn compare_operands(&mut self, test: Test, [a, b]: &'a [Expr; 2]) -> Result<bool, Exit> {
        Ok(match (self.evaluate_expr(a)?, self.evaluate_expr(b)?) {
            (DatumRef::Integer(a), DatumRef::Integer(b)) => test.compare_values(a, b),
            (a, b) if test == Test::Differ => a != b,
            (a, b) => test.compare_values(a.compare(b), std::cmp::Ordering::Equal),
        })
    }

    #[inline(never)]
    fn evaluate_rare_condition(&mut self, condition: &'a Condition) -> Result<bool, Exit> {
        Ok(match condition {
            Condition::InRange(..)
            | Condition::IsSet(_)
            | Condition::Compare(..)
            | Condition::Any(_) => return Err(Exit::Aborted),
            Condition::SameItem([a, b]) => std::ptr::eq(
                self.evaluate_expr(a)?.members().as_ptr(),
                self.evaluate_expr(b)?.members().as_ptr(),
            ),
            Condition::OneOf(value, constants) => {
                let value = Some(self.evaluate_expr(value)?);
                constants.iter().any(|constant| constant.to_ref() == value)
            }
            Condition::Search(test, [text, substring]) => {
                let (text, substring) = (self.evaluate_text(text)?, self.evaluate_text(substring)?);
                self.charge_steps(text.len() / 4)?;
                test.search_text(text, substring)
            }
            Condition::Matches(pattern, text) => {
                let text = self.prepare_search(*pattern, text)?;
                self.procedure.patterns[*pattern].is_match(text).ok_or(Exit::Aborted)?
            }
            Condition::Contains(store, value) => {
                if self.read_entries(*store)?.is_empty() {
                    return Ok(false);
                }
                let value = self.evaluate_expr(value)?;
                self.find_entry(*store, value)?.is_some()
            }
            Condition::IsEmptyOrEquals(store, value)
                if let Some(item) = self.find_tentative_item(*store)
                    && item == self.evaluate_expr(value)? =>
            {
                true
            }
            Condition::IsEmptyOrEquals(store, value) => {
                match self.read_entries(*store)?.first().copied() {
                    Some(entry) => entry.item == self.evaluate_expr(value)?,
                    None => true,
                }
            }
        })
    }

    /// Whether `block` succeeds. That is unknown if it succeeds only after an unknown test.
    #[inline(always)]
    fn search_block(&mut self, block: &'a Block) -> Result<bool, Exit> {
        if !IS_TRACED {
            return self
                .try_block(block)
                .map(|()| false)
                .or_else(|exit| if exit == Exit::Succeeded { Ok(true) } else { Err(exit) });
        }
        let outer_depth = replace(&mut self.recorder.search_depth, self.recorder.pending.depth);
        let outer_error = self.recorder.search_error.take();
        let result = self.try_block(block);
        self.recorder.search_depth = outer_depth;
        match (result, replace(&mut self.recorder.search_error, outer_error)) {
            (Err(Exit::Succeeded), _) => Ok(true),
            (Ok(()), Some(error)) => {
                self.recorder.pending.error = error;
                Err(Exit::Unknown)
            }
            (result, _) => result.map(|()| false),
        }
    }

    fn evaluate_text(&mut self, expr: &'a Expr) -> Result<&'a str, Exit> {
        self.evaluate_expr(expr)?.as_text().ok_or(Exit::Aborted)
    }

    /// Evaluates `text`, and charges the steps for searching it with `pattern`.
    fn prepare_search(&mut self, pattern: PatternId, text: &'a Expr) -> Result<&'a str, Exit> {
        let (text, pattern) = (
            self.evaluate_text(text)?,
            self.procedure.patterns[pattern].get_or_compile().ok_or(Exit::Aborted)?,
        );
        self.charge_steps(pattern.estimate_steps(text)).map(|()| text)
    }

    /// Evaluates an `expr` that is an integer. The result fits in registers, unlike a [`DatumRef`].
    #[inline(always)]
    pub(super) fn evaluate_integer(&mut self, expr: &'a Expr) -> Result<i64, Exit> {
        match expr {
            Expr::Field(record, position) => match *self.get_field(record, position)? {
                Datum::Integer(integer) => Ok(integer),
                _ => Err(Exit::Failed),
            },
            Expr::Local(local) if let Some(DatumRef::Integer(integer)) = self.locals[*local] => {
                Ok(integer)
            }
            Expr::Stored(store)
                if let Slot::One(StoreEntry { item: DatumRef::Integer(integer), .. }) =
                    self.stores[*store] =>
            {
                Ok(integer)
            }
            _ => self.evaluate_operand(expr)?.as_integer().ok_or(Exit::Aborted),
        }
    }

    #[inline(always)]
    fn get_field(
        &mut self,
        record: &'a Expr,
        position: &FieldPosition,
    ) -> Result<&'a Datum<'a>, Exit> {
        let members = match record {
            Expr::Input => self.input.members(),
            Expr::Local(local) if let Some(DatumRef::Group(members)) = self.locals[*local] => {
                members
            }
            _ => self.evaluate_operand(record)?.members(),
        };
        members.get(position.record_index).ok_or(Exit::Failed)
    }

    /// Evaluates `expr`. The most common expressions are handled inline.
    #[inline(always)]
    pub(super) fn evaluate_expr(&mut self, expr: &'a Expr) -> Result<DatumRef<'a>, Exit> {
        match expr {
            Expr::Constant(constant) => constant.to_ref().ok_or(Exit::Failed),
            Expr::Local(local) => self.locals[*local].ok_or(Exit::Unknown),
            Expr::Stored(store) if let Slot::One(entry) = self.stores[*store] => Ok(entry.item),
            Expr::Field(record, position) => {
                self.get_field(record, position)?.to_ref().ok_or(Exit::Failed)
            }
            Expr::Apply(signature, operands) => self.apply_function(*signature, operands),
            _ => self.evaluate_slow(expr),
        }
    }

    #[inline(never)]
    fn apply_function(
        &mut self,
        signature: Signature,
        [a, b]: &'a [Expr; 2],
    ) -> Result<DatumRef<'a>, Exit> {
        if matches!(signature.operands[0], ScalarKind::Integer | ScalarKind::Date)
            && matches!(signature.operands[1], ScalarKind::Integer | ScalarKind::Date)
        {
            let [a, b] =
                [self.evaluate_integer(a)?, self.evaluate_integer(b)?].map(DatumRef::Integer);
            return self.apply_to_values(signature, a, b);
        }
        let (a, b) = (self.evaluate_expr(a)?, self.evaluate_expr(b)?);
        if signature.function.takes_text() {
            self.charge_steps(a.as_text().map_or(0, str::len) + b.as_text().map_or(0, str::len))?;
        }
        self.apply_to_values(signature, a, b)
    }

    #[inline(always)]
    fn apply_to_values(
        &mut self,
        signature: Signature,
        a: DatumRef<'a>,
        b: DatumRef<'a>,
    ) -> Result<DatumRef<'a>, Exit> {
        match signature.apply(a, b, self.arena) {
            Some(result) => Ok(result),
            None if IS_TRACED => Err(self.recorder.add_evaluation_error(signature, a, b)),
            None => Err(Exit::Aborted),
        }
    }

    #[inline(never)]
    fn evaluate_slow(&mut self, expr: &'a Expr) -> Result<DatumRef<'a>, Exit> {
        let computed = match expr {
            Expr::Constant(_) | Expr::Local(_) | Expr::Field(..) | Expr::Apply(..) => {
                return self.evaluate_expr(expr);
            }
            Expr::Input => Some(self.input),
            Expr::Stored(store) => {
                return self
                    .read_entries(*store)?
                    .first()
                    .map(|entry| entry.item)
                    .ok_or(Exit::Failed);
            }
            Expr::Shared(id) => return self.get_or_compute_shared(*id),
            Expr::Length(list) => {
                Some(DatumRef::Integer(self.evaluate_expr(list)?.members().len() as i64))
            }
            Expr::ToDecimal(integer) => self
                .evaluate_operand(integer)?
                .as_integer()
                .map(|integer| DatumRef::Decimal(integer.into())),
            Expr::ToInteger(decimal) => self
                .evaluate_operand(decimal)?
                .as_decimal()
                .and_then(|decimal| decimal.to_i64())
                .map(DatumRef::Integer),
            Expr::ChoiceToText(choice, names) => {
                let index = self.evaluate_operand(choice)?.as_integer();
                index.and_then(|index| names.get(index as usize)).map(|name| DatumRef::Text(name))
            }
            Expr::TextToChoice(text, names) => {
                let text = self.evaluate_text(text)?;
                names
                    .iter()
                    .position(|name| name == text)
                    .map(|index| DatumRef::Integer(index as i64))
            }
            Expr::ParseNumber(text) => {
                let text = self.evaluate_text(text)?;
                self.charge_steps(text.len())?;
                return parse_decimal(text).map(DatumRef::Decimal).ok_or(Exit::Failed);
            }
            Expr::Extract(pattern, operands) => {
                let (text, template) = (
                    self.prepare_search(*pattern, &operands[0])?,
                    self.evaluate_text(&operands[1])?,
                );
                let expanded =
                    self.procedure.patterns[*pattern].extract(text, template, self.arena);
                Some(DatumRef::Text(expanded.ok_or(Exit::Aborted)?.ok_or(Exit::Failed)?))
            }
        };
        computed.ok_or(Exit::Aborted)
    }

    /// Like [`Runner::evaluate_expr`], where speed matters less than code size.
    #[inline(never)]
    pub(super) fn evaluate_operand(&mut self, expr: &'a Expr) -> Result<DatumRef<'a>, Exit> {
        self.evaluate_expr(expr)
    }

    fn get_or_compute_shared(&mut self, id: SharedId) -> Result<DatumRef<'a>, Exit> {
        let (page, index) = (id.index() / PAGE_SIZE, id.index() % PAGE_SIZE);
        if self.shared_pages[page].is_empty() {
            let length = PAGE_SIZE.min(self.procedure.shared_values.len());
            self.shared_pages[page] = self.arena.memory().alloc_slice_fill_copy(length, None);
        }
        if self.shared_pages[page][index].is_none() {
            let shared = &self.procedure.shared_values[id];
            self.shared_pages[page][index] = match self
                .run_block(&shared.block)
                .and_then(|()| self.evaluate_operand(&shared.value))
            {
                Err(Exit::Failed) => Some(None),
                result => Some(Some(result?)),
            };
        }
        self.shared_pages[page][index].flatten().ok_or(Exit::Failed)
    }
}
