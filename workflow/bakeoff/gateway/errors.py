"""A server's errors: the kinds of fault, which forms may be the model's failure, and which no other try can mend."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx

from bakeoff.core.errors import BakeoffError
from bakeoff.core.secrets import scrub_error
from bakeoff.gateway.messages import Counts, Reply, Request
from bakeoff.study.models import Model

IN_STREAM = -1
"""The status of an error inside a response that began with 200."""


class ServerFault(Exception):
    """Not known to be the model's failure: worth another try, and never an answer."""

    def __init__(self, message: str, words: str | None = None, wait: float = 0.0) -> None:
        """`words` are the server's own, and `wait` is the seconds that it has asked for."""
        super().__init__(message)
        self.words, self.wait = words or message, wait


class ServerDown(ServerFault):
    """The server is away or busy, whatever the request."""


class Refused(ServerFault):
    """Tried only once more, since waiting will not mend it."""


class Billed(Refused):
    """The server's failure after work that it charges for. The study has spent these tokens, and no design has."""

    def __init__(self, message: str, counts: Counts, words: str | None = None) -> None:
        super().__init__(message, words)
        self.counts = counts


class NoCounts(Billed):
    """A server that gives no counts will go on so."""

    def __init__(self, counts: Counts) -> None:
        super().__init__("the reply has no token counts, so its cost is unknown", counts)


def address(url: str) -> str:
    """For messages: the URL without a password or a query, which may be too short for `scrub` to know them."""
    return re.sub(r"//[^/]*@", "//", url).partition("?")[0]


def server_name(model: Model) -> str:
    return f"the model server at {address(model.url)}" if model.url else "the pipeline's own Ollama"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_BAD_TOOL_CALL = _any_of(
    r"(error|failed to|unable to) pars\w+ [a-z ]{0,30}?tool.?call",
    r"tool.?call pars\w+ (failed|error)",
    "invalid tool.?call",
    "failed to parse input",
    "xml syntax error",
    "expected element type",
)
# Go's parsers say these of a model's text, and as well of the cut reply of a runner that has died.
_BARE_EOF = _any_of(r"^(unexpected )?eof$")
_BAD_JSON = _any_of("invalid character", "unexpected end of json input", "failed to parse json")
_OVERFLOW = _any_of(
    r"(exceed|maximum|longer than|greater than)[a-z_' ]{0,30}context",
    r"context[ _](length|size|window)[a-z_ ]{0,12}exceed",
    "context length is only",
    "longer than the maximum model length",
    "prompt is too long",
    "exceeds the maximum number of tokens",
)
_REJECTED_TOOL_CALL = _any_of("tool_use_failed", "json_validate_failed")
_FILTERED = _any_of(
    "content_filter",
    "(content|misalignment)_policy_violation",
    "content (management|filtering) policy",
    "(cyber|bio)_policy",
    "invalid_prompt",
)
# A gateway may give the code `invalid_prompt` to a body that it cannot read.
_MALFORMED = _any_of(r"^invalid [a-z ]{0,20}request")
REPEATED_TOKEN = "token repeat limit reached"
_RETRY_DELAY = re.compile(r"\(retryDelay: (\d+(\.\d+)?)s\)")
_OUTPUT_LIMIT = _any_of("model output limit was reached")
_CRASH = _any_of(
    r"runner|running the model|llm response|terminated|crash|killed|signal|memory|cuda|\bload|connection|\beof\b",
    r"internal|timed? ?out|in time|busy|unavailable",
)
# Not "exceeded your current quota", which Gemini also says of a limit that lasts a minute.
_QUOTA = _any_of(
    "insufficient_quota", "billing_hard_limit_reached", "credit balance is too low", "specified.* API usage limits"
)


def words_of(body: object) -> str:
    """The message of an error's body, in any server's layout, with its code where that names a known form."""
    if isinstance(body, str):
        with suppress(ValueError):
            body = parsed if isinstance(parsed := json.loads(body), dict | list) else body
    if isinstance(body, list) and body:
        return "; ".join(map(words_of, body))
    if not isinstance(body, dict):
        return str(body or "").strip()
    if "loc" in body and "msg" in body:
        # Pydantic's layout, as Mistral passes it on. Its `input` repeats the request, whose text could be anything.
        return f"{'.'.join(map(str, body['loc'] or ()))}: {body['msg']}"
    if "message" not in body:
        inner = body.get("error") or body.get("detail")
        return words_of(inner) if inner else json.dumps(body, ensure_ascii=False)
    # Other codes are left out: `InternalServerError` would read as a crash.
    telling = (_OVERFLOW, _REJECTED_TOOL_CALL, _FILTERED, _QUOTA)
    codes = dict.fromkeys(str(body.get(name)) for name in ("type", "code"))
    # OpenRouter's own message is only `Provider returned error`.
    upstream = body["metadata"].get("raw") if isinstance(body.get("metadata"), dict) else None
    message, field = words_of(body["message"]), body.get("param")
    told = [message, words_of(upstream), f"(param: {field})" if isinstance(field, str) and field not in message else ""]
    details = body["details"] if isinstance(body.get("details"), list) else []
    told += [f"(retryDelay: {one['retryDelay']})" for one in details if isinstance(one, dict) and "retryDelay" in one]
    return " ".join([*filter(None, told), *(code for code in codes if any(form.search(code) for form in telling))])


def suspected_failure(status: int, message: str, request: Request) -> Reply | None:
    """If the error has a known form, the reply that it stands for should it prove to be the model's."""
    words = scrub_error(message)
    inside, refused = status in (IN_STREAM, 500), status in (400, 413, 422)
    crashed = inside and _CRASH.search(message)
    if inside and (found := _BAD_TOOL_CALL.search(message) or _BARE_EOF.search(message)):
        return Reply.unparseable(words, request, found[0].lower())
    if inside and REPEATED_TOKEN in message:
        return Reply.unparseable(words, request, REPEATED_TOKEN)
    if (inside or refused or status == 403) and (found := _FILTERED.search(message)) and not _MALFORMED.match(message):
        return Reply.unread(words, "model_error", found[0].lower())
    if crashed or not (inside or refused):
        return None
    if found := _REJECTED_TOOL_CALL.search(message):
        return Reply.unparseable(words, request, found[0].lower())
    if found := _OUTPUT_LIMIT.search(message):
        return Reply.out_of_output(words, request, found[0].lower())
    if found := _OVERFLOW.search(message):
        return Reply.unread(words, "context_overflow", found[0].lower())
    if inside and (request.tools or request.schema) and (found := _BAD_JSON.search(message)):
        return Reply.unparseable(words, request, found[0].lower())
    return None


def is_about_the_text(cause: str) -> bool:
    """Whether the server has said that it stopped because of what the prompt or the reply holds."""
    return cause == REPEATED_TOKEN or bool(_FILTERED.fullmatch(cause))


def may_be_a_crash(words: str) -> bool:
    """Whether a server that is failing as a whole could say this too."""
    return not _BAD_TOOL_CALL.search(words) and bool(_CRASH.search(words) or _BAD_JSON.search(words))


def is_transient(status: int) -> bool:
    return status in (408, 409, 425, 429) or not 400 <= status < 500


def fault_of(status: int, message: str, headers: Mapping[str, str], model: Model) -> ServerFault | BakeoffError:
    """What to raise for an error that is not the model's."""
    words = f"{scrub_error(message):.300}"
    if status == 402 or _QUOTA.search(message):
        return BakeoffError(
            f"{server_name(model)} says that the quota or credit is spent: {words}. Finished calls are kept in "
            "journal/; once there is more, run the same command again."
        )
    advice = "; check model.api_key_env" if status in (401, 403) else ""
    if status in (401, 404, 405, 407):
        return BakeoffError(f'{server_name(model)} refused "{model.name}" (HTTP {status}): {words}{advice}')
    said = words if status == IN_STREAM else f"HTTP {status}: {words}"
    if not is_transient(status):
        return Refused(said + advice, words)
    return (ServerDown if status in (429, 502, 503, 529) else ServerFault)(said, words, _asked_wait(headers, message))


def failure_of(status: int, message: str, headers: Mapping[str, str], request: Request, model: Model) -> Reply:
    """Raises, unless the error may be the model's."""
    if reply := suspected_failure(status, message, request):
        return reply
    raise fault_of(status, message, headers, model)


def no_response(error: BaseException) -> ServerFault:
    said = scrub_error(str(error)) or type(error).__name__
    down = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | ConnectionError)
    return ServerDown(said) if down else ServerFault(said)


def _asked_wait(headers: Mapping[str, str], message: str) -> float:
    """In seconds. `Retry-After` is a number of seconds or a date; what cannot be read asks for no wait."""
    with suppress(ValueError):
        return max(0.0, float(headers.get("retry-after-ms", "")) / 1000)
    with suppress(ValueError):
        return max(0.0, float(headers.get("retry-after", "")))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    # Gemini asks in the body.
    return float(found[1]) if (found := _RETRY_DELAY.search(message)) else 0.0


def ignores_the_schema(model: Model) -> BakeoffError:
    remedy = ", set model.think to true, or use Ollama 0.31.2 or later" if model.provider == "ollama" else ""
    return BakeoffError(
        f'config.yaml: model.protocol: the server does not hold "{model.name}" to a JSON schema, which the protocol '
        f"json_schema rests on. Use a model's native tool calling (protocol: auto){remedy}."
    )
