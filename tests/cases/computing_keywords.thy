closed else/1;
decide required: bool;
decide key: text required;
fact table(Oak), const(Pi), function(Sine), else(Other), key(Door, Brass), Job.table = 4;
default function: table(x) => x.required;
//? table(?t) & const(?c) & function(?f) & else(?e) ==> Yes[?t = Oak, ?c = Pi, ?f = Sine, ?e = Other]
//? Oak.required & Job.table = 4 ==> Yes[]
