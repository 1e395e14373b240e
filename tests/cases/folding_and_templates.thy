fact Template("US$1 ${1}");
//? fold("ẞ ﬁ Đorđe Ħal Ǿ Việt") = ?t ==> Yes[?t = "ss fi dorde hal o viet"]
//? fold("ΟΔΥΣΣΕΎΣ") = fold("Οδυσσευς") ==> Yes[]
//? fold("Й") = fold("и") ==> No
//? fold("И\u{306}") = "й" ==> Yes[]
//? fold("ﾊﾟｽ") = "パス" ==> Yes[]
//? fold("ข้าว") = fold("ขาว") ==> No
//? fold("≠") = "=" ==> No
//? extract("a", "(a)(b)?", "${0}${2}$$$${1}") = ?t ==> Yes[?t = "a$${1}"]
// In a computed template, any other dollar sign is literal.
//? Template(?f) & extract("a5", r"(\d)", ?f) = "US$1 5" ==> Yes[?f = "US$1 ${1}"]
//? pow(10, -400) = 1e-400 & pow(-2, -3) = -0.125 & pow(2, -2000) = 0 ==> Yes[]
//? pow(3, -50) = ?n ==> Yes[?n = 1.392955569098538346336442344596395e-24]
