//! The CSV files of `import` and `export`.

mod cells;
mod records;
mod rows;
mod writer;

pub use self::{
    rows::{Manifest, Row, normalize},
    writer::Writer,
};
