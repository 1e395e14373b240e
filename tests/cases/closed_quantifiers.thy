closed Edge/2, Node/1, Safe/1, Sink/1, Guarded/1, Odd/1;
fact Node(1), Node(2), Node(3), Edge(1, 2), Edge(1, 3), Edge(2, 3), Safe(3);
fact Node(x) & !(exists y: Edge(x, y)) => Sink(x);
fact Node(x) & (forall y: Edge(x, y) => Safe(y)) => Guarded(x);
fact !Safe(x) & Node(x) & x % 2 = 1 => Odd(x);
fact !Sink(x) => Busy(x);
//? Sink(?x) ==> Yes[?x = 3]
//? Guarded(1) ==> No
//? Guarded(2) ==> Yes[]
//? Odd(?x) ==> Yes[?x = 1]
//? Busy(?x) & Node(?x) & ?x > 1 ==> Yes[?x = 2]
//? !Edge(?x, 3) & Node(?x) ==> Yes[?x = 3]
