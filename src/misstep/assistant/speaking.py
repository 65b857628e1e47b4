"""Having the model make one move. Its words are stored as they come, so that any server can stream them."""

import asyncio
from contextlib import suppress

from misstep.assistant.exchanges import add_usage, exchange_by_id, lock_exchange, update_exchange
from misstep.assistant.prompting import ROOMS, Prompter
from misstep.assistant.shapes import ExchangeStatus
from misstep.infra.installation import Installation
from misstep.infra.llm.client import Llm
from misstep.infra.llm.dialogue import Dialogue, Move
from misstep.infra.llm.failures import ContextOverflow
from misstep.infra.llm.usage import Usage
from misstep.infra.spend import OverBudget, metered
from misstep.wire.errors import NotFound

PURPOSE = "the assistant"
FLUSH_SECONDS = 0.15  # between two stores of the text, and two looks at whether the person has stopped it
CHARACTERS_A_TOKEN = 4
USUAL_ANSWER_TOKENS = 500


class Speaker:
    def __init__(self, installation: Installation, llm: Llm, exchange_id: int) -> None:
        self._installation, self._llm, self._exchange_id = installation, llm, exchange_id
        self._rooms = list(ROOMS)
        self._text = self._stored = ""

    async def move(self, prompter: Prompter) -> Move | None:
        """None if the person stopped it. A prompt that is too long is tried again with less of the results."""
        while True:
            try:
                return await self._metered(prompter.dialogue(self._rooms[0]))
            except ContextOverflow:
                del self._rooms[0]
                if not self._rooms:
                    raise

    async def _metered(self, dialogue: Dialogue) -> Move | None:
        input_tokens = len(repr(dialogue)) // CHARACTERS_A_TOKEN
        estimate = self._llm.usage(input_tokens, USUAL_ANSWER_TOKENS)
        with metered(self._installation, purpose=PURPOSE, model=self._llm.choice.name, estimates=[estimate]) as meter:
            if not meter.granted:
                raise OverBudget
            move = await self._streamed(dialogue)
            # A move that is cut short, or that a server does not count, has cost something all the same.
            guess = self._llm.usage(input_tokens, len(self._text) // CHARACTERS_A_TOKEN)
            usage = move.usage if move and move.usage != Usage() else guess
            meter.add(usage)
        with suppress(NotFound), self._installation.write() as tx:
            add_usage(tx, self._exchange_id, usage, model=self._llm.choice.name)
        return move

    async def _streamed(self, dialogue: Dialogue) -> Move | None:
        self._text = self._stored = ""
        moving = asyncio.ensure_future(self._llm.converse(dialogue, self._hear))
        try:
            while not (await asyncio.wait([moving], timeout=FLUSH_SECONDS))[0]:
                if not self._flush():
                    return None
            return moving.result()
        finally:
            moving.cancel()
            await asyncio.wait([moving])

    def _hear(self, text: str) -> None:
        self._text = text

    def _flush(self) -> bool:
        """Whether the answer is still wanted."""
        text = self._text
        try:
            with self._installation.read() if text == self._stored else self._installation.write() as tx:
                read = exchange_by_id if text == self._stored else lock_exchange
                wanted = read(tx, self._exchange_id).status is ExchangeStatus.ANSWERING
                if wanted and text != self._stored:
                    update_exchange(tx, self._exchange_id, answer=text)
        except NotFound:
            return False
        self._stored = text
        return wanted
