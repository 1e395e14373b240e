fact (A <=> (B <=> (C <=> D))), A, !B, C;
fact (P1 & Q1) | (P2 & Q2) | (P3 & Q3) | (P4 & Q4) | (P5 & Q5) | (P6 & Q6);
fact !P1, !Q2, !P3, !P4, !Q5;
fact forall x: Even(x) <=> !Odd(x);
default even: Even(Zero);
//? D ==> No
//? Q6 ==> Yes[]
//? Q1 ==> IDK
//? Odd(Zero) ==> No
