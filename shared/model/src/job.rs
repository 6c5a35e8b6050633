//! What a job is asked to do, and what it made. Both are stored as JSON, so fields may only be added.

use std::{
    collections::{BTreeMap, HashMap},
    marker::PhantomData,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    named::named_enum,
    object::{ObjectKey, SOURCE},
    output::{FailureCode, OutputInfo, OutputSpec},
};

named_enum! {
    /// Where a job stands.
    JobStatus {
        Pending = "pending",
        Processing = "processing",
        Done = "done",
        Failed = "failed",
    }
}

impl JobStatus {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Failed)
    }
}

named_enum! {
    /// A `low` job, such as one of an import, waits behind its project's `normal` ones, but gets one start in twenty.
    Priority {
        Normal = "normal",
        Low = "low",
    }
}

named_enum! {
    /// What interrupted a job's last attempt. Later releases may add causes.
    Cause {
        EncoderDied = "encoder_died",
        WorkerDied = "worker_died",
        LeaseOverrun = "lease_overrun",
        StorageUnavailable = "storage_unavailable",
        EncoderUnavailable = "encoder_unavailable",
        DiskFull = "disk_full",
        UnsupportedOption = "unsupported_option",
    }
}

/// What became of a job when a worker or the reaper tried to move it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Done {
        has_event: bool,
    },
    Failed {
        has_event: bool,
        code: FailureCode,
    },
    /// It will fail, unless the reaper finds its object replaced after all.
    Settling,
    Requeued,
    Delayed(Cause),
    /// Nothing changed, because someone else moved the job first or its file has been deleted.
    Superseded,
}

impl Outcome {
    /// Whether a webhook event now waits to be sent.
    pub fn has_event(self) -> bool {
        matches!(self, Self::Done { has_event: true } | Self::Failed { has_event: true, .. })
    }
}

/// Stored JSON that should be a `T`. A later release may have written it in a form that this one cannot read. Parsing it
/// is a separate step, so that such a row fails by itself and not the whole query that read it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Unparsed<T> {
    json: Value,
    #[serde(skip)]
    of: PhantomData<T>,
}

impl<T: DeserializeOwned> Unparsed<T> {
    pub fn parse(&self) -> serde_json::Result<T> {
        T::deserialize(&self.json)
    }
}

impl Unparsed<Work> {
    /// The keys of the variants and the kept source that this work writes. It can tell even if the work does not parse.
    pub fn variant_keys(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        let variants = self.json["variants"].as_object().into_iter().flat_map(|variants| variants.keys());
        let source = (self.json["keep_source"] == true).then_some(SOURCE);
        variants.map(String::as_str).chain(source).map(|name| key.variant(name)).collect()
    }
}

/// Unknown fields are refused, since a worker that ignored an option would replace the upload with the wrong picture.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Work {
    pub main: OutputSpec,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variants: BTreeMap<String, OutputSpec>,
    #[serde(default)]
    pub keep_source: bool,
}

impl Work {
    /// The main output, then the variants by name.
    pub fn specs(&self) -> Vec<OutputSpec> {
        std::iter::once(self.main).chain(self.variants.values().copied()).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobResult {
    pub main: OutputInfo,
    pub placeholder: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taken_at: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variants: BTreeMap<String, OutputInfo>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<KeptSource>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KeptSource {
    pub mime_type: String,
    pub size: u64,
}

impl JobResult {
    /// Every object that the result consists of, with its size.
    pub fn objects(&self, key: &ObjectKey) -> Vec<(ObjectKey, u64)> {
        let variants = self.variants.iter().map(|(name, output)| (key.variant(name), output.size));
        let source = self.source.iter().map(|source| (key.variant(SOURCE), source.size));
        std::iter::once((key.clone(), self.main.size)).chain(variants).chain(source).collect()
    }

    pub fn keys(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        self.objects(key).into_iter().map(|(key, _)| key).collect()
    }

    /// The result with the sizes that its objects have in the bucket, and without the variants that are not there. They
    /// can differ from the recorded ones when another attempt wrote the objects.
    #[must_use]
    pub fn with_stored_sizes(mut self, key: &ObjectKey, sizes: &HashMap<ObjectKey, u64>) -> Self {
        let size_of = |name: &str| sizes.get(&key.variant(name)).copied();
        self.main.size = sizes.get(key).copied().unwrap_or(self.main.size);
        self.variants = (self.variants.into_iter())
            .filter_map(|(name, output)| size_of(&name).map(|size| (name, OutputInfo { size, ..output })))
            .collect();
        self.source = self.source.zip(size_of(SOURCE)).map(|(source, size)| KeptSource { size, ..source });
        self
    }

    pub fn stored_bytes(&self) -> i64 {
        let variants: u64 = self.variants.values().map(|output| output.size).sum();
        (self.main.size + variants + self.source.as_ref().map_or(0, |source| source.size)).cast_signed()
    }
}
