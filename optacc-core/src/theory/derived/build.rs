//! What the derive needs of a theory at build time.

use optacc_compiler::procedure::{BuiltProcedure, Unsupported};
use optacc_compiler::program::Schema;
use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::derive::EmbeddedProcedure;
use optacc_runtime::procedure::Procedure;

use crate::DiagnosticCode;
use crate::theory::BuiltTheory;

impl BuiltTheory {
    /// The theory's declarations.
    pub fn schema(&self) -> &Schema {
        &self.theory.program.schema
    }

    /// Builds the fast procedure for the record at `record_index` in the schema, if it can have one.
    pub fn build_procedure(&self, record_index: usize) -> Option<Procedure> {
        self.theory.ensure_consistent().ok()?;
        Some(self.theory.build_procedure(self.schema(), record_index, false).ok()?.procedure)
    }

    /// The bytes of an [`EmbeddedProcedure`] for the record at `record_index`, with the theory's texts if a decision
    /// `borrows_text`. Fails if some input would need the prover.
    // Inline, so that only the macros compile the serialisers.
    #[inline]
    pub fn serialize_traced_procedure(
        &self,
        record_index: usize,
        borrows_text: bool,
    ) -> Result<Vec<u8>, SpannedDiagnostic> {
        let texts = self.theory.data.pool.iter_texts().filter(|_| borrows_text).map(Into::into);
        Ok(EmbeddedProcedure::serialize(
            &self.build_total_procedure(record_index)?,
            texts.collect(),
        ))
    }

    fn build_total_procedure(&self, record_index: usize) -> Result<Procedure, SpannedDiagnostic> {
        let help = "enable the feature `engine` of `optacc`";
        if let Err(error) = self.theory.ensure_consistent() {
            let message = format!(
                "the theory is inconsistent without tables, which only the engine can load:\n{error}"
            );
            return Err(SpannedDiagnostic::error(
                DiagnosticCode::Inconsistent,
                Default::default(),
                message,
                help,
            ));
        }
        let Unsupported { span, reason } =
            match self.theory.build_procedure(self.schema(), record_index, true) {
                Ok(BuiltProcedure { procedure, prover_cause: None }) => return Ok(procedure),
                Ok(BuiltProcedure { prover_cause: Some(cause), .. }) | Err(cause) => cause,
            };
        let subject = self
            .theory
            .program
            .describe_rule(span)
            .map_or("the theory".to_owned(), |rule| rule.to_string());
        let message = format!(
            "`{}` needs the prover, because {subject} {reason}",
            self.schema().records[record_index]
        );
        Err(SpannedDiagnostic::error(
            DiagnosticCode::NeedsProver,
            span.to_span().unwrap_or_default(),
            message,
            help,
        ))
    }

    /// Whether some rule may give a decided field a value that is neither in the input nor in the theory.
    pub fn may_compute(&self, field: &str) -> bool {
        self.theory.may_compute(field)
    }
}
