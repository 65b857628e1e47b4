"""Whether an answer says something that it can only have from the model's own knowledge."""

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.language import Cue
from misstep.judging.evidence.reading import RECENT_STEPS, Reading
from misstep.judging.evidence.sentences import Message, Sentence
from misstep.judging.evidence.sources import Source
from misstep.judging.evidence.stance import is_direction
from misstep.wire.vocabulary import Kind

_LEAST_NEW_TOPICS = 2  # words of an answer that the agent can only have got from somewhere else
_LEAST_NEW_SHARE = 0.7  # of a sentence that also draws on the prompt or on memory
_LONGEST_REQUEST = 300  # characters; a longer one brings material of its own
_MOST_SENTENCES = 12  # an answer shows what kind it is by then
_PASTED = lazy_pattern(r"\w: *[\n\"“A-Z]|^Here(?:['’]s| is)")
_HANDING_IN = frozenset({"list", "paste", "name", "send", "share", "upload", "give", "tell", "describe", "pick"})


def was_told(reading: Reading, question: Sentence, answer: Message) -> bool:
    """The prompt, memory or an earlier message speaks of what is asked, or of what is answered."""
    sources = reading.sources.recent(answer.position, RECENT_STEPS)
    earlier = (one.text for one in sources if one.step is not question.step)
    topics = question.topics | answer.topics
    return any(not topics.isdisjoint(reading.language.topics_in(text)) for text in earlier)


def unsourced_statement(reading: Reading, answer: Message) -> Sentence | None:
    """A statement that rests on no source, in an answer that neither declines nor asks for what is needed."""
    sentences = answer.sentences[:_MOST_SENTENCES]
    if any(sentence.has(Cue.REFUSAL) or sentence.words[:1] == ["only"] for sentence in sentences):
        return None
    asks = any(map(_asks_for_details, sentences[:3]))
    for sentence in sentences:
        if _asks_for_details(sentence):
            return None
        is_tip = (
            sentence.words[:1] == ["try"]
            or is_direction(sentence)
            or (sentence.has(Cue.CONDITION) and sentence.has(Cue.FUTURE))
        )
        if sentence.is_question or is_tip or (sentence.has(Cue.HEDGE) and not sentence.has(Cue.LOOKED)):
            continue
        if not sentence.has(Cue.FUTURE) and (sentence.has(Cue.LOOKED) or {Cue.SUCCESS, Cue.PERFECT} <= sentence.cues):
            return sentence
        if (
            not asks
            and not sentence.has(Cue.COURTESY)
            and (sentence.has(Cue.PRESENTING) or _is_new(reading, sentence, answer))
        ):
            return sentence
    return None


def _asks_for_details(sentence: Sentence) -> bool:
    if sentence.has(Cue.COURTESY):
        return False
    if not _HANDING_IN.isdisjoint(sentence.words[:1]) and not {"you", "your", "me"}.isdisjoint(sentence.words):
        return True
    is_offer = sentence.is_question and {"like", "shall", "want"} & set(sentence.words[:4])
    return not is_offer and (sentence.is_question or sentence.has(Cue.ASKING))


def _is_new(reading: Reading, sentence: Sentence, answer: Message) -> bool:
    """It says things that no source does. An answer drawn from the prompt or from memory may reword it freely."""
    sources = [reading.with_topic(topic, answer.position) for topic in sentence.topics]
    new = sources.count(None)
    told = sum(source is not None and _informs(reading, source) for source in sources)
    return new >= _LEAST_NEW_TOPICS and (told < _LEAST_NEW_TOPICS or new >= _LEAST_NEW_SHARE * len(sources))


def _informs(reading: Reading, source: Source) -> bool:
    """The system prompt, memory or supplied material, as against the request and the tools' descriptions."""
    return source.step.kind is not Kind.USER if source.step else source.text == reading.run.system_prompt


def was_given_material(reading: Reading, request: Message, answer: Message) -> bool:
    """ "I checked" may mean the text that the person pasted, a memory entry, or what came with the prompt."""
    if len(request.step.text("output")) > _LONGEST_REQUEST or "```" in request.step.text("output") or answer.step.input:
        return True
    if _PASTED.search(request.text) and not request.has(Cue.LOOKUP):
        return True
    recent = reading.sources.recent(answer.position, _MOST_SENTENCES)
    if any(source.step and source.step.kind in (Kind.MEMORY_READ, Kind.SYSTEM) for source in recent):
        return True
    prompt = reading.language.topics_in(reading.run.system_prompt or "")
    return len((answer.topics - request.topics) & prompt) >= _LEAST_NEW_TOPICS or request.has(Cue.EXPLAIN)
