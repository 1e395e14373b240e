//! in the cycle `size` -> `size`
decide size: integer;
default summed: n.size = 1 + sum([c.size for c in n.children]);
