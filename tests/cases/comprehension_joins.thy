closed Charge/3;
fact Charge(Wash, Labour, 5), Charge(Wash, Soap, 5), Charge(Dry, Power, 2);
decide bill: integer;
default billed: j.bill = sum([a for s in j.steps if Charge(s, k, a) & k != Tax]);
fact Job.steps = [Wash, Dry, Fold, Dry];
//? Job.bill = ?n ==> Yes[?n = 14]
//? [?k for ?s in [Dry, Wash] if Charge(?s, ?k, _)] = ?l ==> Yes[?l = [Power, Labour, Soap]]
