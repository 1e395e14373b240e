//! The rule index, which filters out most rules before any is evaluated. The solver and procedures both use it.
//!
//! The caller maps a value to a *bucket*. Each bucket has one bit per rule, which is set if a value in that bucket might
//! satisfy the rule's conditions.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The rules that each bucket of one value selects.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RuleIndex {
    bucket_count: usize,
    /// For each 64 rules, one word per bucket. The first 64 decide most inputs, so their words are adjacent.
    words: Vec<u64>,
}

impl RuleIndex {
    /// An index in which every bucket selects every rule. `bucket_count` must not be 0.
    pub fn new(rule_count: usize, bucket_count: usize) -> Self {
        let mut words = Vec::new();
        for first_rule in (0..rule_count).step_by(64) {
            words.resize(
                words.len() + bucket_count,
                u64::MAX >> (first_rule + 64).saturating_sub(rule_count),
            );
        }
        Self { bucket_count, words }
    }

    /// Removes `rule` from each bucket for which `is_selected` is false.
    pub fn restrict_rule(&mut self, rule: usize, is_selected: &dyn Fn(usize) -> bool) {
        for (bucket, word) in
            self.words[rule / 64 * self.bucket_count..][..self.bucket_count].iter_mut().enumerate()
        {
            *word &= !(u64::from(!is_selected(bucket)) << (rule % 64));
        }
    }

    #[inline(always)]
    pub fn bucket_count(&self) -> usize {
        self.bucket_count
    }

    /// The bits of the 64 rules from `64 * word_index` that `bucket` selects.
    #[inline(always)]
    pub fn get_mask(&self, word_index: usize, bucket: usize) -> u64 {
        self.words[word_index * self.bucket_count + bucket]
    }

    /// For each 64 rules, the mask of each bucket.
    pub fn iter_masks(&self) -> impl Iterator<Item = &[u64]> {
        self.words.chunks(self.bucket_count)
    }

    /// Removes from `rules` those that `bucket` does not select.
    #[inline(always)]
    pub fn filter_rules(&self, bucket: usize, rules: &mut RuleSet) {
        for (word_index, word) in rules.0.iter_mut().enumerate() {
            *word &= self.get_mask(word_index, bucket);
        }
    }
}

/// A set of rules, by index.
#[derive(Clone, Debug)]
pub struct RuleSet(SmallVec<[u64; 4]>);

impl RuleSet {
    #[inline(always)]
    pub fn words_mut(&mut self) -> &mut [u64] {
        &mut self.0
    }

    /// All of `count` rules. Bits past `count` may be set.
    #[inline]
    pub fn full(count: usize) -> Self {
        Self(match count.div_ceil(64) {
            word_count @ ..=4 => SmallVec::from_buf_and_len([u64::MAX; 4], word_count),
            word_count => SmallVec::from_elem(u64::MAX, word_count),
        })
    }

    #[inline]
    pub fn contains(&self, rule: usize) -> bool {
        self.0[rule / 64] >> (rule % 64) & 1 == 1
    }

    /// Maps each member `i` to `positions[i]`, and drops it if that is `None`.
    pub fn remap_members(&self, positions: &[Option<u32>]) -> Self {
        let mut words = SmallVec::from_elem(0, self.0.len());
        let mut next = 0;
        while let Some(member) = self.find_next_member(next) {
            next = member + 1;
            if let Some(&Some(position)) = positions.get(member) {
                words[position as usize / 64] |= 1 << (position % 64);
            }
        }
        Self(words)
    }

    /// The smallest member that is at least `start`.
    #[inline]
    pub fn find_next_member(&self, start: usize) -> Option<usize> {
        let remaining_bits = self.0.get(start / 64)? >> (start % 64);
        if remaining_bits != 0 {
            return Some(start + remaining_bits.trailing_zeros() as usize);
        }
        let word = (start / 64 + 1..self.0.len()).find(|&word| self.0[word] != 0)?;
        Some(64 * word + self.0[word].trailing_zeros() as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filter_keeps_exactly_the_selected_rules() {
        for rule_count in [0, 1, 63, 64, 65, 300] {
            let mut index = RuleIndex::new(rule_count, 3);
            for rule in (0..rule_count).step_by(2) {
                index.restrict_rule(rule, &|bucket| rule % 3 == bucket);
            }
            for bucket in 0..3 {
                let mut rules = RuleSet::full(rule_count);
                index.filter_rules(bucket, &mut rules);
                let members = std::iter::successors(rules.find_next_member(0), |rule| {
                    rules.find_next_member(rule + 1)
                });
                assert!(
                    members.eq((0..rule_count).filter(|rule| rule % 2 == 1 || rule % 3 == bucket))
                );
            }
        }
    }
}
