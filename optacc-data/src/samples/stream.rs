//! Iterates over the samples of a [`SampleReader`], and reports errors and warnings once the consumer has finished.

use std::sync::atomic::{AtomicBool, Ordering};

use optacc_core::{Error, ErrorKind, Result};
use optacc_learn::Sample;

use super::reader::SampleReader;
use crate::{Warning, data_error};

struct SampleStream<'a> {
    reader: SampleReader<'a>,
    stop_flag: &'a AtomicBool,
    on_warning: &'a mut dyn FnMut(Warning),
    /// The samples that have been read and not yet returned, in reverse order.
    buffer: Vec<Sample>,
    read_error: Option<Error>,
    sample_count: u64,
    unlabelled_count: u64,
    is_exhausted: bool,
}

impl SampleReader<'_> {
    /// Reads every sample into memory.
    pub fn collect_samples(self, on_warning: &mut dyn FnMut(Warning)) -> Result<Vec<Sample>> {
        self.stream_samples(&AtomicBool::default(), on_warning, |samples| Ok(samples.collect()))
    }

    /// Streams the samples to `consume`. A read error ends the stream and becomes the result.
    /// It also sets `stop_flag`, so that `consume` can stop early.
    pub fn stream_samples<R>(
        self,
        stop_flag: &AtomicBool,
        on_warning: &mut dyn FnMut(Warning),
        consume: impl FnOnce(&mut dyn Iterator<Item = Sample>) -> Result<R>,
    ) -> Result<R> {
        let mut stream = SampleStream {
            reader: self,
            stop_flag,
            on_warning,
            buffer: Vec::new(),
            read_error: None,
            sample_count: 0,
            unlabelled_count: 0,
            is_exhausted: false,
        };
        let result = consume(&mut stream);
        stream.finish(result.as_ref().err())?;
        result
    }
}

impl Iterator for SampleStream<'_> {
    type Item = Sample;

    fn next(&mut self) -> Option<Sample> {
        if self.buffer.is_empty() && !self.is_exhausted && self.read_error.is_none() {
            match self.reader.refill_buffer(&mut self.buffer, self.on_warning) {
                Ok(unlabelled_count) => {
                    self.unlabelled_count += unlabelled_count;
                    self.is_exhausted = self.buffer.is_empty();
                    self.buffer.reverse();
                }
                Err(error) => {
                    self.stop_flag.store(true, Ordering::Relaxed);
                    self.read_error = Some(error);
                    self.buffer.clear();
                }
            }
        }
        self.buffer.pop().inspect(|_| self.sample_count += 1)
    }
}

impl SampleStream<'_> {
    /// Reports the warnings about the whole file, and returns the error that best explains a failure.
    fn finish(self, consumer_error: Option<&Error>) -> Result<()> {
        let name = self.reader.file_name();
        if let Some(error) = consumer_error.filter(|error| error.kind() == ErrorKind::Setting) {
            return Err(error.clone());
        }
        // The consumer saw only the rows before the read error, so its own error may be a consequence of that.
        if let Some(error) = self.read_error {
            return Err(error);
        }
        if self.sample_count == 0 {
            return Err(data_error(if self.unlabelled_count > 0 {
                format!("no row of {name} has a label; fill in at least one")
            } else {
                format!("{name} has a header but no rows; add at least one")
            }));
        }
        if self.unlabelled_count > 0 {
            (self.on_warning)(Warning::UnlabelledRows {
                file: name.to_owned(),
                row_count: self.unlabelled_count,
            });
        }
        if self.is_exhausted {
            self.reader.list_label_warnings().into_iter().for_each(&mut *self.on_warning);
        }
        if let Some(error) = consumer_error {
            return Err(error.clone().with_context(name));
        }
        self.reader.find_duplicate_rows().into_iter().for_each(self.on_warning);
        Ok(())
    }
}
