//! Which receivers imgpress will call. A tenant chooses the URL, and the call is made from inside the operator's
//! network, so a private address must never be reached.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use base64::{Engine, prelude::BASE64_STANDARD};
use url::{Host, Url};

use crate::{Invalid, named::named_enum};

const MAX_URL_BYTES: usize = 2048;

named_enum! {
    /// Where the delivery of an event stands.
    DeliveryStatus {
        Pending = "pending",
        Delivered = "delivered",
        Failed = "failed",
    }
}

named_enum! {
    /// What a webhook can be told of.
    EventType {
        JobDone = "job.done",
        JobFailed = "job.failed",
        FileDeleted = "file.deleted",
        FileRestored = "file.restored",
        FileBlocked = "file.blocked",
        UserErased = "user.erased",
    }
}

pub const DEFAULT_EVENTS: [EventType; 2] = [EventType::JobDone, EventType::JobFailed];

/// A signing secret as the Standard Webhooks specification writes it.
pub fn secret_text(secret: &[u8]) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(secret))
}

/// The default admits public HTTPS receivers alone. No setting widens it; only `imgpress dev` does, in code.
#[derive(Debug, Clone, Copy, Default)]
pub struct ReceiverPolicy {
    pub allow_loopback: bool,
}

impl ReceiverPolicy {
    pub fn allows(self, address: IpAddr) -> bool {
        match address.to_canonical() {
            address if address.is_loopback() => self.allow_loopback,
            IpAddr::V4(address) => is_public_v4(address),
            IpAddr::V6(address) => is_public_v6(address),
        }
    }

    /// Checks what can be told from the URL itself. A host name's addresses must still be checked when connecting.
    pub fn parse_url(self, text: &str) -> Result<Url, Invalid> {
        let invalid = |problem: &str| Invalid::new("url", problem);
        if text.len() > MAX_URL_BYTES {
            return Err(invalid(&format!("is longer than the limit of {MAX_URL_BYTES} bytes")));
        }
        let url =
            Url::parse(text.trim()).map_err(|_| invalid("must be a URL such as https://example.com/hook"))?;
        let address: Option<IpAddr> = match url.host() {
            Some(Host::Ipv4(address)) => Some(address.into()),
            Some(Host::Ipv6(address)) => Some(address.into()),
            Some(Host::Domain("localhost")) => Some(Ipv4Addr::LOCALHOST.into()),
            _ => None,
        };
        let is_local = self.allow_loopback && address.is_some_and(|address| address.is_loopback());
        if url.scheme() != "https" && !(url.scheme() == "http" && is_local) {
            return Err(invalid("must start with https://"));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(invalid("must not hold a user name or password; check the signature instead"));
        }
        if address.is_some_and(|address| !self.allows(address)) {
            return Err(invalid("must be a public address, not a private, loopback or link-local one"));
        }
        Ok(url)
    }
}

/// Everything outside IANA's special-purpose registry.
fn is_public_v4(address: Ipv4Addr) -> bool {
    let special = matches!(
        address.octets(),
        [0 | 10 | 127 | 224.., ..]
            | [100, 64..=127, ..]
            | [169, 254, ..]
            | [172, 16..=31, ..]
            | [192, 168, ..]
            | [192, 0, 0, _]
            | [192, 88, 99, _]
            | [198, 18 | 19, ..]
    );
    !special && !address.is_documentation()
}

/// Global unicast, less the ranges that tunnel to an IPv4 address or are kept for documents.
fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        [0x2001, ..0x200 | 0xDB8, ..] | [0x2002 | 0x3FFF, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEPLOYED: ReceiverPolicy = ReceiverPolicy { allow_loopback: false };
    const DEV: ReceiverPolicy = ReceiverPolicy { allow_loopback: true };

    #[test]
    fn only_public_addresses_pass() {
        let inside = "0.0.0.0 10.1.2.3 100.64.0.1 169.254.169.254 172.31.255.255 192.168.0.1 192.0.0.8 198.18.0.1 \
                      224.0.0.1 255.255.255.255 :: ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1 \
                      fd00:ec2::254 fe80::1 ff02::1";
        for address in inside.split_whitespace() {
            assert!(!DEV.allows(address.parse().unwrap()), "{address}");
        }
        for address in ["127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"] {
            assert!(
                DEV.allows(address.parse().unwrap()) && !DEPLOYED.allows(address.parse().unwrap()),
                "{address}"
            );
        }
        for address in
            ["1.1.1.1", "100.128.0.1", "172.32.0.1", "2606:4700::1111", "2001:4860::1", "::ffff:1.1.1.1"]
        {
            assert!(DEPLOYED.allows(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn an_address_is_refused_in_any_spelling() {
        let refused = "http://example.com ftp://example.com https://user:pw@example.com https://2130706433 \
                       https://0x7f.1 https://012.0.0.1 https://[::ffff:a00:1] https://LOCALHOST example.com";
        for url in refused.split_whitespace() {
            assert!(DEPLOYED.parse_url(url).is_err(), "{url}");
        }
        assert_eq!(DEPLOYED.parse_url(" HTTPS://Example.com/a ").unwrap().as_str(), "https://example.com/a");
        assert!(DEV.parse_url("http://localhost:9000/").is_ok());
        assert!(DEV.parse_url("http://example.com/").is_err());
    }
}
