//! Makes text from files and servers safe to print.

/// A file's name or a server's message could hold escape sequences, which the terminal would obey.
pub fn replace_control_characters(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
