//! How text is written in a cell, so that a spreadsheet does not run it and `import` reads it back exactly.
//!
//! Text that would be a formula gets an apostrophe before it. Text that starts or ends with a space, which a reader would
//! take for a stray one, gets an apostrophe on each side.

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Apostrophes are overlooked in both tests, so that text which already looks escaped is escaped once more.
fn is_formula(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(FORMULA_STARTS)
}

fn is_padded(text: &str) -> bool {
    let inner = text.trim_matches('\'');
    inner != inner.trim()
}

pub fn escape(text: &str) -> String {
    match text {
        _ if is_padded(text) => format!("'{text}'"),
        _ if is_formula(text) => format!("'{text}"),
        _ => text.to_owned(),
    }
}

pub fn unescape(cell: &str) -> &str {
    let cell = cell.trim();
    // Some programs write `="007"`, so that a spreadsheet keeps the zeros.
    if let Some(text) = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')) {
        return text.trim();
    }
    match cell.strip_prefix('\'') {
        Some(rest) if is_padded(cell) => rest.strip_suffix('\'').unwrap_or(cell),
        Some(rest) if is_formula(cell) => rest,
        _ => cell,
    }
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
                (0..length).flat_map(|_| random.choice(['\'', '"', ' ', '\t', '=', '-', '@', 'a'])).collect();
            let cell = escape(&text);
            assert_eq!(unescape(&format!(" {cell} ")), text, "{cell:?}");
            assert!(!cell.starts_with(['=', '+', '-', '@', '\t', ' ']), "{cell:?}");
        }
        assert_eq!(["'tis ", "007", "=\"007\""].map(unescape), ["'tis", "007", "007"]);
    }
}
