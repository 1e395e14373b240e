decide alerts: [Smoke | Flood | Door];
decide floors: [integer];
decide rooms: [text];
decide level: Calm | Busy;
decide top: integer;
decide action: Lock | Wait;
default door: h.open => Door in h.alerts;
default dry: h.drained => !(Flood in h.alerts);
default flood: h.water > 0 => Flood in h.alerts;
default smoke: Flood in h.alerts => Smoke in h.alerts;
default wet_floor: n in h.sensors => n in h.floors;
default hall: h.open => "hall" in h.rooms;
default attic: h.open => "attic" in h.rooms;
default busy: len(h.alerts) > 1 => h.level = Busy;
default calm: h.level = Calm;
default highest: h.top = max(h.floors);
default lock: !(Flood in h.alerts) => h.action = Lock;
default wait: h.action = Wait;
fact H1.open, H1.water = 3, H1.sensors = [10, 2, 10, -1], H2.water = 0, H3.water = 1, H3.drained;
//? H1.alerts = ?l ==> Yes[?l = [Smoke, Flood, Door]]
//? H1.floors = ?l ==> Yes[?l = [-1, 2, 10]]
//? H1.rooms = ?l ==> Yes[?l = ["attic", "hall"]]
//? H2.alerts = ?l ==> Yes[?l = []]
//? H1.level = ?l & H2.level = ?m ==> Yes[?l = Busy, ?m = Calm]
//? H1.top = ?n ==> Yes[?n = 10]
//? H1.action = ?a & H2.action = ?b & H3.action = ?c ==> Yes[?a = Wait, ?b = Lock, ?c = Lock]
