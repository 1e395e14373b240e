// Learned by `fit` from 198 samples. Load it after the theory.
// Guarantee: exact: no order scores higher on the training samples.

// big, only where r.plan != "Yearly". This adds 0.4141 to the score.
// Copied from `big`, whose checksum was e586e3ad.
/// This rule decided 82 training rows, and was right on 100%.
default big_plan_not_yearly: r.amount > 100 & r.plan != "Yearly" => r.queue = Review;

// The confidence in each rule's answers follows. It holds for rules and an order with the checksum 960b093c.
// confidence: big_plan_not_yearly 0.996, usual 0.999
// `learn --from` uses these checksums to know a rule that has been renamed.
// checksums: big 7e0c58, usual 830c0e, big_plan_not_yearly 69c1cd
disable big;
order big_plan_not_yearly, usual;
