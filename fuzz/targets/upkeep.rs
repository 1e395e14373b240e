//! Loads arbitrary text as a theory to test, audit and compare, and as a previously learned file.
#![no_main]

use std::sync::LazyLock;

use optacc::upkeep::{Audit, Difference, Tests};
use optacc::{Carried, Confidence, Limits, Loader, Theory};

static SHOP: LazyLock<Theory> =
    LazyLock::new(|| Theory::parse(include_str!("../../examples/orders/rules.thy")).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = Carried::new(&SHOP, "old", text);
    let limits = Limits { steps: 5000, ..Limits::default() };
    let Ok(theory) = Loader::new().limits(limits).source("fuzz", text).load() else { return };
    let _ = Confidence::read(&theory);
    let _ = Tests::in_comments(&theory).map(|tests| tests.to_string());
    let _ = Audit::of(&theory).map(|audit| audit.to_string());
    let _ = Difference::between(&SHOP, &theory).map(|difference| difference.to_string());
    assert!(
        Difference::between(&theory, &theory)
            .into_iter()
            .all(|difference| difference.witnesses.is_empty())
    );
});
