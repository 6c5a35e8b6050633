//! Reads the bits of a JPEG's scan.

/// Enough for the longest unit, which is ten blocks at 31 bits a coefficient, and for the bytes that [`Bits`] loads ahead.
const UNIT_BYTES: usize = 4096;
const WINDOW_BYTES: usize = 1 << 15;

/// A scan, with its next stretch ready to be read. In the file, each byte of `FF` is followed by a zero. Those are taken out
/// beforehand, so that the loop that reads the bits need not look for them.
pub struct ScanData<'a> {
    rest: &'a [u8],
    /// Its last eight bytes are there only so that any load is within bounds.
    window: Box<[u8; WINDOW_BYTES + 8]>,
    length: usize,
    /// In bits.
    position: usize,
}

impl<'a> ScanData<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        Self { rest: data, window: Box::new([0; _]), length: 0, position: 0 }
    }

    /// Lets `read` read one unit. `None` if that fails, or reads past the data.
    #[inline(always)]
    pub fn read_unit(&mut self, read: impl FnOnce(&mut Bits) -> Option<()>) -> Option<()> {
        if self.length - self.position / 8 < UNIT_BYTES {
            self.top_up();
        }
        let mut bits = Bits { window: &self.window, next_byte: self.position / 8, bits: 0, count: 0 };
        bits.refill();
        bits.skip(self.position as u32 % 8);
        read(&mut bits)?;
        self.position = 8 * bits.next_byte - bits.count as usize;
        (self.position <= 8 * self.length).then_some(())
    }

    /// Passes the restart marker with this number. `None` if anything else comes next.
    pub fn restart(&mut self, number: usize) -> Option<()> {
        self.rest = self.rest.strip_prefix(&[0xFF, 0xD0 + (number % 8) as u8])?;
        let is_used_up = self.position.div_ceil(8) == self.length;
        (self.length, self.position) = (0, 0);
        is_used_up.then_some(())
    }

    /// Fills the window, or stops at a marker.
    fn top_up(&mut self) {
        while let [0xFF, 0, ..] | [..=0xFE, ..] = self.rest {
            if self.position >= 8 {
                self.window.copy_within(self.position / 8..self.length, 0);
                (self.length, self.position) = (self.length - self.position / 8, self.position % 8);
            }
            let stretch = &self.rest[..self.rest.len().min(WINDOW_BYTES - self.length)];
            let (kept, passed) = match memchr::memchr(0xFF, stretch) {
                Some(at) if self.rest.get(at + 1) == Some(&0) => (at + 1, at + 2),
                Some(at) => (at, at),
                None if stretch.is_empty() => return,
                None => (stretch.len(), stretch.len()),
            };
            self.window[self.length..][..kept].copy_from_slice(&stretch[..kept]);
            (self.length, self.rest) = (self.length + kept, &self.rest[passed..]);
        }
    }
}

/// Past the end of the data it gives stale bits, which [`ScanData::read_unit`] notices afterwards.
pub struct Bits<'a> {
    window: &'a [u8; WINDOW_BYTES + 8],
    next_byte: usize,
    /// The next bits, from the highest down.
    bits: u64,
    count: u32,
}

impl Bits<'_> {
    /// The next bits, of which at least the highest 25 are real. After [`Self::refill`], 56 are.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        self.bits
    }

    /// Call it before each [`Self::skip`]. It is quickest between a table's lookup and the use of its entry.
    #[inline(always)]
    pub fn refill(&mut self) {
        let bytes = self.window[self.next_byte % WINDOW_BYTES..].first_chunk().copied().unwrap_or_default();
        self.bits |= u64::from_be_bytes(bytes) >> self.count;
        self.next_byte += (63 - self.count as usize) / 8;
        self.count |= 56;
    }

    /// Passes at most 31 bits.
    #[inline(always)]
    pub fn skip(&mut self, count: u32) {
        self.bits <<= count;
        self.count -= count;
    }
}
