//! Output to a pipe that its reader may close.

use std::fmt::{self, Display, Formatter};
use std::io::{ErrorKind, Result, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The output was closed while rows of a stream were unread, so whether they would have failed is unknown.
#[derive(Debug)]
pub struct UnreadRowsError;

impl Display for UnreadRowsError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("standard output was closed before all rows were read")
    }
}

impl std::error::Error for UnreadRowsError {}

/// Discards writes after the pipe is closed, so that a command still runs to its end and reports its exit status.
pub struct PipeWriter<'a> {
    inner: Box<dyn Write + 'a>,
    is_closed: Arc<AtomicBool>,
}

impl<'a> PipeWriter<'a> {
    pub fn new(inner: impl Write + 'a) -> Self {
        Self { inner: Box::new(inner), is_closed: Arc::default() }
    }

    /// A flag that is set once the pipe is found to be closed.
    pub fn closed_flag(&self) -> Arc<AtomicBool> {
        self.is_closed.clone()
    }

    /// `None` if the pipe is closed.
    #[inline]
    fn run_unless_closed<T>(
        &mut self,
        operation: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.is_closed.load(Ordering::Relaxed) {
            return Ok(None);
        }
        match operation(&mut self.inner) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                self.is_closed.store(true, Ordering::Relaxed);
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

impl Write for PipeWriter<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        Ok(self.run_unless_closed(|inner| inner.write(bytes))?.unwrap_or(bytes.len()))
    }

    fn flush(&mut self) -> Result<()> {
        self.run_unless_closed(|inner| inner.flush()).map(drop)
    }
}
