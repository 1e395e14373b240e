//! Groups rows into batches of a similar size in bytes.

use optacc_core::Result;

/// Appends rows from `read_row` to `rows` until their sizes add up to `batch_size`, the file ends or reading fails.
#[inline]
pub fn fill_batch<R>(
    rows: &mut Vec<R>,
    batch_size: usize,
    mut read_row: impl FnMut() -> Result<Option<R>>,
    get_size: impl Fn(&R) -> usize,
) -> Result<()> {
    let mut byte_count = 0;
    while byte_count < batch_size
        && let Some(row) = read_row()?
    {
        byte_count += get_size(&row);
        rows.push(row);
    }
    Ok(())
}
