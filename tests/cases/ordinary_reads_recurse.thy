decide depth: integer;
default nested: n.depth = n.parent.depth + 1;
default root: n.depth = 0;
fact Leaf.parent = Branch, Branch.parent = Trunk;
//? Leaf.depth = ?d ==> Yes[?d = 2]
