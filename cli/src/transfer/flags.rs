//! The flags that the commands share, and the upload fields that they stand for.

use std::collections::BTreeMap;

use clap::builder::RangedU64ValueParser;
use imgpress_model::{
    Invalid, id::SpaceId, job::Priority, object::Visibility, preset::PresetName, style::StyleName,
    upload::UploadFields,
};
use reqwest::Url;

use crate::compress::OutputFlags;

pub const DEFAULT_PARALLEL: usize = 4;
pub const MAX_PARALLEL: usize = 200;

pub type Fields = BTreeMap<&'static str, String>;

#[derive(clap::Args)]
pub struct ServiceFlags {
    /// The service's base URL
    #[arg(long, env = "IMGPRESS_URL", value_parser = parse_url)]
    pub url: Url,
    /// An API key or a token
    #[arg(long, env = "IMGPRESS_TOKEN", hide_env_values = true)]
    token: String,
    /// How many files to have under way at once, up to 200; by default 4, but an import adjusts it to keep the workers busy
    #[arg(long, env = "IMGPRESS_PARALLEL", value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_PARALLEL as u64))]
    pub parallel: Option<usize>,
}

impl ServiceFlags {
    pub fn token(&self) -> &str {
        let token = self.token.trim();
        token.strip_prefix("Bearer ").unwrap_or(token)
    }
}

#[derive(clap::Args)]
pub struct FieldFlags {
    /// thumbnail, medium, large, original or one of the project's presets; the other options override it
    #[arg(long, help_heading = "Output")]
    preset: Option<PresetName>,
    #[command(flatten, next_help_heading = "Output")]
    output: OutputFlags,
    /// More outputs, such as '{"small": {"width": 400}}'
    #[arg(long, value_name = "JSON")]
    variants: Option<String>,
    /// Keep each upload too, as the private variant `source`
    #[arg(long)]
    keep_source: bool,
    /// One of the project's styles, through which alone a public picture shows
    #[arg(long, value_name = "NAME")]
    style: Option<StyleName>,
    /// normal, or low to wait behind the project's normal jobs
    #[arg(long)]
    priority: Option<Priority>,

    /// private (the default) or public
    #[arg(long, help_heading = "Filing")]
    visibility: Option<Visibility>,
    /// The user's space to put the files in
    #[arg(long, help_heading = "Filing", value_name = "ID")]
    space_id: Option<SpaceId>,
    /// A path to file them under, such as trips/alps
    #[arg(long, help_heading = "Filing")]
    folder: Option<String>,
    /// Repeat it, or use commas
    #[arg(long, help_heading = "Filing", alias = "tag")]
    tags: Vec<String>,
    /// A label to filter by
    #[arg(long, help_heading = "Filing")]
    classifier: Option<String>,
    /// A JSON object to store with each file
    #[arg(long, help_heading = "Filing", value_name = "JSON")]
    metadata: Option<String>,
}

impl FieldFlags {
    /// The upload fields that the flags stand for. They are checked here by the service's own rules, so that
    /// a bad option gives one error instead of one for each file.
    pub fn fields(&self) -> Result<Fields, Invalid> {
        fn text(value: Option<impl ToString>) -> Option<String> {
            value.map(|value| value.to_string().trim().to_owned()).filter(|text| !text.is_empty())
        }
        let given = [
            ("preset", text(self.preset.as_ref())),
            ("format", text(self.output.format)),
            ("quality", text(self.output.quality)),
            ("width", text(self.output.width)),
            ("height", text(self.output.height)),
            ("fit", text(self.output.fit)),
            ("bg", text(self.output.bg)),
            ("crop", text(self.output.crop)),
            ("rotate", text(self.output.rotate)),
            ("focus", text(self.output.focus)),
            ("variants", text(self.variants.as_ref())),
            ("keep_source", text(self.keep_source.then_some(true))),
            ("keep_copyright", text(self.output.keep_copyright.then_some(true))),
            ("style", text(self.style.as_ref())),
            ("priority", text(self.priority)),
            ("visibility", text(self.visibility)),
            ("space_id", text(self.space_id)),
            ("folder", text(self.folder.as_ref())),
            ("tags", text(Some(self.tags.join(",")))),
            ("classifier", text(self.classifier.as_ref())),
            ("metadata", text(self.metadata.as_ref())),
        ];
        let fields: Fields = given.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        check_fields(&fields, true)?;
        Ok(fields)
    }
}

pub fn check_fields(fields: &Fields, compress: bool) -> Result<UploadFields, Invalid> {
    let mut checked = UploadFields::default();
    fields.iter().try_for_each(|(name, value)| checked.set(name, value))?;
    // Only the service knows what a project's preset stands for.
    if checked.project_preset().is_none() {
        checked.finish(compress)?;
    }
    Ok(checked)
}

fn parse_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("must be a URL that starts with https:// or http://")
}
