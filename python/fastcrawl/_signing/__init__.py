"""Web Bot Auth: Ed25519 keys, the signatures of requests (RFC 9421), and the directory of public keys."""
