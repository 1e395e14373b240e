// Someone who is only known to exist may be anyone, until the facts say who.
closed Vip/1;
fact Vip(Ann);
fact exists x: Vip(x) & Rich(x);
fact forall x: Human(x) => exists m: Mother(m, x) & Female(m);
fact Mother(a, x) & Mother(b, x) => a = b;
fact Human(Al), Mother(Sue, Al), Human(Bo);
fact exists x: Spy(x);
fact Spy(x) => Tall(x);
fact !Tall(Ann);
fact Spy(x) & !Vip(x) => Outsider;
fact Spy(x) & x != Bo => NotBo;
default works: Works(x);
fact (forall x: Works(x)) => AllWork;
//? Rich(Ann) ==> Yes[]
//? Female(Sue) ==> Yes[]
//? Mother(?m, Al) ==> Yes[?m = Sue]
//? Mother(?m, Bo) ==> IDK
//? Mother(_, Bo) ==> Yes[]
//? Mother(Eve, Al) ==> No
//? Outsider ==> Yes[]
//? NotBo ==> IDK
//? AllWork ==> IDK
