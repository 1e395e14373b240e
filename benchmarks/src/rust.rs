//! The library, compared with hand-written Rust and with the `ascent` crate's Datalog.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use optacc::approximate::{Domain, Goal, Pollyanna};
use optacc::{Answer, Columns, Fact, Theory, Value, fact, query};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::generated::{self, Person};
use crate::library::count_answers;
use crate::rulebook::{self, CensusRule};
use crate::timing::{run_on_each, time_best_of_three};

/// `run_optacc` and `run_peer` each return their item count.
fn print_comparison(
    name: &str,
    run_optacc: impl FnMut() -> Result<usize>,
    peer: &str,
    run_peer: impl FnMut() -> Result<usize>,
) -> Result<()> {
    let runs = [time_best_of_three(run_optacc)?, time_best_of_three(run_peer)?];
    ensure!(runs[0].0 == runs[1].0, "the results of {name} differ");
    let [optacc_nanos, peer_nanos] =
        runs.map(|(item_count, seconds)| 1e9 * seconds / item_count as f64);
    println!("| {name} | {optacc_nanos:.0} | {peer} | {peer_nanos:.0} |");
    Ok(())
}

fn get_answer_text(answer: &Answer) -> Option<&str> {
    answer.value().and_then(Value::as_str)
}

fn benchmark_elephants() -> Result<()> {
    let mut theory = optacc::theory! {
        fact !Colour(x, Gray) | !Colour(x, White);
        default gray: Elephant(x) => Colour(x, Gray);
        default white: Albino(x) => Colour(x, White);
    };
    let names = Vec::from_iter((0..5000).map(|number| format!("Z{number}")));
    let [albinos, grays] =
        [1, 2].map(|step| HashSet::<String>::from_iter(names.iter().step_by(step).cloned()));
    theory.insert(
        albinos
            .iter()
            .map(|name| fact!(Albino(name)))
            .chain(grays.iter().map(|name| fact!(Elephant(name)))),
    )?;
    let mut rng = Pcg64::seed_from_u64(0);
    let query_subjects =
        Vec::from_iter((0..2_000_000).map(|_| names[rng.random_range(0..names.len())].as_str()));
    let run_by_hand = |name: &str| {
        if grays.contains(name) { Some("Gray") } else { albinos.contains(name).then_some("White") }
    };
    let run_optacc = |name: &str| theory.ask(query!(Colour({name}, ?c)));
    for name in &names {
        ensure!(
            get_answer_text(&run_optacc(name)?) == run_by_hand(name),
            "the colours of {name} differ"
        );
    }
    print_comparison(
        "A query of two defaults",
        || run_on_each(&query_subjects, |name| run_optacc(name)),
        "`HashSet`s",
        || run_on_each(&query_subjects, |name| Ok(run_by_hand(name))),
    )
}

/// An order's risk decides its review, that its shipping, that its fee, and that its notice.
fn benchmark_stages() -> Result<()> {
    let theory = optacc::theory! {
        fact risk(o, a) & risk(o, b) => a = b, review(o, a) & review(o, b) => a = b, ship(o, a) & ship(o, b) => a = b;
        fact fee(o, a) & fee(o, b) => a = b, notice(o, a) & notice(o, b) => a = b;
        default listed: country(o, "XX") => risk(o, High);
        default large: total(o, t) & t > 900 => risk(o, High);
        default usual: risk(o, Low);
        default trusted: tier(o, Gold) & total(o, t) & t < 950 => review(o, Auto);
        default manual: risk(o, High) => review(o, Manual);
        default auto: review(o, Auto);
        default hold: review(o, Manual) => ship(o, Hold);
        default air: tier(o, Gold) => ship(o, Air);
        default road: ship(o, Road);
        default waived: ship(o, Hold) | total(o, t) & t > 500 => fee(o, 0);
        default express: ship(o, Air) => fee(o, 9);
        default plain: fee(o, 4);
        default free: fee(o, 0) => notice(o, Free);
        default billed: notice(o, Billed);
    };
    let mut rng = Pcg64::seed_from_u64(0);
    let mut generate_order = || {
        (
            ["DE", "FR", "US", "XX"][rng.random_range(0..4)],
            ["Basic", "Gold"][rng.random_range(0..2)],
            rng.random_range(0..1000_i64),
        )
    };
    let orders = Vec::from_iter((0..500_000).map(|_| generate_order()));
    let run_by_hand = |&(country, tier, total): &(&str, &str, i64)| {
        let is_held = (country == "XX" || total > 900) && !(tier == "Gold" && total < 950);
        Some(if is_held || total > 500 { "Free" } else { "Billed" })
    };
    let loaded = Theory::parse(&theory.to_string())?;
    for (name, theory) in
        [("A row through five stages", theory), ("The same through the loader", loaded)]
    {
        let columns = Columns::new(&theory, &["country", "tier", "total"], "notice")?;
        let run_optacc = |&(country, tier, total): &(&str, &str, i64)| {
            theory.ask(
                columns.row(vec![Some(country.into()), Some(tier.into()), Some(total.into())])?.0,
            )
        };
        for order in &orders {
            ensure!(
                get_answer_text(&run_optacc(order)?) == run_by_hand(order),
                "the notices of {order:?} differ"
            );
        }
        print_comparison(
            name,
            || run_on_each(&orders, run_optacc),
            "`if`s",
            || run_on_each(&orders, |order| Ok(run_by_hand(order))),
        )?;
    }
    Ok(())
}

/// The first of the 200 rules that applies, as a chain of `if`s.
fn decide_income_by_hand(person: &Person) -> Option<&'static str> {
    macro_rules! chain {
        ($($tens:literal)*; $units:tt) => { $(chain!($tens $units);)* };
        ($tens:literal [$($unit:literal)*]) => {$(
            let CensusRule { text, lower_bound, upper_bound, income } = const { rulebook::generate_rule($tens + $unit) };
            if person.texts[text.0] == text.1 && person.numbers[lower_bound.0] >= lower_bound.1 && person.numbers[upper_bound.0] < upper_bound.1 {
                return Some(income);
            }
        )*};
    }
    chain!(0 10 20 30 40 50 60 70 80 90 100 110 120 130 140 150 160 170 180 190; [0 1 2 3 4 5 6 7 8 9]);
    None
}

fn benchmark_rows() -> Result<()> {
    let (theory, headers) =
        (Theory::parse(&generated::generate_rules(200))?, generated::list_headers());
    let (columns, people) =
        (Columns::new(&theory, &headers, "income")?, generated::generate_people(100_000));
    let build_facts = |person: &Person| {
        Vec::from_iter(
            headers
                .iter()
                .zip(person.values())
                .map(|(name, value)| Fact::new(name, ["P".into(), value])),
        )
    };
    let requests = Vec::from_iter(people.iter().map(build_facts));
    let ask_with_facts = |facts: &Vec<Fact>| theory.ask(query!(income(P, ?v)).given(facts));
    let ask_with_row =
        |person: &Person| theory.ask(columns.row(person.values().map(Some).collect())?.0);
    for (person, facts) in people.iter().zip(&requests) {
        let answers = [ask_with_facts(facts)?, ask_with_row(person)?];
        ensure!(
            answers.iter().all(|answer| get_answer_text(answer) == decide_income_by_hand(person)),
            "the incomes differ"
        );
    }
    let run_by_hand = || run_on_each(&people, |person| Ok(decide_income_by_hand(person)));
    print_comparison(
        "14 given facts through 200 rules",
        || run_on_each(&requests, ask_with_facts),
        "An `if` chain",
        run_by_hand,
    )?;
    print_comparison(
        "The same as a row, made from a struct",
        || run_on_each(&people, ask_with_row),
        "An `if` chain",
        run_by_hand,
    )
}

ascent::ascent! {
    struct Closure<'a>;
    relation isa(&'a str, &'a str);
    relation kind(&'a str, &'a str);
    kind(x, y) <-- isa(x, y);
    kind(x, z) <-- kind(x, y), isa(y, z);
}

ascent::ascent! {
    struct OnDemand<'a>;
    relation isa(&'a str, &'a str);
    relation asked(&'a str);
    relation kind(&'a str, &'a str);
    kind(x, y) <-- asked(x), isa(x, y);
    kind(x, z) <-- kind(x, y), isa(y, z);
}

fn benchmark_taxonomy() -> Result<()> {
    // A file of real edges, such as WordNet's, has a header and then a child and its parent on each line.
    let edges = match std::env::var_os("TAXONOMY") {
        Some(path) => {
            let text = std::fs::read_to_string(path)?;
            let pairs = text.lines().skip(1).filter_map(|line| line.split_once(','));
            pairs.map(|(child, parent)| [child, parent].map(str::to_owned)).collect()
        }
        None => generated::generate_taxonomy(60_000),
    };
    let isa =
        || Vec::from_iter(edges.iter().map(|[child, parent]| (child.as_str(), parent.as_str())));
    let load_theory = || -> Result<Theory> {
        let mut theory = optacc::theory! {
            fact Isa(x, y) => Kind(x, y);
            fact Kind(x, y) & Isa(y, z) => Kind(x, z);
        };
        theory.insert(edges.iter().map(|edge| Fact::new("Isa", edge)))?;
        Ok(theory)
    };
    print_comparison(
        "A pair of a closure, loading included",
        || count_answers(&load_theory()?, query!(Kind(?a, ?b))),
        "`ascent`",
        || {
            let mut closure = Closure { isa: isa(), ..Closure::default() };
            closure.run();
            Ok(closure.kind.len())
        },
    )?;
    let query_subjects =
        edges.iter().step_by(edges.len().div_ceil(10_000)).map(|edge| edge[0].clone());
    let query_subjects = Vec::from_iter(HashSet::<String>::from_iter(query_subjects));
    let run_optacc = || {
        let theory = load_theory()?;
        query_subjects.iter().map(|kind| count_answers(&theory, query!(Kind({kind}, ?b)))).sum()
    };
    print_comparison(
        "A pair from some 10,000 point queries, loading included",
        run_optacc,
        "`ascent`, given them all at once",
        || {
            let mut closure = OnDemand {
                isa: isa(),
                asked: query_subjects.iter().map(|kind| (kind.as_str(),)).collect(),
                ..OnDemand::default()
            };
            closure.run();
            Ok(closure.kind.len())
        },
    )?;
    let (theory, mut on_demand) = (load_theory()?, OnDemand { isa: isa(), ..OnDemand::default() });
    let run_optacc = || {
        query_subjects[..50]
            .iter()
            .map(|kind| count_answers(&theory, query!(Kind({ kind }, ?b))))
            .sum()
    };
    print_comparison(
        "A pair from point queries, once loaded",
        run_optacc,
        "`ascent`, run again for each",
        || {
            let mut pair_count = 0;
            for kind in &query_subjects[..50] {
                on_demand = OnDemand {
                    isa: std::mem::take(&mut on_demand.isa),
                    asked: vec![(kind,)],
                    ..OnDemand::default()
                };
                on_demand.run();
                pair_count += on_demand.kind.len();
            }
            Ok(pair_count)
        },
    )
}

optacc::approximable! {
    struct Raffle;

    fn prize(stake: u8, tickets: &Vec<u8>) -> f64 {
        expect!(index in 0..tickets.len(), weight f64::from(tickets[index]) => f64::from(stake) * index as f64)
    }
}

fn benchmark_approximation() -> Result<()> {
    let mut rng = Pcg64::seed_from_u64(0);
    let raffles = Vec::from_iter(
        (0..100_000)
            .map(|_| (rng.random(), Vec::from_iter((0..32).map(|_| rng.random_range(1..9))))),
    );
    let run_by_hand = |(stake, tickets): &(u8, Vec<u8>)| {
        let add = |(sum, total), (index, &weight): (usize, &u8)| {
            (
                sum + f64::from(weight) * (f64::from(*stake) * index as f64),
                total + f64::from(weight),
            )
        };
        let (sum, total) = tickets.iter().enumerate().fold((0.0, 0.0), add);
        sum / total
    };
    let error = |raffle: &Raffle, example: &(u8, Vec<u8>)| {
        (raffle.prize(example.0, &example.1) - run_by_hand(example)).abs()
    };
    let chosen = Raffle::with(
        &Pollyanna::new(&raffles[..500], error).search(Goal::MaxError(1e-9))?.chosen.theory,
    )?;
    let run_optacc = || run_on_each(&raffles, |(stake, tickets)| Ok(chosen.prize(*stake, tickets)));
    print_comparison(
        "A chosen theory of an expectation over 32 outcomes",
        run_optacc,
        "A loop",
        || run_on_each(&raffles, |raffle| Ok(run_by_hand(raffle))),
    )
}

pub fn print_table() -> Result<()> {
    println!("| ns for one | optacc | peer | its time |\n|---|---|---|---|");
    [
        benchmark_elephants,
        benchmark_stages,
        benchmark_rows,
        benchmark_taxonomy,
        benchmark_approximation,
    ]
    .iter()
    .try_for_each(|comparison| comparison())
}
