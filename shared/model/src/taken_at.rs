//! A capture time that an upload gives, in place of the one in its picture.

use chrono::{DateTime, NaiveDateTime};

/// Returns it in the form that a job reports: to the second, and with an offset from UTC only if it has one.
pub fn parse(text: &str) -> Result<String, String> {
    let text = text.trim().to_ascii_uppercase();
    let (date, time) = text.split_once(['T', ' ']).unwrap_or_default();
    // EXIF writes a date with colons. One that starts with its year is not ambiguous, whatever its separator.
    let text = format!("{}T{}", date.replace(['/', ':', '.'], "-"), time.trim());
    let has_year_first = date.bytes().take_while(u8::is_ascii_digit).count() == 4;
    let (time, offset) = match DateTime::parse_from_str(&text, "%Y-%m-%dT%H:%M:%S%.f%#z") {
        Ok(time) => (Some(time.naive_local()), time.offset().to_string()),
        Err(_) => (
            text.parse().or_else(|_| NaiveDateTime::parse_from_str(&text, "%Y-%m-%dT%H:%M")).ok(),
            String::new(),
        ),
    };
    let time = time.filter(|_| has_year_first);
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
            ("2026:01:15 09:30:00", "2026-01-15T09:30:00"),
            ("2026/1/15 9:30", "2026-01-15T09:30:00"),
            ("2026-01-15t09:30:00z", "2026-01-15T09:30:00+00:00"),
            ("2026-01-15 09:30:00-03", "2026-01-15T09:30:00-03:00"),
            ("2026-01-15T09:30:00+05:30", "2026-01-15T09:30:00+05:30"),
        ] {
            assert_eq!(super::parse(typed).unwrap(), read);
        }
        assert!(
            ["15/01/2026 09:30", "01/02/03 09:30:00", "2026-01-15"]
                .iter()
                .all(|it| super::parse(it).is_err())
        );
    }
}
