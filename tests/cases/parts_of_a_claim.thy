// One default speaks of two subjects, and each subject hears from both of its parts.
default paired: Match(x, y) => Role(x, Host) & Role(y, Guest);
fact Match(Ann, Bob), Match(Bob, Ann), Match(Cy, Di);
//? Role(Ann, Guest) ==> Yes[]
//? Role(Ann, Host) ==> Yes[]
//? Role(Cy, Guest) ==> IDK
