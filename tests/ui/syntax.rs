fn main() {
    let theory = optacc::theory! {
        fact Bird(Polly) && Small(Polly);
        fact Bird(Tweety)
        fact Bird(Edna);
    };
    // The stub has the right type, so this is no further error.
    let _ = theory.ask("Bird(?x)");
}
