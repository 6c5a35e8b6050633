//! What one row of the manifest asks for, checked by the service's own rules.

use std::path::Path;

use imgpress_model::{
    Invalid, labels,
    preset::PresetName,
    secret::sha256,
    text,
    upload::{Filing, parse_flag},
};
use serde_json::json;

use super::{
    journal::{ListedLabels, RowId},
    source::Source,
};
use crate::{
    manifest::Row,
    transfer::{
        failure::Failure,
        flags::{Fields, check_fields},
    },
};

pub struct Request {
    pub id: RowId,
    pub source: Source,
    pub external_id: String,
    pub filename: String,
    pub compress: bool,
    pub fields: Fields,
    pub labels: ListedLabels,
    pub project_preset: Option<PresetName>,
}

impl Request {
    pub fn new(
        row: &Row,
        flags: &Fields,
        manifest_folder: &Path,
        map_folder: &Path,
    ) -> Result<Self, Failure> {
        if let Some(fault) = &row.fault {
            return Err(Failure::new("invalid_request", fault));
        }
        let mut cells = row.cells.clone();
        let source = Source::parse(
            &cells.remove("source").ok_or_else(|| Invalid::missing("source"))?,
            manifest_folder,
        )?;
        let external_id = cells.remove("user").ok_or_else(|| Invalid::missing("user"))?;
        if matches!(text::external_id(&external_id)?, "." | "..") {
            return Err(Invalid::new("user", "cannot be . or .., since a URL cannot hold those").into());
        }
        let compress = cells.remove("compress").map_or(Ok(true), |text| parse_flag(&text));
        let compress = compress.map_err(|problem| Invalid::new("compress", problem))?;
        let filename = labels::filename(&cells.remove("filename").unwrap_or_else(|| source.filename()))?;

        cells.retain(|name, _| compress || Filing::FIELDS.contains(name));
        // A row is known by what its own cells mean. So neither their spelling, nor its place in the manifest, nor the flags
        // make it another row.
        let own_fields = check_fields(&cells, compress)?.as_given();
        let identity = json!([source.identity(map_folder), external_id, filename, compress, own_fields]);
        let id = RowId::from_hash(&sha256(identity.to_string()));

        let mut fields: Fields = flags.clone().into_iter().chain(cells).collect();
        fields.retain(|name, _| compress || Filing::FIELDS.contains(name));
        let checked = check_fields(&fields, compress)?;
        let (given, project_preset) = (checked.as_given(), checked.project_preset().cloned());
        let labels = serde_json::from_value(given).map_err(Failure::unreadable)?;
        let filename = filename.unwrap_or_else(|| "file".to_owned());
        Ok(Self { id, source, external_id, filename, compress, fields, labels, project_preset })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// If this id changed, an import that spans an upgrade would not recognise the rows in its journal.
    #[test]
    fn a_rows_id_is_the_same_in_every_release() {
        let cells = [
            ("source", "a.jpg"),
            ("user", "ann"),
            ("tags", "x,y"),
            ("quality", "keep"),
            ("visibility", "public"),
        ];
        let row =
            Row { line: 2, cells: cells.map(|(name, text)| (name, text.to_owned())).into(), fault: None };
        let request =
            Request::new(&row, &Fields::new(), Path::new("/pictures/2026"), Path::new("/pictures")).unwrap();
        let identity =
            r#"["2026/a.jpg","ann","a.jpg",true,{"quality":"keep","tags":["x","y"],"visibility":"public"}]"#;
        assert_eq!(request.id, RowId::from_hash(&sha256(identity)));
    }
}
