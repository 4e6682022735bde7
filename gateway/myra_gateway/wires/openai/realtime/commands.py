"""The client's side of the wire: each of its events is checked, and then changes all that it names or nothing."""

from dataclasses import replace
from uuid import uuid4

from myra_gateway.ports.access import Principal
from myra_gateway.ports.services.llm_reply import LlmError
from myra_gateway.ports.services.llm_request import ToolCall, ToolResult
from myra_gateway.ports.store.records import Author
from myra_gateway.pure.codes import AnswerError
from myra_gateway.pure.dialogue import Policy, inputs
from myra_gateway.session import Resources, Session
from myra_gateway.wires.http.errors import Refusal
from myra_gateway.wires.http.texts import fits_a_message
from myra_gateway.wires.openai.errors import chat_refusal
from myra_gateway.wires.openai.options import unsupported
from myra_gateway.wires.openai.realtime import client_events as client
from myra_gateway.wires.openai.realtime.items import Item, Json, Post, Said, item_id
from myra_gateway.wires.openai.realtime.microphone import Microphone
from myra_gateway.wires.openai.realtime.parsing import invalid
from myra_gateway.wires.openai.realtime.recorded import transcript
from myra_gateway.wires.openai.realtime.reporter import Reporter
from myra_gateway.wires.openai.realtime.response import Order
from myra_gateway.wires.openai.voices import OPENAI_VOICES


class Commands:
    def __init__(
        self, session: Session, reporter: Reporter, caller: Principal, resources: Resources, account: Policy, post: Post
    ) -> None:
        self._session = session
        self._reporter = reporter
        self._items = reporter.items
        self._caller = caller
        self._resources = resources
        self._account = account
        self._post = post
        self._microphone = Microphone(session, resources.limits)
        self._room_bytes = resources.limits.realtime_items_bytes

    def show_session(self, type: str) -> None:
        head = {"id": str(self._reporter.conversation_id), "object": "realtime.session"}
        self._post(type, {"session": head | self._reporter.order.settings.shown()})

    def must_wait(self, event: client.Event) -> bool:
        """Events take effect in their order, although a commit takes a while."""
        if isinstance(event, client.CancelResponse | client.TruncateItem):
            # These stop what is being heard, so they wait only for the response that they may mean.
            return self._reporter.next_order is not None
        # Audio keeps its place among commits and clears anyway.
        return not (isinstance(event, client.Append) or self._session.is_settled)

    async def carry_out(self, event: client.Event) -> None:
        match event:
            case client.Append():
                await self._microphone.append(event.audio, self._reporter.order.settings.audio.input.format)
            case client.Commit():
                self._microphone.commit()
            case client.Clear():
                self._microphone.clear()
            case client.Update():
                await self._update(event.session)
            case client.CreateItem():
                await self._create(event)
            case client.RetrieveItem():
                item = self._item(event.item_id, "item_retrieve_invalid_item_id")
                self._post("conversation.item.retrieved", {"item": item.shown()})
            case client.TruncateItem():
                self._truncate(event)
            case client.CreateResponse():
                await self._respond(event.response)
            case client.CancelResponse():
                active = self._reporter.active
                if active is None or event.response_id not in (None, active.id):
                    field = "response_id" if active else None
                    raise Refusal(400, "response_cancel_not_active", "No such response is in progress.", field=field)
                self._session.tell(inputs.Cancel())

    async def _update(self, changes: Json) -> None:
        old, new = self._reporter.order, await self._order(changes, "session")
        self._reporter.order = new
        self.show_session("session.updated")
        self._session.tell(inputs.Revised())
        self._session.retune(new.settings.policy(self._account))
        if new.settings.instructions != old.settings.instructions:
            await self._session.read_ahead()

    async def _order(self, changes: Json, under: str) -> Order:
        old = self._reporter.order
        order = replace(old, settings=old.settings.updated(changes, under))
        if order.settings.offers and (order.settings.model != old.settings.model or not old.settings.offers):
            await self._check_calls_tools(order.settings.model, f"{under}.tools")
        if (voice := order.settings.audio.output.voice) == old.settings.audio.output.voice:
            return order
        return replace(order, voice=await self._voice(voice, f"{under}.audio.output.voice"))

    async def _check_calls_tools(self, model: str, field: str) -> None:
        try:
            local = {each.name: each for each in await self._resources.chat.models(self._caller) if each.local}
        except LlmError as error:
            raise chat_refusal(error) from None
        if local and not local.get(model, next(iter(local.values()))).calls_tools:
            raise unsupported(field, " by this model, which cannot call tools")

    async def _voice(self, name: str, field: str) -> str | None:
        if name in OPENAI_VOICES:
            return None
        try:
            voices = {voice.id: voice.name for voice in await self._resources.tts.voices()}
        except AnswerError:
            raise Refusal(503, "unavailable", "Speech synthesis cannot be reached.", field=field) from None
        if name not in voices:
            raise invalid(field, f"It must be one of {', '.join([*voices, *sorted(OPENAI_VOICES)])}")
        return voices[name]

    async def _respond(self, options: client.ResponseOptions) -> None:
        order = await self._order(options.model_dump(), "response")
        if active := self._reporter.active:
            message = f"Response {active.id} is still in progress. Wait for its response.done, or cancel it."
            raise Refusal(400, "conversation_already_has_active_response", message)
        self._reporter.next_order = replace(order, metadata=options.metadata)
        self._session.tell(inputs.Respond(self._items.written(otherwise=order.settings.instructions)))

    async def _create(self, event: client.CreateItem) -> None:
        given, size_bytes = event.item, len(event.item.model_dump_json().encode())
        if event.previous_item_id not in (None, self._items.last_id or "root"):
            raise unsupported("previous_item_id", " with any item but the last")
        if given.id and self._items.get(given.id):
            raise invalid("item.id", "An item has this id already")
        if size_bytes > self._room_bytes:
            raise invalid("item", f"A session takes {self._resources.limits.realtime_items_bytes} bytes of items")
        body: Said | ToolCall | ToolResult
        match given:
            case client.Message():
                body = await self._said(given)
            case client.FunctionCall():
                body = ToolCall(given.call_id, given.name, given.arguments)
            case client.FunctionOutput():
                if not self._items.has_call(given.call_id):
                    raise invalid("item.call_id", "The conversation has no such call", "invalid_tool_call_id")
                body = ToolResult(given.call_id, given.output)
        self._room_bytes -= size_bytes
        self._items.add(Item(given.id or item_id(uuid4()), body))
        self._session.tell(inputs.Revised())

    async def _said(self, message: client.Message) -> Said:
        try:
            text = fits_a_message("\n".join([await self._text(part) for part in message.content]))
        except ValueError as error:
            raise invalid("item.content", str(error)) from None
        if message.role != "system":
            is_audio = any(part.type.endswith("audio") for part in message.content)
            return Said(message.role, text, is_audio, await self._session.add(Author(message.role), text))
        limit_bytes = self._resources.limits.instructions_bytes
        if len("".join([*self._items.instructions, text]).encode()) > limit_bytes:
            raise invalid("item.content", f"A session takes {limit_bytes} bytes of system messages")
        return Said("system", text)

    async def _text(self, part: client.Content) -> str:
        if part.text or part.transcript or not part.audio:
            return part.text or part.transcript
        settings = self._reporter.order.settings
        language = settings.policy(self._account).language
        return await transcript(self._resources, self._caller, part.audio, settings.audio.input.format, language)

    def _truncate(self, event: client.TruncateItem) -> None:
        self._item(event.item_id, "item_truncate_invalid_item_id")
        responses = self._reporter.responses.values()
        response = next((each for each in responses if item_id(each.answer_id) == event.item_id), None)
        if response is None or not response.is_spoken:
            raise invalid("item_id", "Only a spoken answer can be truncated", "unsupported_content_type")
        # Clients count by their own clocks, and some end the call at any error, so one past the end cuts nothing.
        if not response.is_done or event.audio_end_ms < int(response.audio_ms):
            self._session.tell(inputs.Truncate(response.answer_id, response.truncate(event.audio_end_ms)))
            self._session.tell(inputs.Revised())
        self._post("conversation.item.truncated", event.model_dump(exclude={"event_id"}))

    def _item(self, id: str, code: str) -> Item:
        if (item := self._items.get(id)) is None:
            raise invalid("item_id", "The conversation has no such item", code)
        return item
