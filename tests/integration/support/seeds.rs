//! The number of random cases.

/// Returns the number of seeds that a randomized test runs: `OPTACC_SEEDS` if it is set, or else `default_count`.
pub fn get_seed_count(default_count: u64) -> u64 {
    std::env::var("OPTACC_SEEDS").map_or(default_count, |seed_count| seed_count.parse().unwrap())
}
