"""Requests to an LMS: with time-outs and retries, and with the token going nowhere else."""

from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry, parse_url

from ..errors import EigenlabError

TIMEOUT = (10, 60)  # seconds to connect, and to wait for more of an answer
RETRY = Retry(
    total=5,
    read=2,
    other=0,
    backoff_factor=0.5,
    retry_after_max=120,
    allowed_methods=None,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
)
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


class Refused(EigenlabError):
    """The site answered, but would not do this one thing. It may still do others."""


def origin_of(url: str) -> str:
    """The scheme, host and port, in one spelling. It refuses one that others could listen to."""
    try:
        parts = parse_url(url)
    except ValueError:
        raise EigenlabError("That address has no proper host and port. Copy it again.") from None
    if parts.scheme != "https" and parts.host not in _LOOPBACK:
        raise EigenlabError(f"Plain http to {parts.host} is not private. Use https.")
    usual = 443 if parts.scheme == "https" else 80
    return f"{parts.scheme}://{parts.host}" + f":{parts.port}" * (parts.port not in (None, usual))


class _Gate(HTTPAdapter):
    """Every request passes here, and so does each step of a redirect."""

    def __init__(self, home: str, token: str, as_header: bool, retry: Retry) -> None:
        super().__init__(max_retries=retry)
        self._home, self._token, self._as_header = home, token, as_header

    def send(self, request: Any, *_: Any, **options: Any) -> requests.Response:
        origin, request = origin_of(request.url), request.copy()  # no redirect inherits the header
        if origin != self._home:
            if self._token and self._token in f"{request.url}{request.body}":
                raise EigenlabError(
                    f"The site wants the token sent on to {origin}, and it was not. If that "
                    "is the site's own address, run `eigenlab connect` with it."
                )
        elif self._as_header and "multipart" not in request.headers.get("Content-Type", ""):
            request.headers["Authorization"] = f"Bearer {self._token}"  # an upload is signed
        if origin.startswith("http:"):
            options["proxies"] = {}  # one would see the token
        options["timeout"] = TIMEOUT
        return super().send(request, **options)


class Web:
    def __init__(self, home: str, token: str, as_header: bool) -> None:
        self.host, self._token = origin_of(home), token
        self._usual, self._once = requests.Session(), requests.Session()
        only_unheard = RETRY.new(read=0, status_forcelist=(429,))
        for session, retry in [(self._usual, RETRY), (self._once, only_unheard)]:
            for scheme in ("http://", "https://"):
                session.mount(scheme, _Gate(self.host, token, as_header, retry))

    def request(self, method: str, url: str, once: bool = False, **more: Any) -> requests.Response:
        """With `once`, it is not repeated if the site may have acted on it."""
        retry = RETRY  # for the two faults that show only in the body, which the adapter never sees
        while True:
            try:
                reply = (self._once if once else self._usual).request(method, url, **more)
                if not (retry.total and is_throttled(reply) and reply.status_code == 403):
                    return reply
            except requests.exceptions.ChunkedEncodingError:
                if once or not retry.total:
                    raise EigenlabError(f"{self.host} broke off its answer. Try again.") from None
            except requests.exceptions.SSLError:
                raise EigenlabError(
                    f"No secure connection to {self.host} could be made. Check the address. If "
                    "your institution signs its own certificates, set REQUESTS_CA_BUNDLE."
                ) from None
            except requests.RequestException:  # its text may hold a signed address
                raise EigenlabError(
                    f"{self.host} does not answer. Check the address and your network, and run "
                    "this again: it goes on where it stopped."
                ) from None
            (retry := retry.increment()).sleep()

    def checked(self, reply: requests.Response) -> requests.Response:
        if is_throttled(reply) or reply.status_code in (502, 503, 504):
            raise EigenlabError(
                f"{self.host} is busy or down (HTTP {reply.status_code}). Try again later: it "
                "goes on where it stopped."
            )
        if not reply.ok:
            raise Refused(f"{self.host} answers with HTTP {reply.status_code}. Check the address.")
        return reply

    def json(self, reply: requests.Response) -> Any:
        try:
            return self.checked(reply).json()
        except ValueError:
            raise EigenlabError(
                f"{self.host} answers with a web page, not with data. Check the address, and that "
                "no sign-in page or VPN stands before it."
            ) from None

    def quoted(self, message: object) -> str:
        """What the site said, fit for one line."""
        text = str(message).replace(self._token, "…") if self._token else str(message)
        return " ".join("".join(c if c.isprintable() else " " for c in text).split())[:200]


def is_throttled(reply: requests.Response) -> bool:
    status = reply.status_code
    return status == 429 or (status == 403 and b"Rate Limit Exceeded" in reply.content)
