//! Answers a batch of queries that share intermediate results.

use optacc_compiler::lower::query::LoweredQuery;

use super::{Answer, Query, Theory};
use crate::Result;
use crate::solver::QueryBatch;
use crate::vm::Machine;

/// A batch is reset once its queries have interned this many bytes of new terms.
const MAX_NEW_BYTES: usize = 32 << 20;

impl Theory {
    /// Answers each query in turn, as [`Theory::ask`] does. The limits apply to each query separately.
    ///
    /// Where defaults are recursive, as in inheritance or persistence over time, what one query resolves is cached for
    /// later ones. Querying every class of a hierarchy then evaluates each default once per class, regardless of
    /// depth. The results of Rust functions are cached too.
    ///
    /// ```
    /// # use optacc_core::Theory;
    /// let theory = Theory::parse(
    ///     "fact Isa(Puppy, Dog), Isa(Dog, Mammal), Legs(Mammal, 4);
    ///      default inherit: Isa(c, p) & Legs(p, n) => Legs(c, n);",
    /// )?;
    /// for answer in theory.ask_each(["Legs(Dog, ?n)", "Legs(Puppy, ?n)"]) {
    ///     assert_eq!(answer?.to_string(), "Yes[?n = 4]");
    /// }
    /// # Ok::<(), optacc_core::Error>(())
    /// ```
    pub fn ask_each<'q, Q: Into<Query<'q>>>(
        &self,
        queries: impl IntoIterator<Item = Q>,
    ) -> impl Iterator<Item = Result<Answer>> {
        let can_batch =
            QueryBatch::can_share_work(&self.program) && self.ensure_consistent().is_ok();
        let mut batch = None;
        queries.into_iter().map(move |query| {
            let query = query.into();
            let is_batched = can_batch && !query.has_facts() && query.cancel_flag.is_none();
            let batched_answer =
                is_batched.then(|| self.ask_in_batch(&mut batch, &query)).flatten();
            batched_answer.map_or_else(|| self.ask(&query), Ok)
        })
    }

    /// Returns `None` if `query` must be answered outside the batch.
    fn ask_in_batch<'t>(
        &'t self,
        cached_batch: &mut Option<QueryBatch<'t>>,
        query: &Query,
    ) -> Option<Answer> {
        cached_batch.take_if(|batch| {
            batch.is_aborted() || batch.machine.terms.local.memory_usage() > MAX_NEW_BYTES
        });
        let batch = cached_batch.get_or_insert_with(|| {
            QueryBatch::new(Machine::new(self.make_context()), &self.priorities)
        });
        let mut lowered = LoweredQuery::default();
        query.lower(&mut lowered, &mut batch.machine).ok()?;
        let raw_answer = batch.answer_query(&lowered)?;
        Some(Answer::new(&raw_answer, &lowered, &batch.machine.terms))
    }
}
