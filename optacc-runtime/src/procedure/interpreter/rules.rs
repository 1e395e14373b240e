//! Runs the rules that their indexes select.

use super::{Exit, Runner};
use crate::procedure::datum::DatumRef;
use crate::procedure::ir::{Block, Expr, FieldIndex, MAX_FIELD_INDEXES, TextFieldIndex};

impl<'a, const IS_TRACED: bool> Runner<'a, IS_TRACED> {
    pub(super) fn run_rules(
        &mut self,
        field_indexes: &'a [FieldIndex],
        text_indexes: &'a [TextFieldIndex],
        rules: &'a [Block],
    ) -> Result<(), Exit> {
        if field_indexes.is_empty() && text_indexes.is_empty() {
            return rules.iter().try_for_each(|rule| self.try_block(rule));
        }
        let mut text_mask: &mut [u64] = &mut [];
        for text_index in text_indexes {
            if text_mask.is_empty() {
                let words = rules.chunks(64).map(|rules| u64::MAX >> (64 - rules.len()));
                text_mask = self.arena.memory().alloc_slice_fill_iter(words);
            }
            if let Ok(DatumRef::Text(text)) = self.evaluate_expr(&text_index.value) {
                text_index.index.filter_rules(text, text_mask);
            }
        }
        // The first 64 rules decide most inputs, so their mask is computed while the indexes are read.
        let (mut buckets, mut first_mask) = ([0; MAX_FIELD_INDEXES], u64::MAX);
        for (bucket, field_index) in buckets.iter_mut().zip(field_indexes) {
            let key = match &field_index.value {
                Expr::Field(record, position) if matches!(**record, Expr::Input) => self
                    .input
                    .members()
                    .get(position.record_index)
                    .and_then(|datum| field_index.key_function.compute_datum_key(datum)),
                value => match self.evaluate_expr(value) {
                    // The index has replaced some tests of the value, so no rule can be tried without it.
                    Err(Exit::Unknown) => return Err(Exit::Aborted),
                    item => item.ok().map(|item| field_index.key_function.compute_key(item)),
                },
            };
            *bucket = key.map_or(field_index.rules.bucket_count() - 1, |key| {
                field_index.buckets.find_bucket(key)
            }) as u16;
            first_mask &= field_index.rules.get_mask(0, usize::from(*bucket));
        }
        for (word, rules) in rules.chunks(64).enumerate() {
            let compute_mask = || {
                field_indexes.iter().zip(&buckets).fold(
                    u64::MAX,
                    |candidates, (field_index, &bucket)| {
                        candidates & field_index.rules.get_mask(word, usize::from(bucket))
                    },
                )
            };
            let mut candidates = if word == 0 { first_mask } else { compute_mask() };
            candidates &= text_mask.get(word).unwrap_or(&u64::MAX);
            while candidates != 0 {
                self.try_block(&rules[candidates.trailing_zeros() as usize])?;
                candidates &= candidates - 1;
            }
        }
        Ok(())
    }
}
