//! Compiling a theory at run time.

use std::sync::Arc;

use optacc_compiler::compile::{Compiled, compile};
use optacc_compiler::lint;
use optacc_compiler::program::Field;
use optacc_compiler::term::Functor;
use optacc_grammar::{Sources, SpannedDiagnostic, SyntaxTree, locate_diagnostics, make_error};
use optacc_runtime::Value;

use super::columns::{ColumnType, TypeInference};
use super::fact::insert_rows;
use super::spelling::format_signature;
use super::{Fact, Theory, TheoryData};
use crate::vm::{Limits, Machine, MachineContext};
use crate::{Error, ErrorKind, Result};

/// Loads a theory from several sources and tables, which are compiled together.
///
/// Consistency is checked once, after everything is loaded.
///
/// ```
/// let theory = optacc::Loader::new()
///     .source("rules.thy", "default flies: Bird(x) => Flies(x);")
///     .table("Bird", 1, [["Polly".into()], ["Tweety".into()]])
///     .load()?;
/// assert!(theory.ask("Flies(Tweety)")?.is_yes());
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Loader {
    sources: Sources,
    tables: Vec<FactTable>,
    /// The run-time facts of an earlier theory.
    inserted_facts: Vec<Fact>,
    limits: Limits,
}

#[derive(Clone, Debug)]
struct FactTable {
    predicate: String,
    arity: usize,
    /// In row-major order, up to the first row of the wrong width.
    cells: Vec<Value>,
    row_count: usize,
    wrong_width: Option<usize>,
}

/// A theory that is compiled, and may still be given tables. [`Loader::compile`] makes one.
#[derive(Debug)]
#[must_use]
pub struct Loading {
    theory: Theory,
    warnings: Vec<SpannedDiagnostic>,
}

impl FactTable {
    fn new<R: IntoIterator<Item = Value>>(
        predicate: &str,
        arity: usize,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        let mut table = Self {
            predicate: predicate.to_owned(),
            arity,
            cells: Vec::new(),
            row_count: 0,
            wrong_width: None,
        };
        for row in rows {
            let row_start = table.cells.len();
            table.cells.extend(row);
            table.wrong_width = Some(table.cells.len() - row_start).filter(|&width| width != arity);
            if table.wrong_width.is_some() {
                break;
            }
            table.row_count += 1;
        }
        table
    }
}

/// The consistency check at load gets a query's step limit divided by this.
const LOAD_CHECK_STEP_DIVISOR: u64 = 4;

impl Loader {
    /// A loader with no sources.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the statements of `text`. `name` is its file name in diagnostics.
    pub fn source(mut self, name: &str, text: &str) -> Self {
        self.sources.add(name, text, 1);
        self
    }

    /// Adds a fact of `predicate`, which has `arity` arguments, for each row.
    pub fn table<R: IntoIterator<Item = Value>>(
        mut self,
        predicate: &str,
        arity: usize,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        self.tables.push(FactTable::new(predicate, arity, rows));
        self
    }

    /// Sets the limits, for the test of consistency as well as for queries.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Compiles the theory.
    ///
    /// # Errors
    ///
    /// The sources have compile errors, all of which are reported, a row has the wrong width, or some statements
    /// contradict each other.
    pub fn load(self) -> Result<Theory> {
        self.compile()?.finish()
    }

    /// The first phase of [`Loader::load`], for callers that parse a table according to [how the rules use
    /// it](Loading::types).
    ///
    /// # Errors
    ///
    /// The sources have compile errors, all of which are reported, or a row has the wrong width.
    pub fn compile(mut self) -> Result<Loading> {
        if self.sources.iter().next().is_none() {
            self.sources = Sources::from_text("theory", "");
        }
        let tree = SyntaxTree::parse(&self.sources);
        self.compile_tree(tree)
    }

    /// `tree` is the result of parsing the sources.
    fn compile_tree(self, tree: SyntaxTree) -> Result<Loading> {
        let sources = self.sources;
        let compiled = compile(tree, &sources)
            .map_err(|diagnostics| make_error(ErrorKind::Theory, &diagnostics, &sources))?;
        let (theory, warnings) = Theory::new(compiled, self.limits);
        let mut loading = self
            .tables
            .iter()
            .try_fold(Loading { theory, warnings }, Loading::add_numbered_table)?;
        loading.theory.insert_unchecked(&self.inserted_facts)?;
        loading
            .theory
            .index_rows(&mut self.inserted_facts.iter().map(Fact::as_parts))
            .map_err(|(_, error)| error)?;
        Ok(loading)
    }
}

impl Loading {
    /// Infers the type of each argument of `predicate` from the rules.
    pub fn types(&self, predicate: &str, arity: usize) -> Vec<ColumnType> {
        let pool = &self.theory.data.pool;
        let terms = pool.as_terms();
        // If `TypeInference::new` fails, the error is reported later, when rows are read for the theory.
        let inference =
            TypeInference::new(&self.theory, &terms).ok().zip(pool.find_functor(predicate, arity));
        (0..arity)
            .map(|index| {
                inference
                    .as_ref()
                    .map(|(types, predicate)| types.infer_table_type(*predicate, index))
                    .unwrap_or_default()
            })
            .collect()
    }

    /// The arities that the theory uses `predicate` with.
    #[doc(hidden)]
    pub fn list_arities(&self, predicate: &str) -> Vec<usize> {
        let terms = self.theory.data.pool.as_terms();
        terms
            .iter_functors()
            .filter(|&functor| terms.get_name(functor) == predicate)
            .map(|functor| functor.arity())
            .collect()
    }

    /// The columns of `predicate`, if it is declared with `table`.
    #[doc(hidden)]
    pub fn find_columns(&self, predicate: &str) -> Option<&[Field]> {
        Some(&self.theory.program.schema.find_table(predicate)?.1.columns)
    }

    /// As [`Loader::table`].
    ///
    /// # Errors
    ///
    /// A row has the wrong width or is repeated in a table that a rule counts or sums over, or the rules use the
    /// predicate with another number of arguments.
    pub fn table<R: IntoIterator<Item = Value>>(
        self,
        predicate: &str,
        arity: usize,
        rows: impl IntoIterator<Item = R>,
    ) -> Result<Self> {
        self.add_numbered_table(&FactTable::new(predicate, arity, rows))
    }

    /// As [`Loading::table`], for `cells` in row-major order. `format_location` gives the location of the row with an
    /// index, for an error about that row.
    #[doc(hidden)]
    pub fn add_located_table(
        self,
        predicate: &str,
        arity: usize,
        cells: Vec<Value>,
        format_location: &dyn Fn(usize) -> String,
    ) -> Result<Self> {
        let table = FactTable {
            predicate: predicate.to_owned(),
            arity,
            row_count: cells.len().checked_div(arity).unwrap_or(0),
            wrong_width: cells.len().checked_rem(arity).filter(|&width| width > 0),
            cells,
        };
        self.add_table(&table, format_location)
    }

    fn add_numbered_table(self, table: &FactTable) -> Result<Self> {
        self.add_table(table, &|index| {
            format!("row {} of the table `{}`", index + 1, table.predicate)
        })
    }

    fn add_table(
        mut self,
        table: &FactTable,
        format_location: &dyn Fn(usize) -> String,
    ) -> Result<Self> {
        self.theory.declare_table(&table.predicate, table.arity, &mut self.warnings)?;
        let predicate_count = self.theory.data.facts.predicates().len();
        self.theory.insert_table(table, format_location)?;
        self.warnings.extend(self.theory.find_misspelt_facts(predicate_count));
        Ok(self)
    }

    /// Checks consistency, and returns the theory.
    ///
    /// # Errors
    ///
    /// Some statements contradict each other.
    pub fn finish(self) -> Result<Theory> {
        let Self { mut theory, mut warnings } = self;

        let check_result = Machine::with_context(theory.make_load_context(), |machine| {
            theory.check_consistency(machine)
        });
        warnings.extend(
            check_result.map_err(|diagnostic| theory.make_inconsistency_error(diagnostic))?,
        );
        theory.warnings = locate_diagnostics(&warnings, &theory.program.sources).into();
        theory.mark_consistent();
        Ok(theory)
    }
}

impl Theory {
    /// Compiles `sources` with this theory's tables, inserted facts and limits.
    pub(crate) fn recompile(&self, sources: Sources) -> Result<Self> {
        self.recompile_tree(SyntaxTree::parse(&sources), sources)
    }

    /// Like [`Theory::recompile`], for `sources` that have been parsed to `tree`.
    pub(super) fn recompile_tree(&self, tree: SyntaxTree, sources: Sources) -> Result<Self> {
        let terms = self.data.pool.as_terms();
        let loader = Loader {
            sources,
            limits: self.limits,
            tables: Vec::new(),
            inserted_facts: self.iter_inserted_facts().collect(),
        };
        let declare = |loader: Loader, table: &Functor| {
            loader.table::<[Value; 0]>(terms.get_name(*table), table.arity(), [])
        };
        let theory = self.tables.iter().fold(loader, declare).compile_tree(tree)?.finish()?;
        Ok(if self.functions.is_some() {
            Self { functions: self.functions.clone(), consistency: Arc::default(), ..theory }
        } else {
            theory
        })
    }

    pub(super) fn new(compiled: Compiled, limits: Limits) -> (Self, Vec<SpannedDiagnostic>) {
        let Compiled { program, pool, facts, table_rows, priorities, warnings } = compiled;
        let mut data = TheoryData { pool, facts, table_rows, ..TheoryData::default() };
        data.facts.predicates().iter().for_each(|&predicate| {
            data.given_hypotheses.record_fact(program.get_predicate(predicate))
        });

        (
            Self {
                program: program.into(),
                native: None,
                deadline: None,
                data: data.into(),
                priorities: priorities.into(),
                limits,
                procedures: Arc::default(),
                tables: Arc::default(),
                functions: None,
                consistency: Arc::default(),
                warnings: Arc::default(),
            },
            warnings,
        )
    }

    /// Returns the context for the consistency check at load, which has its own step limit.
    pub(super) fn make_load_context(&self) -> MachineContext<'_> {
        let row_count = self.data.facts.row_count();
        let steps = self
            .limits
            .steps
            .min(self.limits.steps / LOAD_CHECK_STEP_DIVISOR + 1000 * row_count as u64);
        MachineContext { limits: Limits { steps, ..self.limits }, ..self.make_context() }
    }

    fn insert_table(
        &mut self,
        table: &FactTable,
        format_location: &dyn Fn(usize) -> String,
    ) -> Result<()> {
        let FactTable { predicate: name, arity, cells, row_count, wrong_width } = table;
        if let Some(width) = wrong_width {
            let message =
                format!("{} has {width} values; give it {arity}", format_location(*row_count));
            return Err(Error::new(ErrorKind::Data, message));
        }
        let rows = (0..*row_count).map(|index| &cells[index * arity..][..*arity]);
        if let Some((index, error)) =
            self.find_invalid_row(rows.clone().map(|row| (name.as_str(), row)))
        {
            return Err(error.with_context(&format_location(index)));
        }
        self.extend_data(|facts, terms| insert_rows((name, *arity), rows.clone(), facts, terms))?;
        self.index_rows(&mut rows.map(|row| (name.as_str(), row)))
            .map_err(|(index, error)| error.with_context(&format_location(index)))
    }

    /// Records that the predicate has a table, and removes the warning that it is undefined.
    fn declare_table(
        &mut self,
        name: &str,
        arity: usize,
        warnings: &mut Vec<SpannedDiagnostic>,
    ) -> Result<()> {
        let schema = &self.program.schema;
        if schema.find_table(name).is_none()
            && let Some(declared) =
                schema.tables.iter().find(|table| table.name.eq_ignore_ascii_case(name))
        {
            let message = format!(
                "the table gives `{name}`, but the theory declares `{}`; use that spelling",
                declared.name
            );
            return Err(Error::new(ErrorKind::Data, message));
        }
        let terms = self.data.pool.as_terms();
        let candidates: Vec<_> = terms
            .iter_functors()
            .filter(|&functor| terms.get_name(functor).eq_ignore_ascii_case(name))
            .collect();
        if let Some(&predicate) = candidates
            .iter()
            .find(|&&predicate| predicate.arity() == arity && terms.get_name(predicate) == name)
        {
            warnings.retain(|warning| warning.message != lint::describe_undefined(name));
            self.tables = self.tables.iter().copied().chain([predicate]).collect();
        } else if let Some(&other) = candidates.iter().find(|&&other| {
            self.program.conditions.iter().any(|condition| condition.predicate == other)
        }) {
            let signature = format_signature(other, &terms);
            let message = format!(
                "the table gives `{name}/{arity}`, but the rules use `{signature}`; make the name and the number of columns agree"
            );
            return Err(Error::new(ErrorKind::Data, message));
        }
        Ok(())
    }
}
