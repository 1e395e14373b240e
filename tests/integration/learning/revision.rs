//! Revision of the conditions of rules.

use optacc::revise::{self, Context, Revision, Transformation};
use optacc::{Columns, Learner, Sample, Theory, Utility};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::fixtures::NIXON;

const LOANS: &str = "fact loan(x, a) & loan(x, b) => a = b;
    default earner: income(x, i) & i >= 50 & region(x, North) => loan(x, Grant);
    default other: loan(x, Refuse);";

/// Generates samples whose label is `Grant` if `is_granted(income, debt)`, and otherwise `Refuse`.
fn generate_loan_samples(
    theory: &Theory,
    mut is_granted: impl FnMut(i32, i32) -> bool,
) -> Vec<Sample> {
    let (columns, mut rng) = (
        Columns::new(theory, &["Income", "Debt", "Region", "Loan"], "Loan").unwrap(),
        Pcg64::seed_from_u64(1),
    );
    let mut generate_sample = || {
        let (income, debt) = (10 * rng.random_range(0..10), rng.random_range(0..5));
        let cells = [
            income.into(),
            debt.into(),
            ["North", "South"][rng.random_range(0..2)].into(),
            if is_granted(income, debt) { "Grant" } else { "Refuse" }.into(),
        ];
        let (query, answer) = columns.row(cells.map(Some).into()).unwrap();
        Sample::new(query, answer.unwrap())
    };
    (0..2000).map(|_| generate_sample()).collect()
}

#[test]
fn revise_edits_conditions_and_writes_loadable_source() {
    let mut theory = Theory::parse(LOANS).unwrap();
    let samples = generate_loan_samples(&theory, |income, debt| income >= 50 && debt < 3);
    let learned = Learner::new(&theory).revise(&samples, &revise::standard(&[]).unwrap()).unwrap();
    let held_out = learned.held_out.unwrap();
    assert!(held_out.before.accuracy < 0.85 && held_out.after.accuracy == 1.0, "{learned}");
    let loaded = Theory::parse(&format!("{LOANS}\n{learned}")).unwrap();
    learned.apply(&mut theory).unwrap();
    assert_eq!(theory.order(), loaded.order());
    assert_eq!(Learner::new(&loaded).evaluate(&samples).unwrap().unwrap().accuracy, 1.0);
}

#[test]
fn revise_ignores_noise_and_learns_to_abstain() {
    let (theory, mut rng) = (Theory::parse(LOANS).unwrap(), Pcg64::seed_from_u64(2));
    let samples = generate_loan_samples(&theory, |_, _| rng.random_bool(0.5));
    let revise_theory = |utility| {
        Learner::new(&theory)
            .utility(utility)
            .revise(&samples, &revise::standard(&[]).unwrap())
            .unwrap()
    };
    assert_eq!(revise_theory(Utility::default()).revisions, []);

    let samples = generate_loan_samples(&theory, |_, debt| debt == 4 && rng.random_bool(0.5));
    let learned = Learner::new(&theory)
        .utility(Utility::default().idk(0.8))
        .revise(&samples, &revise::standard(&[]).unwrap())
        .unwrap();
    assert!(
        learned.held_out.unwrap().after.accuracy > 0.95
            && learned.held_out.unwrap().after.answered < 0.85,
        "{learned}"
    );
}

#[test]
fn revise_tries_candidates_restorations_and_custom_transformations() {
    struct Abstain;
    impl Transformation for Abstain {
        fn propose(&self, context: &Context) -> Vec<Revision> {
            vec![
                context.rules().iter().fold(Revision::new("say nothing"), |revision, rule| {
                    revision.dropping(&rule.name)
                }),
            ]
        }
    }
    let repeat_samples =
        |samples: [Sample; 2]| samples.iter().cycle().take(60).cloned().collect::<Vec<_>>();
    let samples = repeat_samples([
        Sample::new("Pacifist(Nixon)", true),
        Sample::new("Pacifist(Penn)", false),
    ]);
    let revise_theory =
        |text: &str, samples: &[Sample], transformations: &[Box<dyn Transformation>]| {
            let mut learner = Learner::new(&Theory::parse(text).unwrap())
                .holdout(0.0)
                .utility(Utility::default().idk(0.9));
            learner.revise(samples, transformations).unwrap()
        };
    let specialized = revise_theory(
        &format!("{NIXON} fact Famous(Nixon);"),
        &samples,
        &revise::standard(&["Famous(?who)"]).unwrap(),
    );
    assert_eq!(specialized.revisions[0].added[0].1, "Quaker(x) & Famous(x) => Pacifist(x)");
    assert_eq!(revise_theory(NIXON, &samples, &[Box::new(Abstain)]).disabled, ["dove", "hawk"]);
    let samples = repeat_samples([
        Sample::new("Pacifist(Nixon)", false),
        Sample::new("Pacifist(Penn)", true),
    ]);
    assert_eq!(
        revise_theory(
            &format!("{NIXON} disable hawk;"),
            &samples,
            &[Box::new(revise::DropOrRestore)]
        )
        .order,
        ["hawk_1", "dove"]
    );
}
