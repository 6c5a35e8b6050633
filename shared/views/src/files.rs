//! A file as clients see it.

use std::{borrow::Cow, collections::BTreeMap};

use anyhow::Result;
use chrono::{DateTime, Utc};
use imgpress_aws::{Link, Urls};
use imgpress_db::files;
use imgpress_model::{
    caller::Caller,
    file::{Block, Deletion, FileState},
    id::{FileId, JobId, SpaceId, UserId},
    job::JobStatus,
    labels::Metadata,
    object::{Visibility, content_disposition, download_name},
    scope::Scope,
    style::{StyleLimit, StyleName},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::variants::{Variant, variants};

#[derive(Serialize, ToSchema)]
pub struct File {
    id: FileId,
    user_id: UserId,
    #[schema(required)]
    space_id: Option<SpaceId>,
    filename: String,
    /// Told from the bytes. It changes when the job is done, as `size` does.
    mime_type: String,
    size: i64,
    /// What the file costs its owner's quota, variants included.
    charged_bytes: i64,
    visibility: Visibility,
    #[schema(required)]
    folder: Option<String>,
    tags: Vec<String>,
    #[schema(required)]
    classifier: Option<String>,
    #[schema(value_type = Object)]
    metadata: Metadata,
    #[schema(required)]
    external_id: Option<String>,
    /// Of the bytes that were uploaded, in hexadecimal. Null for an older file, and for a direct upload until a job has read it.
    #[schema(required)]
    sha256: Option<String>,
    /// When a draft goes to the trash.
    #[schema(required)]
    expires_at: Option<DateTime<Utc>>,
    /// Null unless it is in the trash.
    #[schema(required)]
    deleted: Option<Deletion>,
    #[schema(required)]
    blocked: Option<Block>,
    /// Null, as `status` is, for a file that was stored as it is.
    #[schema(required)]
    job_id: Option<JobId>,
    #[schema(required)]
    status: Option<JobStatus>,
    #[schema(required)]
    width: Option<u32>,
    #[schema(required)]
    height: Option<u32>,
    /// As on the job.
    #[schema(required)]
    pages: Option<u32>,
    #[schema(required)]
    placeholder: Option<String>,
    /// As on the job.
    #[schema(required)]
    taken_at: Option<String>,
    /// `x,y`: the point of the stored picture that its renders keep in view. After an upload with `focus=auto` it is the
    /// middle of the main face, if there is one. It is `auto` if a later change has asked for that.
    #[schema(required, examples("0.5,0.3"))]
    focus: Option<String>,
    /// While the file is public, every URL here shows it through this style.
    #[schema(required)]
    style: Option<StyleName>,
    /// While its URLs show it through a style. `width` and `height` are still those of the stored picture.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    style_limit: Option<StyleLimit>,
    /// Until its job is done, a public file has nothing at this URL, and a private one has its original. Null for a caller
    /// without `files:read`, who also gets no `placeholder`, `taken_at`, `focus` or `variants`. A file that is deleted or blocked
    /// has these only for an API key that also has `files:moderate`.
    #[schema(required)]
    url: Option<String>,
    /// As on the job. Null for a file that was stored as it is, and until the job is done.
    #[schema(required)]
    render_url: Option<String>,
    /// Null for a public file.
    #[schema(required)]
    url_expires_at: Option<DateTime<Utc>>,
    variants: BTreeMap<String, Variant>,
    created_at: DateTime<Utc>,
}

impl File {
    /// Removes whatever comes from the picture or leads to it, unless `may_read`.
    fn for_reader(self, may_read: bool) -> Self {
        if may_read {
            return self;
        }
        Self {
            url: None,
            render_url: None,
            url_expires_at: None,
            placeholder: None,
            taken_at: None,
            focus: None,
            variants: BTreeMap::new(),
            ..self
        }
    }
}

/// The file with no more in it than `caller` may see.
pub async fn file_for(caller: &Caller, urls: &Urls, stored: files::File) -> Result<File> {
    let may_read = caller.has(Scope::FilesRead) && (urls.style.is_none() || can_be_styled(&stored));
    match urls_of(caller, urls, &stored).await?.filter(|_| may_read) {
        Some(urls) => whole(&urls, stored).await,
        None => Ok(whole(urls, stored).await?.for_reader(false)),
    }
}

/// Whether a reader can ask for it in a style. A public picture's other URLs could be derived from those.
pub fn can_be_styled(file: &files::File) -> bool {
    file.state == FileState::Live
        && file.result().is_some()
        && file.object_key.visibility() == Visibility::Private
}

/// For whoever has just sent it, who may read it with any scope, unless it was blocked at once.
pub async fn file(urls: &Urls, stored: files::File, may_read: bool) -> Result<File> {
    let may_read = may_read && stored.state == FileState::Live;
    Ok(whole(urls, stored).await?.for_reader(may_read))
}

/// What makes the links to the file's objects. None if they are hidden from `caller`.
pub async fn urls_of<'a>(
    caller: &Caller,
    urls: &'a Urls,
    file: &files::File,
) -> Result<Option<Cow<'a, Urls>>> {
    Ok(match file.state {
        FileState::Live => Some(Cow::Borrowed(urls)),
        _ if caller.is_moderator() => Some(Cow::Owned(urls.for_hidden(&file.keys()).await?)),
        _ => None,
    })
}

async fn whole(urls: &Urls, file: files::File) -> Result<File> {
    let link = match (file.object_key.visibility(), file.state) {
        (Visibility::Public, FileState::Live) => urls.link_to_show(&file.object_key, None).await?,
        _ => urls.link_to_show(file.content_key(), Some(disposition(&file))).await?,
    };
    let (result, focus) = (file.result(), file.focus.as_ref().map(|focus| focus.0));
    Ok(File {
        width: result.map(|result| result.main.width),
        height: result.map(|result| result.main.height),
        pages: result.and_then(|result| result.pages),
        placeholder: result.map(|result| result.placeholder.clone()),
        taken_at: result.and_then(|result| result.taken_at.clone()),
        variants: match result {
            Some(result) => variants(urls, &file.object_key, file.source_key.as_ref(), result).await?,
            None => BTreeMap::new(),
        },
        focus: focus
            .and_then(|focus| Some(focus.given(result.and_then(|it| it.faces.as_ref()))?.to_string())),
        render_url: result
            .and(file.job_id)
            .and_then(|job| urls.render_url(&file.object_key, job, focus, &link)),
        url: Some(link.url),
        url_expires_at: link.expires_at,
        visibility: file.object_key.visibility(),
        deleted: file.deletion(),
        blocked: file.blocked.map(|block| block.0),
        style: file.style,
        style_limit: urls.limit_of(&file.object_key, file.style_limit.map(|limit| limit.0)),
        external_id: file.external_id,
        sha256: file.sha256.map(hex::encode),
        expires_at: file.expires_at,
        id: file.id,
        user_id: file.user_id,
        space_id: file.space_id,
        filename: file.filename,
        mime_type: file.mime_type,
        size: file.size,
        charged_bytes: file.charged_bytes,
        folder: file.folder,
        tags: file.tags,
        classifier: file.classifier,
        metadata: file.metadata.0,
        job_id: file.job_id,
        status: file.status,
        created_at: file.created_at,
    })
}

/// The link to the file's own bytes. A signed one downloads under the file's current name.
pub async fn content_link(urls: &Urls, file: &files::File) -> Result<Link> {
    urls.link(file.content_key(), Some(disposition(file))).await
}

fn disposition(file: &files::File) -> String {
    let name = file
        .result()
        .map_or_else(|| file.filename.clone(), |result| download_name(&file.filename, result.main.format));
    content_disposition(&file.mime_type, &name)
}
