//! Compiles a theory for the macros at build time, and deserialises their output at run time.

use std::sync::OnceLock;

use optacc_compiler::compile::{Compiled, compile};
use optacc_compiler::lower::query::ResolvedQuery;
use optacc_compiler::program::TableRows;
use optacc_compiler::program::{Instruction, Label, TextFinder};
use optacc_grammar::{Sources, SpannedDiagnostic, SyntaxTree, parse_query};

use super::Theory;
use crate::vm::{Limits, Machine, MachineContext, NativeCode};

/// A theory, compiled and checked.
pub struct BuiltTheory {
    pub(super) theory: Theory,
    /// Indexed by label.
    pub instructions: Vec<Instruction>,
    /// Sorted by label.
    pub versions: Vec<PredicateVersion>,
    /// The texts that each attribute index distinguishes, in stage order.
    pub indexed_texts: Vec<Vec<String>>,
    /// The compiler's warnings.
    pub warnings: Vec<SpannedDiagnostic>,
}

/// The rules of a predicate, compiled for one calling mode.
pub struct PredicateVersion {
    /// The entry point.
    pub label: Label,
    /// For each argument, whether callers guarantee that it is fresh.
    pub fresh: Vec<bool>,
}

impl BuiltTheory {
    /// Serialises the theory for [`Image::new`], including the instructions that remain `interpreted`.
    // Inline, so that only the macros compile the serialisers.
    #[inline]
    pub fn serialize_image(&self, interpreted: &[Instruction]) -> Vec<u8> {
        let Theory { program, data, priorities, .. } = &self.theory;
        postcard::to_allocvec(&(&**program, &data.pool, &data.facts, &**priorities, interpreted))
            .expect("serialisation cannot fail, since every sequence has a known length")
    }
}

/// Compiles a theory for a macro.
pub fn build_theory(sources: &Sources) -> Result<BuiltTheory, Vec<SpannedDiagnostic>> {
    let (theory, mut warnings) =
        Theory::new(compile(SyntaxTree::parse(sources), sources)?, Limits::default());
    let context = MachineContext { is_closed_world_disabled: true, ..theory.make_load_context() };
    let check_result = Machine::with_context(context, |machine| theory.check_consistency(machine));
    warnings.extend(check_result.map_err(|diagnostic| vec![diagnostic])?);
    let program = &*theory.program;
    let mut versions = Vec::new();
    for &(fresh_mask, label) in program.code.entries.iter().flat_map(|entry| &entry.versions) {
        if let Instruction::Enter { predicate, .. } = program.code.instructions[label as usize] {
            let fresh =
                (0..predicate.arity()).map(|index| index < 64 && fresh_mask >> index & 1 == 1);
            versions.push(PredicateVersion { label, fresh: fresh.collect() });
        }
    }
    optacc_runtime::sort_by_key(&mut versions, |version| version.label);
    Ok(BuiltTheory {
        instructions: program.code.instructions.clone(),
        versions,
        indexed_texts: program
            .stages
            .iter()
            .flat_map(|stage| &stage.attribute_indexes)
            .map(|attribute_index| attribute_index.texts.iter().map(str::to_owned).collect())
            .collect(),
        warnings,
        theory: theory.clone(),
    })
}

/// Reports the errors in the query `text` that do not depend on a theory.
pub fn check_query(text: &str, parameters: &[String]) -> Result<(), Vec<SpannedDiagnostic>> {
    let formula = parse_query(text).map_err(|diagnostic| vec![diagnostic])?;
    ResolvedQuery::new_checked(&formula, &Vec::from_iter(parameters.iter().map(Into::into)))
        .map(drop)
}

/// A compiled theory in the program's static data.
pub struct Image {
    bytes: &'static [u8],
    native: Option<NativeCode>,
    /// One for each attribute index.
    finders: &'static [Option<TextFinder>],
    theory: OnceLock<Theory>,
}

impl Image {
    /// The arguments come from one [`build_theory`] of this version of the crate.
    pub const fn new(
        bytes: &'static [u8],
        native: NativeCode,
        finders: &'static [Option<TextFinder>],
    ) -> Self {
        Self { bytes, native: Some(native), finders, theory: OnceLock::new() }
    }

    /// Like [`Image::new`], for `bytes` that contain every instruction.
    pub const fn new_interpreted(bytes: &'static [u8]) -> Self {
        Self { bytes, native: None, finders: &[], theory: OnceLock::new() }
    }

    /// Returns a clone of the theory, which is deserialised once.
    pub fn theory(&self) -> Theory {
        self.get_theory().clone()
    }

    /// Like [`Image::theory`], but returns a reference.
    #[inline]
    pub fn get_theory(&self) -> &Theory {
        self.theory.get_or_init(|| self.deserialize_theory())
    }

    fn deserialize_theory(&self) -> Theory {
        let (program, pool, facts, priorities, instructions) = postcard::from_bytes(self.bytes)
            .expect("the image was serialised by the same version of the macro");
        let mut compiled = Compiled {
            program,
            pool,
            facts,
            table_rows: Vec::new(),
            priorities,
            warnings: Vec::new(),
        };
        (compiled.table_rows, _) = TableRows::index_tables(
            &compiled.program.schema,
            &compiled.facts,
            &compiled.pool.as_terms(),
        );
        compiled.program.code.instructions = instructions;
        let attribute_indexes =
            compiled.program.stages.iter_mut().flat_map(|stage| &mut stage.attribute_indexes);
        attribute_indexes
            .zip(self.finders)
            .for_each(|(attribute_index, &finder)| attribute_index.finder = finder);
        let (mut theory, _) = Theory::new(compiled, Limits::default());
        theory.native = self.native;
        if !theory.program.has_absence_constraints {
            theory.mark_consistent();
        }
        theory
    }
}
