decide queue: Accept | Review;
default big: r.amount > 100 => r.queue = Review;
default usual: r.queue = Accept;
