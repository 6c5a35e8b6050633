//! Reads objects from any bucket, with the AWS credentials of whoever runs the command.

use std::{cell::RefCell, collections::HashMap, fs::File};

use aws_credential_types::provider::ProvideCredentials;
use aws_sdk_s3::{
    Client, Config,
    config::{Region, retry::RetryConfig},
    error::{ProvideErrorMetadata, SdkError},
    operation::get_object::{GetObjectError, GetObjectOutput},
};
use aws_types::service_config::ServiceConfigKey;
use futures_util::stream;
use tokio::{sync::OnceCell, time::timeout};

use crate::transfer::{
    download::{self, Extent},
    failure::Failure,
    response::TIMEOUT,
    retry::Retry,
};

pub struct Object {
    pub bucket: String,
    pub key: String,
}

#[derive(Default)]
pub struct S3 {
    /// It is made for the first row that needs it. A failure is kept too, since looking for credentials can take seconds.
    client: OnceCell<Result<Client, Failure>>,
    /// The clients of the buckets that are in another region.
    clients_by_bucket: RefCell<HashMap<String, Client>>,
}

impl S3 {
    pub async fn save(&self, object: &Object, extent: Extent, file: &File) -> Result<(), Failure> {
        download::with_retries(async || {
            let mut output = timeout(TIMEOUT, self.get(object)).await.map_err(|_| download::too_slow())??;
            let length = output.content_length.map(i64::cast_unsigned);
            let chunks = stream::try_unfold(&mut output.body, async |body| {
                let chunk = body.try_next().await.map_err(|error| unreadable(error, Retry::WithBackoff))?;
                Ok(chunk.map(|chunk| (chunk, body)))
            });
            download::save_stream(length, chunks, extent, file).await
        })
        .await
    }

    async fn get(&self, Object { bucket, key }: &Object) -> Result<GetObjectOutput, Failure> {
        let usual = self.client.get_or_init(new_client).await.clone()?;
        let client = self.clients_by_bucket.borrow().get(bucket).cloned().unwrap_or(usual);
        let get = async |client: &Client| client.get_object().bucket(bucket).key(key).send().await;
        let error = match get(&client).await {
            Ok(output) => return Ok(output),
            Err(error) => error,
        };
        // S3 does not forward a request to the bucket's region, but names that region.
        let region = error.raw_response().and_then(|answer| answer.headers().get("x-amz-bucket-region"));
        let Some(region) =
            region.filter(|region| client.config().region().is_none_or(|own| own.as_ref() != *region))
        else {
            return Err(failure(error));
        };
        let client =
            Client::from_conf(client.config().to_builder().region(Region::new(region.to_owned())).build());
        self.clients_by_bucket.borrow_mut().insert(bucket.clone(), client.clone());
        get(&client).await.map_err(failure)
    }
}

async fn new_client() -> Result<Client, Failure> {
    let shared = aws_config::load_from_env().await;
    if let Some(provider) = shared.credentials_provider() {
        let missing =
            |error| format!("there are no AWS credentials ({})", anyhow::Error::new(error).root_cause());
        provider.provide_credentials().await.map_err(|error| Failure::unreadable(missing(error)))?;
    }
    let key =
        ServiceConfigKey::builder().service_id("S3").env("AWS_ENDPOINT_URL").profile("endpoint_url").build();
    let has_own_endpoint = key.ok().and_then(|key| shared.service_config()?.load_config(key)).is_some();
    let config = Config::new(&shared)
        .to_builder()
        .region(shared.region().cloned().unwrap_or(Region::from_static("us-east-1")))
        // Other S3 servers have no host name for each bucket.
        .force_path_style(has_own_endpoint || shared.endpoint_url().is_some())
        .retry_config(RetryConfig::disabled());
    Ok(Client::from_conf(config.build()))
}

fn failure(error: SdkError<GetObjectError>) -> Failure {
    let Some(status) = error.raw_response().map(|answer| answer.status().as_u16()) else {
        return unreadable(error, Retry::WithBackoff);
    };
    let message = format!("S3 answered {status} {}.", error.code().unwrap_or("with no code"));
    Failure { retry: Retry::for_status(status), ..Failure::new("unreadable", message) }
}

fn unreadable(error: impl std::error::Error + Send + Sync + 'static, retry: Retry) -> Failure {
    Failure { retry, ..Failure::unreadable(anyhow::Error::new(error).root_cause()) }
}
