//! The Nixon diamond: two defaults conflict, and examples decide which goes first.

use optacc::{Learner, Method, Sample};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

fn main() -> optacc::Result<()> {
    let mut theory = optacc::theory! {
        default dove: Quaker(x) => Pacifist(x);
        default hawk: Republican(x) => !Pacifist(x);
        fact Quaker(Nixon), Republican(Nixon), Quaker(Penn), Republican(Ford);
    };
    println!("Quakers tend to be pacifists, and Republicans tend not to be. Nixon is both.\n");
    for order in [["hawk", "dove"], ["dove", "hawk"]] {
        theory.set_order(&order)?;
        println!(
            "  order {}:  Pacifist(Nixon) is {}",
            order.join(", "),
            theory.ask("Pacifist(Nixon)")?
        );
    }

    // A generated distribution, in which three queries in five are about Nixon.
    let population =
        [("Nixon", false), ("Nixon", false), ("Nixon", false), ("Penn", true), ("Ford", false)];
    let mut rng = Pcg64::seed_from_u64(1);
    let oracle = std::iter::repeat_with(|| {
        let (name, is_pacifist) = population[rng.random_range(0..population.len())];
        Sample::new(format!("Pacifist({name})"), is_pacifist)
    });
    let learned =
        Learner::new(&theory).method(Method::Optacc).epsilon(0.1).delta(0.05).consult(oracle)?;

    println!("\nOPTACC draws {} labelled queries from a generated world.\n", learned.samples_used);
    if let Some(accuracies) = learned.accuracies() {
        println!(
            "  before:  order {}, score {:.0}%",
            theory.order().join(", "),
            100.0 * accuracies.before.accuracy
        );
        println!(
            "  after:   order {}, score {:.0}%",
            learned.order.join(", "),
            100.0 * accuracies.after.accuracy
        );
    }
    println!("\nGuarantee: {}.\n", learned.guarantee);

    learned.apply(&mut theory)?;
    println!("Pacifist(Nixon) is now {}", theory.explain("Pacifist(Nixon)")?);
    Ok(())
}
