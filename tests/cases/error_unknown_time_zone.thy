//! zone
default opened: m.hour = hour(m.sent, "Europe/Atlantis");
