//! Lambda's `Invoke`, signed with the operator's AWS credentials. The SDK's client for Lambda would add minutes to a
//! build for the sake of this one call.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use aws_config::SdkConfig;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4::SigningParams,
};
use aws_types::service_config::ServiceConfigKey;
use reqwest::{Client, Response, Url, redirect};
use serde_json::Value;
use tokio::time::{Instant, sleep};

/// Lambda's errors while it brings back a function that was idle for two weeks. The function has not run.
const INACTIVE: [&str; 2] = ["ResourceNotReadyException", "CodeArtifactUserPendingException"];
const TIME_TO_ACTIVATE: Duration = Duration::from_secs(600);
const ACTIVATION_POLL: Duration = Duration::from_secs(2);
/// An audit may take the function's whole 15 minutes.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(920);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Returns the function's answer. A call that may have run is never repeated, since that could create a second key.
pub async fn invoke(function: &str, payload: Vec<u8>) -> Result<Value> {
    let config = aws_config::load_from_env().await;
    let mut waiting_since = None;
    loop {
        let answer =
            send(&config, function, &payload).await.with_context(|| format!("cannot invoke {function}"))?;
        if answer.status().is_success() {
            return Ok(answer.json().await?);
        }
        let (code, message) = read_error(answer).await;
        if !INACTIVE.contains(&code.as_str()) {
            bail!("cannot invoke {function}: {code}: {message}");
        }
        let since = waiting_since.get_or_insert_with(|| {
            eprintln!("Waiting for Lambda to make {function} active again, which can take a few minutes.");
            Instant::now()
        });
        ensure!(since.elapsed() < TIME_TO_ACTIVATE, "{function} is still not active; try again later");
        sleep(ACTIVATION_POLL).await;
    }
}

async fn send(config: &SdkConfig, function: &str, payload: &[u8]) -> Result<Response> {
    let region =
        config.region().context("no AWS region is set; set AWS_REGION or choose a profile")?.as_ref();
    let mut url = Url::parse(&endpoint(config, region)?)?;
    (url.path_segments_mut().ok().context("the endpoint for Lambda is not an HTTP URL")?)
        .pop_if_empty()
        .extend(["2015-03-31", "functions", function, "invocations"]);

    let credentials =
        config.credentials_provider().context("no AWS credentials")?.provide_credentials().await?;
    let identity = credentials.into();
    let params = (SigningParams::builder().identity(&identity).region(region).name("lambda"))
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()?;
    let signable =
        SignableRequest::new("POST", url.as_str(), std::iter::empty(), SignableBody::Bytes(payload))?;
    let (signature, _) = sign(signable, &params.into())?.into_parts();

    let client = Client::builder().connect_timeout(CONNECT_TIMEOUT).timeout(ANSWER_TIMEOUT);
    let request = client.redirect(redirect::Policy::none()).build()?.post(url).body(payload.to_vec());
    Ok(signature.headers().fold(request, |request, (name, value)| request.header(name, value)).send().await?)
}

/// The endpoint that the environment or the profile names, or else the region's own. The sovereign and isolated
/// partitions have other domains, so there it must be named.
fn endpoint(config: &SdkConfig, region: &str) -> Result<String> {
    let key =
        ServiceConfigKey::builder().service_id("Lambda").env("AWS_ENDPOINT_URL").profile("endpoint_url");
    let key = key.build()?;
    let for_lambda = config.service_config().and_then(|services| services.load_config(key));
    if let Some(url) = for_lambda.as_deref().or(config.endpoint_url()) {
        return Ok(url.to_owned());
    }
    let service = if config.use_fips() == Some(true) { "lambda-fips" } else { "lambda" };
    let domain = match (region.starts_with("cn-"), config.use_dual_stack() == Some(true)) {
        (false, false) => "amazonaws.com",
        (false, true) => "api.aws",
        (true, false) => "amazonaws.com.cn",
        (true, true) => "api.amazonwebservices.com.cn",
    };
    Ok(format!("https://{service}.{region}.{domain}"))
}

/// The error's code, which a colon and a URL may follow in its header, and its message.
async fn read_error(answer: Response) -> (String, String) {
    let header = answer.headers().get("x-amzn-errortype").and_then(|value| value.to_str().ok());
    let code = header.and_then(|text| text.split(':').next()).unwrap_or(answer.status().as_str()).to_owned();
    let body: Value = answer.json().await.unwrap_or_default();
    // A refused signature is explained by quoting the request, session token included, after the first line.
    let message = body["Message"].as_str().or(body["message"].as_str()).and_then(|text| text.lines().next());
    (code, message.unwrap_or_default().to_owned())
}
