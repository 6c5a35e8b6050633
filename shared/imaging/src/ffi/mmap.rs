//! Maps the input file into memory, so that even a file of 500 MB is not copied and does not count towards
//! the memory limit.

use std::io;

use memmap2::Mmap;

/// Maps standard input, which must be a regular file.
pub fn standard_input() -> io::Result<Mmap> {
    // SAFETY: the mapping has the file's own length, and stays valid as long as nobody changes the file. A
    // worker passes a complete file that has no name, so nobody else can open it. If a user truncates a file
    // while `imgpress compress` reads it, only this child process crashes.
    unsafe { Mmap::map(&io::stdin()) }
}
