//! A capture time that an upload gives, in place of the one in its picture.

use chrono::{DateTime, Datelike, NaiveDateTime};

/// Returns it in the form that a job reports: to the second, and with an offset from UTC only if it has one.
pub(crate) fn parse(text: &str) -> Result<String, String> {
    let text = text.trim().to_ascii_uppercase().replacen(' ', "T", 1);
    let (time, offset) = match DateTime::parse_from_str(&text, "%Y-%m-%dT%H:%M:%S%.f%#z") {
        Ok(time) => (Some(time.naive_local()), time.offset().to_string()),
        Err(_) => (text.parse::<NaiveDateTime>().ok(), String::new()),
    };
    let time = time.filter(|time| (0..=9999).contains(&time.year()));
    let time = time.ok_or("must be a time such as 2026-01-15T09:30:00 or 2026-01-15T09:30:00+01:00")?;
    Ok(format!("{}{offset}", time.format("%Y-%m-%dT%H:%M:%S")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_usual_spellings_give_one_form() {
        for (typed, read) in [
            ("2026-01-15T09:30:00", "2026-01-15T09:30:00"),
            (" 2026-01-15 09:30:00.25 ", "2026-01-15T09:30:00"),
            ("2026-01-15t09:30:00z", "2026-01-15T09:30:00+00:00"),
            ("2026-01-15 09:30:00-03", "2026-01-15T09:30:00-03:00"),
            ("2026-01-15T09:30:00+05:30", "2026-01-15T09:30:00+05:30"),
        ] {
            assert_eq!(super::parse(typed).unwrap(), read);
        }
        assert!(super::parse("15/01/2026").is_err());
    }
}
