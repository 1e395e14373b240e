decide grade: Pass | Fail;
decide notes: [Late | Neat];
decide result: AllPassed | SomeFailed | Incomplete;
decide punctual: bool;
decide clean: bool;
default fail: e.mark < 40 => e.grade = Fail;
default pass: e.mark >= 40 => e.grade = Pass;
default late: e.delay > 0 => Late in e.notes;
default all: (forall e: e in s.exams => e.grade = Pass) => s.result = AllPassed;
default some: (exists e: e in s.exams & e.grade = Fail) => s.result = SomeFailed;
default other: s.result = Incomplete;
default on_time: !(exists e: e in s.exams & Late in e.notes) => s.punctual;
default tardy: !s.punctual;
default neat: (forall n: n in e.notes => n = Neat) => e.clean;
default untidy: !e.clean;
fact E1.mark = 70, E2.mark = 10, E2.delay = 2;
fact S0.exams = [], S1.exams = [E1], S2.exams = [E1, E2], S3.exams = [E1, Unmarked];
//? S0.result = ?r ==> Yes[?r = AllPassed]
//? S1.result = ?r ==> Yes[?r = AllPassed]
//? S2.result = ?r ==> Yes[?r = SomeFailed]
//? S3.result = ?r ==> Yes[?r = Incomplete]
//? S1.punctual & !S2.punctual & S3.punctual ==> Yes[]
//? E1.clean & !E2.clean ==> Yes[]
// A test that reads two decisions fails if either has no value.
decide target: integer;
decide score: integer;
decide on_target: bool;
default scored: e.score = e.mark;
default targeted: e.target = 5;
default all_reached: (forall e: e in s.exams => e.score >= e.target) => s.on_target;
default not_reached: !s.on_target;
//? S2.on_target & !S3.on_target ==> Yes[]
