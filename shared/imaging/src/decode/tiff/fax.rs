//! Decompresses the fax codings of ITU-T T.4 and T.6, using the code tables of the `fax` crate.
//!
//! In this file a row is held as the list of columns at which its colour changes. Every row starts white.

use fax::{
    BitReader,
    maps::{Mode, black, mode, white},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coding {
    /// Each row is a list of run lengths, and starts on a byte boundary.
    Huffman,
    /// Each row is a list of run lengths, and follows an end-of-line code.
    Group3,
    /// Like `Group3`, but a bit after the end-of-line code says whether the row holds run lengths or its
    /// differences from the row above.
    Group3Mixed,
    /// Every row is coded as its differences from the row above.
    Group4,
}

/// Returns one bit for each pixel, which is set for black. There are fewer than `rows` rows if the data ends
/// early.
pub fn decode(stored: &[u8], coding: Coding, width: u32, rows: usize) -> Vec<u8> {
    // A table lookup reads a fixed number of bits, which can reach past the end of the last code. The padding
    // lets that lookup succeed.
    let padded = [stored, &[0; 4]].concat();
    let mut bits = fax::slice_reader(&padded);
    let row_bytes = width.div_ceil(8) as usize;
    let (mut packed, mut above) = (Vec::new(), Vec::new());
    for _ in 0..rows {
        let Some(row) = next_row(&mut bits, coding, &above, width) else { break };
        let start = packed.len();
        packed.resize(start + row_bytes, 0);
        for run in row.chunks(2) {
            for x in run[0]..run.get(1).copied().unwrap_or(width) {
                packed[start + x as usize / 8] |= 0x80 >> (x % 8);
            }
        }
        above = row;
    }
    packed
}

fn next_row(bits: &mut impl BitReader, coding: Coding, above: &[u32], width: u32) -> Option<Vec<u32>> {
    match coding {
        Coding::Huffman => {
            bits.consume(bits.bits_to_byte_boundary()).ok()?;
            read_row_of_runs(bits, width)
        }
        // Some writers end the page early and leave the rest white.
        Coding::Group4 if bits.peek(12) == Some(1) => Some(Vec::new()),
        Coding::Group4 => read_row_of_differences(bits, above, width),
        Coding::Group3 | Coding::Group3Mixed => {
            while bits.peek(12)? != 1 {
                bits.consume(1).ok()?;
            }
            bits.consume(12).ok()?;
            let is_run_lengths = coding == Coding::Group3 || take_bit(bits)?;
            // Noise on the telephone line can damage a single row. Fax machines then repeat the row above,
            // and so does this.
            let row = if is_run_lengths {
                read_row_of_runs(bits, width)
            } else {
                read_row_of_differences(bits, above, width)
            };
            Some(row.unwrap_or_else(|| above.to_vec()))
        }
    }
}

fn take_bit(bits: &mut impl BitReader) -> Option<bool> {
    let bit = bits.peek(1)?;
    bits.consume(1).ok().map(|()| bit == 1)
}

fn read_row_of_runs(bits: &mut impl BitReader, width: u32) -> Option<Vec<u32>> {
    let mut row = Vec::new();
    while row.last() != Some(&width) {
        let start = row.last().copied().unwrap_or(0);
        push_run(bits, &mut row, start, width)?;
    }
    Some(row)
}

fn read_row_of_differences(bits: &mut impl BitReader, above: &[u32], width: u32) -> Option<Vec<u32>> {
    let mut row = Vec::new();
    // The column that decoding has reached. `None` means that it is still before the first pixel.
    let mut position = None;
    while position != Some(width) {
        // Find the next change in the row above that is to the same colour as this row's next change, and the
        // change after it. T.4 calls them b1 and b2.
        let passed = above.partition_point(|&x| Some(x) <= position);
        let next = passed + (passed + row.len()) % 2;
        let [first, second] = [next, next + 1].map(|index| above.get(index).copied().unwrap_or(width));
        let start = position.unwrap_or(0);
        position = Some(match mode::decode(bits)? {
            Mode::Pass => second,
            Mode::Vertical(shift) => {
                push_change(&mut row, first.checked_add_signed(shift.into())?.max(start), width)?
            }
            Mode::Horizontal => {
                let middle = push_run(bits, &mut row, start, width)?;
                push_run(bits, &mut row, middle, width)?
            }
            Mode::Extension | Mode::EOF => return None,
        });
    }
    Some(row)
}

/// Reads one run, adds the column where it ends to `row`, and returns that column. The length of a run is the
/// sum of any number of codes for 64 pixels or more, and one last code for fewer.
fn push_run(bits: &mut impl BitReader, row: &mut Vec<u32>, mut end: u32, width: u32) -> Option<u32> {
    loop {
        let length = if row.len().is_multiple_of(2) { white::decode(bits) } else { black::decode(bits) }?;
        end = end.checked_add(length.into())?;
        if length < 64 {
            return push_change(row, end, width);
        }
    }
}

/// `None` once the row has more changes than its width allows. A damaged file could otherwise make it grow
/// without limit, by runs of length zero.
fn push_change(row: &mut Vec<u32>, column: u32, width: u32) -> Option<u32> {
    row.push(column.min(width));
    (row.len() <= 2 * width as usize + 2).then_some(column.min(width))
}
