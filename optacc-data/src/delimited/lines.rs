//! Preprocesses input for the `csv` crate, which counts lines only by `\n`, reads past the end of a row after an
//! unclosed quote, and treats a quote after a space as part of the cell.

use std::io::{Error, ErrorKind, Read, Result};

/// Converts line endings to `\n`, drops leading spaces from cells, and fails if a multi-line quoted cell is not
/// properly closed.
pub struct LineNormalizer<R> {
    bytes: R,
    separator: u8,
    state: LexerState,
    follows_carriage_return: bool,
    line: u64,
    /// The line on which the last quoted cell began.
    quote_line: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum LexerState {
    CellStart,
    Plain,
    Quoted,
    /// After a quote that ends the cell, unless it is doubled.
    Closed,
}

impl<R> LineNormalizer<R> {
    pub fn new(bytes: R, separator: u8) -> Self {
        Self {
            bytes,
            separator,
            state: LexerState::CellStart,
            follows_carriage_return: false,
            line: 1,
            quote_line: 1,
        }
    }

    fn make_unclosed_quote_error(&self) -> Error {
        let message = format!(
            "the quote that opens on line {} is not closed; close it, and double any quote inside the cell",
            self.quote_line
        );
        Error::new(ErrorKind::InvalidData, message)
    }

    /// Counts the leading `bytes` that are inside a cell, and so do not change the state.
    fn count_cell_bytes(&self, bytes: &[u8]) -> usize {
        let end = match self.state {
            LexerState::Plain => self.separator,
            LexerState::Quoted if !self.follows_carriage_return => b'"',
            _ => return 0,
        };
        memchr::memchr3(end, b'\n', b'\r', bytes).unwrap_or(bytes.len())
    }

    fn advance_state(&mut self, byte: u8) -> Result<()> {
        self.state = match (self.state, byte) {
            (LexerState::CellStart, b'"') => {
                self.quote_line = self.line;
                LexerState::Quoted
            }
            (LexerState::Quoted, b'"') => LexerState::Closed,
            (LexerState::Quoted, _) | (LexerState::Closed, b'"') => LexerState::Quoted,
            _ if [self.separator, b'\n'].contains(&byte) => LexerState::CellStart,
            (LexerState::Closed, b' ') => LexerState::Closed,
            (LexerState::Closed, _) if self.line > self.quote_line => {
                return Err(self.make_unclosed_quote_error());
            }
            _ => LexerState::Plain,
        };
        self.line += u64::from(byte == b'\n');
        Ok(())
    }
}

impl<R: Read> Read for LineNormalizer<R> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let length = self.bytes.read(buffer)?;
        if length == 0 {
            return if self.state == LexerState::Quoted && !buffer.is_empty() {
                Err(self.make_unclosed_quote_error())
            } else {
                Ok(0)
            };
        }
        let is_plain = matches!(self.state, LexerState::CellStart | LexerState::Plain)
            && !self.follows_carriage_return
            && memchr::memchr2(b'"', b'\r', &buffer[..length]).is_none();
        // The last cell is processed bytewise, from the preceding byte, so that `state` is correct for the next read.
        let find_last_cell = || memchr::memrchr2(self.separator, b'\n', &buffer[..length]);
        let skipped_count = is_plain.then(find_last_cell).flatten().unwrap_or(0);
        self.line += memchr::memchr_iter(b'\n', &buffer[..skipped_count]).count() as u64;
        let (mut write_position, mut read_position) = (skipped_count, skipped_count);
        while read_position < length {
            let run_length = self.count_cell_bytes(&buffer[read_position..length]);
            if run_length > 0 {
                buffer.copy_within(read_position..read_position + run_length, write_position);
                (write_position, read_position) =
                    (write_position + run_length, read_position + run_length);
                continue;
            }
            let byte = buffer[read_position];
            read_position += 1;
            let is_crlf_tail = std::mem::replace(&mut self.follows_carriage_return, byte == b'\r')
                && byte == b'\n';
            if !(is_crlf_tail || byte == b' ' && self.state == LexerState::CellStart) {
                buffer[write_position] = if byte == b'\r' { b'\n' } else { byte };
                self.advance_state(buffer[write_position])?;
                write_position += 1;
            }
        }
        if write_position == 0 { self.read(buffer) } else { Ok(write_position) }
    }
}
