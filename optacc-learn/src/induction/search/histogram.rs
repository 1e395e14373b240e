//! A histogram of a rule's gain by bin, and the search for the test that retains the most gain.

use super::table::{BinnedColumn, BinnedTable, CellTest, Code, EncodedCells};

#[derive(Clone)]
pub struct Histogram {
    /// The gain in each bin of each column. Modal bins are 0 outside `find_best_test`.
    bins: Vec<f64>,
    /// The gain on all the rows.
    pub total: f64,
}

/// A test, with the gain that it retains minus the cost of its description.
pub struct ScoredTest {
    pub column: usize,
    pub test: CellTest,
    pub net_gain: f64,
}

impl Histogram {
    pub fn new(table: &BinnedTable) -> Self {
        Self { bins: vec![0.0; table.bin_count], total: 0.0 }
    }

    #[inline]
    pub fn add_row(&mut self, table: &BinnedTable, row: usize, gain: f64) {
        self.total += gain;
        table.row_bins(row).iter().for_each(|&bin| self.bins[bin as usize] += gain);
    }

    pub fn add_histogram(&mut self, other: &Self) {
        self.total += other.total;
        self.bins
            .iter_mut()
            .zip(&other.bins)
            .for_each(|(bin_gain, other_gain)| *bin_gain += other_gain);
    }

    /// Returns the best test on a column that `is_eligible`, if its net gain exceeds `min_gain`. `price` is the cost
    /// of one bit of description.
    pub fn find_best_test(
        &mut self,
        table: &BinnedTable,
        price: f64,
        min_gain: f64,
        mut is_eligible: impl FnMut(usize) -> bool,
    ) -> Option<ScoredTest> {
        let mut best: Option<ScoredTest> = None;
        for (column_index, column) in
            table.columns.iter().enumerate().filter(|&(column_index, _)| is_eligible(column_index))
        {
            let gains = &mut self.bins[column.first_bin..][..column.bin_starts.len()];
            gains[column.modal_bin] = self.total - gains.iter().sum::<f64>();
            // Keeps the test if it is the best so far. `value_count` is the number of values that it mentions.
            let mut submit = |gain: f64, value_count: usize, build_test: &dyn Fn() -> CellTest| {
                let net_gain =
                    gain - price * (column.column_bits + value_count as f64 * column.value_bits);
                if net_gain > best.as_ref().map_or(min_gain, |best| best.net_gain) + 1e-9 {
                    best = Some(ScoredTest { column: column_index, test: build_test(), net_gain });
                }
            };
            match column.cells {
                EncodedCells::Ordered(_) => submit_ranges(column, gains, &mut submit),
                EncodedCells::Categorical(_, max_code) => {
                    submit_sets(gains, max_code, price * column.value_bits, &mut submit)
                }
                EncodedCells::Word(_) => submit(gains[1], 1, &|| CellTest::Present),
            }
            if !column.is_decided && !matches!(column.cells, EncodedCells::Word(_)) {
                submit(self.total - gains[0], 1, &|| CellTest::Present);
                submit(gains[0], 1, &|| CellTest::Missing);
            }
            gains[column.modal_bin] = 0.0;
        }
        best
    }
}

/// Submits the best upper bound, the best lower bound and the best two-sided range.
fn submit_ranges(
    column: &BinnedColumn,
    gains: &[f64],
    submit: &mut impl FnMut(f64, usize, &dyn Fn() -> CellTest),
) {
    // Each is a prefix sum of `gains`, and the last bin in that prefix.
    let (mut min_prefix, mut max_prefix) = ((f64::INFINITY, 0), (f64::NEG_INFINITY, 0));
    let (mut sum, mut best_range) = (0.0, (f64::NEG_INFINITY, 0, 0));
    let last_bin = gains.len() - 1;
    for (bin, gain) in gains[..last_bin].iter().enumerate().skip(1) {
        sum += gain;
        if sum - min_prefix.0 > best_range.0 {
            best_range = (sum - min_prefix.0, min_prefix.1 + 1, bin);
        }
        if sum < min_prefix.0 {
            min_prefix = (sum, bin);
        }
        if sum > max_prefix.0 {
            max_prefix = (sum, bin);
        }
    }
    let get_last_code = |bin: usize| {
        column.bin_starts.get(bin + 1).map_or(column.max_code, |next_start| next_start - 1)
    };
    let build_range = |first_bin: usize, last_bin: usize| {
        CellTest::Range(column.bin_starts[first_bin], get_last_code(last_bin))
    };
    submit(max_prefix.0, 1, &|| build_range(1, max_prefix.1));
    submit(sum + gains[last_bin] - min_prefix.0, 1, &|| build_range(min_prefix.1 + 1, last_bin));
    submit(best_range.0, 2, &|| build_range(best_range.1, best_range.2));
}

/// Submits the best set of values to include and the best to exclude. Each value in a set costs `price`.
fn submit_sets(
    gains: &[f64],
    max_code: Code,
    price: f64,
    submit: &mut impl FnMut(f64, usize, &dyn Fn() -> CellTest),
) {
    let present_gain: f64 = gains[1..].iter().sum();
    for sign in [1.0, -1.0] {
        let get_signed_gain = |code: &Code| sign * gains[*code as usize];
        let Some(best_code) =
            (1..=max_code).max_by(|a, b| get_signed_gain(a).total_cmp(&get_signed_gain(b)))
        else {
            return;
        };
        let iter_members =
            || (1..=max_code).filter(|code| *code == best_code || get_signed_gain(code) > price);
        let (sum, count) = iter_members()
            .fold((0.0, 0), |(sum, count), code| (sum + get_signed_gain(&code), count + 1));
        if sign > 0.0 {
            submit(sum, count, &|| CellTest::OneOf(iter_members().collect()));
        } else {
            submit(present_gain + sum, count, &|| CellTest::NoneOf(iter_members().collect()));
        }
    }
}
