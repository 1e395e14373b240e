//! Runs deeply recursive tasks on a large stack, because the caller's stack may be small.

/// The recursion depth of a task.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
pub enum Nesting {
    #[default]
    Shallow,
    Deep,
}

/// Runs `task`. If `nesting` is `Deep`, it runs on a thread with a large stack.
#[inline]
pub fn with_stack<R: Send>(nesting: Nesting, task: impl FnOnce() -> R + Send) -> R {
    if nesting == Nesting::Shallow {
        return task();
    }
    let (mut task, mut result) = (Some(task), None);
    run_on_large_stack(&mut || result = task.take().map(|task| task()));
    result.expect("the task runs exactly once")
}

/// Runs `task` on a new thread, or on this one if none can be spawned. It is not generic, so it is compiled only once.
fn run_on_large_stack(task: &mut (dyn FnMut() + Send)) {
    let borrowed_task = &mut *task;
    let outcome = std::thread::scope(move |scope| {
        let builder = std::thread::Builder::new().stack_size(8 << 20);
        builder.spawn_scoped(scope, borrowed_task).map(|handle| handle.join())
    });
    match outcome {
        Ok(Ok(())) => {}
        Ok(Err(panic)) => std::panic::resume_unwind(panic),
        Err(_) => task(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_deep_task_runs_on_another_thread() {
        let get_thread_id = || std::thread::current().id();
        assert_eq!(with_stack(Nesting::Shallow, get_thread_id), get_thread_id());
        assert_ne!(with_stack(Nesting::Deep, get_thread_id), get_thread_id());
    }
}
