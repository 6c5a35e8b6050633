//! A lock for every key, in a fixed amount of memory. Two keys may share one, which only makes one of them wait.

use std::hash::{BuildHasher, Hash, RandomState};

use tokio::sync::RwLock;

const STRIPES: usize = 4096;

pub struct StripedLocks {
    stripes: Vec<RwLock<()>>,
    hasher: RandomState,
}

impl StripedLocks {
    pub fn new() -> Self {
        Self { stripes: (0..STRIPES).map(|_| RwLock::default()).collect(), hasher: RandomState::new() }
    }

    pub fn of(&self, key: impl Hash) -> &RwLock<()> {
        &self.stripes[self.hasher.hash_one(key) as usize % STRIPES]
    }
}
