//! Asks a SOCKS5 proxy for a connection to a site. The proxy resolves the site's name.

use tokio_socks::Error;
use tokio_socks::tcp::Socks5Stream;

use crate::error::HttpError;
use crate::message::Proxy;
use crate::stream::Stream;

pub async fn open_tunnel(stream: &mut Stream, proxy: &Proxy, host: &str, port: u16) -> Result<(), HttpError> {
    let result = match &proxy.login {
        Some((user, password)) => {
            Socks5Stream::connect_with_password_and_socket(stream, (host, port), user, password).await
        }
        None => Socks5Stream::connect_with_socket(stream, (host, port)).await,
    };
    result.map(drop).map_err(|error| match error {
        Error::Io(cause) => cause.into(),
        // These say that the proxy works, and that the site is out of its reach.
        Error::GeneralSocksServerFailure
        | Error::ConnectionNotAllowedByRuleset
        | Error::NetworkUnreachable
        | Error::HostUnreachable
        | Error::ConnectionRefused
        | Error::TtlExpired
        | Error::AddressTypeNotSupported
        | Error::InvalidTargetAddress(_) => {
            HttpError::Connection(format!("tunnel connection failed: {error}"))
        }
        _ => HttpError::Connection(error.to_string()),
    })
}
