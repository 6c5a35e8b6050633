//! A fingerprint of how a picture looks, which changes little when it is resized, recompressed or brightened.

use serde::{Deserialize, Serialize};

const BYTES: usize = PerceptualHash::BITS / 8;
const KEYS: usize = 12;
/// With this many, a probe meets about 250 unrelated pictures in a million.
const BITS_IN_KEY: usize = 20;

/// The bits that change least come first, starting at the top of the first byte.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct PerceptualHash(Box<[u8; BYTES]>);

impl PerceptualHash {
    pub const BITS: usize = 1024;
    /// Two pictures are the same if their distance is at most this. Unrelated photos are about 512 apart, but screens of
    /// one app can be far closer, and a false match blocks an innocent picture.
    pub const MAX_DISTANCE: u32 = 80;
    /// How many of the first bits the keys are made from.
    pub const INDEXED_BITS: usize = KEYS * BITS_IN_KEY;

    /// `None` unless `bytes` holds exactly [`Self::BITS`] bits.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Some(Self(Box::new(bytes.try_into().ok()?)))
    }

    pub fn to_hex(&self) -> String {
        hex::encode(*self.0)
    }

    /// The number of bits that differ.
    pub fn distance(&self, other: &Self) -> u32 {
        self.0.iter().zip(other.0.iter()).map(|(a, b)| (a ^ b).count_ones()).sum()
    }

    /// The keys to store a picture under. Each is a chunk of the indexed bits, below the chunk's number.
    ///
    /// The bits are dealt out in turn, so that every chunk is as stable as the others, and holds few neighbouring
    /// frequencies, whose signs are related.
    pub fn index_keys(&self) -> Vec<i32> {
        let bit = |place: usize| i32::from((self.0[place / 8] >> (7 - place % 8)) & 1);
        let key = |nth| {
            (nth..Self::INDEXED_BITS).step_by(KEYS).fold(nth as i32, |key, place| key << 1 | bit(place))
        };
        (0..KEYS).map(key).collect()
    }

    /// The keys to look under: the index keys, and each with one bit flipped. They are sure to find a hash that differs
    /// in fewer than 24 of the indexed bits, and likely to find one that differs in a few more.
    pub fn probe_keys(&self) -> Vec<i32> {
        let with_neighbours = |key: i32| (0..BITS_IN_KEY).map(move |bit| key ^ (1 << bit)).chain([key]);
        self.index_keys().into_iter().flat_map(with_neighbours).collect()
    }
}

impl From<PerceptualHash> for String {
    fn from(hash: PerceptualHash) -> Self {
        hash.to_hex()
    }
}

impl TryFrom<String> for PerceptualHash {
    type Error = &'static str;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        (hex::decode(hex).ok())
            .and_then(|bytes| Self::from_bytes(&bytes))
            .ok_or("a perceptual hash is 256 hex digits")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fastrand::Rng;
    use serde_json::{from_value, json};

    use super::*;

    fn random(rng: &mut Rng) -> PerceptualHash {
        PerceptualHash(Box::new([(); BYTES].map(|()| rng.u8(..))))
    }

    fn flipped(hash: &PerceptualHash, places: impl IntoIterator<Item = usize>) -> PerceptualHash {
        let mut hash = hash.clone();
        places.into_iter().for_each(|place| hash.0[place / 8] ^= 0x80 >> (place % 8));
        hash
    }

    fn finds(probe: &PerceptualHash, stored: &PerceptualHash) -> bool {
        let keys = stored.index_keys();
        probe.probe_keys().iter().any(|key| keys.contains(key))
    }

    #[test]
    fn a_hash_is_one_hex_string() {
        let hash = random(&mut Rng::with_seed(1));
        let hex = hash.to_hex();

        assert_eq!(json!(hash), json!(hex));
        assert_eq!(from_value::<PerceptualHash>(json!(hex)).unwrap(), hash);
        for wrong in ["", &hex[1..], &hex[2..], &format!("{hex}00"), &"é".repeat(BYTES)] {
            assert!(from_value::<PerceptualHash>(json!(wrong)).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_probe_finds_every_hash_that_has_a_chunk_with_at_most_one_other_bit() {
        let mut rng = Rng::with_seed(2);
        for _ in 0..500 {
            let (hash, count) = (random(&mut rng), rng.usize(..2 * KEYS));
            let indexed = rng.choose_multiple(0..PerceptualHash::INDEXED_BITS, count);
            let others = rng.choose_multiple(PerceptualHash::INDEXED_BITS..PerceptualHash::BITS, 50);
            let near = flipped(&hash, indexed.into_iter().chain(others));

            assert_eq!(hash.distance(&near), count as u32 + 50);
            assert!(finds(&hash, &near) && finds(&near, &hash));
            assert!(!finds(&hash, &flipped(&hash, 0..2 * KEYS)));
        }
    }

    #[test]
    fn equal_chunks_in_different_places_are_different_keys() {
        for byte in [0, 0xff] {
            let keys = BTreeSet::from_iter(PerceptualHash::from_bytes(&[byte; BYTES]).unwrap().probe_keys());

            assert_eq!(keys.len(), KEYS * (BITS_IN_KEY + 1));
            assert!(keys.iter().all(|key| *key >= 0));
        }
    }
}
