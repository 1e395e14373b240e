//! Reading rows ahead, so that the last rows of a file can be dropped or recognised as a footer.

use std::collections::VecDeque;

use optacc_core::{Error, ErrorKind, Remedy, Result};

/// An error suggests dropping up to this many more rows.
const MAX_SUGGESTED_ROWS: usize = 8;

/// The rows that have been read and not yet returned.
pub struct Lookahead<R> {
    rows: VecDeque<R>,
    /// Set once reading has ended. An error is returned after the rows that precede it.
    end: Option<Result<()>>,
    footer_row_count: Option<usize>,
}

impl<R> Lookahead<R> {
    pub fn new(footer_row_count: Option<usize>) -> Self {
        Self { rows: VecDeque::new(), end: None, footer_row_count }
    }

    /// Calls `read_row` until more than `row_count` rows are buffered. Drops the footer at the end of the file.
    #[inline]
    fn fill_buffer(&mut self, row_count: usize, mut read_row: impl FnMut() -> Result<Option<R>>) {
        while self.end.is_none() && self.rows.len() <= row_count {
            match read_row() {
                Ok(Some(row)) => self.rows.push_back(row),
                Ok(None) => {
                    self.rows.truncate(
                        self.rows.len().saturating_sub(self.footer_row_count.unwrap_or(0)),
                    );
                    self.end = Some(Ok(()));
                }
                Err(error) => self.end = Some(Err(error)),
            }
        }
    }

    /// Buffers all the remaining rows.
    pub fn fill_all(&mut self, read_row: impl FnMut() -> Result<Option<R>>) -> Result<()> {
        self.fill_buffer(usize::MAX, read_row);
        self.end.clone().unwrap_or(Ok(()))
    }

    /// Yields each buffered row with its footer hint. `is_irregular` returns whether a row can only be part of a
    /// footer.
    pub fn iter(
        &self,
        is_irregular: impl Fn(&R) -> bool + Copy,
    ) -> impl Iterator<Item = (&R, FooterHint)> {
        self.rows
            .iter()
            .enumerate()
            .map(move |(index, row)| (row, self.make_hint(index + 1, is_irregular)))
    }

    #[inline]
    pub fn pop(
        &mut self,
        read_row: impl FnMut() -> Result<Option<R>>,
        is_irregular: impl Fn(&R) -> bool,
    ) -> Result<Option<(R, FooterHint)>> {
        self.fill_buffer(
            self.footer_row_count.unwrap_or(0).saturating_add(MAX_SUGGESTED_ROWS),
            read_row,
        );
        match self.rows.pop_front() {
            Some(row) => Ok(Some((row, self.make_hint(0, is_irregular)))),
            None => self.end.clone().unwrap_or(Ok(())).map(|()| None),
        }
    }

    /// The hint for the row that precedes the buffered one at `next_index`.
    #[inline]
    fn make_hint(&self, next_index: usize, is_irregular: impl Fn(&R) -> bool) -> FooterHint {
        let remaining_count = self.rows.len() - next_index;
        let starts_footer = matches!(self.end, Some(Ok(())))
            && remaining_count < MAX_SUGGESTED_ROWS
            && self.rows.range(next_index..).all(is_irregular);
        FooterHint(
            self.footer_row_count
                .filter(|_| starts_footer)
                .map(|dropped_count| dropped_count.saturating_add(remaining_count + 1)),
        )
    }
}

/// If a row could start a footer, the number of rows to drop in order to remove that footer.
#[derive(Clone, Copy, Debug, Default)]
pub struct FooterHint(Option<usize>);

impl FooterHint {
    pub fn add_to(self, error: Error) -> Error {
        self.0
            .filter(|_| error.kind() == ErrorKind::Data)
            .into_iter()
            .fold(error, |error, row_count| error.with_remedy(Remedy::SkipFooter(row_count)))
    }
}
