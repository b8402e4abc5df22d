"""Posts a message to a webhook as JSON. The address is often the secret, so no error repeats it."""

import html
import json
import urllib.error
import urllib.request
from collections.abc import Iterator
from http.client import HTTPException
from threading import Event
from urllib.parse import urlsplit

from ...events.system.text import Json, clipped
from .sinks import Send, SendFailed, Sink

_WORTH_RETRYING = (408, 409, 425, 429)
_MOST_FOR_DISCORD = 990
"""Discord refuses more than 2,000 UTF-16 units, and a character can take two."""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would send the headers to an address that the user never chose."""

    def redirect_request(self, *_: object) -> None:
        return None


def prepare(sink: Sink, message: Json, context: Json) -> Send:
    settings = sink.settings
    # Chat services read <!channel> and <url|words> in `text` as markup.
    body = json.dumps({**message, "text": html.escape(message["text"], quote=False), **_for_discord(message)}).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "hookledger", "Idempotency-Key": message["id"]}
    request = urllib.request.Request(settings.url, body, {**headers, **settings.headers})
    is_local = urlsplit(settings.url).hostname in ("localhost", "127.0.0.1", "::1")
    opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({} if is_local else None))

    def send(stopping: Event) -> None:
        try:
            opener.open(request, timeout=settings.timeout).close()
        except urllib.error.HTTPError as error:
            error.close()
            for_good = error.code < 500 and error.code not in _WORTH_RETRYING
            raise SendFailed(f"the server answered {error.code}", for_good=for_good) from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise SendFailed(f"no answer from the server: {getattr(cause, 'strerror', None) or cause}") from None

    return send


def _for_discord(message: Json) -> Json:
    """Returns the keys that Discord reads. A code block with no mentions allowed keeps the text from being markup."""
    words = clipped(message["text"].replace("`", "\N{MODIFIER LETTER GRAVE ACCENT}"), _MOST_FOR_DISCORD)
    return {"content": f"```\n{words}\n```", "allowed_mentions": {"parse": []}}


def problems(sink: Sink) -> Iterator[str]:
    yield from ()
