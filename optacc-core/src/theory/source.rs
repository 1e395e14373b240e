//! Formats a theory as source text.

use std::fmt::{self, Display, Formatter, Write};

use optacc_compiler::program::HypothesisId;
use optacc_compiler::term::PackedSpan;

use super::{Fact, Theory};

/// Writes `keyword a, b, c;` with line wrapping.
fn write_list(out: &mut impl Write, keyword: &str, names: &[impl AsRef<str>]) -> fmt::Result {
    let mut width = keyword.len();
    out.write_str(keyword)?;
    for (index, name) in names.iter().map(AsRef::as_ref).enumerate() {
        let mut separator = " ";
        width += name.len() + 2;
        if width > 100 && index > 0 {
            (width, separator) = (name.len() + 5, "\n    ");
        }
        write!(out, "{}{separator}{name}", if index > 0 { "," } else { "" })?;
    }
    out.write_str(if names.is_empty() { " ;\n" } else { ";\n" })
}

/// Writes the `disable` and `order` statements for `disabled` and `order`.
pub fn write_priorities(
    out: &mut impl Write,
    order: &[impl AsRef<str>],
    disabled: &[impl AsRef<str>],
) -> fmt::Result {
    if !disabled.is_empty() {
        write_list(out, "disable", disabled)?;
    }
    if order.is_empty() { Ok(()) } else { write_list(out, "order", order) }
}

impl Theory {
    pub(super) fn list_disabled_names(&self) -> Vec<&str> {
        let disabled = HypothesisId::all(self.program.hypotheses.len())
            .filter(|&hypothesis| self.priorities.get_rank(hypothesis).is_none());
        disabled.map(|hypothesis| self.get_hypothesis_name(hypothesis)).collect()
    }

    /// The facts that were added at run time.
    pub(crate) fn iter_inserted_facts(&self) -> impl Iterator<Item = Fact> {
        self.data.facts.iter().flat_map(|(predicate, relation)| {
            let terms = self.data.pool.as_terms();
            let added = relation.iter_entries().filter(|&(_, span)| span == PackedSpan::NONE);
            added.map(move |(row, _)| {
                Fact::new(terms.get_name(predicate), row.iter().map(|&term| terms.to_value(term)))
            })
        })
    }
}

/// Writes equivalent source: the statements, the facts added at run time, and the current order. Comments are dropped.
impl Display for Theory {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for statement in
            self.program.hir().statements.iter().filter(|statement| !statement.is_priority())
        {
            writeln!(f, "{}", self.program.sources.text(statement.span))?;
        }
        self.iter_inserted_facts().try_for_each(|fact| writeln!(f, "fact {fact};"))?;
        write_priorities(f, &self.order(), &self.list_disabled_names())
    }
}
