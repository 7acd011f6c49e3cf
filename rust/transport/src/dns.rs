//! Asynchronous DNS lookups, which use the system's hosts file and name servers and need no thread each.

use std::net::{IpAddr, SocketAddr};

use hickory_resolver::config::{LookupIpStrategy, NameServerConfig, ResolverConfig};
use hickory_resolver::proto::rr::Name;
use hickory_resolver::{Resolver, TokioResolver};

use crate::error::HttpError;

/// Holds None if the system configures no name server. Lookups then call `getaddrinfo` on a thread.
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
            // The caller has its own DNS cache.
            options.cache_size = 0;
            options.ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
            builder.build()
        });
        Self(resolver.ok())
    }

    /// Returns the host's addresses, IPv4 first.
    pub async fn look_up(&self, host: &str) -> Result<Vec<IpAddr>, HttpError> {
        let mut addresses: Vec<_> = match &self.0 {
            Some(resolver) => match resolver.lookup_ip(name_of(host)?).await {
                Ok(found) => found.iter().collect(),
                Err(error) if error.is_no_records_found() => return Err(HttpError::NoSuchName),
                Err(_) => Vec::new(),
            },
            None => {
                tokio::net::lookup_host((host, 0)).await.into_iter().flatten().map(|at| at.ip()).collect()
            }
        };
        addresses.sort_by_key(IpAddr::is_ipv6);
        if addresses.is_empty() { Err(HttpError::NoAnswer) } else { Ok(addresses) }
    }
}

/// Takes the labels as they are. The resolver's own parser refuses an underscore, which browsers allow.
fn name_of(host: &str) -> Result<Name, HttpError> {
    let labels = host.strip_suffix('.').unwrap_or(host).split('.').map(str::as_bytes);
    let mut name = Name::from_labels(labels).map_err(|_| HttpError::NoSuchName)?;
    name.set_fqdn(host.ends_with('.'));
    Ok(name)
}
