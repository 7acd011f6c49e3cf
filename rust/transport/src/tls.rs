//! TLS, and which certificates are accepted.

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

use crate::fault::Fault;
use crate::stream::Stream;

pub struct Tls {
    both_versions: TlsConnector,
    http1: TlsConnector,
}

impl Tls {
    /// With no `trusted` certificates, which are in PEM, nothing is verified.
    pub fn new(trusted: Option<&[u8]>) -> Self {
        // Deprecated for its lack of post-quantum key exchange. The other provider doubles the build.
        #[allow(deprecated)]
        let mut provider = crypto::ring::default_provider();
        // The first is used if the server has it. P-384 costs each side thirty times what X25519 does.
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
        Self { both_versions: offering(&["h2", "http/1.1"]), http1: offering(&["http/1.1"]) }
    }

    /// Also gives whether the server has chosen HTTP/2.
    pub async fn wrap(
        &self,
        stream: Stream,
        host: &str,
        offers_http2: bool,
    ) -> Result<(Stream, bool), Fault> {
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
            .map_err(|_| Fault::Certificate("none can be valid for this host name".into()))?;
        let connector = if offers_http2 { &self.both_versions } else { &self.http1 };
        let stream = connector.connect(name, stream).await?;
        let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok((Box::new(stream), is_http2))
    }
}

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

/// As what `openssl req -x509` makes. webpki says so only of a certificate whose dates are good.
fn is_an_authority(error: &Error) -> bool {
    matches!(error, Error::InvalidCertificate(CertificateError::Other(other))
        if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.verifies {
            let parsed = ParsedCertificate::try_from(own)?;
            match verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                chain,
                now,
                self.algorithms.all,
            ) {
                Err(error) if is_an_authority(&error) => {
                    self.certificates
                        .iter()
                        .find(|&each| each == own)
                        .ok_or(CertificateError::UnknownIssuer)?;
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
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.verifies {
            true => crypto::verify_tls12_signature(message, own, signed, &self.algorithms),
            false => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.verifies {
            true => crypto::verify_tls13_signature(message, own, signed, &self.algorithms),
            false => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
