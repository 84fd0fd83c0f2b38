"""What the NATS server's configuration and the edge must agree on."""

import hmac

import nkeys

ACCOUNT = "SAYSO"
# Auth callout, which decides who gets in, came with 2.10. No earlier release of it has been tried.
OLDEST_SERVER = (2, 10, 27)


def issuer_key(secret: str) -> nkeys.KeyPair:
    """The account key that signs auth callout replies, derived so that a deployment has one secret to keep."""
    seed = hmac.digest(secret.encode(), b"nats-issuer", "sha256")
    return nkeys.from_seed(nkeys.encode_seed(seed, nkeys.PREFIX_BYTE_ACCOUNT))
