// A predicate that only facts define can be tested for each member of a list, without `closed`.
record Guest { age: integer }
record Party { guests: [Guest] }
decide Guest.seated: bool;
decide Party.room: Bar | Lounge | Garden;
fact g.age >= 18 => Adult(g);
fact Adult(g) & g.age >= 65 => Senior(g);
fact (forall g: g in p.guests => Senior(g)) => AllSenior(p);
default seat: g.age < 90 => g.seated;
default lounge: AllSenior(p) => p.room = Lounge;
default bar: (forall g: g in p.guests => Adult(g) & g.seated) => p.room = Bar;
default garden: p.room = Garden;
fact Ann.age = 70, Bob.age = 30, Cy.age = 9, Di.age = 95;
fact P1.guests = [Ann, Di], P2.guests = [Ann, Bob], P3.guests = [Bob, Cy], P4.guests = [Bob, Di];
//? P1.room = ?a & P2.room = ?b & P3.room = ?c & P4.room = ?d ==> Yes[?a = Lounge, ?b = Bar, ?c = Garden, ?d = Garden]
//? Adult(Cy) ==> IDK
