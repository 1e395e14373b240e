//! Rows of a table as queries: each row is an individual, and each cell a fact about it.

mod categories;
mod column;
mod column_type;
mod inference;
mod inputs;
mod row;
mod text;

use std::sync::Arc;

use optacc_compiler::lint;
use optacc_compiler::program::{Field, Plan, Program};
use optacc_compiler::term::{Functor, FunctorKind, Term, Terms};
use optacc_runtime::{Diagnostic, Map, OrderedSet, Test, Type, Value, find_nearest, is_functor};

use super::Theory;
use crate::vm::Machine;
use crate::{Error, ErrorKind, Result};
use column::{Column, normalise_header};

pub use categories::Categories;
pub use column::find_header;
pub use column_type::{ColumnKind, ColumnType};
pub(super) use inference::TypeInference;
pub(super) use inputs::RequiredInputs;

/// A mapping from the columns of a table to the predicates of a theory.
///
/// A row is an individual r. Each column `c` gives the fact `c(r, value)`, unless its cell is empty.
/// The label column gives no fact: the query is `label(r, ?v)`, and its cell is the correct answer.
/// A column that is named after another decision is ignored.
///
/// ```
/// let theory = optacc::Theory::parse("decide rate: Child | Adult; default child: c.age < 18 => c.rate = Child;")?;
/// let columns = optacc::Columns::new(&theory, &["Age"], "rate")?;
/// let (query, _) = columns.row(vec![Some(12.into())])?;
/// assert_eq!(theory.ask(query)?.label(), "Child");
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Columns(Arc<ColumnLayout>);

#[derive(Clone, Debug)]
struct ColumnLayout {
    program: Arc<Program>,
    columns: Vec<Column>,
    label: Column,
    label_index: Option<usize>,
    /// The indices of the columns that [need their source text](ColumnType::needs_source_text). A row may have those
    /// texts after its cells.
    source_text_indices: Vec<usize>,
    /// The values that rules name for the label.
    conclusions: Vec<Value>,
}

impl Columns {
    pub(crate) const SUBJECT: &str = "this row";
    #[doc(hidden)]
    pub const VARIABLE: &str = "v";

    /// Matches `headers` to predicates, whatever their letter case and punctuation. `label` need not be among them.
    ///
    /// # Errors
    ///
    /// Anything that would make a rule silently never fire: a field that the rules read and `headers` lacks, a
    /// condition that matches no
    /// column, fact, rule or hypothesis, or a negated column that is not `closed`. Also duplicate headers that the
    /// rules read.
    pub fn new<S: AsRef<str>>(theory: &Theory, headers: &[S], label: &str) -> Result<Self> {
        let (program, terms) = (&theory.program, theory.data.pool.as_terms());
        let inference = TypeInference::new(theory, &terms)?;
        let predicates = PredicateIndex::new(program, &terms);
        let label_index = find_header(headers, label)?;
        let mut label = predicates.make_label(theory, label, &inference)?;
        let mut columns = Vec::from_iter(
            headers.iter().map(|header| predicates.make_column(header.as_ref(), false)),
        );
        resolve_duplicates(&mut columns, label_index)?;
        for column in &mut columns {
            column.is_ignored =
                column.header.is_empty() || program.schema.find_decision(&column.name).is_some();
            column.predicate = column
                .predicate
                .filter(|&predicate| !column.is_ignored && Some(predicate) != label.predicate);
            column.cell_type = column
                .predicate
                .map(|predicate| inference.infer_field_type(predicate))
                .unwrap_or_default();
        }
        // A label must be parsed like the cells that are copied to it, or the two would never be equal.
        if columns.iter().any(|column| {
            column.cell_type.kind() == ColumnKind::Plain
                && column.cell_type.has_same_sort(&label.cell_type)
        }) {
            label.cell_type.kind = ColumnKind::Plain;
        }
        let record =
            program.schema.find_decision(&label.name).and_then(|field| field.record.as_ref());
        for field in record.map_or(&[][..], |record| program.schema.get_input_fields(record)) {
            attach_field(field, &mut columns)?;
        }
        if let Some(index) = label_index {
            columns[index] = Column { header: headers[index].as_ref().to_owned(), ..label.clone() };
        }
        RequiredInputs::new(theory, &terms, inference.flow(), record, label.predicate)
            .check_columns(&columns, label.predicate)?;

        let source_text_indices = (0..columns.len())
            .filter(|&index| {
                Some(index) != label_index && columns[index].cell_type.needs_source_text()
            })
            .collect();
        let concluded = label
            .predicate
            .map_or(&[][..], |predicate| &program.get_predicate(predicate).in_conclusions);
        let values = concluded.iter().map(|&(_, atom)| terms.get_arguments(atom)[1]);
        let ground_values = OrderedSet::from_iter(
            values.filter(|&value| terms.is_ground(value) && value != Term::ABSTENTION),
        );
        let conclusions = ground_values.into_iter().map(|value| terms.to_value(value)).collect();
        Ok(Self(Arc::new(ColumnLayout {
            program: program.clone(),
            columns,
            label,
            label_index,
            source_text_indices,
            conclusions,
        })))
    }

    /// The same columns, in which the one at `index`, which no rule reads, has cells of this `kind`.
    #[doc(hidden)]
    #[must_use]
    pub fn with_inferred_kind(mut self, index: usize, kind: ColumnKind) -> Self {
        if let Some(column) =
            Arc::make_mut(&mut self.0).columns.get_mut(index).filter(|column| !column.is_ignored)
        {
            column.cell_type = ColumnType::from_kind(kind);
        }
        self
    }

    /// The predicate that a header names, in a theory that does not mention it.
    pub fn predicate_for(header: &str) -> String {
        normalise_header(header)
    }

    /// Whether `theory` decides or concludes the predicate that `header` names, so that its column can be the label.
    pub fn can_label(theory: &Theory, header: &str) -> bool {
        let (program, terms, name) =
            (&theory.program, theory.data.pool.as_terms(), normalise_header(header));
        let mut candidates = terms.iter_functors().filter(|&functor| {
            functor.arity() == 2 && normalise_header(terms.get_name(functor)) == name
        });
        program.schema.decided.iter().any(|field| normalise_header(&field.name) == name)
            || candidates
                .any(|predicate| !program.get_predicate(predicate).in_conclusions.is_empty())
    }

    /// The names of the predicates that the rules of `theory` read, and that only a column could provide.
    pub fn list_required_predicates(theory: &Theory) -> Vec<String> {
        let (program, terms) = (&theory.program, theory.data.pool.as_terms());
        let read_predicates = program.conditions.iter().map(|condition| condition.predicate);
        let is_input = |&predicate: &Functor| {
            predicate.arity() == 2
                && !program.get_predicate(predicate).is_concluded
                && program.get_predicate(predicate).hypotheses.is_empty()
        };
        OrderedSet::from_iter(read_predicates.filter(is_input))
            .into_iter()
            .map(|predicate| terms.get_name(predicate).to_owned())
            .collect()
    }

    /// The name of the predicate that a row's query asks for.
    pub fn label(&self) -> &str {
        &self.0.label.name
    }

    /// The index of the label's column, if the label is a decided list.
    #[doc(hidden)]
    #[inline]
    pub fn find_list_label(&self) -> Option<usize> {
        self.0
            .label_index
            .filter(|_| self.0.label.field.as_ref().is_some_and(|field| field.is_list()))
    }

    /// The inferred type of each column, in the order of the headers.
    pub fn types(&self) -> impl Iterator<Item = &ColumnType> {
        self.0.columns.iter().map(|column| &column.cell_type)
    }

    #[inline]
    pub(super) fn find_unseen_value<'a>(
        &'a self,
        cells: &'a [Option<Value>],
    ) -> Option<(&'a str, &'a Value)> {
        let mut non_empty = self
            .0
            .columns
            .iter()
            .zip(cells)
            .filter_map(|(column, cell)| Some((column, cell.as_ref()?)));
        non_empty
            .find(|(column, value)| column.cell_type.is_unseen(value))
            .map(|(column, value)| (column.header.as_str(), value))
    }

    /// The values that the rules name for the label, in the order written. Rules may compute others.
    pub fn conclusions(&self) -> &[Value] {
        &self.0.conclusions
    }

    /// Whether `warning` can be ignored for this table, because it reports an undefined predicate that one of these
    /// columns provides.
    pub fn resolves_warning(&self, warning: &Diagnostic) -> bool {
        self.0
            .columns
            .iter()
            .any(|column| warning.message == lint::describe_undefined(&column.name))
    }

    /// The headers of the columns that give facts which rules also conclude. A cell there overrules those rules.
    pub fn iter_concluded_headers(&self) -> impl Iterator<Item = &str> {
        let ColumnLayout { program, columns, label, .. } = &*self.0;
        let is_concluded = |column: &&Column| {
            column.predicate != label.predicate
                && column.predicate.is_some_and(|predicate| {
                    !program.get_predicate(predicate).in_conclusions.is_empty()
                })
        };
        columns.iter().filter(is_concluded).map(|column| column.header.as_str())
    }

    /// Yields each column's header, its predicate name, and whether a rule can refer to that name.
    pub(crate) fn iter_names(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        let is_usable = |name: &str| {
            is_functor(name)
                && Test::find_text_test(name).is_none()
                && self.0.program.hypotheses.iter().all(|hypothesis| hypothesis.name != name)
        };
        let columns = self.0.columns.iter();
        columns.map(move |column| {
            (&*column.header, &*column.name, !column.is_duplicate && is_usable(&column.name))
        })
    }

    /// Whether the header at `index` has the same name as another, which is read instead or is not read either.
    #[doc(hidden)]
    pub fn is_duplicate(&self, index: usize) -> bool {
        self.0.columns.get(index).is_some_and(|column| column.is_duplicate)
    }

    /// Whether `self` and `other` share one allocation.
    #[inline]
    pub(super) fn ptr_eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Returns each column that a rule may read as a field, with its index. Returns `None` if the columns were created
    /// for another `program`, or one of them cannot be represented as a field.
    pub(super) fn to_fields(&self, program: &Arc<Program>) -> Option<Vec<(usize, Field)>> {
        let mut fields = Vec::new();
        for (index, (predicate, column)) in
            self.iter_predicates(program)?.zip(&self.0.columns).enumerate()
        {
            let Some(predicate) = predicate.filter(|_| Some(index) != self.0.label_index) else {
                continue;
            };
            let info = program.get_predicate(predicate);
            let is_plain = info.plan == Plan::Horn
                && info.in_conclusions.is_empty()
                && info.hypotheses.is_empty();
            (is_plain && !column.cell_type.needs_source_text()).then_some(())?;
            let value_type = match (&column.field, column.cell_type.kind()) {
                (Some(declared), _) => declared.value_type.clone(),
                (_, ColumnKind::Number | ColumnKind::Percent) => Type::Decimal,
                (_, ColumnKind::Date) => Type::Date,
                (_, ColumnKind::Timestamp) => Type::Timestamp,
                _ => Type::Text,
            };
            fields.push((
                index,
                Field {
                    is_required: false,
                    range: None,
                    record: None,
                    name: column.name.clone(),
                    value_type,
                    is_optional: true,
                    is_percent: false,
                },
            ));
        }
        Some(fields)
    }

    pub(crate) fn has_same_names(&self, other: &Self) -> bool {
        self.ptr_eq(other) || self.iter_names().eq(other.iter_names())
    }

    #[inline]
    pub(crate) fn for_each_fact(
        &self,
        cells: &[Option<Value>],
        program: &Arc<Program>,
        machine: &mut Machine,
        mut add: impl FnMut(&mut Machine, Functor, &[Term]),
    ) -> Result<()> {
        let is_resolved = Arc::ptr_eq(program, &self.0.program);
        let subject = machine.terms.intern_text(Self::SUBJECT);
        for (column, cell) in self.0.columns.iter().zip(cells) {
            let Some(cell) = cell.as_ref().filter(|_| !column.is_duplicate) else { continue };
            let resolved_predicate =
                column.predicate.filter(|predicate| predicate.index() < program.predicates.len());
            if let Some(predicate) = if is_resolved {
                resolved_predicate
            } else {
                machine
                    .terms
                    .intern_functor(&column.name, 2)
                    .filter(|&functor| !program.get_predicate(functor).is_only_assumed())
            } {
                let value = machine.terms.intern_value(cell).ok_or_else(|| {
                    data_error(format!("the `{}` cell has a free variable", column.header))
                })?;
                add(machine, predicate, &[subject, value]);
            }
        }
        for (&index, source_text) in
            self.0.source_text_indices.iter().zip(&cells[self.0.columns.len()..])
        {
            let number = cells[index].as_ref().and_then(Value::as_number);
            if let Some((number, source_text)) =
                number.zip(source_text.as_ref().and_then(Value::as_str))
            {
                machine.set_number_source_text(number, source_text);
            }
        }
        Ok(())
    }

    /// The predicate of each column, if these columns were made for `program`.
    #[inline]
    pub(super) fn iter_predicates(
        &self,
        program: &Arc<Program>,
    ) -> Option<impl Iterator<Item = Option<Functor>>> {
        Arc::ptr_eq(program, &self.0.program)
            .then(|| self.0.columns.iter().map(|column| column.predicate))
    }
}

fn data_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Data, message)
}

/// The predicates that a column could give, by their normalised names.
struct PredicateIndex<'a> {
    program: &'a Program,
    terms: &'a Terms<'a>,
    predicates: Map<String, Vec<Functor>>,
}

impl<'a> PredicateIndex<'a> {
    fn new(program: &'a Program, terms: &'a Terms<'a>) -> Self {
        let mut predicates = Map::<String, Vec<Functor>>::default();
        for functor in terms.iter_functors().filter(|&functor| {
            functor.arity() == 2 && terms.get_kind(functor) == FunctorKind::Named
        }) {
            if !program.get_predicate(functor).is_only_assumed() {
                predicates
                    .entry(normalise_header(terms.get_name(functor)))
                    .or_default()
                    .push(functor);
            }
        }
        Self { program, terms, predicates }
    }

    fn is_concluded(&self, predicate: Functor) -> bool {
        !self.program.get_predicate(predicate).in_conclusions.is_empty()
    }

    fn make_column(&self, header: &str, is_label: bool) -> Column {
        let normalised = normalise_header(header);
        let candidates = self.predicates.get(&normalised).map_or(&[][..], Vec::as_slice);
        let exact = candidates.iter().find(|&&predicate| self.terms.get_name(predicate) == header);
        let find_by_role =
            || candidates.iter().find(|&&predicate| self.is_concluded(predicate) == is_label);
        let predicate = exact.or_else(find_by_role).or(candidates.first()).copied();
        let name = predicate
            .map_or(normalised.as_str(), |predicate| self.terms.get_name(predicate))
            .into();
        Column { header: header.to_owned(), name, predicate, is_label, ..Column::default() }
    }

    fn make_label(
        &self,
        theory: &Theory,
        header: &str,
        inference: &TypeInference,
    ) -> Result<Column> {
        let mut label = self.make_column(header, true);
        label.field = self
            .program
            .schema
            .find_decision(&label.name)
            .map(|field| Field { is_optional: true, ..field.clone() });
        let is_defined = |predicate| {
            self.is_concluded(predicate) || theory.data.facts.get_relation(predicate).is_some()
        };
        if label.field.is_none() && !label.predicate.is_some_and(is_defined) {
            let concluded = self
                .predicates
                .values()
                .flatten()
                .filter(|&&predicate| self.is_concluded(predicate));
            let help = find_nearest(
                &label.name,
                concluded.map(|&predicate| self.terms.get_name(predicate)),
            )
            .map_or("name the predicate that the rules conclude".to_owned(), |similar| {
                format!("the rules conclude `{similar}`")
            });
            return Err(data_error(format!(
                "no rule concludes `{}(row, value)`, so it cannot be the label; {help}",
                label.name
            )));
        }
        label.cell_type = label
            .predicate
            .map(|predicate| inference.infer_label_type(predicate))
            .unwrap_or_default();
        Ok(label)
    }
}

/// Of the columns that have one name, keeps the label or else the exact match, and marks the others as duplicates.
fn resolve_duplicates(columns: &mut [Column], label_index: Option<usize>) -> Result<()> {
    let mut by_name = optacc_runtime::OrderedMap::<_, Vec<usize>>::default();
    for (index, column) in columns.iter().enumerate().filter(|(_, column)| !column.name.is_empty())
    {
        by_name.entry(column.name.clone()).or_default().push(index);
    }
    for (name, indices) in by_name.into_iter().filter(|(_, indices)| indices.len() > 1) {
        let headers = Vec::from_iter(indices.iter().map(|&index| &columns[index].header));
        let retained_index = match (
            label_index.filter(|index| indices.contains(index)),
            find_header(&headers, &name),
        ) {
            (Some(index), _) => Some(index),
            (_, Err(error)) if columns[indices[0]].predicate.is_some() => return Err(error),
            (_, result) => result.ok().flatten().map(|position| indices[position]),
        };
        for index in indices.into_iter().filter(|&index| Some(index) != retained_index) {
            (columns[index].is_duplicate, columns[index].predicate) = (true, None);
        }
    }
    Ok(())
}

/// Attaches a `field` of the rows' record to its column. Only an optional field may lack a column.
fn attach_field(field: &Field, columns: &mut [Column]) -> Result<()> {
    let index = columns.iter().position(|column| column.name == field.name && !column.is_duplicate);
    let help = match index {
        _ if !field.is_optional && matches!(field.value_type, Type::List(_) | Type::Record(_)) => {
            "a cell cannot hold that, so give the rows as JSON Lines".to_owned()
        }
        Some(index) => {
            columns[index].field = Some(field.clone());
            return Ok(());
        }
        None if field.is_optional => return Ok(()),
        None => find_nearest(&field.name, columns.iter().map(|column| column.header.as_str()))
            .map_or("add a column of that name, or end its type with `?`".to_owned(), |similar| {
                format!("rename the column `{similar}`")
            }),
    };
    Err(data_error(format!(
        "`{}` needs `{}: {}`; {help}",
        field.record.as_deref().unwrap_or_default(),
        field.name,
        field.value_type
    )))
}
