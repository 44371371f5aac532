"""Why a client cannot connect, in the same words for both libraries.

Their own texts are only searched, never shown: a broker's reply to a login may quote it.
"""

import re

from streamnb.consumers.connection.client_settings import ClientSettings
from streamnb.consumers.errors import Interrupted, KafkaRefusal
from streamnb.errors import StreamNBError

LOGIN = "it refused the user name or the password"
MECHANISM = "it does not offer that sasl.mechanism"
SILENCE = "no answer in time: check the address, and security.protocol, which is {protocol}"
# The most telling first.
CAUSES = {
    MECHANISM: r"unsupported ?sasl ?mechanism",
    LOGIN: r"authentication ?failed",
    "it hung up on the login: check the user name, the password and sasl.mechanism": r"disconnect.* in login",
    "its certificate is for another host name": r"(hostname|address) mismatch",
    "its certificate has expired": r"certificate has expired",
    "its certificate is not trusted, or is for another host name: check ssl.ca.location or the truststore": (
        r"certificate verify failed"
    ),
    "it wants a client certificate that it trusts: check ssl.certificate.location or the keystore": (
        r"alert (bad certificate|certificate|unknown ca)"
    ),
    "the connection was closed: check security.protocol, which is {protocol}{certificate}": (
        r"disconnect|reset by peer|handshake|wrong version|invalid (frame|response)|illegal ?sasl|broken pipe"
    ),
    "its host name was not found": r"resolve|dns|getaddrinfo",
    "the connection was refused": r"refused|unable to connect",
}
_NUMBERED_BROKER = re.compile(r":\d+/\d+: ")  # how librdkafka names one that it was told of


class Failures:
    """`is_advertised`: the first broker answered, and the trouble is with an address that it gave out."""

    def __init__(self, settings: ClientSettings, is_advertised: bool = False) -> None:
        self._settings, self._is_advertised = settings, is_advertised
        self._causes: set[str] = set()

    def note(self, text: str) -> None:
        self._is_advertised |= bool(_NUMBERED_BROKER.search(text))
        self._causes.update(cause for cause, sign in CAUSES.items() if re.search(sign, text, re.IGNORECASE))

    def clear(self) -> None:
        self._causes.clear()

    @property
    def is_refused(self) -> bool:
        return not self._causes.isdisjoint((LOGIN, MECHANISM))

    def error(self) -> StreamNBError:
        """All but a refused login may pass, as when a certificate is renewed."""
        protocol = self._settings.protocol
        cause = next((cause for cause in CAUSES if cause in self._causes), SILENCE)
        certificate = ", and whether it wants a client certificate" if protocol.endswith("SSL") else ""
        target = ("the brokers advertised by " if self._is_advertised else "") + self._settings.brokers
        text = f"cannot reach {target}: {cause.format(protocol=protocol, certificate=certificate)}"
        return KafkaRefusal(text) if self.is_refused else Interrupted(text)
