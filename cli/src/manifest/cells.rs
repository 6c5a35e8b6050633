//! How text is written in a cell, so that a spreadsheet does not run it and `import` reads it back exactly.
//!
//! Text that would be a formula gets an apostrophe before it, and so does text that looks like an id which a spreadsheet
//! has changed. Text that starts or ends with a space, which a reader would take for a stray one, gets one on each side.

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// In many countries a spreadsheet splits a CSV file at semicolons, whatever its quotation marks say.
const OTHER_SEPARATORS: [char; 4] = [';', '\t', '\n', '\r'];

/// A spreadsheet saves a long id as `1.23457E+17`, and a data frame saves a short one as `7.0`.
pub fn is_changed_number(text: &str) -> bool {
    (text.contains("E+") || text.ends_with(".0")) && text.replace(',', ".").parse::<f64>().is_ok()
}

/// This and the next test overlook apostrophes, so that text which already looks escaped is escaped once more.
fn needs_apostrophe(part: &str) -> bool {
    let part = part.trim_start_matches('\'');
    part.starts_with(FORMULA_STARTS) || is_changed_number(part)
}

fn is_padded(text: &str) -> bool {
    let inner = text.trim_matches('\'');
    inner != inner.trim()
}

pub fn escape(text: &str) -> String {
    let parts = text.split_inclusive(OTHER_SEPARATORS);
    let cell: String = parts.flat_map(|part| [if needs_apostrophe(part) { "'" } else { "" }, part]).collect();
    if is_padded(&cell) { format!("'{cell}'") } else { cell }
}

/// For text that is to stay as it is, unless a spreadsheet would run it. A signed number is no formula.
pub fn defuse(text: &str) -> String {
    let is_number =
        |part: &str| part[1..].bytes().all(|byte| byte.is_ascii_digit() || b".,;".contains(&byte));
    let is_formula =
        |part: &str| part.starts_with(FORMULA_STARTS) && !(part.starts_with(['+', '-']) && is_number(part));
    text.split_inclusive(OTHER_SEPARATORS)
        .flat_map(|part| [if is_formula(part) { "'" } else { "" }, part])
        .collect()
}

pub fn unescape(cell: &str) -> String {
    let cell = cell.trim();
    let between = |start, end| cell.strip_prefix(start)?.strip_suffix(end);
    // Some programs write `="007"`, so that a spreadsheet keeps the zeros.
    if let Some(text) = between("=\"", '"') {
        return text.trim().to_owned();
    }
    let parts =
        between("'", '\'').filter(|_| is_padded(cell)).unwrap_or(cell).split_inclusive(OTHER_SEPARATORS);
    parts.map(|part| part.strip_prefix('\'').filter(|_| needs_apostrophe(part)).unwrap_or(part)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_exactly_and_none_is_a_formula() {
        let mut random = fastrand::Rng::with_seed(19);
        for _ in 0..20_000 {
            let length = random.usize(..6);
            let text: String =
                (0..length).flat_map(|_| random.choice(['\'', '"', ' ', '\t', '=', '-', ';', 'a'])).collect();
            let cell = escape(&text);
            assert_eq!(unescape(&format!(" {cell} ")), text, "{cell:?}");
            assert!(!cell.split([';', '\t']).any(|part| part.starts_with(['=', '-'])), "{cell:?}");
        }
        assert_eq!(["'tis ", "007", "=\"007\"", &escape("1.0")].map(unescape), ["'tis", "007", "007", "1.0"]);
        assert_eq!(
            ["-1.5", "7.0", "'=1", "-1+A1", "a;@b"].map(defuse),
            ["-1.5", "7.0", "'=1", "'-1+A1", "a;'@b"]
        );
    }
}
