fact Unused;
//? timestamp("2024-01-01T10:00:00[America/Los_Angeles]") = ?t ==> Yes[?t = timestamp("2024-01-01T18:00:00Z")]
//? timestamp("2024-07-01T10:00:00-07:00[America/Los_Angeles]") = ?t ==> Yes[?t = timestamp("2024-07-01T17:00:00Z")]
//? timestamp("2024-07-01T10:00:00Z[Asia/Tokyo]") = ?t ==> Yes[?t = timestamp("2024-07-01T10:00:00Z")]
//? timestamp("2024-07-01T10:00:00[+05:30]") = ?t ==> Yes[?t = timestamp("2024-07-01T04:30:00Z")]
//? timestamp("2024-11-03T01:30:00-08:00[America/Los_Angeles]") = ?t ==> Yes[?t = timestamp("2024-11-03T09:30:00Z")]
//? date("2024-01-01T20:00:00[America/Los_Angeles]") = ?d ==> Yes[?d = date("2024-01-02")]
//? timestamp("1969-12-31T23:59:58.25Z") + 2000 = ?t ==> Yes[?t = timestamp("1970-01-01T00:33:18.25Z")]
// The last day of 9999.
//? timestamp("9999-12-31") = ?t ==> Yes[?t = timestamp("9999-12-31T00:00:00Z")]
//? timestamp("9999-12-31T23:59:59.997Z") - timestamp("9999-12-31") = ?s ==> Yes[?s = 86399.997]
//? timestamp("9999-12-31T23:59:59-08:00") = ?t ==> Yes[?t = timestamp("9999-12-31T23:59:59.999999999Z")]
//? timestamp("9999-12-31T12:00:00[Europe/Paris]") = ?t ==> Yes[?t = timestamp("9999-12-31T11:00:00Z")]
//? date(timestamp("9999-12-31 23:59:59")) = ?d ==> Yes[?d = date("9999-12-31")]
