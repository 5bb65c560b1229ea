//! Label sets, and the keys that Kubernetes and the autoscaler give a meaning.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::source::lenient::Pairs;
use crate::source::{Sym, schema_as};

macro_rules! keys {
    ($($name:ident = $text:literal;)*) => {
        $(pub static $name: std::sync::LazyLock<Sym> = std::sync::LazyLock::new(|| Sym::new($text));)*
    };
}
pub(crate) use keys;

keys! {
    HOSTNAME = "kubernetes.io/hostname";
    ARCH = "kubernetes.io/arch";
    OS = "kubernetes.io/os";
    INSTANCE_TYPE = "node.kubernetes.io/instance-type";
    ZONE = "topology.kubernetes.io/zone";
    REGION = "topology.kubernetes.io/region";
    BETA_ARCH = "beta.kubernetes.io/arch";
    BETA_OS = "beta.kubernetes.io/os";
    BETA_INSTANCE_TYPE = "beta.kubernetes.io/instance-type";
    BETA_ZONE = "failure-domain.beta.kubernetes.io/zone";
    BETA_REGION = "failure-domain.beta.kubernetes.io/region";
    EBS_ZONE = "topology.ebs.csi.aws.com/zone";
}

/// Kubernetes' rule for a label's value, and for a key less its domain.
pub fn is_name(text: &str) -> bool {
    is_word(text, 63, |c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub fn is_qualified_name(key: &str) -> bool {
    let Some((domain, name)) = key.split_once('/') else { return is_name(key) };
    let is_part = |part: &str| is_word(part, 253, |c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    domain.len() <= 253 && domain.split('.').all(is_part) && is_name(name)
}

fn is_word(text: &str, longest: usize, is_allowed: fn(char) -> bool) -> bool {
    let is_end = |c: char| c.is_ascii_alphanumeric();
    text.len() <= longest && text.starts_with(is_end) && text.ends_with(is_end) && text.chars().all(is_allowed)
}

/// Labels or annotations, in key order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(Vec<(Sym, Sym)>);

impl Labels {
    #[inline]
    pub fn get(&self, key: Sym) -> Option<Sym> {
        // Sets are small and keys compare as pointers, so a scan beats a search by text.
        self.0.iter().find(|(found, _)| *found == key).map(|(_, value)| *value)
    }

    /// For a key that is not interned already.
    pub fn text(&self, key: &str) -> Option<&'static str> {
        self.0.iter().find(|(found, _)| *found == key).map(|(_, value)| value.as_str())
    }

    pub fn set(&mut self, key: Sym, value: Sym) {
        match self.0.binary_search_by_key(&key, |(found, _)| *found) {
            Ok(at) => self.0[at].1 = value,
            Err(at) => self.0.insert(at, (key, value)),
        }
    }

    pub fn remove(&mut self, key: Sym) {
        self.0.retain(|(found, _)| *found != key);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Sym, Sym)> + '_ {
        self.0.iter().copied()
    }
}

impl<K: Into<Sym>, V: Into<Sym>> FromIterator<(K, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut labels = Self::default();
        pairs.into_iter().for_each(|(key, value)| labels.set(key.into(), value.into()));
        labels
    }
}

schema_as!(for Labels: std::collections::BTreeMap<String, Sym>);

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut pairs = Pairs::<Sym>::deserialize(deserializer)?.0;
        pairs.sort_unstable();
        Ok(Self(pairs))
    }
}
