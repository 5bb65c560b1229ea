//! What mends each kind of failure that a cloud reports.

use crate::input::recordings::fault::Fault;

/// For a call that the autoscaler itself made.
pub(super) fn of_call(fault: Fault) -> Option<String> {
    let fix = match fault {
        Fault::Denied(Some(action)) => return Some(format!("allow the autoscaler's identity the action {action}")),
        Fault::Denied(None) => "give the autoscaler's identity the permission that the error names",
        Fault::Credentials => {
            "mend its cloud credentials: its service account must name the identity, and the identity must trust that \
             very namespace and service account"
        }
        Fault::Unreachable => {
            "let its pod reach the address in the error: check DNS, proxies, firewalls and private endpoints"
        }
        Fault::Throttled => "make fewer calls to the cloud: raise --scan-interval, or have the rate limit raised",
        Fault::NoRegion => "set the region in its environment",
        Fault::LostLease => {
            "see why the API server was slow, or raise --leader-elect-renew-deadline and the lease's duration"
        }
        Fault::OutOfMemory => "raise the memory limit of its container",
        Fault::BadFlag => "correct the flag that the error names",
        Fault::UnknownInstanceType => "use an instance type that this version knows, or a newer autoscaler",
        Fault::StuckSize => {
            "in the group that the error names, find the machine that has no node and delete it, lowering the desired size"
        }
        Fault::NotFound => "restore what the error says is missing, or stop pointing the autoscaler at it",
        Fault::Quota | Fault::StockOut | Fault::NoAddresses | Fault::NeverJoined => return of_launch(fault),
        Fault::Other => return None,
    };
    Some(fix.to_owned())
}

/// For machines that the cloud was asked for and did not deliver.
pub(super) fn of_launch(fault: Fault) -> Option<String> {
    let fix = match fault {
        Fault::Quota => "have the cloud's quota for these machines raised, or free some of it",
        Fault::StockOut => {
            "the cloud had no such machines: add groups of other instance types or zones that take the pod, for the \
             autoscaler to fall back on"
        }
        Fault::NoAddresses => "give the group's subnets, or their pod ranges, more addresses",
        Fault::NeverJoined => {
            "read the boot and kubelet logs of a new machine before it is removed: check its bootstrap, its role's \
             access to the cluster, its route to the API server, and that its node gets a providerID"
        }
        Fault::Denied(_) | Fault::Credentials | Fault::Throttled | Fault::Unreachable => return of_call(fault),
        _ => return None,
    };
    Some(fix.to_owned())
}

/// A few words for a summary.
pub(super) fn name(fault: Fault) -> Option<&'static str> {
    Some(match fault {
        Fault::Quota => "a quota was used up",
        Fault::StockOut => "the cloud was out of stock",
        Fault::NoAddresses => "no addresses were left",
        Fault::NeverJoined => "its machines never joined the cluster",
        Fault::Credentials => "it could not get cloud credentials",
        Fault::Denied(_) => "a call was denied",
        Fault::Throttled => "the cloud throttled it",
        Fault::Unreachable => "it could not reach an API",
        Fault::LostLease => "it lost its leader lease",
        Fault::OutOfMemory => "it ran out of memory",
        _ => return None,
    })
}

/// `text`, and the fault's name after it if it has one.
pub(super) fn because(text: &str, fault: Fault) -> String {
    name(fault).map_or_else(|| text.to_owned(), |name| format!("{text}, because {name}"))
}
