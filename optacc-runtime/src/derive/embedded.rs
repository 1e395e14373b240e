//! The traced procedure that `derive(Decide)` embeds in a program that has no engine.

use std::sync::OnceLock;

use smol_str::SmolStr;

use crate::procedure::{
    Datum, Examined, Failure, OutputMap, Procedure, Results, RunLimits, TracedRunner,
};
use crate::{Result, Trace};

/// Like the native code, it has no step limit.
const LIMITS: RunLimits = RunLimits { steps: u64::MAX, memory: usize::MAX };

/// A serialized procedure in a program's static data. It is deserialized at first use.
pub struct EmbeddedProcedure {
    bytes: &'static [u8],
    /// With the texts that a decision may borrow from the theory, sorted.
    contents: OnceLock<(Procedure, Vec<SmolStr>)>,
}

impl EmbeddedProcedure {
    /// Serializes a traced `procedure`, and the `texts` of its theory.
    #[inline]
    pub fn serialize(procedure: &Procedure, mut texts: Vec<SmolStr>) -> Vec<u8> {
        crate::sort_by(&mut texts, Ord::cmp);
        postcard::to_allocvec(&(procedure, texts))
            .expect("every sequence in a procedure has a known length")
    }

    /// `bytes` must come from [`EmbeddedProcedure::serialize`] in this version of the crate.
    pub const fn new(bytes: &'static [u8]) -> Self {
        Self { bytes, contents: OnceLock::new() }
    }

    // Inline, so that only a program with no engine compiles the deserializers.
    #[inline]
    fn get_contents(&self) -> &(Procedure, Vec<SmolStr>) {
        self.contents.get_or_init(|| {
            postcard::from_bytes(self.bytes)
                .expect("the same version of the macro serialized the procedure")
        })
    }

    #[inline]
    fn run<R>(
        &self,
        input: &Datum,
        examined: Examined,
        read: impl FnOnce(&TracedRunner) -> Result<R>,
    ) -> Result<R> {
        let read_checked =
            |runner: &TracedRunner| runner.check_required().and_then(|()| read(runner));
        self.get_contents()
            .0
            .run_traced(input, LIMITS, examined, read_checked)
            .map_err(Failure::into_error)?
    }

    /// Decides `input`, and converts the decisions with `convert`.
    pub fn decide<'a, T>(
        &'a self,
        input: &Datum<'a>,
        convert: impl FnOnce(&mut Results<'_, 'a>) -> Option<T>,
    ) -> Result<T> {
        let (procedure, texts) = self.get_contents();
        let map = OutputMap::new_identity(procedure.outputs.len(), &procedure.inner_outputs);
        let find_text = |text: &str| {
            let index = texts.binary_search_by(|other| other.as_str().cmp(text)).ok();
            index.map(|index| texts[index].as_str()).or_else(|| input.find_text(text))
        };
        self.run(input, Examined::Required, |runner| {
            let mut results = Results::new(&find_text);
            runner.collect_results(&map, &mut results);
            convert(&mut results).ok_or_else(|| results.make_conversion_error())
        })
    }

    /// Decides `input`, and returns its trace.
    #[inline]
    pub fn trace(&self, input: &Datum) -> Result<Trace> {
        self.run(input, Examined::Missing, |runner| Ok(runner.build_trace()))
    }
}
