//! The generated rules as a first-hit decision table of `zen-engine`.

use anyhow::{Result, anyhow, ensure};
use serde_json::{Map, Value as Json, json};
use zen_engine::model::GraphContent;
use zen_engine::{Decision, Variable};

use crate::generated::{self, Income};
use crate::rulebook::{self, CensusRule};
use crate::timing::time_per_item;

/// The nanoseconds per input. Compiling the table and converting the inputs are not timed.
pub fn time_per_input(
    rule_count: usize,
    inputs: &[Json],
    expected: &[Option<Income>],
) -> Result<f64> {
    let build_rule = |index| {
        let CensusRule { text, lower_bound, upper_bound, income } = rulebook::generate_rule(index);
        let mut cells =
            Map::from_iter(generated::list_headers().into_iter().map(|name| (name, json!(""))));
        cells.extend([
            ("_id".to_owned(), json!(format!("r{index}"))),
            (format!("text{}", text.0), json!(format!("{:?}", text.1))),
            (format!("number{}", lower_bound.0), json!(format!(">= {}", lower_bound.1))),
            (format!("number{}", upper_bound.0), json!(format!("< {}", upper_bound.1))),
            ("income".to_owned(), json!(format!("{income:?}"))),
        ]);
        cells
    };
    let build_column = |name: &str| json!({ "id": name, "name": name, "field": name });
    let table = json!({
        "hitPolicy": "first",
        "inputs": Vec::from_iter(generated::list_headers().iter().map(|name| build_column(name))),
        "outputs": [build_column("income")],
        "rules": Vec::from_iter((0..rule_count).map(build_rule)),
    });
    let graph: GraphContent = serde_json::from_value(json!({
        "nodes": [
            { "id": "in", "name": "in", "type": "inputNode" },
            { "id": "table", "name": "table", "type": "decisionTableNode", "content": table },
            { "id": "out", "name": "out", "type": "outputNode" },
        ],
        "edges": [{ "id": "a", "sourceId": "in", "targetId": "table" }, { "id": "b", "sourceId": "table", "targetId": "out" }],
    }))?;
    let mut decision = Decision::from(graph);
    decision.compile();
    let evaluate = |input: &Variable| pollster::block_on(decision.evaluate(input.clone()));
    let inputs = Vec::from_iter(inputs.iter().cloned().map(Variable::from));
    for (input, expected) in inputs.iter().zip(expected) {
        let result = evaluate(input).map_err(|error| anyhow!("{error}"))?.result.to_value();
        ensure!(
            result["income"] == json!(expected),
            "`zen-engine` gives {result} for {expected:?}"
        );
    }
    time_per_item(&inputs, |input| Ok(evaluate(input).is_ok()))
}
