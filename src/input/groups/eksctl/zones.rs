//! The zones that eksctl gives a group.

use crate::input::groups::aws_cli::Replies;
use crate::input::groups::{object, written};
use crate::model::group::Sourced;
use crate::source::lenient::Flag;
use crate::source::{Fields, Result, Sym};

/// Where the cluster can put nodes.
pub struct Network {
    zones: Vec<Sourced<Sym>>,
    subnets: Vec<Subnet>,
}

#[derive(Clone)]
struct Subnet {
    name: Sym,
    is_private: bool,
    location: Location,
}

/// A zone, or the subnet that would tell it.
#[derive(Clone)]
struct Location {
    zone: Option<Sourced<Sym>>,
    subnet_id: Option<Sym>,
}

/// Empty where eksctl picks the zones.
#[derive(Default)]
pub struct Placement(Vec<Location>);

impl Network {
    pub fn read(config: &Fields<'_>) -> Result<Self> {
        let mut subnets = Vec::new();
        let by_access = object(&object(config, "vpc")?, "subnets")?;
        for access in ["private", "public"] {
            let listed = object(&by_access, access)?;
            for name in listed.keys() {
                let subnet = object(&listed, name)?;
                let by_name = is_zone(name).then(|| Sourced::new(name.into(), &subnet.origin));
                let location =
                    Location { zone: written::text(&subnet, "az").or(by_name), subnet_id: subnet.text("id") };
                subnets.push(Subnet { name: name.into(), is_private: access == "private", location });
            }
        }
        Ok(Self { zones: written::list(config, "availabilityZones")?.unwrap_or_default(), subnets })
    }

    pub fn place(&self, group: &Fields<'_>) -> Result<Placement> {
        let in_zones =
            |zones: Vec<_>| zones.into_iter().map(|zone| Location { zone: Some(zone), subnet_id: None }).collect();
        for key in ["availabilityZones", "localZones"].into_iter().filter(|key| group.get(key).is_some()) {
            match written::list(group, key)? {
                Some(zones) if zones.is_empty() => {}
                zones => return Ok(Placement(in_zones(zones.unwrap_or_default()))),
            }
        }
        let Some(named) = written::list(group, "subnets")? else { return Ok(Placement::default()) };
        let is_private = group.parse::<Flag>("privateNetworking")?.0;
        Ok(Placement(if !named.is_empty() {
            named.iter().map(|name| self.site_of(name.value)).collect()
        } else if self.subnets.is_empty() {
            in_zones(self.zones.clone())
        } else {
            self.subnets.iter().filter(|subnet| subnet.is_private == is_private).map(|it| it.location.clone()).collect()
        }))
    }

    fn site_of(&self, name_or_id: Sym) -> Location {
        let subnet = self.subnets.iter().find(|it| it.name == name_or_id || it.location.subnet_id == Some(name_or_id));
        subnet.map_or(Location { zone: None, subnet_id: Some(name_or_id) }, |subnet| subnet.location.clone())
    }
}

impl Placement {
    pub fn zones(&self, replies: &Replies<'_>) -> Option<Vec<Sourced<Sym>>> {
        self.0.iter().map(|location| location.zone.clone().or_else(|| replies.zone_of(location.subnet_id?))).collect()
    }
}

/// Such as `us-east-1a`, and not `private-1a`.
fn is_zone(name: &str) -> bool {
    let parts: Vec<&str> = name.split('-').collect();
    matches!(parts[..], [area, _, .., last] if area.len() == 2 && matches!(last.as_bytes(), [b'0'..=b'9', b'a'..=b'z']))
}
