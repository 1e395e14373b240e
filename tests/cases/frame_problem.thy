// The situations are endless, but each reply needs only a few.
semantics lexicographic;
default persists: Holds(f, s) => Holds(f, Do(?_action, s));
fact Holds(Alive, Start), Holds(Loaded, Do(Load, _));
fact Holds(Loaded, s) => !Holds(Alive, Do(Shoot, s));
//? Holds(Alive, Do(Load, Start)) ==> Yes[]
//? Holds(Alive, Do(Shoot, Do(Load, Start))) ==> No
