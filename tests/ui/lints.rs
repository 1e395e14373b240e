#![deny(warnings)]

fn main() {
    optacc::theory! {
        fact Elephant(Zelda), Born(Zelda, 2024-01-15);
        default gray: Elephnat(x) => Gray(x);
        default food: payee(x, p) & contains(lower(p), "TESCO") => fee(x, mim(p, 5));
    };
}
