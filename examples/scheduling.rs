//! POLLYANNA on job scheduling: which job should a machine run next, to be least late overall?

use optacc::approximate::{Domain, Example, Goal, Pollyanna, least};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// The length and the deadline of each job.
type Jobs = Vec<(u32, u32)>;

/// The indices of the jobs in the bit set `set`.
fn iter_jobs(set: u32) -> impl Iterator<Item = usize> + Clone {
    (0..32).filter(move |job| set >> job & 1 == 1)
}

optacc::approximable! {
    struct Shop;

    /// The minimum total lateness, if `job` runs first.
    fn lateness(job: usize, jobs: &Jobs) -> f64 {
        job_lateness(job, jobs) + others_lateness(job, jobs)
    }

    fn job_lateness(job: usize, jobs: &Jobs) -> f64 {
        jobs[job].0.saturating_sub(jobs[job].1).into()
    }

    fn others_lateness(job: usize, jobs: &Jobs) -> f64 {
        rest(((1 << jobs.len()) - 1) ^ (1 << job), jobs[job].0, jobs)
    }

    /// The minimum total lateness of the jobs in `left`, starting at the time `now`.
    #[exact]
    fn rest(left: u32, now: u32, jobs: &Jobs) -> f64 {
        let total = |next: usize| f64::from((now + jobs[next].0).saturating_sub(jobs[next].1)) + rest(left ^ (1 << next), now + jobs[next].0, jobs);
        iter_jobs(left).map(total).reduce(f64::min).unwrap_or(0.0)
    }

    #[assumes("the jobs left run in order of their deadlines")]
    fn rest(left: u32, now: u32, jobs: &Jobs) -> f64 {
        let Some(next) = iter_jobs(left).min_by_key(|&job| jobs[job].1) else { return 0.0 };
        f64::from((now + jobs[next].0).saturating_sub(jobs[next].1)) + rest(left ^ (1 << next), now + jobs[next].0, jobs)
    }
}

fn main() -> optacc::Result<()> {
    let (exact, mut rng) = (Shop::exact(), Pcg64::seed_from_u64(1));
    let mut generate_example = || {
        let jobs: Jobs =
            (0..7).map(|_| (rng.random_range(1..10), rng.random_range(3..40))).collect();
        let choices: Vec<usize> = (0..jobs.len()).collect();
        let good =
            least(&choices, |&job| exact.lateness(job, &jobs)).into_iter().copied().collect();
        Example { situation: jobs, choices, good }
    };
    let examples: Vec<_> = (0..200).map(|_| generate_example()).collect();

    let search = Pollyanna::choosing(&examples, |shop: &Shop, jobs, &job| shop.lateness(job, jobs));
    println!("What each saving costs, on 200 generated sets of seven jobs:");
    for point in search.search(Goal::MaxError(0.0))?.front {
        println!("\n{:.0} calls, error {:.1}%: {}", point.cost, 100.0 * point.error, point.theory);
    }
    Ok(())
}
