//! Splits a CSV file into records, one at a time, each with the line that it starts on.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Result, bail};
use csv_core::ReadFieldResult;
use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_RECORD_BYTES: usize = 1 << 20;

pub struct Record {
    pub line: u64,
    /// They stay bytes, since a title above the header need not be UTF-8.
    pub cells: Vec<Vec<u8>>,
}

pub struct Records {
    text: BufReader<Box<dyn Read>>,
    parser: csv_core::Reader,
    line: u64,
    last_byte: u8,
}

impl Records {
    pub fn open(path: &Path, delimiter: u8) -> Result<Self> {
        let text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path)?);
        // With a line break at the end, only a record whose quotation mark is still open can reach the end of the text.
        let text = BufReader::new(Box::new(text.chain(&b"\n"[..])) as Box<dyn Read>);
        Ok(Self {
            text,
            parser: csv_core::ReaderBuilder::new().delimiter(delimiter).build(),
            line: 1,
            last_byte: 0,
        })
    }

    pub fn read(&mut self) -> Result<Option<Record>> {
        if !self.skip(b"\r\n ")? {
            return Ok(None);
        }
        let (line, mut cells, mut cell, mut length) = (self.line, Vec::new(), Vec::new(), 0);
        let (mut buffer, mut as_written) = ([0; 1024], Vec::new());
        loop {
            let input = self.text.fill_buf()?;
            if input.is_empty() {
                bail!("line {line} has a quotation mark that is never closed");
            } else if length > MAX_RECORD_BYTES {
                bail!("the row on line {line} is over 1 MiB, or has a quotation mark that is never closed");
            }
            let (outcome, read, written) = self.parser.read_field(input, &mut buffer);
            as_written.extend_from_slice(&input[..read]);
            self.consume(read);
            cell.extend_from_slice(&buffer[..written]);
            length += read;
            if let ReadFieldResult::Field { record_end } = outcome {
                // Two stray quotation marks would otherwise turn all the rows between them into one cell.
                as_written.pop();
                if cell.iter().any(|byte| b"\r\n".contains(byte))
                    && !as_written.trim_ascii_end().ends_with(b"\"")
                {
                    bail!("line {line} has a quotation mark that is not closed at the end of a cell");
                }
                as_written.clear();
                cells.push(std::mem::take(&mut cell));
                if record_end {
                    return Ok(Some(Record { line, cells }));
                }
                // After a space, the parser would not take a quotation mark for the start of a quoted cell.
                self.skip(b" ")?;
            }
        }
    }

    /// False at the end of the text.
    fn skip(&mut self, unwanted: &[u8]) -> Result<bool> {
        while let Some(byte) = self.text.fill_buf()?.first() {
            if !unwanted.contains(byte) {
                return Ok(true);
            }
            self.consume(1);
        }
        Ok(false)
    }

    /// Counts lines, whether they end in LF, CRLF or CR.
    fn consume(&mut self, count: usize) {
        for &byte in &self.text.buffer()[..count] {
            self.line += u64::from(byte == b'\r' || (byte == b'\n' && self.last_byte != b'\r'));
            self.last_byte = byte;
        }
        self.text.consume(count);
    }
}
