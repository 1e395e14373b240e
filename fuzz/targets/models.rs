//! Compares random theories with the tests' naive model enumerator.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/integration/reference/mod.rs"]
mod reference;

use std::convert::Infallible;

use optacc::{ErrorKind, Theory};
use rand::{SeedableRng, TryRng};
use rand_pcg::Pcg64;
use reference::formula::{RandomTheory, generate_query};
use reference::models::Reference;

/// Each byte decides one choice, so that a small mutation makes a small change.
struct ByteRng<'a>(std::slice::Iter<'a, u8>, Pcg64);

impl TryRng for ByteRng<'_> {
    type Error = Infallible;

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        let rest = self.1.try_next_u64()?;
        Ok(self.0.next().map_or(rest, |&byte| u64::from(byte) << 56 | rest >> 8))
    }

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.try_next_u64()? >> 32) as u32)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.1.try_fill_bytes(bytes)
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let rng = &mut ByteRng(bytes.iter(), Pcg64::seed_from_u64(0));
    let random_theory = RandomTheory::new(rng);
    match (Reference::new(&random_theory), Theory::parse(&random_theory.to_string())) {
        (Some(reference), Ok(theory)) => {
            for query in [(); 4].map(|()| generate_query(rng)) {
                let answer = theory.ask(query.to_string()).unwrap().to_string();
                assert!(
                    reference.find_allowed_answers(&query).contains(&answer),
                    "{random_theory}{query} gave {answer}"
                );
            }
        }
        (None, Err(error)) if error.kind() == ErrorKind::Inconsistent => {}
        (_, loaded) => panic!("{random_theory}loaded as {loaded:?}"),
    }
});
