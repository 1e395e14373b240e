// Every way to read a field sees a concluded `IDK` as a missing value.
decide risk: Low | High;
decide score: integer;
decide note: text;
decide fee: integer;
decide flags: [Other | Unlisted | Negated | Bound | Any | Each | Searched];
default unsure: r.n < 0 => r.risk = IDK;
default usual: r.risk = Low;
default unscored: r.n < 0 => r.score = IDK;
default scored: r.score = r.n;
default unnoted: Note(r.n, t) => r.note = t;
default noted: r.note = "none";
default computed: r.fee = r.score + 1;
default flat: r.fee = 7;
default other: !(r.risk = High) => Other in r.flags;
default unlisted: !(r.risk in [High]) => Unlisted in r.flags;
default negated: !risk(r, High) => Negated in r.flags;
default bound: score(r, s) & s < 5 => Bound in r.flags;
default any: r.risk = _ => Any in r.flags;
default each: (forall s: s in r.sizes => s < r.score) => Each in r.flags;
default searched: len(r.note) = 3 => Searched in r.flags;
fact Note(-1, IDK), Note(1, "one");
fact R1.n = -1, R2.n = 1, R1.sizes = [], R2.sizes = [];
closed sizes/2;
//? R1.fee = ?a & R2.fee = ?b ==> Yes[?a = 7, ?b = 2]
//? R1.note = ?t ==> IDK
//? ?f in R1.flags ==> IDK
//? Other in R2.flags & Unlisted in R2.flags & Negated in R2.flags & Bound in R2.flags ==> Yes[]
//? Any in R2.flags & Each in R2.flags & Searched in R2.flags ==> Yes[]
// So does a query.
//? R1.score > 5 ==> IDK
//? R1.risk != High ==> IDK
//? R1.risk = High ==> IDK
//? R1.risk = Low ==> IDK
//? R1.risk = _ ==> IDK
//? R2.risk = High ==> No
// A bound lets `IDK` through.
decide rate: integer;
default capped: r.rate <= 5;
default unrated: r.n < 0 => r.rate = IDK;
default rated: r.rate = 3;
//? R1.rate = ?v ==> IDK
//? R2.rate = ?v ==> Yes[?v = 3]
// The same holds of a predicate that is not declared.
fact Size(x, a) & Size(x, b) => a = b;
default unknown: n(x, -1) => Size(x, IDK);
default small: Size(x, 1);
default fits: Size(x, s) & s < 2 => Fits(x);
//? Fits(R1) ==> IDK
//? Size(R1, 1) ==> IDK
//? Fits(R2) ==> Yes[]
