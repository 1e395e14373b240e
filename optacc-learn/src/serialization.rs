//! Deserialization of stored files.

use serde::de::DeserializeOwned;

/// Returns `None` unless `bytes` hold exactly one value. Trailing bytes may be a second file, which would be lost.
pub fn deserialize_exact<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (value, trailing_bytes) = postcard::take_from_bytes(bytes).ok()?;
    trailing_bytes.is_empty().then_some(value)
}
