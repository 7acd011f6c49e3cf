//! Lookups that take no thread, by the system's hosts file and name servers.

use std::net::{IpAddr, SocketAddr};

use hickory_resolver::config::{LookupIpStrategy, NameServerConfig, ResolverConfig};
use hickory_resolver::{Resolver, TokioResolver};

use crate::fault::Fault;

/// Where the system names no server, its own resolver is asked, on a thread.
pub struct Dns(Option<TokioResolver>);

impl Dns {
    pub fn new(name_server: Option<SocketAddr>) -> Self {
        let builder = name_server.map_or_else(Resolver::builder_tokio, |address| {
            let mut server = NameServerConfig::udp(address.ip());
            server.connections[0].port = address.port();
            Ok(Resolver::builder_with_config(
                ResolverConfig::from_name_servers(vec![server]),
                Default::default(),
            ))
        });
        let resolver = builder.and_then(|mut builder| {
            let options = builder.options_mut();
            // The caller remembers the answers.
            (options.cache_size, options.ip_strategy) = (0, LookupIpStrategy::Ipv4AndIpv6);
            builder.build()
        });
        Self(resolver.ok())
    }

    /// Those of IPv4 come first.
    pub async fn look_up(&self, host: &str) -> Result<Vec<IpAddr>, Fault> {
        let mut addresses: Vec<_> = match &self.0 {
            Some(resolver) => match resolver.lookup_ip(host).await {
                Ok(found) => found.iter().collect(),
                Err(error) if error.is_nx_domain() => return Err(Fault::NoSuchName),
                Err(_) => Vec::new(),
            },
            None => {
                tokio::net::lookup_host((host, 0)).await.into_iter().flatten().map(|at| at.ip()).collect()
            }
        };
        addresses.sort_by_key(IpAddr::is_ipv6);
        if addresses.is_empty() { Err(Fault::NoAnswer) } else { Ok(addresses) }
    }
}
