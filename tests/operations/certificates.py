"""A certificate authority, and its certificates in each form that users are handed."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

import trustme
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

# Every secret of the tests has this in it, so that one search finds any of them.
MARK = "hush"
STORE_PASSWORD, KEY_PASSWORD = f"{MARK}-store", f"{MARK}-key"


def _key_of(issued):
    return serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)


def _pkcs8(key, lock=None):
    """The only form that Java reads."""
    lock = lock or serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)


def _write_certificates(folder):
    """The client's certificate comes from an intermediate authority, so its whole chain must be sent."""
    authority = trustme.CA()
    (folder / "authorities").mkdir()
    for name, issuer in ("ca.pem", authority), ("other-ca.pem", trustme.CA()):
        issuer.cert_pem.write_to_path(folder / name)
        issuer.cert_pem.write_to_path(folder / "authorities" / name)
    for name, host in ("server", "127.0.0.1"), ("misnamed", "elsewhere.invalid"):
        issued = authority.issue_cert(host)
        (folder / f"{name}.pem").write_bytes(_pkcs8(_key_of(issued)) + issued.cert_chain_pems[0].bytes())
    client = authority.create_child_ca().issue_cert("worker.invalid", common_name="worker")
    chain_pem = b"".join(blob.bytes() for blob in client.cert_chain_pems)
    (folder / "client.crt").write_bytes(chain_pem)
    client.private_key_pem.write_to_path(folder / "client.key")
    key, lock = _key_of(client), serialization.BestAvailableEncryption
    (folder / "locked.key").write_bytes(_pkcs8(key, lock(KEY_PASSWORD.encode())))
    own, *rest = x509.load_pem_x509_certificates(chain_pem)
    store = pkcs12.serialize_key_and_certificates(b"client", key, own, rest, lock(STORE_PASSWORD.encode()))
    (folder / "client.p12").write_bytes(store)


@contextlib.contextmanager
def certificate_folder():
    with tempfile.TemporaryDirectory(prefix="streamnb-certificates-") as folder:
        _write_certificates(Path(folder))
        yield Path(folder)


@contextlib.contextmanager
def java_store_folder(folder, keytool):
    """The folder of certificates, with stores made from them by Java's own tool."""
    trust = f"-importcert -noprompt -file ca.pem -storepass {STORE_PASSWORD} -keystore"
    commands = [
        f"{trust} trust.jks -storetype JKS",
        f"{trust} trust.p12 -storetype PKCS12",
        f"-importkeystore -srckeystore client.p12 -srcstorepass {STORE_PASSWORD} -srcalias client -destkeystore "
        f"client.jks -deststoretype JKS -deststorepass {STORE_PASSWORD} -destkeypass {KEY_PASSWORD}",
    ]
    for command in commands:
        subprocess.run([keytool, *command.split()], cwd=folder, check=True, capture_output=True)
    yield folder
