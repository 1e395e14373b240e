// The fields are the columns of tickets.csv, which is generated data.
record Ticket { subject: text, plan: text, users: integer }
decide Ticket.queue: "accounts" | "billing" | "ops" | "support";

/// Enterprise customers have an account manager.
default key_account: t.plan = "enterprise" => t.queue = "accounts";
/// The ticket is about money.
default money: matches(lower(t.subject), "invoice|refund") => t.queue = "billing";
/// Something has stopped working.
default outage: matches(lower(t.subject), "down|timeout") => t.queue = "ops";
/// Many people are affected.
default widespread: t.users >= 50 => t.queue = "ops";
default fallback: t.queue = "support";

// Whatever the log says, the fallback comes last.
prefer key_account > fallback;
prefer money > fallback;
prefer outage > fallback;
prefer widespread > fallback;
