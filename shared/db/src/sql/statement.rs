//! SQL with named parameters.

use chrono::{DateTime, Utc};
use imgpress_model::{id::*, object::ObjectKey};
use postgres_types::{Json, ToSql, Type};
use uuid::Uuid;

/// Builds an [`Sql`] from text in which each `{name}` stands for the argument of that name:
///
/// ```text
/// sql!("SELECT * FROM users WHERE id = {id} AND plan = {plan}", id = user.id, plan)
/// ```
///
/// A value is sent as a bound parameter, and never becomes part of the text. An argument that is itself an [`Sql`] is
/// written in place, and brings its own parameters. A name with no argument does not compile, and nor does an argument
/// that is not used.
macro_rules! sql {
    ($text:literal) => {
        $crate::sql::statement::Sql::fixed($text)
    };
    ($text:literal $(, $name:ident $(= $value:expr)?)+ $(,)?) => {{
        let mut params = Vec::new();
        // `concat!` stops `format!` from taking a missing name from a local variable, which it would paste in as text.
        let text = format!(
            concat!($text)
            $(, $name = $crate::sql::statement::Argument::bind(sql!(@value $name $($value)?), &mut params))+
        );
        $crate::sql::statement::Sql { text, params }
    }};
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
}

/// A statement or a part of one, with the values of its parameters.
pub(crate) struct Sql<'a> {
    /// Refers to the parameters as `$1`, `$2` and so on.
    pub text: String,
    pub params: Vec<Param<'a>>,
}

pub(crate) type Param<'a> = (Box<dyn ToSql + Send + Sync + 'a>, Type);

impl Sql<'_> {
    /// Text with no parameters, such as a table's name. It must be `'static`, so it cannot come from a request.
    pub fn fixed(text: &'static str) -> Self {
        Self { text: text.to_owned(), params: Vec::new() }
    }
}

/// The value for `column` in an UPDATE: the new one if there is a change, and otherwise the one that it has.
pub(crate) fn or_unchanged<'a>(column: &'static str, change: Option<impl Typed + 'a>) -> Sql<'a> {
    change.map_or_else(|| Sql::fixed(column), |value| sql!("{value}", value))
}

/// What [`sql!`] accepts.
pub(crate) trait Argument<'a> {
    /// Adds its values to `params`, and returns the text that stands for it.
    fn bind(self, params: &mut Vec<Param<'a>>) -> String;
}

impl<'a, T: Typed + 'a> Argument<'a> for T {
    fn bind(self, params: &mut Vec<Param<'a>>) -> String {
        params.push((Box::new(self), T::TYPE));
        format!("${}", params.len())
    }
}

impl<'a> Argument<'a> for Sql<'a> {
    /// Its own parameters are renumbered to follow those that are there already.
    fn bind(self, params: &mut Vec<Param<'a>>) -> String {
        let mut pieces = self.text.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (digits, rest) = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
            let number: usize = digits.parse().expect("a statement has no `$` but those of its parameters");
            text += &format!("${}{rest}", params.len() + number);
        }
        params.extend(self.params);
        text
    }
}

/// A Rust type that knows which Postgres type it is sent as. With the types stated, the driver need not ask the server
/// for them, so a statement takes one round trip.
pub(crate) trait Typed: ToSql + Send + Sync {
    const TYPE: Type;
}

macro_rules! typed {
    ($($postgres:ident: $($rust:ty),+;)+) => {
        $($(impl Typed for $rust { const TYPE: Type = Type::$postgres; })+)+
    };
}

typed! {
    BOOL: bool;
    INT4: i32;
    INT8: i64;
    FLOAT8: f64;
    INT4_ARRAY: Vec<i32>;
    BYTEA: Vec<u8>, &[u8];
    TEXT: &str, String, ObjectKey;
    TEXT_ARRAY: Vec<&str>, Vec<String>, Vec<ObjectKey>, &[ObjectKey];
    TIMESTAMPTZ: DateTime<Utc>;
    UUID: Uuid, ProjectId, UserId, SpaceId, FileId, JobId, UploadId, KeyId, IntegrationId, TokenId, EventId;
    UUID_ARRAY: &[FileId], Vec<JobId>;
}

impl<T: Typed> Typed for &T {
    const TYPE: Type = T::TYPE;
}

impl<T: Typed> Typed for Option<T> {
    const TYPE: Type = T::TYPE;
}

impl<T: serde::Serialize + std::fmt::Debug + Send + Sync> Typed for Json<T> {
    const TYPE: Type = Type::JSONB;
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_name_is_bound_to_its_own_value_in_nested_statements_too() {
        let name = "'; DROP TABLE users; -- $1 {id}";
        let inner = sql!("b = {b} AND (c = {name} OR d = {b})", name, b = 2);
        let outer = sql!("SELECT {a} WHERE {inner} LIMIT {limit}", a = 1, inner, limit = 3_i64);

        assert_eq!(outer.text, "SELECT $1 WHERE b = $3 AND (c = $2 OR d = $3) LIMIT $4");
        let values: Vec<_> = outer.params.iter().map(|(value, _)| format!("{value:?}")).collect();
        assert_eq!(values, ["1", &format!("{name:?}"), "2", "3"]);
    }
}
