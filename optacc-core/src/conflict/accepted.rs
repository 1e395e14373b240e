//! The accepted claims about one subject. Resolution is first-match: a rule's claims are accepted unless
//! they conflict with those of the rules before it.

use optacc_compiler::program::{Claim, Implication, SlotConstraints, SlotId, Strength, Values};
use optacc_compiler::term::{Tag, Term};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug)]
struct ClaimEntry {
    claim: Claim,
    strength: Strength,
    /// The caller's index of the rule that made the claim. `None` if an implication derived it.
    source: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct AcceptedClaims {
    entries: SmallVec<[ClaimEntry; 4]>,
    /// A bit for each slot that may have an entry.
    filter: u64,
}

/// Supplies the constraints on the slots of [`AcceptedClaims`], and evaluates their guards.
pub trait ConstraintProvider<'l> {
    type Error;

    fn get_constraints(&self, slot: SlotId) -> &'l SlotConstraints;

    /// The values that a guarded `implication` concludes, given the `values` of its conditions. If it has no
    /// conclusion, a non-empty result means that the guard holds.
    fn evaluate_guard(
        &mut self,
        implication: &Implication,
        values: &[Term],
    ) -> Result<Values, Self::Error>;

    /// Charges steps to the query's limits.
    fn charge_steps(&mut self, steps: usize) -> Result<(), Self::Error>;
}

/// Constraints whose implications are ground, and so have no guards.
impl<'l> ConstraintProvider<'l> for &'l [SlotConstraints] {
    type Error = std::convert::Infallible;

    #[inline]
    fn get_constraints(&self, slot: SlotId) -> &'l SlotConstraints {
        &self[slot.index()]
    }

    fn evaluate_guard(&mut self, _: &Implication, _: &[Term]) -> Result<Values, Self::Error> {
        Ok(Values::new())
    }

    fn charge_steps(&mut self, _: usize) -> Result<(), Self::Error> {
        Ok(())
    }
}

/// A concluded `IDK` conflicts with any other value of an exclusive slot, but only as a constraint: it refutes none.
#[inline]
fn is_either_abstention(a: Term, b: Term) -> bool {
    a == Term::ABSTENTION || b == Term::ABSTENTION
}

fn get_filter_bit(slot: SlotId) -> u64 {
    1 << (slot.index() % 64)
}

impl AcceptedClaims {
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.entries.truncate(len);
    }

    /// Accepts the `claims` of one rule, unless they conflict with the accepted claims. Returns whether it did.
    #[inline]
    pub fn try_accept<'l, L: ConstraintProvider<'l>>(
        &mut self,
        claims: &[Claim],
        strength: Strength,
        source: u32,
        provider: &mut L,
    ) -> Result<bool, L::Error> {
        let len = self.len();
        let is_consistent = self.insert_and_propagate(
            claims,
            InsertOptions { strength, source: Some(source), min_strength: Strength::Constraint },
            provider,
        );
        if !matches!(is_consistent, Ok(true)) {
            self.truncate(len);
        }
        is_consistent
    }

    /// Whether `claims` could be accepted.
    #[inline]
    pub fn can_accept<'l, L: ConstraintProvider<'l>>(
        &mut self,
        claims: &[Claim],
        provider: &mut L,
    ) -> Result<bool, L::Error> {
        self.check_consistency(claims, Strength::Constraint, provider)
    }

    /// Whether `slot` has `value`, or `None` if neither that nor its negation follows. Constraints are ignored.
    #[inline]
    pub fn evaluate_claim<'l, L: ConstraintProvider<'l>>(
        &mut self,
        slot: SlotId,
        value: Term,
        provider: &mut L,
    ) -> Result<Option<bool>, L::Error> {
        if let Some(entry) = self.find_deciding_entry(slot, value, provider.get_constraints(slot)) {
            return Ok(Some(entry.claim.is_positive && entry.claim.value == value));
        }
        let claim = Claim { slot, value, is_positive: true };
        let is_refuted = !provider.get_constraints(slot).implications.is_empty()
            && !self.check_consistency(&[claim], Strength::Fact, provider)?;
        Ok(is_refuted.then_some(false))
    }

    /// The rule that directly determines whether `slot` has `value`, without an implication.
    pub fn find_source(
        &self,
        slot: SlotId,
        value: Term,
        constraints: &SlotConstraints,
    ) -> Option<u32> {
        self.find_deciding_entry(slot, value, constraints)?.source
    }

    /// The rules of the entries from index `start` on, in order. A rule may be repeated.
    pub fn iter_sources(&self, start: usize) -> impl Iterator<Item = u32> {
        self.entries[start..].iter().filter_map(|entry| entry.source)
    }

    /// The values that `slot` is known to have, in insertion order.
    #[inline]
    pub fn iter_values(&self, slot: SlotId) -> impl Iterator<Item = Term> {
        let is_known_value = move |entry: &&ClaimEntry| {
            entry.claim.slot == slot && entry.claim.is_positive && entry.strength == Strength::Fact
        };
        self.entries.iter().filter(is_known_value).map(|entry| entry.claim.value)
    }

    #[inline]
    fn find_deciding_entry(
        &self,
        slot: SlotId,
        value: Term,
        constraints: &SlotConstraints,
    ) -> Option<&ClaimEntry> {
        let is_exclusive = constraints.exclusive == Some(Strength::Fact);
        self.entries.iter().find(|ClaimEntry { claim, strength, .. }| {
            claim.slot == slot
                && *strength == Strength::Fact
                && (claim.value == value
                    || claim.is_positive
                        && is_exclusive
                        && !is_either_abstention(claim.value, value))
        })
    }

    #[inline]
    fn check_consistency<'l, L: ConstraintProvider<'l>>(
        &mut self,
        claims: &[Claim],
        min_strength: Strength,
        provider: &mut L,
    ) -> Result<bool, L::Error> {
        let (len, filter) = (self.len(), self.filter);
        let is_consistent = self.insert_and_propagate(
            claims,
            InsertOptions { strength: Strength::Fact, source: None, min_strength },
            provider,
        );
        self.truncate(len);
        self.filter = filter;
        is_consistent
    }

    /// Inserts `claims` and their consequences, up to the first conflict. Returns whether there was no conflict.
    #[inline]
    fn insert_and_propagate<'l, L: ConstraintProvider<'l>>(
        &mut self,
        claims: &[Claim],
        options: InsertOptions,
        provider: &mut L,
    ) -> Result<bool, L::Error> {
        let mut next = self.len();
        if !claims
            .iter()
            .all(|&claim| self.insert_claim(claim, options, provider.get_constraints(claim.slot)))
        {
            return Ok(false);
        }
        while let Some(&ClaimEntry { claim, .. }) = self.entries.get(next) {
            if claim.is_positive
                && !provider.get_constraints(claim.slot).implications.is_empty()
                && !self.fire_implications(next, options.min_strength, provider)?
            {
                return Ok(false);
            }
            next += 1;
        }
        Ok(true)
    }

    /// Fires the implications that the entry at `newest_index` helps to satisfy. Returns whether there was no conflict.
    fn fire_implications<'l, L: ConstraintProvider<'l>>(
        &mut self,
        newest_index: usize,
        min_strength: Strength,
        provider: &mut L,
    ) -> Result<bool, L::Error> {
        let slot = self.entries[newest_index].claim.slot;
        for implication in &provider.get_constraints(slot).implications {
            let may_match = |&(slot, expected): &(SlotId, Term)| {
                self.filter & get_filter_bit(slot) != 0
                    && (expected.has_tag(Tag::Variable)
                        || self.entries[..=newest_index]
                            .iter()
                            .any(|entry| entry.claim.value == expected && entry.claim.slot == slot))
            };
            if implication.strength < min_strength || !implication.conditions.iter().all(may_match)
            {
                continue;
            }
            let get_atom = |index: usize| {
                let ClaimEntry { claim, strength, .. } = self.entries[index];
                (claim.is_positive && strength >= min_strength).then_some((claim.slot, claim.value))
            };
            let mut fired = SmallVec::<[(Strength, Values); 2]>::new();
            implication.for_each_match(newest_index + 1, &get_atom, |indices| {
                if indices.contains(&newest_index) {
                    let entries = indices.iter().map(|&index| self.entries[index]);
                    let strength = entries
                        .clone()
                        .fold(implication.strength, |strength, entry| strength.min(entry.strength));
                    fired.push((strength, entries.map(|entry| entry.claim.value).collect()));
                }
                provider.charge_steps(newest_index + 1)
            })?;
            for (strength, values) in fired {
                let conclusion = implication.conclusion;
                let concluded = match implication.guard {
                    None => Values::from_elem(conclusion.map_or(Term::NIL, |atom| atom.1), 1),
                    Some(_) => provider.evaluate_guard(implication, &values)?,
                };
                let options = InsertOptions { strength, source: None, min_strength };
                let try_insert = |value| {
                    conclusion.is_some_and(|(slot, _)| {
                        self.insert_claim(
                            Claim { slot, value, is_positive: true },
                            options,
                            provider.get_constraints(slot),
                        )
                    })
                };
                if !concluded.into_iter().all(try_insert) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Inserts `claim`, unless it is already present. Returns false if it directly conflicts with another claim.
    #[inline]
    fn insert_claim(
        &mut self,
        claim: Claim,
        InsertOptions { strength, source, min_strength }: InsertOptions,
        constraints: &SlotConstraints,
    ) -> bool {
        if self.filter & get_filter_bit(claim.slot) != 0 {
            let is_exclusive = claim.is_positive && constraints.exclusive >= Some(min_strength);
            for existing in self.entries.iter().filter(|existing| {
                existing.claim.slot == claim.slot && existing.strength >= min_strength
            }) {
                let is_same_atom = existing.claim.value == claim.value;
                if is_same_atom && existing.claim.is_positive != claim.is_positive
                    || !is_same_atom
                        && is_exclusive
                        && existing.claim.is_positive
                        && (min_strength == Strength::Constraint
                            || !is_either_abstention(existing.claim.value, claim.value))
                {
                    return false;
                }
                if is_same_atom && existing.strength >= strength {
                    return true;
                }
            }
        }
        self.filter |= get_filter_bit(claim.slot);
        self.entries.push(ClaimEntry { claim, strength, source });
        true
    }
}

/// How claims are inserted.
#[derive(Clone, Copy)]
struct InsertOptions {
    strength: Strength,
    source: Option<u32>,
    /// Entries and implications that are weaker than this are ignored.
    min_strength: Strength,
}
