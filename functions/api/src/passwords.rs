//! Argon2id at OWASP's minimum, the crate's default: 19 MiB, two passes.

use std::sync::{Mutex, PoisonError};

use anyhow::anyhow;
use argon2::{
    Algorithm, Argon2, Block, Params, PasswordHash, Version,
    password_hash::{self, Output, Salt, SaltString},
};
use imgpress_http::Result;
use imgpress_model::{secret, text};
use tokio::sync::Semaphore;

/// Bounds the memory that a burst of logins can take in one process.
static HASHERS: Semaphore = Semaphore::const_new(4);
/// Working memory that is kept for the next hash. If it were freed each time it would fragment glibc's heap, and after
/// five logins the process would hold 80 MB.
static SPARE_MEMORY: Mutex<Vec<Vec<Block>>> = Mutex::new(Vec::new());

/// None for an absent or empty password, with which nobody can log in.
pub async fn hash(password: Option<&str>) -> Result<Option<String>> {
    let Some(password) = text::password(password)? else { return Ok(None) };
    off_thread(move || hash_now(&password)).await.map(Some)
}

/// A PATCH's password: null removes it, and an empty one, as a form leaves it, changes nothing.
pub async fn hash_change(password: Option<Option<String>>) -> Result<Option<Option<String>>> {
    match password {
        Some(Some(password)) => Ok(hash(Some(&password)).await?.map(Some)),
        unchanged_or_removed => Ok(unchanged_or_removed),
    }
}

/// Costs one hash whether or not there is one to compare with, so that the time of a login does not reveal
/// whether the account exists.
pub async fn matches(password: &str, hash: Option<&str>) -> Result<bool> {
    let (password, hash) = (password.to_owned(), hash.map(str::to_owned));
    off_thread(move || match hash {
        Some(hash) => verify_now(&password, &hash),
        None => hash_now(&password).map(|_| false),
    })
    .await
}

fn hash_now(password: &str) -> password_hash::Result<String> {
    let salt = SaltString::encode_b64(&secret::random_bytes()[..16])?;
    let hash = PasswordHash {
        algorithm: Algorithm::default().ident(),
        version: Some(Version::default().into()),
        params: Params::default().try_into()?,
        salt: Some(salt.as_salt()),
        hash: Some(derive(password, salt.as_salt(), Params::default())?),
    };
    Ok(hash.to_string())
}

fn verify_now(password: &str, hash: &str) -> password_hash::Result<bool> {
    let hash = PasswordHash::new(hash)?;
    let Some(salt) = hash.salt else { return Ok(false) };
    // An `Output` is compared in constant time.
    Ok(hash.hash == Some(derive(password, salt, Params::try_from(&hash)?)?))
}

fn derive(password: &str, salt: Salt, params: Params) -> password_hash::Result<Output> {
    let spare = || SPARE_MEMORY.lock().unwrap_or_else(PoisonError::into_inner);
    let mut memory = spare().pop().unwrap_or_default();
    memory.resize(params.block_count(), Block::default());
    let (mut salt_bytes, mut output) = ([0; Salt::MAX_LENGTH], [0; Params::DEFAULT_OUTPUT_LEN]);
    let salt = salt.decode_b64(&mut salt_bytes)?;
    Argon2::from(params).hash_password_into_with_memory(
        password.as_bytes(),
        salt,
        &mut output,
        &mut memory,
    )?;
    spare().push(memory);
    Output::new(&output)
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> password_hash::Result<T> + Send + 'static,
) -> Result<T> {
    let _turn = HASHERS.acquire().await;
    let outcome = tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::new)?;
    Ok(outcome.map_err(|error| anyhow!("a password could not be hashed: {error}"))?)
}

#[cfg(test)]
mod tests {
    use argon2::{PasswordHasher, PasswordVerifier};

    use super::*;

    #[test]
    fn reused_memory_gives_standard_hashes() {
        let salt = SaltString::encode_b64(b"sixteen bytes!!!").unwrap();
        let standard = Argon2::default().hash_password(b"first", &salt).unwrap().to_string();
        assert!(!verify_now("second", &standard).unwrap());
        assert!(verify_now("first", &standard).unwrap());

        let ours = hash_now("third").unwrap();
        assert!(ours.starts_with("$argon2id$v=19$m=19456,t=2,p=1$"));
        Argon2::default().verify_password(b"third", &PasswordHash::new(&ours).unwrap()).unwrap();
    }
}
