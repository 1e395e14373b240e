//! Turns the cells of a row into a query and its label.

use super::{Columns, data_error};
use crate::{Answer, Query, Result, Value};

impl Columns {
    /// The query of a row, whose `cells` are in the order of the headers, and its label if it has one.
    ///
    /// # Errors
    ///
    /// A cell is a near miss of a text that its column is tested against, or is not of the kind that the rules need.
    #[inline]
    pub fn row(&self, cells: Vec<Option<Value>>) -> Result<(Query<'_>, Option<Answer>)> {
        self.row_with_source_text(cells, |_| None)
    }

    /// Like [`Columns::row`], for cells that were parsed from text. A text built-in that receives a number from the
    /// column at `index` sees `get_source_text(index)`, so it can distinguish `1.10` from `1.1`.
    ///
    /// # Errors
    ///
    /// As for [`Columns::row`], or two such cells have the same number with different source texts.
    pub fn row_with_source_text<'s>(
        &self,
        mut cells: Vec<Option<Value>>,
        get_source_text: impl Fn(usize) -> Option<&'s str>,
    ) -> Result<(Query<'_>, Option<Answer>)> {
        if cells.len() != self.0.columns.len() {
            return Err(data_error(format!(
                "the row has {} cells, but there are {} columns",
                cells.len(),
                self.0.columns.len()
            )));
        }
        for (column, cell) in self.0.columns.iter().zip(&mut cells) {
            column.validate(cell)?;
        }
        for (position, &index) in self.0.source_text_indices.iter().enumerate() {
            let source_text = get_source_text(index)
                .filter(|_| cells[index].as_ref().is_some_and(|cell| cell.as_number().is_some()));
            let has_different_text = |&&other: &&usize| {
                source_text.is_some()
                    && cells[other] == cells[index]
                    && get_source_text(other) != source_text
            };
            if let Some(&other) =
                self.0.source_text_indices[..position].iter().find(has_different_text)
            {
                let [first, second] = [other, index].map(|index| &self.0.columns[index].header);
                return Err(data_error(format!(
                    "the columns `{first}` and `{second}` have the same number in different notations, and the rules use both as text and as numbers; use one notation, or a separate column for each use"
                )));
            }
            cells.push(source_text.map(Value::from));
        }
        let label = self.0.label_index.and_then(|index| cells[index].take());
        let answer = label.map(|value| [(Self::VARIABLE, value)].into());
        Ok((Query::from_row(self, cells), answer))
    }
}
