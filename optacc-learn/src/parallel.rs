//! Optional multithreading.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// Returns `None` if `thread_count` is at most 1 or the threads cannot be spawned. The caller then does the work.
fn create_pool(thread_count: usize) -> Option<ThreadPool> {
    (thread_count > 1)
        .then(|| ThreadPoolBuilder::new().num_threads(thread_count).build().ok())
        .flatten()
}

/// Calls `run_job` with each index in `0..job_count` on the threads of `pool`, while the calling thread runs
/// `run_foreground`. It is not generic, so that the threading code is compiled only once.
fn run_jobs(
    pool: Option<&ThreadPool>,
    job_count: usize,
    run_job: &(dyn Fn(usize) + Sync),
    run_foreground: &mut dyn FnMut(),
) {
    let Some(pool) = pool else {
        (0..job_count).for_each(run_job);
        return run_foreground();
    };
    let next_index = AtomicUsize::new(0);
    pool.in_place_scope(|scope| {
        for _ in 0..pool.current_num_threads().min(job_count) {
            scope.spawn(|_| {
                std::iter::repeat_with(|| next_index.fetch_add(1, Ordering::Relaxed))
                    .take_while(|&job_index| job_index < job_count)
                    .for_each(run_job);
            });
        }
        run_foreground();
    });
}

/// As [`run_jobs`], and returns the results in order of job index.
fn collect_results<R: Send>(
    pool: Option<&ThreadPool>,
    job_count: usize,
    run_job: &(dyn Fn(usize) -> R + Sync),
    run_foreground: &mut dyn FnMut(),
) -> Vec<R> {
    let mut slots = Vec::with_capacity(job_count);
    while slots.len() < job_count {
        slots.push(Mutex::new(None));
    }
    let store_result = |index: usize| _ = replace_slot(&slots[index], Some(run_job(index)));
    run_jobs(pool, job_count, &store_result, run_foreground);
    let mut results = Vec::with_capacity(job_count);
    for slot in &slots {
        if let Some(result) = replace_slot(slot, None) {
            results.push(result);
        }
    }
    results
}

fn replace_slot<T>(slot: &Mutex<Option<T>>, value: Option<T>) -> Option<T> {
    std::mem::replace(&mut slot.lock().unwrap_or_else(PoisonError::into_inner), value)
}

/// Applies `job` to each of `items`, and returns the results in the same order.
pub fn map<T: Sync, R: Send>(
    thread_count: usize,
    items: &[T],
    job: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let pool = create_pool(thread_count.min(items.len()));
    collect_results(pool.as_ref(), items.len(), &|index| job(&items[index]), &mut || {})
}

/// Processes a stream of batches. `read` returns a batch and its job count, and receives an old batch to reuse.
/// While the jobs of one batch run, the calling thread consumes the previous batch's results and reads the next batch.
///
/// # Errors
///
/// The first error from `consume`, which ends the stream.
pub fn run_pipeline<B: Sync, R: Send, E>(
    thread_count: usize,
    mut read: impl FnMut(Option<B>) -> Option<(B, usize)>,
    run_job: impl Fn(&B, usize) -> R + Sync,
    mut consume: impl FnMut(&B, Vec<R>) -> Result<(), E>,
) -> Result<(), E> {
    let (pool, mut current, mut completed) = (create_pool(thread_count), read(None), None);
    while let Some((batch, job_count)) = current {
        let mut next = Ok(None);
        let mut consume_and_read = || {
            next = match completed.take() {
                Some((old_batch, results)) => {
                    consume(&old_batch, results).map(|()| read(Some(old_batch)))
                }
                None => Ok(read(None)),
            }
        };
        let job = |job_index| run_job(&batch, job_index);
        let results = collect_results(pool.as_ref(), job_count, &job, &mut consume_and_read);
        (current, completed) = (next?, Some((batch, results)));
    }
    completed.map_or(Ok(()), |(batch, results)| consume(&batch, results))
}
