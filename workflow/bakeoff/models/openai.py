"""Any server that speaks OpenAI's chat API."""

import re
from contextlib import suppress

import httpx

from bakeoff.core.errors import BakeoffError
from bakeoff.models.calls import Billed, Counts, Refused, Reply, Request, ServerFault, probe
from bakeoff.models.client import Identity, ModelCard, address, api_key, settings_key, warn
from bakeoff.models.endpoint import Endpoint
from bakeoff.models.errors import IN_STREAM, fault_of, is_transient, suspected_failure, words_of
from bakeoff.models.formats import as_asked, ignores_the_schema, is_free_text
from bakeoff.models.history import Fields
from bakeoff.models.openai_listing import Listing
from bakeoff.models.openai_reply import counts_of, reply_of
from bakeoff.models.openai_request import body_of, unhonoured_in
from bakeoff.models.quirks import Quirk, suggested_by
from bakeoff.study.model_config import Model

_RECORDED = {Quirk.NO_TEMPERATURE: "temperature", Quirk.NO_SEED: "seed"}


class _NoTools(BakeoffError):
    pass


def _billed(response: httpx.Response) -> Counts | None:
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        if (counts := counts_of(response.json()))["tokens_in"]:
            return counts
    return None


class OpenAIClient:
    def __init__(self, model: Model, url: str, card: ModelCard | None) -> None:
        self._model, self._card, self._url = model, card, url
        given = httpx.URL(url)
        path = given.path.rstrip("/") or "/v1"
        self._api, self._root = str(given.copy_with(path=path)), str(given.copy_with(path=path.removesuffix("/v1")))
        self._key = api_key(model) or "none"
        self._server = Endpoint(model, self._api, self._key)
        self._quirks = frozenset(card.quirks if card else ())
        self._has_replied = False
        self._blind = card is not None and card.digest == Listing(model.name, {}).digest
        """Whether the listing said nothing of the weights when the study began, as a hosted service's does not."""

    def _page(self, response: httpx.Response) -> Fields:
        """Empty where the server has no such page, or none for this key. A digest that rests on it needs it."""
        status, needed = response.status_code, bool(self._card) and not self._blind
        # A server that is busy or still loading will have the page in a moment.
        passing = is_transient(status) and status not in (500, 501) and not self._card
        if response.is_error and (passing or (needed and status not in (404, 501))):
            raise fault_of(status, words_of(response.text), response.headers, self._model)
        with suppress(ValueError, TypeError):
            return dict(response.json()) if response.is_success else {}
        return {}

    def _listing(self, response: httpx.Response) -> Listing:
        listing = Listing.of(self._model.name, self._page(response))
        if listing.complaint and listing.answers_to_any_name:
            raise self._misnamed(listing)
        self._quirks |= listing.quirks
        return listing

    def _misnamed(self, listing: Listing, before: str = "") -> BakeoffError:
        return BakeoffError(f"{before}config.yaml: model.name: {address(self._url)} {listing.complaint}")

    def digest(self) -> str:
        # Such a listing is long, and would be fetched every second.
        if self._card and self._blind and self._has_replied:
            return self._card.digest
        response = self._server.page("/models")
        if response.status_code == 401 and not self._card and not self._has_replied:
            # Raises if it is the key that is wrong, so that the hidden listing is not taken for another model's.
            self.chat(probe(1, tools=False))
        return self._listing(response).digest

    def placement(self) -> None:
        """This API does not say."""

    def identify(self) -> Identity:
        listing = self._listing(self._server.page("/models"))
        # llama.cpp takes tools even where the model's template cannot show them, and says so only here.
        props = self._page(Endpoint(self._model, self._root, self._key).page("/props"))
        try:
            native = self._try((props.get("chat_template_caps") or {}).get("supports_tools", True))
        except (BakeoffError, Refused) as error:
            raise self._misnamed(listing, f"{error}\n") if listing.complaint else error from None
        if listing.complaint:
            if listing.has_a_near_name and self._answers_to("no-such-model"):
                raise self._misnamed(listing)
            warn(f'{address(self._url)} does not list "{self._model.name}", but answers to the name.')
        # The card is published, and a server could say anything here.
        server = "openai-compatible " + re.split(r"[^\w.-]", str(props.get("build_info") or ""))[0][:40]
        return Identity(listing.digest, server.strip(), native, {settings_key(self._model): sorted(self._quirks)})

    def _answers_to(self, name: str) -> bool:
        body = body_of(self._model, probe(1, tools=False), self._quirks)
        return self._server.generate("/chat/completions", body | {"model": name}).is_success

    def _try(self, native: bool) -> bool:
        """Whether tools can be offered. On the way the server shows which fields it refuses."""
        model = self._model
        try:
            if native:
                self.chat(probe(model.max_output, tools=True))
        except _NoTools:
            native = False
        if (model.protocol == "json_schema" or not native) and not self._holds_to_a_schema():
            self._quirks |= {Quirk.IGNORES_FORMAT}
        return native

    def _holds_to_a_schema(self) -> bool:
        try:
            return not is_free_text(self.chat(probe(self._model.max_output, tools=False, schema=True)))
        except Refused:
            # This raises again, unless it was the schema that was refused.
            self.chat(probe(self._model.max_output, tools=False))
            return False

    def chat(self, request: Request) -> Reply:
        """Each refusal that names its cause adds a quirk, and there are only so many. They are kept if they help."""
        quirks = self._quirks
        if request.schema and Quirk.IGNORES_FORMAT in quirks:
            raise ignores_the_schema(self._model)
        while True:
            body = body_of(self._model, request, quirks)
            response = self._server.generate("/chat/completions", body)
            outcome = self._read(response, request)
            if isinstance(outcome, Reply):
                self._quirks, self._has_replied = self._quirks | quirks, True
                return as_asked(outcome, request, unhonoured_in(body, request))
            status, words = outcome
            likely = suggested_by(words, probing=self._card is None) if status in (400, 422) else ()
            quirk = next((one for one in likely if body_of(self._model, request, quirks | {one}) != body), None)
            if quirk is None:
                raise self._explained(fault_of(status, words, response.headers, self._model), status, words, request)
            self._keep_the_card_true(quirk)
            quirks |= {quirk}

    def _keep_the_card_true(self, quirk: Quirk) -> None:
        if not self._card or not (field := _RECORDED.get(quirk)):
            return
        said = f'{address(self._url)} refuses the {field} for "{self._model.name}"'
        if self._card.sent:
            raise BakeoffError(
                f"{said}, which it took when the study began, and one study must not mix the two. To run every "
                f"episode without it, set model.extra_body to {{{field}: null}}."
            )
        warn(f"{said}, so it is left out.")

    def _read(self, response: httpx.Response, request: Request) -> Reply | tuple[int, str]:
        """The reply, or the status and words of an error. Either keeps the counts that the server has billed."""
        try:
            outcome = self._parse(response, request)
        except ServerFault as fault:
            if counts := _billed(response):
                raise Billed(str(fault), counts) from None
            raise
        if isinstance(outcome, Reply):
            return outcome
        failure = suspected_failure(*outcome, request)
        if not (counts := _billed(response)):
            return failure or outcome
        if failure:
            return failure.counted(counts)
        error = fault_of(*outcome, response.headers, self._model)
        raise Billed(str(error), counts, error.words) if isinstance(error, ServerFault) else error

    def _parse(self, response: httpx.Response, request: Request) -> Reply | tuple[int, str]:
        if not response.is_success:
            return response.status_code, words_of(response.text)
        try:
            body = response.json()
            if not (error := body.get("error")):
                return reply_of(body, request, self._model)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as wrong:
            raise ServerFault(f"the reply is cut short, or not in OpenAI's format ({type(wrong).__name__})") from None
        # OpenRouter answers 200 before it knows, and then gives the status in the body.
        code = error.get("code") if isinstance(error, dict) else None
        return code if isinstance(code, int) and 400 <= code < 600 else IN_STREAM, words_of(error)

    def _explained(self, fault: Exception, status: int, words: str, request: Request) -> Exception:
        if request.tools and status in (400, 500) and re.search("not support tools|tool.choice|--jinja", words):
            return _NoTools(
                f'the server at {address(self._url)} refused tools for "{self._model.name}" ({fault}); '
                "set model.protocol to json_schema"
            )
        own = [name for name, value in self._model.extra_body.items() if value is not None and name in words]
        if own and isinstance(fault, Refused):
            return Refused(f"{fault}; check {own[0]} in model.extra_body", fault.words)
        return fault
