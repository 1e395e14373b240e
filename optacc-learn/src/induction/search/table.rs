//! The integer-encoded training rows, and the tests that a rule can apply to them.

use fixedbitset::FixedBitSet;
use optacc_core::view::sort_by;
use smallvec::SmallVec;

use crate::sorting::sort_and_dedup;

/// A set of rows.
pub type RowSet = FixedBitSet;
/// The 1-based index of a value among the values of its column.
pub type Code = u32;
/// The code of a cell that has no value.
pub const MISSING: Code = 0;
/// The number of rows in one machine word of a `RowSet`.
pub const BLOCK_SIZE: usize = usize::BITS as usize;

/// A numeric column has sqrt(row count) bins, clamped to these bounds.
const MIN_BINS: usize = 32;
const MAX_BINS: usize = 255;

/// The encoded cells of one column.
pub enum EncodedCells {
    /// Numbers or dates. A greater value has a greater code.
    Ordered(Vec<Code>),
    /// Texts. Codes up to the second field are frequent enough to appear in a rule. The next code covers all others.
    Categorical(Vec<Code>, Code),
    /// The rows whose text contains one particular word.
    Word(RowSet),
}

/// A predicate on a cell. Only `Missing` holds for a cell that has no value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CellTest {
    Missing,
    /// The cell has a value or, in a `Word` column, contains the word.
    Present,
    /// An inclusive range of codes.
    Range(Code, Code),
    OneOf(SmallVec<[Code; 4]>),
    NoneOf(SmallVec<[Code; 4]>),
}

impl CellTest {
    #[inline]
    fn matches_code(&self, code: Code) -> bool {
        match self {
            Self::Missing => code == MISSING,
            Self::Present => code != MISSING,
            Self::Range(min, max) => code.wrapping_sub(*min) <= max - min,
            Self::OneOf(codes) => codes.contains(&code),
            Self::NoneOf(codes) => code != MISSING && !codes.contains(&code),
        }
    }
}

pub struct BinnedColumn {
    pub cells: EncodedCells,
    /// Whether it holds an upstream decision instead of an input.
    pub is_decided: bool,
    pub max_code: Code,
    /// The lowest code of each bin. The first bin is for missing values.
    pub bin_starts: Vec<Code>,
    /// The index of the column's first bin in a histogram.
    pub first_bin: usize,
    /// The bin with the most rows. Its gain is derived from the total instead of being accumulated by row.
    pub modal_bin: usize,
    /// The description length in bits of the choice of this column.
    pub column_bits: f64,
    /// The description length in bits of one of its values.
    pub value_bits: f64,
}

impl BinnedColumn {
    #[inline]
    pub fn code(&self, row: usize) -> Code {
        match &self.cells {
            EncodedCells::Ordered(codes) | EncodedCells::Categorical(codes, _) => codes[row],
            EncodedCells::Word(rows) => rows.contains(row).into(),
        }
    }

    #[inline]
    pub fn matches_row(&self, test: &CellTest, row: usize) -> bool {
        test.matches_code(self.code(row))
    }

    /// Returns the rows that pass `test`.
    pub fn select_rows(&self, test: &CellTest) -> RowSet {
        fn filter_codes(codes: &[Code], predicate: impl Fn(Code) -> bool) -> RowSet {
            let to_mask = |codes: &[Code]| {
                codes.iter().rev().fold(0, |mask, &code| mask << 1 | usize::from(predicate(code)))
            };
            RowSet::with_capacity_and_blocks(codes.len(), codes.chunks(BLOCK_SIZE).map(to_mask))
        }
        match (&self.cells, test) {
            (EncodedCells::Word(rows), _) => rows.clone(),
            (EncodedCells::Ordered(codes), _) => {
                filter_codes(codes, |code| test.matches_code(code))
            }
            (EncodedCells::Categorical(codes, _), _) => {
                let is_match_by_code =
                    Vec::from_iter((0..=self.max_code).map(|code| test.matches_code(code)));
                filter_codes(codes, |code| is_match_by_code[code as usize])
            }
        }
    }

    /// The number of conditions that `test` is written as. A set counts once for each value.
    pub fn count_conditions(&self, test: &CellTest) -> usize {
        match test {
            CellTest::Range(min, max) if *min > 1 && min < max && *max < self.max_code => 2,
            CellTest::OneOf(codes) | CellTest::NoneOf(codes) => codes.len(),
            _ => 1,
        }
    }

    /// The description length of `test`, in bits.
    pub fn description_bits(&self, test: &CellTest) -> f64 {
        let value_count = match test {
            CellTest::Range(min, max) if *min > 1 && *max < self.max_code => 2,
            _ => self.count_conditions(test),
        };
        self.column_bits + value_count as f64 * self.value_bits
    }
}

pub struct BinnedTable {
    pub columns: Vec<BinnedColumn>,
    /// The total over all columns.
    pub bin_count: usize,
    /// The bin indices of each row, concatenated. The modal bin of each column is omitted.
    bins: Vec<u32>,
    /// The offset of each row in `bins`, followed by the length of `bins`.
    row_offsets: Vec<usize>,
}

impl BinnedTable {
    /// `labels` has the label index of each row. Columns for which `is_decided` holds get no presence tests.
    pub fn new(
        cells: Vec<EncodedCells>,
        labels: &[usize],
        is_decided: impl Fn(usize) -> bool,
    ) -> Self {
        let row_count = labels.len();
        let word_count =
            cells.iter().filter(|cells| matches!(cells, EncodedCells::Word(_))).count();
        // All `Word` columns count as one column, with the word as its value.
        let choice_count = (cells.len() - word_count + usize::from(word_count > 0)) as f64;
        let (mut columns, mut bin_count) = (Vec::new(), 0);
        let (mut row_offsets, mut bin_maps) = (vec![0; row_count + 1], Vec::new());
        for cells in cells {
            let counts = count_codes(&cells);
            let bin_starts = match cells {
                EncodedCells::Ordered(ref codes) => {
                    let mut bin_starts =
                        compute_quantiles(&counts, row_count.isqrt().clamp(MIN_BINS, MAX_BINS));
                    bin_starts.extend(find_run_boundaries(codes, labels, &counts));
                    sort_and_dedup(bin_starts)
                }
                _ => (0..counts.len() as Code).collect(),
            };
            let find_bin = |code| bin_starts.partition_point(|&start| start <= code) - 1;
            let bin_by_code = Vec::from_iter((0..counts.len() as Code).map(find_bin));
            let mut bin_sizes = vec![0; bin_starts.len()];
            bin_by_code.iter().zip(&counts).for_each(|(&bin, count)| bin_sizes[bin] += count);
            let value_count =
                if let EncodedCells::Word(_) = cells { word_count } else { bin_starts.len() - 1 };
            let column = BinnedColumn {
                modal_bin: (0..bin_sizes.len()).max_by_key(|&bin| bin_sizes[bin]).unwrap_or(0),
                column_bits: choice_count.log2(),
                value_bits: 1.0 + (value_count.max(1) as f64).log2(),
                max_code: counts.len() as Code - 1,
                first_bin: bin_count,
                is_decided: is_decided(columns.len()),
                bin_starts,
                cells,
            };
            bin_count += column.bin_starts.len();
            for_each_bin(&column, &bin_by_code, |row, _| row_offsets[row + 1] += 1);
            bin_maps.push(bin_by_code);
            columns.push(column);
        }

        (0..row_count).for_each(|row| row_offsets[row + 1] += row_offsets[row]);
        let (mut bins, mut next_offsets) = (vec![0; row_offsets[row_count]], row_offsets.clone());
        for (column, bin_by_code) in columns.iter().zip(&bin_maps) {
            for_each_bin(column, bin_by_code, |row, bin| {
                bins[next_offsets[row]] = (column.first_bin + bin) as u32;
                next_offsets[row] += 1;
            });
        }
        Self { columns, bin_count, bins, row_offsets }
    }

    #[inline]
    pub fn row_bins(&self, row: usize) -> &[u32] {
        &self.bins[self.row_offsets[row]..self.row_offsets[row + 1]]
    }

    /// The mean number of work units needed to add one row to a histogram.
    pub fn row_work(&self) -> usize {
        4 + self.bins.len() / self.row_offsets.len()
    }
}

/// The number of rows with each code.
fn count_codes(cells: &EncodedCells) -> Vec<usize> {
    match cells {
        EncodedCells::Word(rows) => vec![rows.count_zeroes(..), rows.count_ones(..)],
        EncodedCells::Ordered(codes) | EncodedCells::Categorical(codes, _) => {
            let mut counts =
                vec![0; codes.iter().max().map_or(1, |&max_code| max_code as usize + 1)];
            codes.iter().for_each(|&code| counts[code as usize] += 1);
            counts
        }
    }
}

/// Returns the lowest code of each bin. Each bin takes an equal share of the remaining rows, so that one frequent value
/// does not consume several bins.
fn compute_quantiles(counts: &[usize], max_bins: usize) -> Vec<Code> {
    let (mut starts, mut remaining_rows, mut bin_capacity) =
        (vec![MISSING], counts[1..].iter().sum::<usize>(), 0);
    for (code, &count) in counts.iter().enumerate().skip(1) {
        let unused_bins = max_bins + 1 - starts.len();
        if unused_bins > 0
            && (bin_capacity == 0
                || count >= 2 * bin_capacity
                || counts.len() - code <= unused_bins)
        {
            bin_capacity = remaining_rows.div_ceil(unused_bins);
            starts.push(code as Code);
        }
        (remaining_rows, bin_capacity) =
            (remaining_rows - count, bin_capacity.saturating_sub(count));
    }
    starts
}

/// Returns the boundary codes of the most significant single-label runs. Quantiles alone would miss a rare label
/// with a narrow range.
fn find_run_boundaries(codes: &[Code], labels: &[usize], counts: &[usize]) -> Vec<Code> {
    let mut label_counts = vec![0; labels.iter().max().map_or(0, |max_label| max_label + 1)];
    // By code: the label of its rows, if they all have the same one.
    let mut common_labels = vec![None::<Option<usize>>; counts.len()];
    for (&code, &label) in codes.iter().zip(labels) {
        label_counts[label] += 1;
        let common_label = common_labels[code as usize].get_or_insert(Some(label));
        *common_label = common_label.filter(|&previous_label| previous_label == label);
    }
    let (mut runs, mut start) = (Vec::new(), 1);
    for run in common_labels[1..].chunk_by(|a, b| a == b) {
        let (end, row_count) = (start + run.len(), codes.len() as f64);
        let length = counts[start..end].iter().sum::<usize>() as f64;
        // The surprisal, in bits, of such a run occurring anywhere in the column by chance.
        let surprisal = run[0].flatten().map_or(0.0, |label| {
            (length - 1.0) * (row_count / f64::from(label_counts[label])).log2() - row_count.log2()
        });
        runs.extend((surprisal > 4.0).then_some((surprisal, [start, end])));
        start = end;
    }
    sort_by(&mut runs, |a, b| b.0.total_cmp(&a.0));
    let mut boundaries = Vec::new();
    for &(_, [start, end]) in runs.iter().take(MAX_BINS / 2) {
        boundaries.push(start as Code);
        if end < counts.len() {
            boundaries.push(end as Code);
        }
    }
    boundaries
}

/// Calls `visit` with each row that is not in the column's modal bin, and its bin.
fn for_each_bin(column: &BinnedColumn, bin_by_code: &[usize], mut visit: impl FnMut(usize, usize)) {
    match &column.cells {
        EncodedCells::Word(rows) if column.modal_bin == 0 => {
            rows.ones().for_each(|row| visit(row, 1))
        }
        EncodedCells::Word(rows) => rows.zeroes().for_each(|row| visit(row, 0)),
        EncodedCells::Ordered(codes) | EncodedCells::Categorical(codes, _) => {
            let bins = codes.iter().map(|&code| bin_by_code[code as usize]).enumerate();
            bins.filter(|&(_, bin)| bin != column.modal_bin).for_each(|(row, bin)| visit(row, bin));
        }
    }
}
