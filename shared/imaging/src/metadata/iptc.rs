//! Reads IPTC's binary records (the Information Interchange Model).

pub const BY_LINE: u8 = 80;
pub const CREDIT: u8 = 110;
pub const COPYRIGHT: u8 = 116;

const APPLICATION_RECORD: u8 = 2;

/// Every value of one field of the application record.
pub fn read(mut records: &[u8], wanted: u8) -> Vec<Vec<u8>> {
    let mut values = Vec::new();
    // A length with its top bit set starts a longer form, which no text needs.
    while let [0x1C, record, field, high @ ..0x80, low, rest @ ..] = records
        && let Some((value, rest)) = rest.split_at_checked(u16::from_be_bytes([*high, *low]).into())
    {
        if (*record, *field) == (APPLICATION_RECORD, wanted) && !value.trim_ascii().is_empty() {
            values.push(value.to_vec());
        }
        records = rest;
    }
    values
}
