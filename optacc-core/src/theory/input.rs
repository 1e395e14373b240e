//! An input object, such as an order or a ticket, validated against its record.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::{Error, ErrorKind, Result};
use optacc_compiler::program::Program;
use optacc_runtime::Type;
use optacc_runtime::procedure::Datum;
use smol_str::{SmolStr, format_smolstr};

use super::Fact;
use crate::Value;

/// An input object, such as an order or a ticket, ready to be decided. `Theory::input` and `Decide::input` create it.
///
/// To the prover, it and each object within it is an individual, and each field a fact `field(individual, value)`.
///
/// ```
/// let theory = optacc::Theory::parse("decide rate: Child | Adult; default child: c.age < 18 => c.rate = Child;")?;
/// let input = theory.input_of_json(r#"{"age": 12}"#)?;
/// assert_eq!(theory.ask(input.query("rate"))?.label(), "Child");
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone)]
pub struct Input<'a> {
    /// That of the theory that checked it.
    pub(super) program: Cow<'a, Arc<Program>>,
    /// The index of its record in the schema, and its fields. `None` if the theory declares no record.
    pub(super) typed: Option<(usize, Datum<'a>)>,
    /// For a typed input, these are built only if the prover is needed.
    pub(super) facts: OnceLock<Vec<Fact>>,
    pub(super) labels: Vec<(SmolStr, Value)>,
}

impl Input<'_> {
    /// The facts that describe it to the prover.
    pub(super) fn get_facts(&self) -> &[Fact] {
        self.facts.get_or_init(|| {
            let mut facts = Vec::new();
            if let Some(((_, datum), record)) = self.typed.as_ref().zip(self.record_name()) {
                self.collect_facts(
                    datum,
                    &Type::Record(record.clone()),
                    &self.format_subject(),
                    &mut facts,
                );
            }
            facts
        })
    }

    /// A copy that borrows nothing, without the labels.
    pub(super) fn to_static(&self) -> Input<'static> {
        Input {
            program: Cow::Owned(Arc::clone(&self.program)),
            typed: self
                .typed
                .as_ref()
                .map(|(record_index, datum)| (*record_index, datum.to_owned())),
            facts: self.facts.clone(),
            labels: Vec::new(),
        }
    }

    /// The value that the data itself has for a decided field. It is never given as a fact, so it can be the label of
    /// a sample.
    pub fn label(&self, field: &str) -> Option<&Value> {
        self.labels.iter().find(|label| label.0 == field).map(|label| &label.1)
    }

    pub(crate) fn record_name(&self) -> Option<&SmolStr> {
        self.typed.as_ref().map(|typed| &self.program.schema.records[typed.0])
    }

    /// The name of its individual.
    pub(crate) fn format_subject(&self) -> SmolStr {
        format_smolstr!("this {}", format_input_name(self.record_name()))
    }

    /// Rejects a value that is outside the range of its field.
    pub(crate) fn check_ranges(&self) -> Result<()> {
        let Some(((_, datum), record)) = self.typed.as_ref().zip(self.record_name()) else {
            return Ok(());
        };
        self.find_range_error(datum, record).map_or(Ok(()), |(path, cause)| {
            Err(Error::new(
                ErrorKind::Data,
                format!("in `{}{path}`, {cause}", format_input_name(Some(record))),
            ))
        })
    }

    /// The path from `datum`, which is of `record`, to a value that is out of range, and its error.
    fn find_range_error(&self, datum: &Datum, record: &str) -> Option<(String, String)> {
        self.program.schema.get_input_fields(record).iter().zip(datum.to_ref()?.members()).find_map(
            |(field, member)| {
                let (path, cause) = match &field.range {
                    Some(range) => (
                        String::new(),
                        range.find_range_error(&member.to_ref()?.to_value(&field.value_type)?)?,
                    ),
                    None => self.find_nested_range_error(member, &field.value_type)?,
                };
                Some((format!(".{}{path}", field.name), cause))
            },
        )
    }

    fn find_nested_range_error(
        &self,
        datum: &Datum,
        value_type: &Type,
    ) -> Option<(String, String)> {
        match value_type {
            Type::Record(record) => self.find_range_error(datum, record),
            Type::List(item_type) => {
                datum.to_ref()?.members().iter().enumerate().find_map(|(index, item)| {
                    self.find_nested_range_error(item, item_type)
                        .map(|(path, cause)| (format!("[{index}]{path}"), cause))
                })
            }
            _ => None,
        }
    }

    /// Returns `datum` as a value, and appends its nested fields to `facts`. `path` is the name of its individual.
    fn collect_facts(
        &self,
        datum: &Datum,
        value_type: &Type,
        path: &str,
        facts: &mut Vec<Fact>,
    ) -> Option<Value> {
        let item = datum.to_ref()?;
        let mut convert_member = |datum, value_type: &Type, segment: std::fmt::Arguments| {
            let path = if value_type.kind().is_some() {
                SmolStr::default()
            } else {
                format_smolstr!("{path}{segment}")
            };
            self.collect_facts(datum, value_type, &path, facts)
        };
        match value_type {
            Type::Record(record) => {
                let fields =
                    self.program.schema.get_input_fields(record).iter().zip(item.members());
                let field_facts = Vec::from_iter(fields.filter_map(|(field, member)| {
                    Some(Fact::new(
                        &field.name,
                        [
                            path.into(),
                            convert_member(
                                member,
                                &field.value_type,
                                format_args!(".{}", field.name),
                            )?,
                        ],
                    ))
                }));
                facts.extend(field_facts);
                Some(path.into())
            }
            Type::List(item_type) => {
                Some(Value::list(item.members().iter().enumerate().filter_map(
                    |(index, member)| convert_member(member, item_type, format_args!("[{index}]")),
                )))
            }
            _ => item.to_value(value_type),
        }
    }
}

impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input")
            .field("facts", &self.get_facts())
            .field("labels", &self.labels)
            .finish()
    }
}

/// Returns the name of an input of `record` in messages and explanations, such as `order`.
pub(super) fn format_input_name(record: Option<&SmolStr>) -> String {
    record.map_or_else(|| "input".to_owned(), |record| record.to_lowercase())
}
