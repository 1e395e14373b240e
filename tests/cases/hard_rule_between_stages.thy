// The fallback ranks first, and clashes with what the fact makes of a high risk. The risk stands.
decide risk: Low | High;
decide review: Auto | Manual;
fact o.risk = High => o.review = Manual;
default auto: o.review = Auto;
default sanctioned: o.country = "XX" => o.risk = High;
default usual: o.risk = Low;
fact country(O1, "XX"), country(O2, "DE");
//? O1.risk = ?r & O1.review = ?v ==> Yes[?r = High, ?v = Manual]
//? O2.risk = ?r & O2.review = ?v ==> Yes[?r = Low, ?v = Auto]
// So does a constraint on a default, and no order names either.
decide fee: integer;
default waived: o.fee = 0;
default charged: o.fee = 5;
constraint o.review = Manual => !waived(o);
order waived, charged, auto, sanctioned, usual;
//? O1.fee = ?a & O2.fee = ?b & O1.review = ?v ==> Yes[?a = 5, ?b = 0, ?v = Manual]
