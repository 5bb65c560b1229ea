//! What kind of failure a cloud's or a library's error text tells of.

use std::sync::LazyLock;

use regex::Regex;

use crate::source::{Sym, credentials};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Quota,
    StockOut,
    NoAddresses,
    NeverJoined,
    /// The cloud does not know who is calling.
    Credentials,
    /// With the action, where the error names it.
    Denied(Option<Sym>),
    Throttled,
    Unreachable,
    NoRegion,
    LostLease,
    OutOfMemory,
    BadFlag,
    UnknownInstanceType,
    /// A group's desired size counts a machine that has no node, and the provider will not lower it.
    StuckSize,
    NotFound,
    Other,
}

/// In lower case, the most telling first: a failure to fetch credentials also says "AccessDenied" or "timeout".
const WORDS: &[(Fault, &[&str])] = &[
    (Fault::Throttled, &["throttl", "rate exceeded", "requestlimitexceeded", "toomanyrequests", "ratelimitexceeded"]),
    (
        Fault::NoAddresses,
        &["insufficientfreeaddresses", "free addresses", "subnetisfull", "ip.space", "ip_space", "ip space"],
    ),
    (
        Fault::Quota,
        &[
            "quota",
            "vcpulimitexceeded",
            "vcpu limit",
            "instancelimitexceeded",
            "max spot instance count",
            "maxspotinstance",
        ],
    ),
    (
        Fault::StockOut,
        &[
            "insufficientinstancecapacity",
            "do not have sufficient",
            "unfulfillablecapacity",
            "unable to fulfill capacity",
            "no spot capacity",
            "placeholder-cannot-be-fulfilled",
            "resource_pool_exhausted",
            "out of resources",
            "out.of.resources",
            "outofresource",
            "stockout",
            "allocationfailed",
            "allocationrequest",
            "skunotavailable",
        ],
    ),
    (Fault::NeverJoined, &["waiting.for.instances.timeout", "nodecreationfailure", "failed to join"]),
    (
        Fault::Unreachable,
        &["i/o timeout", "no such host", "connection refused", "deadline exceeded", "handshake timeout"],
    ),
    (Fault::NoRegion, &["missingregion", "missing region", "failed to get aws region"]),
    (
        Fault::Credentials,
        &[
            "webidentity",
            "nocredentialproviders",
            "retrieve credentials",
            "cached credentials",
            "default credentials",
            "invalidclienttokenid",
            "invalididentitytoken",
            "expiredtoken",
            "signaturedoesnotmatch",
            "refresh the token",
            "aadsts",
            "cannot fetch token",
        ],
    ),
    (
        Fault::Denied(None),
        &["accessdenied", "not authorized", "unauthorized", "authorizationfailed", "forbidden", "permission"],
    ),
    (Fault::LostLease, &["lost master", "leader election lost"]),
    (Fault::OutOfMemory, &["oomkilled"]),
    (Fault::BadFlag, &["unknown flag", "parse flags", "flag must be", "invalid configuration", "discovery spec"]),
    (Fault::UnknownInstanceType, &["unknown ec2 instance type", "instance type \"", "not supported in your requested"]),
    (Fault::StuckSize, &["attempt to delete existing nodes"]),
    (Fault::NotFound, &["could not find", "not found", "does not exist", "notfound"]),
];

/// How AWS, Azure and Google name the action that they refuse.
static ACTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:to perform:? (?:action ')?|Required ')([A-Za-z0-9.]+[:/.][A-Za-z0-9./]*[A-Za-z0-9])")
        .expect("the pattern is valid")
});

impl Fault {
    pub fn of(text: &str) -> Self {
        let lower = text.to_lowercase();
        match WORDS.iter().find(|(_, words)| words.iter().any(|word| lower.contains(word))) {
            Some((Self::Denied(_), _)) => Self::Denied(ACTION.captures(text).map(|found| found[1].into())),
            Some((fault, _)) => *fault,
            None => Self::Other,
        }
    }
}

/// An error in the words of the program that logged it.
#[derive(Clone, Debug, PartialEq)]
pub struct Quote {
    pub text: String,
    pub fault: Fault,
}

impl Quote {
    /// A long error loses its middle, since Go puts the root cause last.
    pub fn new(whole: &str) -> Self {
        const KEPT: usize = 200;
        let words: Vec<&str> = whole.split_whitespace().collect();
        let line = words.join(" ");
        // What follows these identifies the request, and AWS's encoded copy of it can be read back.
        let end = [" Encoded authorization", " status code: "].iter().filter_map(|tail| line.find(tail)).min();
        let line = credentials::mask(&line[..end.unwrap_or(line.len())]);
        let text = if line.len() <= 2 * KEPT {
            line.into_owned()
        } else {
            let (head, tail) = (line.floor_char_boundary(KEPT), line.ceil_char_boundary(line.len() - KEPT));
            format!("{} … {}", &line[..head], &line[tail..])
        };
        Self { text, fault: Fault::of(whole) }
    }

    /// What stays the same when the error is logged again.
    pub fn signature(&self) -> String {
        self.text.chars().filter(|c| !c.is_ascii_digit()).take(60).collect()
    }
}
