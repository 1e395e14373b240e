// These rules were learned from 48 labels. The first that applies gives the answer.
// Written by `optacc induce --label queue`, version 0.3.0, with the seed 0.
record Row {
    subject: text?,
    users: decimal?,
    plan: text?,
}
decide Row.queue: text;

/// This rule decided 5 training rows, and was right on 100%.
default subject_has_down: contains(lower(r.subject), "down") => r.queue = "ops";
/// This rule decided 11 training rows, and was right on 100%.
default subject_has_invoice: contains(lower(r.subject), "invoice") => r.queue = "billing";
/// This rule decided 9 training rows, and was right on 100%.
default subject_has_timeout: contains(lower(r.subject), "timeout") => r.queue = "ops";
/// This rule decided 5 training rows, and was right on 100%.
default subject_has_refund: contains(lower(r.subject), "refund") => r.queue = "billing";
/// This rule decided 3 training rows, and was right on 100%.
default high_users: r.users >= 50 => r.queue = "ops";
/// This rule decided 5 training rows, and was right on 100%.
default plan_enterprise: r.plan = "enterprise" => r.queue = "accounts";
/// This rule decided 10 training rows, and was right on 80%.
default otherwise: r.queue = "support";

// The confidence in each rule's answers follows. It holds for rules and an order with the checksum 2cf2d557.
// confidence: high_users 0.910, otherwise 0.692, plan_enterprise 0.936
// confidence: subject_has_down 0.936, subject_has_invoice 0.965, subject_has_refund 0.936
// confidence: subject_has_timeout 0.959
// values induced from `plan`: ["enterprise", "free", "team"]
