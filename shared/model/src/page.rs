//! Paging by cursor.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures_util::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::named::named_enum;

pub const DEFAULT_PAGE_SIZE: u32 = 50;
pub const MAX_PAGE_SIZE: u32 = 200;
/// Lambda fails an answer of more than 6,291,456 bytes. The rest is room for its headers.
const MAX_PAGE_BYTES: usize = 6_000_000;
/// In microseconds.
const END_OF_9999: i64 = 253_402_300_800_000_000;

named_enum! {
    /// What a list of users is sorted by, from the highest down.
    UserOrder {
        CreatedAt = "created_at",
        StorageUsed = "storage_used",
    }
}

#[derive(Debug, Clone, Copy)]
pub struct PageRequest {
    pub limit: u32,
    pub after: Option<Cursor>,
}

/// The last row of the previous page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cursor {
    /// What the listing is sorted by: a number of bytes, a distance, or a time in microseconds.
    pub position: i64,
    pub id: Uuid,
}

impl std::fmt::Display for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let bytes = [&self.position.to_be_bytes()[..], self.id.as_bytes()].concat();
        f.write_str(&BASE64_URL_SAFE_NO_PAD.encode(bytes))
    }
}

impl std::str::FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let decode = || {
            let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
            let (position, id) = bytes.split_first_chunk()?;
            let position = Some(i64::from_be_bytes(*position)).filter(|it| (0..END_OF_9999).contains(it))?;
            Some(Self { position, id: Uuid::from_slice(id).ok()? })
        };
        decode().ok_or("must be the next_cursor of an earlier page")
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page. Null on the last. Any page may hold fewer items than `limit`.
    #[schema(required)]
    pub next_cursor: Option<String>,
}

/// The rows that were read for a page. Only `map` and `try_map` turn them into a [`Page`], and both end it early if it
/// would be too large for a Lambda answer.
#[derive(Debug)]
pub struct Listing<T> {
    pub rows: Vec<(Cursor, T)>,
    /// Where the listing goes on after these rows, if it does.
    pub next: Option<Cursor>,
}

impl<T> Listing<T> {
    /// `rows` holds one more than the page's limit if there are more matches. Otherwise the listing goes on at `next`.
    pub fn of(mut rows: Vec<(Cursor, T)>, page: PageRequest, mut next: Option<Cursor>) -> Self {
        if rows.len() > page.limit as usize {
            rows.truncate(page.limit as usize);
            next = rows.last().map(|(cursor, _)| *cursor);
        }
        Self { rows, next }
    }

    pub fn map<U: Serialize>(self, mut convert: impl FnMut(T) -> U) -> Page<U> {
        let (mut items, mut bytes, mut last) = (Vec::new(), 0, None);
        for (cursor, row) in self.rows {
            let item = convert(row);
            bytes += bytes_in_answer(&item);
            if bytes > MAX_PAGE_BYTES && !items.is_empty() {
                return Page { items, next_cursor: last.as_ref().map(Cursor::to_string) };
            }
            items.push(item);
            last = Some(cursor);
        }
        Page { items, next_cursor: self.next.as_ref().map(Cursor::to_string) }
    }

    pub async fn try_map<U: Serialize, E, F>(self, convert: impl Fn(T) -> F) -> Result<Page<U>, E>
    where
        F: Future<Output = Result<U, E>>,
    {
        let (cursors, rows): (Vec<_>, Vec<_>) = self.rows.into_iter().unzip();
        let items = try_join_all(rows.into_iter().map(convert)).await?;
        Ok(Listing { rows: cursors.into_iter().zip(items).collect(), next: self.next }.map(|item| item))
    }
}

/// A function gives Lambda its body as a JSON string, in which each quote and backslash is escaped once more.
fn bytes_in_answer(item: &impl Serialize) -> usize {
    let json = serde_json::to_vec(item).unwrap_or_default();
    json.len() + json.iter().filter(|byte| matches!(byte, b'"' | b'\\')).count() + ",".len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_holds_as_many_items_as_fit_and_its_cursor_follows_the_last() {
        let mut random = fastrand::Rng::with_seed(1);
        let cursor = |n: usize| Cursor { position: 0, id: Uuid::from_u128(n as u128) };
        let as_lambda_gets =
            |items: &[String]| serde_json::json!(serde_json::json!(items).to_string()).to_string().len();
        for text in ["a", "\"", "\\", "\u{1}", "ü"] {
            let items: Vec<_> = (0..20).map(|_| text.repeat(random.usize(..800_000) / text.len())).collect();
            let rows = items.iter().enumerate().map(|(n, item)| (cursor(n), item)).collect();
            let page = Listing { rows, next: None }.map(String::clone);

            let count = page.items.len();
            assert!(as_lambda_gets(&page.items) <= MAX_PAGE_BYTES + 3, "{text:?}");
            assert!(as_lambda_gets(&items[..=count]) > MAX_PAGE_BYTES, "{text:?}");
            assert_eq!(page.next_cursor, Some(cursor(count - 1).to_string()));
        }
    }
}
