// These rules were learned from 198 labels. The first that applies gives the answer.
record Row {
    amount: decimal?,
    plan: text?,
}
decide Row.queue: text;

/// This rule decided 82 training rows, and was right on 100%.
default high_amount_plan_not_yearly: r.amount > 100 & r.plan != "Yearly" => r.queue = "Review";
/// This rule decided 116 training rows, and was right on 100%.
default otherwise: r.queue = "Accept";

// The confidence in each rule's answers follows. It holds for rules and an order with the checksum 593cfdd3.
// confidence: high_amount_plan_not_yearly 0.994, otherwise 0.997
