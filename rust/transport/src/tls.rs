//! TLS handshakes and the verification of server certificates.

use std::sync::Arc;

use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use tokio_rustls::rustls::crypto::ring::kx_group;
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use crate::error::HttpError;
use crate::stream::Stream;

pub struct Tls {
    http2_or_http1: TlsConnector,
    http1: TlsConnector,
}

impl Tls {
    /// `trusted` holds the root certificates in PEM. If it is None, nothing is verified.
    pub fn new(trusted: Option<&[u8]>) -> Self {
        // The ring provider is deprecated for its lack of post-quantum key exchange, but the other provider
        // doubles the build time.
        #[allow(deprecated)]
        let mut provider = crypto::ring::default_provider();
        // The first group is used if the server supports it. P-384 costs each side thirty times what X25519
        // does.
        provider.kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
        let verifier = Verifier::new(trusted, provider.signature_verification_algorithms);
        let config = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .expect("ring has the default versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        let offering = |protocols: &[&str]| {
            let mut config = config.clone();
            config.alpn_protocols = protocols.iter().map(|name| name.as_bytes().into()).collect();
            TlsConnector::from(Arc::new(config))
        };
        Self { http2_or_http1: offering(&["h2", "http/1.1"]), http1: offering(&["http/1.1"]) }
    }

    /// Performs the handshake. Returns the encrypted stream and whether the server chose HTTP/2.
    pub async fn handshake(
        &self,
        stream: Stream,
        host: &str,
        offers_http2: bool,
    ) -> Result<(Stream, bool), HttpError> {
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
            .map_err(|_| HttpError::Certificate("none can be valid for this host name".into()))?;
        let connector = if offers_http2 { &self.http2_or_http1 } else { &self.http1 };
        let stream = connector.connect(name, stream).await.map_err(|error| match HttpError::from(error) {
            // An old server may refuse a handshake by closing the connection.
            HttpError::Connection(details) => HttpError::Tls(details),
            other => other,
        })?;
        let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok((Box::new(stream), is_http2))
    }
}

/// The standard verification, except that a server may present a trusted CA certificate as its own.
#[derive(Debug)]
struct Verifier {
    verifies: bool,
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn new(trusted: Option<&[u8]>, algorithms: WebPkiSupportedAlgorithms) -> Self {
        let certificates: Vec<_> =
            CertificateDer::pem_slice_iter(trusted.unwrap_or_default()).flatten().collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Self { verifies: trusted.is_some(), certificates, roots, algorithms }
    }
}

/// Whether the server's own certificate was refused for being a CA certificate, as those from `openssl req
/// -x509` are. webpki reports this only after it has checked the certificate's dates.
fn is_ca_used_as_end_entity(error: &Error) -> bool {
    matches!(error, Error::InvalidCertificate(CertificateError::Other(other))
        if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.verifies {
            let parsed = ParsedCertificate::try_from(end_entity)?;
            match verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                intermediates,
                now,
                self.algorithms.all,
            ) {
                Err(error) if is_ca_used_as_end_entity(&error) => {
                    if !self.certificates.iter().any(|trusted| trusted == end_entity) {
                        return Err(CertificateError::UnknownIssuer.into());
                    }
                }
                other => other?,
            }
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        end_entity: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.verifies {
            crypto::verify_tls12_signature(message, end_entity, signed, &self.algorithms)
        } else {
            Ok(HandshakeSignatureValid::assertion())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        end_entity: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.verifies {
            crypto::verify_tls13_signature(message, end_entity, signed, &self.algorithms)
        } else {
            Ok(HandshakeSignatureValid::assertion())
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
