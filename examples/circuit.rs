//! Diagnosis: which faults in an adder would explain its wrong output?

use optacc::{Fact, Query, Value};

fn main() -> optacc::Result<()> {
    let adder = optacc::include_theory!("examples/circuit.thy");
    let inputs = [("A", 1), ("B", 0), ("CarryIn", 1)]
        .map(|(wire, bit)| Fact::new("Wire", [Value::from(wire), bit.into()]));

    let expected = adder.ask(Query::new("Wire(Xor2, ?sum) & Wire(Or1, ?carry)").given(&inputs))?;
    println!(
        "1 + 0 + 1 should give {expected}, but the adder shows a sum of 1 and a carry of 0.\n"
    );

    let observed = Query::new("Wire(Xor2, 1) & Wire(Or1, 0)").given(&inputs);
    let mut diagnoses: Vec<Vec<String>> = Vec::new();
    for (_, assumptions) in adder.abduce(observed)?.explanations {
        let faults =
            assumptions.into_iter().filter(|assumption| assumption.hypothesis == "StuckAt");
        diagnoses.push(faults.map(|fault| fault.instance).collect());
    }
    diagnoses.sort_by_key(Vec::len);
    println!("The smallest sets of faults that would explain it:");
    for (index, faults) in diagnoses.iter().enumerate() {
        if !diagnoses[..index]
            .iter()
            .any(|smaller| smaller.iter().all(|fault| faults.contains(fault)))
        {
            println!("  {}", faults.join(" and "));
        }
    }
    Ok(())
}
