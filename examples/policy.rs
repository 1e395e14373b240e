//! An access policy: roles grant access, exceptions deny it, and all threads share one theory.

use std::net::Ipv4Addr;
use std::thread;

use optacc::{Result, Theory, ToFacts, fact, query};

/// Each field gives a fact, such as `user(Request, "intern")`.
#[derive(ToFacts)]
struct Request {
    user: &'static str,
    action: &'static str,
    address: &'static str,
    /// `None` gives no fact.
    incident: Option<u32>,
}

fn build_policy() -> Result<Theory> {
    let mut theory = optacc::theory! {
        foreign Internal/1;
        closed Role/2, Grants/2, Suspended/1;
        fact Grants(Viewer, "read"), Grants(Operator, "read"), Grants(Operator, "deploy");

        // A fact has no exceptions.
        fact user(r, u) & Suspended(u) => !Allow(r);

        // Of the defaults that apply, the first wins.
        default emergency: incident(r, _) & user(r, u) & Role(u, Operator) => Allow(r);
        default offsite: action(r, "deploy") & address(r, a) & !Internal(a) => !Allow(r);
        default by_role: user(r, u) & Role(u, g) & action(r, a) & Grants(g, a) => Allow(r);
        default otherwise: !Allow(r);
    };
    theory.define("Internal", |address: String| {
        address.parse::<Ipv4Addr>().is_ok_and(|address| address.is_private())
    })?;
    for (user, role) in [("intern", "Viewer"), ("admin", "Operator"), ("leaver", "Operator")] {
        theory.insert([fact!(Role(user, role))])?;
    }
    theory.insert([fact!(Suspended("leaver"))])?;
    Ok(theory)
}

/// Only a `Yes` allows the request, so a query that reaches a limit denies it.
fn is_allowed(policy: &Theory, id: usize, request: &Request) -> Result<bool> {
    Ok(policy.ask(query!(Allow({ id })).given(request.facts(id)))?.is_yes())
}

/// Decides each request on a thread of its own. No thread sees another's facts, and none takes a lock.
fn decide_requests(policy: &Theory, requests: &[Request]) -> Result<Vec<bool>> {
    thread::scope(|scope| {
        let spawn = |(id, request)| scope.spawn(move || is_allowed(policy, id, request));
        let threads: Vec<_> = requests.iter().enumerate().map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().expect("no thread panics")).collect()
    })
}

const OFFICE: &str = "10.0.0.7";
const OUTSIDE: &str = "203.0.113.9";
const REQUESTS: [Request; 7] = [
    Request { user: "intern", action: "read", address: OUTSIDE, incident: None },
    Request { user: "intern", action: "deploy", address: OFFICE, incident: Some(41) },
    Request { user: "admin", action: "deploy", address: OFFICE, incident: None },
    Request { user: "admin", action: "deploy", address: OUTSIDE, incident: None },
    Request { user: "admin", action: "deploy", address: OUTSIDE, incident: Some(41) },
    Request { user: "leaver", action: "deploy", address: OFFICE, incident: Some(41) },
    Request { user: "stranger", action: "read", address: OFFICE, incident: None },
];

fn main() -> Result<()> {
    for (request, is_granted) in REQUESTS.iter().zip(decide_requests(&build_policy()?, &REQUESTS)?)
    {
        let Request { user, action, address, incident } = request;
        let verdict = if is_granted { "may" } else { "may not" };
        let suffix = if incident.is_some() { " during an incident" } else { "" };
        println!("{user} {verdict} {action} from {address}{suffix}");
    }
    Ok(())
}

#[test]
fn exceptions_override_role_grants() -> Result<()> {
    let mut policy = build_policy()?;
    assert_eq!(
        decide_requests(&policy, &REQUESTS)?,
        [true, false, true, false, true, false, false]
    );

    policy.remove([fact!(Role("intern", "Viewer"))])?;
    assert!(!is_allowed(&policy, 0, &REQUESTS[0])?);
    Ok(())
}
