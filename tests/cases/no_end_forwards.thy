// A sorted list starts endlessly many longer ones, so whether it contradicts anything is told from the denial backwards.
fact Sorted([]), Sorted([_]);
fact x <= y & Sorted([y | l]) => Sorted([x, y | l]);
fact Shuffled([3, 2, 1]), Shuffled([1, 5, 4]);
fact Shuffled(l) => !Sorted(l);
//? Sorted([2, 1]) ==> IDK
//? Sorted([5, 4]) ==> No
