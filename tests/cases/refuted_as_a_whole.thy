// A fact refutes a conjunction, though it refutes neither part.
fact Member(x) => Allowed(x);
default guest: Invited(x) => Allowed(x);
default outsider: Invited(x) => !Member(x);
//? Member(Ann) & !Allowed(Ann) ==> No
//? Member(Ann) ==> IDK
//? !Allowed(Ann) ==> IDK
