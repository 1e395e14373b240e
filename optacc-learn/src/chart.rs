//! An SVG scatter chart with a step line.

use std::fmt::{self, Display, Formatter};

/// Text that is escaped for XML and HTML when displayed.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            '\n' | '\t' => write!(f, "{character}"),
            _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => {
                f.write_str("\u{fffd}")
            }
            _ => write!(f, "{character}"),
        })
    }
}

/// A chart that displays as an `<svg>` element.
#[allow(missing_docs)]
pub struct Chart<'a> {
    pub title: &'a str,
    pub x_label: &'a str,
    pub y_label: &'a str,
    pub dots: &'a [(f64, f64)],
    /// The points that are circled and joined by the step line, from left to right.
    pub steps: &'a [(f64, f64)],
    pub chosen: Option<(f64, f64)>,
}

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 420.0;
const LEFT: f64 = 70.0;
const RIGHT: f64 = WIDTH - 30.0;
const TOP: f64 = 50.0;
const BOTTOM: f64 = HEIGHT - 55.0;

struct Axis {
    is_logarithmic: bool,
    /// The tick values, as base-10 exponents if `is_logarithmic`.
    ticks: Vec<f64>,
    pixel_range: (f64, f64),
}

impl Axis {
    fn new(
        values: impl Iterator<Item = f64>,
        pixel_range: (f64, f64),
        may_be_logarithmic: bool,
    ) -> Self {
        let bounds = values
            .filter(|value| value.is_finite())
            .map(|value| (value, value))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = bounds.unwrap_or((0.0, 1.0));
        let is_logarithmic = may_be_logarithmic && low > 0.0 && high > 30.0 * low;
        let (low, high) = if is_logarithmic {
            (low.log10(), high.log10())
        } else {
            (low, high.max(low + 1e-6 * low.abs().max(1e3)))
        };
        let unit = 10_f64.powf(((high - low) / 8.0).log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|multiplier| multiplier * unit)
            .into_iter()
            .find(|step| (high - low) / step <= 8.0)
            .unwrap_or(10.0 * unit);
        let step = if is_logarithmic { step.max(1.0) } else { step };
        let ticks = ((low / step).floor() as i64..=(high / step).ceil() as i64)
            .take(20)
            .map(|tick| tick as f64 * step)
            .collect();
        Self { is_logarithmic, ticks, pixel_range }
    }

    fn tick_to_pixel(&self, tick: f64) -> f64 {
        let (first, last) = (self.ticks.first().unwrap_or(&0.0), self.ticks.last().unwrap_or(&1.0));
        (self.pixel_range.0
            + (tick - first) / (last - first) * (self.pixel_range.1 - self.pixel_range.0))
            .round()
    }

    fn value_to_pixel(&self, value: f64) -> f64 {
        self.tick_to_pixel(if self.is_logarithmic { value.log10() } else { value })
    }

    fn iter_labels(&self) -> impl Iterator<Item = (f64, f32)> {
        self.ticks.iter().map(|&tick| {
            (
                self.tick_to_pixel(tick),
                if self.is_logarithmic { 10_f64.powf(tick) } else { tick } as f32,
            )
        })
    }
}

impl Display for Chart<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let all_points = || self.dots.iter().chain(self.steps);
        let (x, y) = (
            Axis::new(all_points().map(|point| point.0), (LEFT, RIGHT), true),
            Axis::new(all_points().map(|point| point.1), (BOTTOM, TOP), false),
        );
        let point_to_pixel =
            |point: &(f64, f64)| (x.value_to_pixel(point.0), y.value_to_pixel(point.1));
        let (title, center_x, center_y) =
            (Escaped(self.title), (LEFT + RIGHT) / 2.0, (TOP + BOTTOM) / 2.0);
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" font-family="sans-serif" font-size="13" text-anchor="middle">"#
        )?;
        writeln!(
            f,
            r#"<title>{title}</title><rect width="100%" height="100%" fill="white"/><text x="{center_x}" y="26" font-size="16">{title}</text>"#
        )?;
        for (tick_x, label) in x.iter_labels() {
            writeln!(
                f,
                r##"<path d="M{tick_x} {TOP}V{BOTTOM}" stroke="#e4e4e4"/><text x="{tick_x}" y="{}">{label}</text>"##,
                BOTTOM + 20.0
            )?;
        }
        for (tick_y, label) in y.iter_labels() {
            writeln!(
                f,
                r##"<path d="M{LEFT} {tick_y}H{RIGHT}" stroke="#e4e4e4"/><text x="{}" y="{}" text-anchor="end">{label}</text>"##,
                LEFT - 10.0,
                tick_y + 4.0
            )?;
        }
        writeln!(
            f,
            r#"<text x="{center_x}" y="{}">{}</text>"#,
            HEIGHT - 12.0,
            Escaped(self.x_label)
        )?;
        writeln!(
            f,
            r#"<text transform="translate(16 {center_y}) rotate(-90)">{}</text>"#,
            Escaped(self.y_label)
        )?;
        let dots: Vec<(i64, i64)> =
            all_points().map(point_to_pixel).map(|(x, y)| (x as i64, y as i64)).collect();
        crate::sorting::sort_and_dedup(dots).iter().try_for_each(|(x, y)| {
            writeln!(f, r##"<circle cx="{x}" cy="{y}" r="2" fill="#777"/>"##)
        })?;
        let step_segments =
            self.steps.iter().map(point_to_pixel).enumerate().map(|(index, (x, y))| {
                if index == 0 { format!("M{x} {y}") } else { format!("H{x}V{y}") }
            });
        writeln!(
            f,
            r##"<path d="{}" fill="none" stroke="#1f62b0"/>"##,
            step_segments.collect::<String>()
        )?;
        self.steps.iter().map(point_to_pixel).try_for_each(|(x, y)| writeln!(f, r##"<circle cx="{x}" cy="{y}" r="6" fill="none" stroke="#1f62b0" stroke-width="1.5"/>"##))?;
        if let Some((x, y)) = self.chosen.as_ref().map(point_to_pixel) {
            writeln!(
                f,
                r##"<circle cx="{x}" cy="{y}" r="5" fill="#c2410c"/><text x="{x}" y="{}" fill="#c2410c">chosen</text>"##,
                y - 12.0
            )?;
        }
        writeln!(f, "</svg>")
    }
}
