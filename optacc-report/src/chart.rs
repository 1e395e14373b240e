//! The SVG chart of a result.

use optacc_learn::Learned;
use optacc_learn::chart::Chart;

/// Renders an SVG chart of the score against the number of conditions, which `Learner::compare_sizes` measures.
pub fn render_size_chart(learned: &Learned) -> String {
    let training =
        Vec::from_iter(learned.sizes.iter().map(|size| (size.conditions as f64, size.training)));
    let held_out = Vec::from_iter(
        learned.sizes.iter().filter_map(|size| Some((size.conditions as f64, size.held_out?))),
    );
    let (title, dots, steps) = if held_out.is_empty() {
        ("Score on the training rows, by size", &[][..], &training)
    } else {
        (
            "Score by size: rings for held-out rows, and dots for training rows",
            &training[..],
            &held_out,
        )
    };
    let chosen =
        steps.iter().rfind(|(conditions, _)| *conditions <= learned.conditions() as f64).copied();
    Chart { title, x_label: "conditions", y_label: "score", dots, steps, chosen }.to_string()
}
