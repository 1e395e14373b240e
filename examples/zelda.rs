//! The paper's hundred albino elephants: the best order depends on which of them are asked about.

use std::ops::Range;

use optacc::{Answer, Fact, Learner, Method, Sample};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// In this generated world, the first seventy are gray after all.
fn get_colour(elephant: u32) -> &'static str {
    if elephant < 70 { "G" } else { "W" }
}

fn generate_samples(elephants: Range<u32>) -> impl Iterator<Item = Sample> {
    let mut rng = Pcg64::seed_from_u64(1);
    std::iter::repeat_with(move || {
        let elephant = rng.random_range(elephants.clone());
        let answer = Answer::Yes([("c", get_colour(elephant))].into_iter().collect());
        Sample::new(format!("S(Z{elephant}, ?c)"), answer)
    })
}

fn main() -> optacc::Result<()> {
    optacc::embed! {
        let mut theory = theory!<
            fact E(x) & N_E(x) => S(x, G);
            fact A(x) & N_A(x) => S(x, W);
            fact !S(x, G) | !S(x, W);
            hyp N_E(x);
            hyp N_A(x);
        >;
    }
    theory
        .insert((0..100).flat_map(|elephant| {
            ["A", "E"].map(|kind| Fact::new(kind, [format!("Z{elephant}")]))
        }))?;

    println!("Of 100 albino elephants, Z0 to Z69 are gray and Z70 to Z99 are white.");
    for (description, elephants) in [("any of them", 0..100), ("Z60 to Z99", 60..100)] {
        let learned = Learner::new(&theory)
            .method(Method::Optacc)
            .epsilon(0.1)
            .consult(generate_samples(elephants))?;
        let mut tuned = theory.clone();
        learned.apply(&mut tuned)?;
        println!("\nWhen people ask about {description}:");
        println!(
            "  order {}, so S(Z0, ?c) is {}",
            learned.order.join(", "),
            tuned.ask("S(Z0, ?c)")?
        );
        if let Some(accuracies) = learned.accuracies() {
            println!(
                "  score {:.0}% on {} samples",
                100.0 * accuracies.after.accuracy,
                learned.samples_used
            );
        }
    }
    Ok(())
}
