//! Uses every macro with the crate renamed. The WebAssembly build also checks that the library needs no
//! 64-bit pointers, threads or clock. On that target, a failed assertion traps.

use rules::{Answer, Learner, Sample, Theory, ToFacts, fact, query};

mod other {
    pub use rules as inner;
}

#[derive(ToFacts)]
struct Order {
    total: f64,
}

#[derive(ToFacts)]
#[optacc(crate = "other::inner")]
struct Note {
    text: String,
}

other::inner::approximable! {
    struct Sums;

    fn double(number: u8) -> f64 {
        2.0 * f64::from(number)
    }
}

fn main() -> rules::Result<()> {
    let compiled = other::inner::theory! {
        fact Risk(o, a) & Risk(o, b) => a = b;
        default big: total(o, t) & t + 2.20 > 3.30 & text(o, n) & matches(n, r"\d+") => Risk(o, High);
        default usual: Risk(o, Low);
    };
    for theory in [Theory::parse(&compiled.to_string())?, compiled] {
        for (total, risk) in [(1.10, "Low"), (1.11, "High")] {
            let facts =
                [Order { total }.facts("A"), Note { text: "No. 7".into() }.facts("A")].concat();
            assert_eq!(theory.ask(query!(Risk({ "A" }, ?r)).given(facts))?.label(), risk);
        }
    }

    rules::embed! { let mut nixon = theory!< default dove: Quaker(x) => Pacifist(x); default hawk: !Pacifist(x); >; }
    nixon.insert([fact!(Quaker("Nixon"))])?;
    Learner::new(&nixon)
        .holdout(0.0)
        .learn([Sample::new("Pacifist(Nixon)", false)])?
        .apply(&mut nixon)?;
    assert_eq!(nixon.ask("Pacifist(Nixon)")?, Answer::No);

    let zelda = rules::include_theory!("../cases/paper_zelda.thy");
    assert!(zelda.ask("S(Z, ?c)")?.is_yes());
    assert_eq!(<Sums as rules::approximate::Domain>::exact().double(4), 8.0);
    Ok(())
}

#[test]
fn main_succeeds_on_host_target() -> rules::Result<()> {
    main()
}
