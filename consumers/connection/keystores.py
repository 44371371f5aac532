"""Certificates and private keys out of PEM, DER, PKCS#12 and JKS. The bytes tell which, not a name or a setting."""

import hashlib
import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from streamnb.errors import BadSetting

_JKS_MAGIC, _JKS_PRIVATE_KEY, _SHA1_BYTES = b"\xfe\xed\xfe\xed", 1, 20
_PKCS12_VERSION = b"\x02\x01\x03"
_PEM = re.compile(rb"-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \1-----", re.DOTALL)


@dataclass
class Store:
    """If there is a key, its certificate comes first."""

    certificates: list[x509.Certificate] = field(default_factory=list)
    key: Any = None

    def certificates_pem(self) -> str:
        return b"".join(each.public_bytes(serialization.Encoding.PEM) for each in self.certificates).decode()

    def key_pem(self, password: bytes | None = None) -> str:
        lock = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
        return self.key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock
        ).decode()


def read_store(data: bytes, password: str, key_password: str | None) -> Store:
    """With no `key_password`, not even an empty one, only certificates are wanted."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of old roots' serial numbers, and of BER
            if data.startswith(_JKS_MAGIC):
                return _read_jks(data, password, key_password)
            if b"-----BEGIN " in data:
                return _read_pem(data, key_password)
            if _PKCS12_VERSION in data[:8]:
                return _read_pkcs12(data, password)
            return Store([x509.load_der_x509_certificate(data)])
    except BadSetting:
        raise
    except ValueError, IndexError, UnsupportedAlgorithm, x509.InvalidVersion:
        raise BadSetting("it is damaged, or is not PEM, PKCS#12 or JKS") from None


def _locked(what: str, password: str) -> BadSetting:
    return BadSetting(f"the password does not open {what}" if password else f"{what} needs a password")


def _read_pem(data: bytes, key_password: str | None) -> Store:
    store = Store()
    for kind, body in _PEM.findall(data):
        if b"Proc-Type" not in body:  # a property's value has lost its line ends, or has them as \n
            body = b"\n%s\n" % b"".join(body.replace(b"\\n", b"").split())
        block = b"-----BEGIN %s-----%s-----END %s-----\n" % (kind, body, kind)
        if kind == b"CERTIFICATE":
            store.certificates.append(x509.load_pem_x509_certificate(block))
        elif kind.endswith(b"PRIVATE KEY") and key_password is not None:
            if b"ENCRYPTED" not in block:
                store.key = serialization.load_pem_private_key(block, None)
                continue
            try:
                store.key = serialization.load_pem_private_key(block, key_password.encode())
            except ValueError, TypeError:
                raise _locked("its key", key_password) from None
    return store


def _read_pkcs12(data: bytes, password: str) -> Store:
    try:
        key, own, others = pkcs12.load_key_and_certificates(data, password.encode() or None)
    except ValueError:
        raise _locked("it", password) from None
    return Store([own, *others] if own else others, key)


def _read_jks(data: bytes, password: str, key_password: str | None) -> Store:
    """Java's own format. Its one Python reader is no longer kept, and needs a C compiler."""
    body, seal = data[:-_SHA1_BYTES], data[-_SHA1_BYTES:]
    # As in Java, a store can be read without its password, which only seals it.
    if password and hashlib.sha1(password.encode("utf-16-be") + b"Mighty Aphrodite" + body).digest() != seal:
        raise _locked("it", password)
    read = io.BytesIO(body[8:]).read

    def certificate() -> x509.Certificate:
        _sized(read, 2)  # its type
        return x509.load_der_x509_certificate(_sized(read, 4))

    trusted = []
    for _ in range(int.from_bytes(read(4))):
        kind, _alias, _date = int.from_bytes(read(4)), _sized(read, 2), read(8)
        if kind != _JKS_PRIVATE_KEY:
            trusted.append(certificate())
            continue
        protected, chain = _sized(read, 4), [certificate() for _ in range(int.from_bytes(read(4)))]
        if key_password is not None:
            return Store(chain, _unprotect(protected, key_password))
        trusted += chain[:1]
    return Store(trusted)


def _sized(read: Callable[[int], bytes], width: int) -> bytes:
    return read(int.from_bytes(read(width)))


def _der_content(read: Callable[[int], bytes]) -> bytes:
    size = read(2)[1]
    return read(size) if size < 0x80 else _sized(read, size - 0x80)


def _unprotect(protected: bytes, password: str) -> Any:
    """A JKS key is a salt, the key XORed with a chain of SHA-1 digests, and a digest of the key."""
    read = io.BytesIO(_der_content(io.BytesIO(protected).read)).read
    _algorithm, sealed = _der_content(read), _der_content(read)
    digest, hidden = sealed[:_SHA1_BYTES], sealed[_SHA1_BYTES:-_SHA1_BYTES]
    secret, pad = password.encode("utf-16-be"), bytearray()
    while len(pad) < len(hidden):
        digest = hashlib.sha1(secret + digest).digest()
        pad += digest
    key = bytes(a ^ b for a, b in zip(hidden, pad, strict=False))
    if hashlib.sha1(secret + key).digest() != sealed[-_SHA1_BYTES:]:
        raise _locked("its key", password)
    return serialization.load_der_private_key(key, None)
