//! Opens a file, and decodes it to UTF-8.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use optacc_core::{Error, Result};

use crate::{Encoding, data_error};

/// The bytes of a file or of standard input, converted to UTF-8 but not validated.
pub(crate) struct DecodedStream {
    pub name: String,
    pub stream: BufReader<Box<dyn Read + Send>>,
}

impl DecodedStream {
    /// The `path` `-` is standard input.
    pub fn open(path: &Path, encoding: Option<&'static Encoding>) -> Result<Self> {
        let name = path.display().to_string();
        let bytes: Box<dyn Read + Send> = match path.to_str() {
            Some("-") => Box::new(std::io::stdin()),
            _ => Box::new(
                File::open(path)
                    .map_err(|error| data_error(format!("cannot open {name}: {error}")))?,
            ),
        };
        // UTF-8 is passed through, so that invalid bytes are reported and not replaced.
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(encoding.filter(|&encoding| encoding != encoding_rs::UTF_8))
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Ok(Self { name, stream: BufReader::with_capacity(1 << 16, Box::new(decoder)) })
    }
}

pub(crate) fn make_read_error(name: &str, cause: impl std::fmt::Display) -> Error {
    data_error(format!("cannot read {name}: {cause}"))
}

/// The text of a file, or of standard input if `path` is `-`.
///
/// # Errors
///
/// It cannot be read, or is neither UTF-8 nor UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let DecodedStream { name, stream } = DecodedStream::open(path, None)?;
    std::io::read_to_string(stream)
        .map_err(|error| make_read_error(&format!("{name} as UTF-8 text"), error))
}
