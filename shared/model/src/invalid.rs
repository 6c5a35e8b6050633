/// A value that a caller must correct, with the field that holds it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Invalid {
    pub field: String,
    pub detail: String,
}

impl Invalid {
    /// `problem` continues a sentence that starts with the field's name.
    pub fn new(field: &str, problem: impl std::fmt::Display) -> Self {
        Self { field: field.to_owned(), detail: format!("`{field}` {problem}.") }
    }

    pub fn missing(field: &str) -> Self {
        Self::new(field, "is required")
    }
}
