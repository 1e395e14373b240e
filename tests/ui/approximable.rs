optacc::approximable! {
    struct Stray;

    fn mean(n: u32) -> f64 {
        1.0 + expect!(i in 0..n => f64::from(i))
    }
}

optacc::approximable! {
    struct Twice;

    fn half(n: u32) -> f64 { f64::from(n) / 2.0 }
    fn half(n: u32) -> f64 { 0.0 }
}

optacc::approximable! {
    struct Mistyped;

    fn odds(n: u32) -> f64 {
        probability!(i in 0..n => i + 1)
    }
}

fn main() {}
