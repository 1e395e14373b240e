// A one-bit full adder. Each gate works, or else is stuck at 0 or at 1.
semantics lexicographic;
hyp works: !Faulty(g);
hyp StuckAt(g, v);

closed Gate/4, Computes/4, Bit/1;
fact Bit(0), Bit(1);
fact Gate(Xor1, Xor, A, B), Gate(Xor2, Xor, Xor1, CarryIn);
fact Gate(And1, And, A, B), Gate(And2, And, Xor1, CarryIn), Gate(Or1, Or, And1, And2);

fact Bit(a) & Bit(b) => Computes(And, a, b, a * b);
fact Bit(a) & Bit(b) => Computes(Or, a, b, a + b - a * b);
fact Bit(a) & Bit(b) => Computes(Xor, a, b, (a + b) % 2);

// A wire is named after the gate that drives it.
fact Gate(g, k, x, y) & Wire(x, a) & Wire(y, b) & Computes(k, a, b, v) & !Faulty(g) => Wire(g, v);
fact Gate(g, _, _, _) & Bit(v) & StuckAt(g, v) => Wire(g, v) & Faulty(g);
fact !Wire(w, 0) | !Wire(w, 1);
