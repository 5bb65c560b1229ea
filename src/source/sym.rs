//! Interned text.

use std::cell::Cell;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::LazyLock;

use rustc_hash::FxBuildHasher;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use ustr::Ustr;

/// An interned string: copied and compared for equality as a pointer, ordered as text.
///
/// It deserialises from any scalar, because people leave `true` and `3` unquoted. Null is empty.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Sym(Ustr);

impl Default for Sym {
    /// Every absent field asks for it, and interning it anew takes a lock.
    #[inline]
    fn default() -> Self {
        static EMPTY: LazyLock<Ustr> = LazyLock::new(Ustr::default);
        Self(*EMPTY)
    }
}

impl Sym {
    pub fn new(text: &str) -> Self {
        thread_local! {
            /// A dump repeats its words, and the shared table takes a lock that threads would fight over.
            static RECENT: [Cell<Option<Ustr>>; 1024] = const { [const { Cell::new(None) }; 1024] };
        }
        if text.is_empty() {
            return Self::default();
        }
        RECENT.with(|recent| {
            let slot = &recent[FxBuildHasher.hash_one(text.as_bytes()) as usize % recent.len()];
            let interned = slot.get().filter(|known| known.as_str() == text).unwrap_or_else(|| Ustr::from(text));
            slot.set(Some(interned));
            Self(interned)
        })
    }

    pub fn as_str(self) -> &'static str {
        self.0.as_str()
    }

    /// Kubernetes and AWS mostly treat an empty string as an absent one.
    pub fn non_empty(self) -> Option<Self> {
        (!self.is_empty()).then_some(self)
    }
}

/// A key that is hashed without a look at its text. A map of these has no stable order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByAddress(pub Sym);

impl Hash for ByAddress {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.0.0.as_char_ptr().addr());
    }
}

impl Deref for Sym {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl From<&str> for Sym {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Sym {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

impl PartialEq<&str> for Sym {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for Sym {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Sym {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl Serialize for Sym {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Sym {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Scalar(|text: &str| Ok(Sym::new(text))))
    }
}

/// Hands any scalar to a parser as text.
pub(super) struct Scalar<F>(pub F);

impl<T, F: FnOnce(&str) -> Result<T, String>> Visitor<'_> for Scalar<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a single value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<T, E> {
        self.visit_str(if value { "true" } else { "false" })
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<T, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<T, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<T, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_unit<E: de::Error>(self) -> Result<T, E> {
        self.visit_str("")
    }
}
