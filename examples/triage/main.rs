//! Ticket triage: the rules overlap, and a log of past tickets decides which goes first.
//!
//! `tickets.csv` is generated data. `order.thy` is what the command learns from it:
//! `optacc learn rules.thy --rows tickets.csv --label queue -o order.thy`.

use std::error::Error;

use optacc::{Answer, Learned, Learner, Query, Sample, Theory, ToFacts, include_theory, query};
use serde::Deserialize;

/// Each field is a column of the log, and a field in the rules.
#[derive(Deserialize, ToFacts)]
struct Ticket {
    subject: String,
    plan: String,
    users: u32,
    /// The queue that a past ticket was assigned to. It is the label, so it must not be a fact.
    #[optacc(skip)]
    queue: Option<String>,
}

impl Ticket {
    fn new(subject: &str, plan: &str, users: u32) -> Self {
        Self { subject: subject.into(), plan: plan.into(), users, queue: None }
    }

    /// The facts hold for this query alone, so every ticket can have the same name.
    fn to_query(&self) -> Query<'static> {
        query!(Ticket.queue = ?queue).given(self.facts("Ticket"))
    }

    fn choose_queue(&self, theory: &Theory) -> optacc::Result<String> {
        Ok(theory.ask(self.to_query())?.get_as("queue")?.unwrap_or_else(|| "unsorted".into()))
    }
}

/// Learns the order from the log, as `optacc learn` does.
fn learn_order(rules: &Theory) -> Result<Learned, Box<dyn Error>> {
    let mut samples = Vec::new();
    for row in csv::Reader::from_reader(include_str!("tickets.csv").as_bytes()).deserialize() {
        let ticket: Ticket = row?;
        if let Some(queue) = &ticket.queue {
            let expected = Answer::from([("queue", queue.as_str())]);
            samples.push(Sample::new(ticket.to_query(), expected));
        }
    }
    Ok(Learner::new(rules).learn(samples)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let rules = include_theory!("examples/triage/rules.thy");
    println!("{}", learn_order(&rules)?);

    // A service need not learn: it compiles in the saved order.
    let learned = include_theory!("examples/triage/rules.thy", "examples/triage/order.thy");
    for ticket in [
        Ticket::new("Checkout is down", "enterprise", 3),
        Ticket::new("Refund, please", "team", 80),
        Ticket::new("How to rename a project", "free", 1),
    ] {
        let (before, after) = (ticket.choose_queue(&rules)?, ticket.choose_queue(&learned)?);
        println!("{}: {before} as written, {after} as learned", ticket.subject);
    }
    Ok(())
}

#[test]
fn learned_order_matches_saved_order_and_routes_tickets() -> Result<(), Box<dyn Error>> {
    let rules = include_theory!("examples/triage/rules.thy");
    let learned = include_theory!("examples/triage/rules.thy", "examples/triage/order.thy");
    assert_eq!(learn_order(&rules)?.order, learned.order());

    let outage = Ticket::new("Checkout is down", "enterprise", 3);
    assert_eq!(outage.choose_queue(&rules)?, "accounts");
    assert_eq!(outage.choose_queue(&learned)?, "ops");
    assert_eq!(Ticket::new("Refund, please", "team", 80).choose_queue(&learned)?, "billing");
    assert_eq!(
        Ticket::new("How to rename a project", "free", 1).choose_queue(&learned)?,
        "support"
    );
    Ok(())
}
