//! Builds the Huffman code that takes the fewest bits for a scan, within JPEG's rules (ITU-T T.81, K.2).

use std::{cmp::Reverse, collections::BinaryHeap};

const MAX_LENGTH: usize = 16;

pub struct Code {
    /// How many words there are of each length, from 1 bit.
    words_of_length: [u8; MAX_LENGTH],
    /// From the shortest word to the longest.
    symbols: Vec<u8>,
    words: [(u16, u8); 256],
}

impl Code {
    pub fn for_counts(counts: &[u32; 256]) -> Self {
        let mut symbols: Vec<u8> = (0..=u8::MAX).filter(|&symbol| counts[usize::from(symbol)] > 0).collect();
        symbols.sort_by_key(|&symbol| Reverse(counts[usize::from(symbol)]));
        // No word may consist of ones alone. An extra symbol that never occurs takes that word, which is the last.
        let weights = symbols.iter().map(|&symbol| counts[usize::from(symbol)].into()).chain([0]);
        let mut words_of_length = count_lengths(weights);
        limit_lengths(&mut words_of_length);
        if let Some(longest) = words_of_length.iter_mut().rfind(|count| **count > 0) {
            *longest -= 1;
        }

        let (mut words, mut next_word, mut in_order) = ([(0, 0); 256], 0_u32, symbols.iter());
        for (length, &count) in (1..).zip(&words_of_length[1..=MAX_LENGTH]) {
            for &symbol in in_order.by_ref().take(count) {
                words[usize::from(symbol)] = (next_word as u16, length);
                next_word += 1;
            }
            next_word <<= 1;
        }
        Self {
            words_of_length: std::array::from_fn(|index| words_of_length[index + 1] as u8),
            symbols,
            words,
        }
    }

    /// The symbol's bits, and how many there are.
    pub fn word(&self, symbol: u8) -> (u16, u8) {
        self.words[usize::from(symbol)]
    }

    /// The code as the file defines it.
    pub fn table(&self) -> Vec<u8> {
        [&self.words_of_length[..], &self.symbols].concat()
    }
}

/// Huffman's method: joins the two lightest trees until one is left. Returns how many leaves it has at each depth.
fn count_lengths(weights: impl Iterator<Item = u64>) -> [usize; 258] {
    let mut trees: BinaryHeap<_> = weights.map(|weight| Reverse((weight, vec![0]))).collect();
    let mut counts = [0; 258];
    while let Some(Reverse((weight, depths))) = trees.pop() {
        match trees.pop() {
            Some(Reverse((other_weight, other_depths))) => {
                let depths = depths.iter().chain(&other_depths).map(|depth: &usize| depth + 1).collect();
                trees.push(Reverse((weight + other_weight, depths)));
            }
            None => depths.into_iter().for_each(|depth| counts[depth] += 1),
        }
    }
    counts
}

/// Takes two of the longest words at a time. One moves up to their parent's place, and the other becomes the sibling of
/// a shorter word, which grows by a bit.
fn limit_lengths(counts: &mut [usize; 258]) {
    for length in (MAX_LENGTH + 1..counts.len()).rev() {
        while counts[length] > 0
            && let Some(shorter) = (1..length - 1).rfind(|&shorter| counts[shorter] > 0)
        {
            counts[length] -= 2;
            counts[length - 1] += 1;
            counts[shorter] -= 1;
            counts[shorter + 1] += 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_symbol_gets_a_valid_word_however_uneven_the_counts() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (used, spread) = (random.usize(1..=176), random.u32(1..32));
            let mut counts = [0; 256];
            counts[..used].fill_with(|| 1 << random.u32(..spread));
            random.shuffle(&mut counts);

            let code = Code::for_counts(&counts);

            let words = (0..=u8::MAX)
                .filter(|&symbol| counts[usize::from(symbol)] > 0)
                .map(|symbol| code.word(symbol));
            let mut words: Vec<_> =
                words.map(|(word, length)| format!("{word:00$b}", length.into())).collect();
            words.sort();
            assert!(words.iter().all(|word| word.len() <= MAX_LENGTH && word.contains('0')), "{words:?}");
            assert!(words.windows(2).all(|pair| !pair[1].starts_with(&pair[0])), "{words:?}");
        }
    }
}
