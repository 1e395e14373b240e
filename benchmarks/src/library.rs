//! The time of each library call, at two input sizes.

use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use optacc::{Answer, Columns, Fact, Learner, Query, Sample, Theory, fact, query};

use crate::generated;
use crate::timing::{run_on_each, time_once};

/// The name of each operation, and its microseconds per item.
#[derive(Default)]
struct Timings(Vec<(&'static str, f64)>);

impl Timings {
    /// Times `operation`, which returns its item count.
    fn measure_operation(
        &mut self,
        name: &'static str,
        operation: impl FnOnce() -> Result<usize>,
    ) -> Result<()> {
        let (item_count, seconds) = time_once(operation)?;
        self.0.push((name, 1e6 * seconds / item_count as f64));
        Ok(())
    }
}

/// How many answers the query has.
pub fn count_answers<'q>(theory: &Theory, query: impl Into<Query<'q>>) -> Result<usize> {
    let mut answer_count = 0;
    let incomplete_reason = theory.for_each_answer(query, |_| {
        answer_count += 1;
        ControlFlow::Continue(())
    })?;
    ensure!(incomplete_reason.is_none(), "the enumeration of answers is incomplete");
    Ok(answer_count)
}

fn benchmark_defaults(size: usize, timings: &mut Timings) -> Result<()> {
    let mut theory = optacc::theory! {
        fact !Colour(x, Gray) | !Colour(x, White);
        default gray: Elephant(x) => Colour(x, Gray);
        default white: Albino(x) => Colour(x, White);
        default seen: Colour(x, White) => Visible(x);
        default hidden: Elephant(x) => !Visible(x);
        default sick: Albino(x) => Blind(x) | Deaf(x);
        fact Blind(x) | Deaf(x) => Watched(x);
    };
    let names = insert_animals(&mut theory, size)?;

    let build_query = |name: &String| query!(Visible({ name }));
    timings.measure_operation("A query of chained defaults", || {
        run_on_each(&names, |name| theory.ask(build_query(name)))
    })?;
    timings.measure_operation("Explaining it", || {
        run_on_each(&names[..1000], |name| theory.explain(build_query(name)))
    })?;
    timings
        .measure_operation("Each of all its answers", || count_answers(&theory, "Visible(?x)"))?;
    timings.measure_operation("A query that needs reasoning by cases", || {
        run_on_each(&names, |name| theory.ask(query!(Watched({ name }))))
    })?;
    timings.measure_operation("Removing a fact", || {
        run_on_each(&names, |name| theory.remove([fact!(Albino(name))]))
    })?;
    timings.measure_operation("Inserting a fact", || {
        run_on_each(&names, |name| theory.insert([fact!(Albino(name))]))
    })
}

/// The paper's own style: hypotheses that hard rules chain together.
fn benchmark_hypotheses(size: usize, timings: &mut Timings) -> Result<()> {
    let mut theory = optacc::theory! {
        hyp gray(x); hyp white(x); hyp seen(x); hyp hidden(x);
        fact !Colour(x, Gray) | !Colour(x, White);
        fact Elephant(x) & gray(x) => Colour(x, Gray);
        fact Albino(x) & white(x) => Colour(x, White);
        fact Colour(x, White) & seen(x) => Visible(x);
        fact Elephant(x) & hidden(x) => !Visible(x);
    };
    let names = insert_animals(&mut theory, size)?;
    timings.measure_operation("A query of chained hypotheses", || {
        run_on_each(&names, |name| theory.ask(query!(Visible({ name }))))
    })
}

/// Inserts `size` albinos, half of which are elephants, and returns their names.
fn insert_animals(theory: &mut Theory, size: usize) -> Result<Vec<String>> {
    let names = Vec::from_iter((0..size).map(|number| format!("Z{number}")));
    let elephants = names.iter().step_by(2).map(|name| fact!(Elephant(name)));
    theory.insert(names.iter().map(|name| fact!(Albino(name))).chain(elephants))?;
    Ok(names)
}

fn benchmark_recursive_defaults(size: usize, timings: &mut Timings) -> Result<()> {
    let mut theory = optacc::theory! {
        fact Colour(x, a) & Colour(x, b) => a = b;
        fact States(c, v) => Colour(c, v);
        default inherit: Isa(c, p) & Colour(p, v) => Colour(c, v);
        default persists: On(t) => On(t + 1);
        fact On(0);
    };
    let classes = Vec::from_iter(1..size);
    let colour_facts = (0..size).step_by(20).map(|class| fact!(States(class, class % 7)));
    theory.insert(
        classes.iter().map(|&class| fact!(Isa(class, (class - 1) / 4))).chain(colour_facts),
    )?;
    timings.measure_operation("A query of inheritance with exceptions", || {
        run_on_each(&classes, |&class| theory.ask(query!(Colour({class}, ?v))))
    })?;
    timings.measure_operation("The same among many, by `ask_each`", || {
        let queries = classes.iter().map(|&class| query!(Colour({class}, ?v)));
        Ok(theory.ask_each(queries).try_fold(0, |count, answer| answer.map(|_| count + 1))?)
    })?;
    timings.measure_operation("Each step of persistence over time", || {
        ensure!(theory.ask(query!(On({ size })))?.is_yes(), "`On({size})` is not `Yes`");
        Ok(size)
    })
}

fn benchmark_recursion(size: usize, timings: &mut Timings) -> Result<()> {
    let mut theory = optacc::theory! {
        fact Isa(x, y) => Kind(x, y);
        fact Kind(x, y) & Isa(y, z) => Kind(x, z);
        fact Isa(x, N1) => Marked(x);
        fact Marked(y) & Isa(x, y) => Marked(x);
    };
    let edges = generated::generate_taxonomy(size);
    theory.insert(edges.iter().map(|edge| Fact::new("Isa", edge)))?;
    timings.measure_operation("A path in a taxonomy", || {
        run_on_each(&edges, |[kind, _]| theory.ask(query!(Kind({ kind }, N0))))
    })?;
    timings
        .measure_operation("Each pair of its closure", || count_answers(&theory, "Kind(?a, ?b)"))?;
    timings.measure_operation("Each answer of a tabled recursion", || {
        count_answers(&theory, "Marked(?a)")
    })
}

/// The rule names the large table first, and so would scan it for each query if it ran as it is written.
fn benchmark_join(size: usize, timings: &mut Timings) -> Result<()> {
    let mut theory = optacc::theory! { fact Tier(c, Gold) & Placed(o, c) => Urgent(o); };
    let tiers = (0..size).map(|customer| fact!(Tier(customer, ["Gold", "Plain"][customer % 2])));
    theory.insert(tiers.chain((0..size).map(|order| fact!(Placed(order, order * 7919 % size)))))?;
    timings.measure_operation("A join that is written backwards", || {
        run_on_each(&Vec::from_iter(0..size), |&order| theory.ask(query!(Urgent({ order }))))
    })
}

fn benchmark_evidence(size: usize, timings: &mut Timings) -> Result<()> {
    let theory = Theory::parse(&generated::generate_rules(200))?;
    let columns = Columns::new(&theory, &generated::list_headers(), "income")?;
    let build_sample = |person: &generated::Person| {
        let (query, _) = columns.row(person.values().map(Some).collect())?;
        Ok(Sample::new(query, Answer::from([("v", person.income)])))
    };
    let samples =
        generated::generate_people(size).iter().map(build_sample).collect::<Result<Vec<_>>>()?;
    let gather =
        |threads| Ok(Learner::new(&theory).threads(threads).gather(&samples).map(|_| size)?);
    timings.measure_operation("Gathering a row's evidence on 200 rules", || gather(1))?;
    timings.measure_operation("The same on two threads", || gather(2))
}

pub fn print_table() -> Result<()> {
    let run_benchmarks = |size| {
        let mut timings = Timings::default();
        [
            benchmark_defaults,
            benchmark_hypotheses,
            benchmark_recursive_defaults,
            benchmark_recursion,
            benchmark_join,
            benchmark_evidence,
        ]
        .iter()
        .try_for_each(|benchmark| benchmark(size, &mut timings))
        .map(|()| timings.0)
    };
    println!("| µs for one | of 10,000 | of 100,000 |\n|---|---|---|");
    for ((name, small), (_, large)) in
        run_benchmarks(10_000)?.into_iter().zip(run_benchmarks(100_000)?)
    {
        println!("| {name} | {small:.2} | {large:.2} |");
    }
    Ok(())
}
