"""Whom to trust and who we are, from the ssl.* properties, in the form that each library wants."""

import secrets
import ssl
import tempfile
from collections.abc import Mapping
from pathlib import Path

from streamnb.consumers.connection.keystores import Store, read_store
from streamnb.errors import BadSetting

MAX_STORE_BYTES = 16 * 1024 * 1024


class Tls:
    """Reads the files, so a new one finds renewed certificates. `prefix` stands before each property's name."""

    def __init__(self, properties: Mapping[str, str], prefix: str = "") -> None:
        start = prefix + "ssl."
        self._start = start
        self._given = {
            key.removeprefix(start): properties[key] for key in properties if key.startswith(start)
        }
        self._checks_name = self._given.get("endpoint.identification.algorithm") != "none"
        self._trusted, self._identity = self._read_trusted(), self._read_identity()

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = self._checks_name
        # As in Java, a trusted certificate need not be a root.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if self._trusted:
            context.load_verify_locations(cadata=self._trusted.certificates_pem())
        else:
            context.load_default_certs()
        if self._identity:
            # The ssl module reads a key only from a file, so it gets one that only this call can open.
            password = secrets.token_hex().encode()
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "identity.pem")
                path.write_text(self._identity.key_pem(password) + self._identity.certificates_pem())
                context.load_cert_chain(path, password=password)
        return context

    def for_librdkafka(self) -> dict[str, str]:
        config = {"ssl.endpoint.identification.algorithm": "https" if self._checks_name else "none"}
        if self._trusted:
            config["ssl.ca.pem"] = self._trusted.certificates_pem()
        if self._identity:
            config["ssl.certificate.pem"] = self._identity.certificates_pem()
            config["ssl.key.pem"] = self._identity.key_pem()
        return config

    def _read_trusted(self) -> Store | None:
        """None for the system's own."""
        password = self._given.get("truststore.password", "")
        if self._given.get("ca.location") == "probe":  # librdkafka's word for them
            return None
        store = self._read("ca", "trusted certificates", password, None)
        if store and not store.certificates:
            raise BadSetting(f"the truststore, or {self._start}ca.location, holds no certificate")
        return store

    def _read_identity(self) -> Store | None:
        password = self._given.get("keystore.password", "")
        key_password = self._given.get("key.password", password)
        parts = {"certificate": "client certificate", "key": "client key", "keystore": "keystore"}
        read = [
            self._read(part, what, password or key_password, key_password) for part, what in parts.items()
        ]
        stores = [store for store in read if store]
        if not stores:
            return None
        key = next((store.key for store in stores if store.key), None)
        chain = next((store.certificates for store in stores if store.certificates), [])
        if key is None or not chain:
            lacking = "key" if key is None else "certificate"
            raise BadSetting(
                f"the client has no {lacking}: set {self._start}{lacking}.location, or a keystore"
            )
        chain.sort(key=lambda certificate: certificate.public_key() != key.public_key())
        if chain[0].public_key() != key.public_key():
            raise BadSetting("the client key does not belong to the client certificate")
        return Store(chain, key)

    def _read(self, part: str, what: str, password: str, key_password: str | None) -> Store | None:
        pem, location = self._given.get(f"{part}.pem"), self._given.get(f"{part}.location")
        if not (pem or location):
            return None
        if location and (len(location) > 500 or "-----BEGIN" in location):
            raise BadSetting(f"{self._start}{part}.location must name a file, not hold one")
        try:
            return read_store(pem.encode() if pem else _contents(Path(str(location))), password, key_password)
        except (OSError, BadSetting) as error:
            place = f"{self._start}{part}.pem" if pem else location
            cause = error.strerror if isinstance(error, OSError) else error
            raise BadSetting(f"cannot read the {what} in {place}: {cause}") from None


def _contents(path: Path) -> bytes:
    if path.is_dir():
        return b"\n".join(_contents(file) for file in sorted(path.iterdir()) if file.is_file())
    with path.open("rb") as file:
        return file.read(MAX_STORE_BYTES)
