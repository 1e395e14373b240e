// A quantifier that has an open predicate is proved classically, even for a list that is not known.
decide checks: [Weighed | Tested];
default assembled: (forall p: p in m.parts & Sound(p) => Sound(p) | Tested in p.checks) => Ready(m);
default inspected: Sound(p) => Tested in p.checks;
//? Ready(Kit) ==> Yes[]
