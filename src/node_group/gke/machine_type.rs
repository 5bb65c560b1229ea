//! The size of a Compute Engine machine type, which its name spells out.

use crate::model::instance::Arch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub vcpus: u32,
    pub memory_mib: u32,
    pub is_shared_core: bool,
}

/// None for a family or shape whose ratio of memory to cpu we do not know.
pub fn size(name: &str) -> Option<Size> {
    let parts: Vec<&str> = name.split('-').collect();
    let shared = |memory_mib| Some(Size { vcpus: 2, memory_mib, is_shared_core: true });
    let (vcpus, memory_mib) = match parts[..] {
        ["e2", "micro"] => return shared(1024),
        ["e2", "small"] => return shared(2048),
        ["e2", "medium"] => return shared(4096),
        ["custom", vcpus, memory, ..] | [_, "custom", vcpus, memory, ..] => (vcpus.parse().ok()?, memory.parse().ok()?),
        [family, shape, vcpus, ..] => {
            let vcpus: u16 = vcpus.parse().ok()?;
            // No machine has more than 864 GiB in N2, so its largest highmem type breaks the ratio.
            let most = if family == "n2" { 864 << 10 } else { u32::MAX };
            (vcpus.into(), (u32::from(vcpus) * mib_per_vcpu(family, shape)?).min(most))
        }
        _ => return None,
    };
    Some(Size { vcpus, memory_mib, is_shared_core: false })
}

fn mib_per_vcpu(family: &str, shape: &str) -> Option<u32> {
    Some(match (family, shape) {
        ("n1" | "c4", "standard") => 3840,
        ("n1", "highmem") => 6656,
        ("n1", "highcpu") => 921,
        ("e2" | "n2" | "n2d" | "n4" | "t2a" | "t2d" | "c2" | "c2d" | "c3" | "c3d" | "c4a" | "g2", "standard") => 4096,
        ("e2" | "n2" | "n2d" | "n4" | "c2d" | "c3" | "c3d" | "c4a", "highmem") => 8192,
        ("e2" | "n2" | "n2d", "highcpu") => 1024,
        ("n4" | "c2d" | "c3" | "c3d" | "c4" | "c4a", "highcpu") => 2048,
        _ => return None,
    })
}

pub fn family(name: &str) -> &str {
    match name.split('-').next().unwrap_or_default() {
        "custom" => "n1",
        family => family,
    }
}

pub fn arch(family: &str) -> Arch {
    if ["t2a", "c4a", "n4a", "a4x"].contains(&family) { Arch::Arm64 } else { Arch::Amd64 }
}

/// These come with GPUs, whether or not the pool asks for any.
pub fn has_own_gpus(family: &str) -> bool {
    ["a2", "a3", "a4", "a4x", "g2", "g4"].contains(&family)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_the_size_or_nothing() {
        let sizes = ["n1-standard-8", "n2-custom-6-20480-ext", "e2-small", "m3-ultramem-32", "n2-standard"]
            .map(|name| size(name).map(|size| (size.vcpus, size.memory_mib)));
        assert_eq!(sizes, [Some((8, 30720)), Some((6, 20480)), Some((2, 2048)), None, None]);
    }
}
