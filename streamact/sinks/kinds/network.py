"""What the sinks share in reaching a server: whom they trust, and how they tell of a failure."""

import re
import ssl
from urllib.parse import unquote

import httpx

from streamact.core.errors import Refusal
from streamact.io.log import printable
from streamact.sinks.sink import Failure, Gone, Rejected, ServerError
from streamact.sinks.target import Target

# Together these are no longer than the longest wait between attempts.
CONNECT_SECONDS = 5.0
ANSWER_SECONDS = 25.0
_QUOTED_CHARACTERS = 200
_SHORTEST_SECRET = 4  # Hiding shorter words would garble a reply and protect nothing.


def tls_context(target: Target) -> ssl.SSLContext:
    """Trust the sink's `ca_file`, or else the public authorities and those of this machine."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if (authority := target.authority) is not None:
        pem = re.findall(rb"(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", authority)
        try:
            context.load_verify_locations(cadata=b"\n".join(pem).decode() or authority)
        except ssl.SSLError, ValueError:
            raise Refusal("ca_file holds no certificate, in PEM or DER") from None
    elif target.url.startswith(("https:", "mqtts:")):  # Loading the public ones takes a while.
        context = httpx.create_ssl_context(trust_env=False)
        context.load_default_certs()
    # Python's strict checks demand extensions that many private authorities lack, and that neither
    # browsers nor curl ask for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def cause_of(error: BaseException) -> str:
    """Name a network error without its own text, which may quote a URL or a header."""
    link: BaseException | None = error
    while link is not None:
        if isinstance(link, ssl.SSLCertVerificationError):
            why = link.verify_message.partition(",")[0]  # The rest names the host.
            return f"its TLS certificate is refused ({why}); a private authority needs ca_file"
        if isinstance(link, ssl.SSLError):
            return f"TLS failed ({link.reason}); check that this port speaks TLS"
        if isinstance(link, TimeoutError):
            return "no answer in time"
        if isinstance(link, OSError) and link.strerror:
            return link.strerror
        link = link.__cause__ or link.__context__
    return type(error).__name__


def http_failure(status: int, reply: str, retry_after: float = 0.0) -> Failure:
    cause = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()
    cause += f": {reply}" if reply else ""
    if status == 410:
        return Gone(cause)
    if status in (408, 429, 502, 503, 504):
        return Failure(cause, retry_after)
    return Rejected(cause) if httpx.codes.is_client_error(status) else ServerError(cause)


def quotable(text: str, target: Target, *also_secret: str) -> str:
    """Shorten another's text for the log, and hide whatever it repeats of the URL or a secret."""
    address = target.url.partition("://")[2]
    secrets = {*target.secrets.values(), *also_secret}
    for spelling in (address, unquote(address)):
        secrets.update(re.split(r"[/:@?&=#]", spelling))
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return printable(" ".join(text.split())[:_QUOTED_CHARACTERS])
