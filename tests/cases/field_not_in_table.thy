// The field is read outside the negation, so this default is a decision like any other.
decide ok: bool;
decide fee: decimal;
closed Rate/2;
fact Rate("DE", 1.5);
fact country(A, "DE"), total(A, 70), country(B, "US"), total(B, 10), total(C, 10);
default unlisted: !Rate(x.country, _) => !x.ok;
default rated: Rate(x.country, v) => x.fee = v * x.total;
default listed: !(!Rate(x.country, _)) => x.ok;
//? fee(A, ?v) ==> Yes[?v = 105]
//? ok(A, ?v) ==> Yes[?v = "true"]
//? ok(B, ?v) ==> Yes[?v = "false"]
//? ok(C, ?v) ==> IDK
