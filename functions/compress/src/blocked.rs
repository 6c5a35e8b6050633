//! Hashes the objects of a file that a moderator has blocked, so that an upload of any of them is recognised. This also gives
//! a perceptual hash to a picture that has none: an older one, an unfinished one, or one that was stored as it is.

use std::fs::File;

use anyhow::Result;
use imgpress_aws::{Bucket, Saved};
use imgpress_db::{
    Db,
    files::hashes::{self, Hashes, Unhashed},
};
use imgpress_imaging::child::{EncodeError, Encoder};
use imgpress_model::{object::ObjectKey, output::OutputSpec, perceptual_hash::PerceptualHash};

/// Several times the size of the hash's own sample, and quick to encode.
const SIDE: u32 = 768;

pub async fn hash(db: &Db, bucket: &Bucket, encoder: &Encoder, file: &Unhashed) -> Result<()> {
    let (mut keys, largest) = objects(file);
    keys.extend(file.source_key.clone());
    let mut hashed = Vec::new();
    for history in bucket.histories(&keys).await? {
        let Some(version) = history.newest() else { continue };
        let download = bucket.get_version(&history.key, Some(&version.id)).await?;
        let (sha256, perceptual) = if history.key == largest && !file.is_examined {
            let Saved { file, sha256 } = bucket.save_to_temporary_file(download).await??;
            (sha256, perceptual_hash(encoder, file).await?)
        } else {
            (bucket.sha256(download).await?, None)
        };
        hashed.push(Hashes { sha256, size: version.size.cast_signed(), perceptual });
    }
    Ok(hashes::record_blocked(db, file, &hashed).await?)
}

/// The keys at the file's address, and the key of its largest picture.
fn objects(file: &Unhashed) -> (Vec<ObjectKey>, ObjectKey) {
    let outputs = file.result.as_ref().map(|result| result.0.outputs(&file.object_key)).unwrap_or_default();
    match outputs.iter().max_by_key(|(_, output)| u64::from(output.width) * u64::from(output.height)) {
        Some((largest, _)) => (outputs.iter().map(|(key, _)| key.clone()).collect(), largest.clone()),
        None => (vec![file.object_key.clone()], file.source_key.as_ref().unwrap_or(&file.object_key).clone()),
    }
}

/// None for a file that cannot be decoded.
async fn perceptual_hash(encoder: &Encoder, input: File) -> Result<Option<PerceptualHash>> {
    let (encoder, spec) =
        (encoder.clone(), OutputSpec { width: Some(SIDE), height: Some(SIDE), ..OutputSpec::default() });
    match tokio::task::spawn_blocking(move || encoder.run(input, &[spec])).await? {
        Ok(compressed) => Ok(compressed.perceptual_hash),
        Err(EncodeError::Failed(_) | EncodeError::Died(_)) => Ok(None),
        Err(error @ EncodeError::Unavailable(_)) => Err(error.into()),
    }
}
