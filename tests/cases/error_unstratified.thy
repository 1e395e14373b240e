closed Wins/1, Move/2;
fact Move(x, y) & !Wins(y) => Wins(x);
//! stratified
