fn main() {
    optacc::theory! {
        fact Bird(tweety);
        default dove: Quaker(x) => Pacifist(x);
        order dvoe;
    };
    optacc::theory! {
        fact Penguin(Tweety), Flies(Tweety);
        fact Penguin(x) => !Flies(x);
    };
    optacc::embed! {
        let _ = theory!< fact P(A) >;
    }
}
