#[derive(optacc::__macros::DecideWithoutEngine)]
#[optacc(theory {
    record Walk { miles: integer }
    decide Walk.coat: Light | Heavy;
    fact Rain | Snow;
    default wet: Rain & w.miles > 1 => w.coat = Heavy;
})]
struct Walk {
    miles: i64,
}

fn main() {
    _ = Walk { miles: 2 }.decide();
}
