hyp flies(x); hyp grounded(x); hyp quick(x); hyp slow(x);
fact flies(x) & Bird(x) => Flies(x);
fact grounded(x) & Penguin(x) => !Flies(x);
fact quick(x) & Flies(x) => Early(x);
fact slow(x) & Heavy(x) => !Early(x);
fact Bird(Opus), Penguin(Opus), Heavy(Opus), Bird(Tweety), Heavy(Tweety);
