"""The text of a message's content, whether that is a string or any provider's list of parts."""

from collections.abc import Iterator

from misstep.runs.readers.blobs import decoded_size, kind_of_media, placeholder, without_data_urls
from misstep.runs.readers.chat import CallResult, flagged_error
from misstep.runs.readers.values import Json, as_object, first, flag, label, plain, text, unknown_word, word

_TEXT_TYPES = frozenset(
    {"text", "input_text", "output_text", "summary_text", "reasoning_text", "text-plain", "incomplete_text"}
)
_SILENT_TYPES = _TEXT_TYPES | {"fallback", "mcp_tool_listing", "tool_addition", "tool_removal"}
_CALL_ENDINGS = ("call", "call_response")
_MEDIA_TYPES = {
    **dict.fromkeys(("image", "image_url", "input_image", "image_file", "computer_screenshot"), "image"),
    **dict.fromkeys(("audio", "input_audio", "output_audio", "audio_url"), "audio"),
    **dict.fromkeys(("video", "video_url", "input_video"), "video"),
    **dict.fromkeys(("file", "input_file", "document", "media", "container_upload"), "file"),
}
_MEDIA_KEYS = frozenset(
    {"source", "data", "base64", "url", "file_id", "file_data", "file_url", "file_uri", "file", "filename"}
    | {"image", "image_url", "image_file", "input_audio", "audio", "audio_url", "video_url"}
)
_FAILED = frozenset({"error", "failed", "failure"})


def content_text(content: object) -> str | None:
    """Parts are joined by line breaks, with placeholders for media. Anything else is data, and gives its JSON."""
    if content is None or isinstance(content, str):
        return text(content) or None
    found = _parts_text(content)
    return (text(content) if found is None else found) or None


def message_text(content: object) -> str | None:
    """What a person or a model wrote. A list is taken as parts, unless none of its items looks like one."""
    if not isinstance(content, (list, tuple)):
        return content_text(content)
    parts = as_parts(content)
    if parts and not any("type" in part or "text" in part for part in parts):
        return text(content)
    return joined([any_part_text(part) for part in parts])


def result_of(content: object, holder: Json, *, call_id: object, name: object = None) -> CallResult:
    """A call's result. `holder` is the message or part around the content, which may mark it as failed."""
    said = "" if content is None else text(content) if isinstance(content, str) else _parts_text(content)
    is_json = said is None
    if is_json:
        said = text(content)
    return CallResult(text=said, call_id=label(call_id), name=label(name), is_json=is_json, error=_error(holder, said))


def part_text(part: Json) -> str | None:
    """What a part says, or None if it is not a known kind of part."""
    kind = word(part.get("type"))
    if kind in _TEXT_TYPES and isinstance(said := first(part, "text", "content"), (str, dict)):
        return text(said.get("value") if isinstance(said, dict) else said)
    if kind == "refusal":
        return text(part.get("refusal"))
    if kind in ("document", "search_result") and (said := _document_text(part)):
        return said
    if kind in _MEDIA_TYPES and not _MEDIA_KEYS.isdisjoint(part):
        return media_text(_MEDIA_TYPES[kind], part)
    if len(part) == 1 and isinstance(part.get("text"), str):
        return text(part["text"])
    return None


def any_part_text(part: Json) -> str | None:
    """What a part of a message says. An unknown kind leaves a mark, so that its absence shows."""
    said = part_text(part)
    kind = word(first(part, "type", "part_kind"))
    if said is not None or kind in _SILENT_TYPES or "cachePoint" in part:
        return said
    if kind.endswith(_CALL_ENDINGS) or "part_kind" in part:  # a run with its calls left out would be judged wrongly
        raise unknown_word("type", kind, "a part in a known format; convert the run to OpenAI chat messages")
    return placeholder(label(kind[:40]) or "part")


def media_text(kind: str | None, part: Json) -> str:
    """A placeholder for a part, whose details lie in itself or one level down."""
    fields = dict(part)
    for value in part.values():
        if isinstance(value, dict):
            fields.update(value)
    media_type = label(first(fields, "media_type", "mime_type", "mimeType", "mediaType"))
    data = first(fields, "data", "base64", "file_data", "bytes", "image")
    address = first(fields, "url", "image_url", "file_url", "file_uri", "fileUri")
    name = label(first(fields, "filename", "title", "display_name", "displayName"))
    for value in (address, data):
        if isinstance(value, str) and value.startswith(("http://", "https://")):
            address, data = value, None
        elif not name and isinstance(value, str) and value.startswith("data:") and ";base64," in value[:300]:
            return text(without_data_urls(value)[:200]) or ""
    size = decoded_size(data) if isinstance(data, str) else len(data) if isinstance(data, bytes) else None
    source = name or (text(address) if isinstance(address, str) else None)
    kind = kind if kind and kind != "file" else kind_of_media(media_type)
    return placeholder(kind, media_type=media_type, source=source, size=size)


def as_parts(content: object) -> list[Json]:
    """Content as a list of parts, where a bare string is a text part."""
    items = content if isinstance(content, list | tuple) else [content]
    return [as_object(item) or {"text": text(item)} for item in items if item is not None and item != {}]


def objects_among(content: list[object] | tuple[object, ...]) -> Iterator[Json]:
    """The parts that can show a format. Unlike `as_parts`, it writes nothing as text, and so never raises."""
    return filter(None, map(as_object, content))


def joined(texts: list[str | None], separator: str = "\n") -> str | None:
    return separator.join(said for said in texts if said) or None


def _parts_text(content: object) -> str | None:
    """None unless every item is a known part, since a tool's result may well be a list of records."""
    items = content if isinstance(content, (list, tuple)) else [content]
    if all(isinstance(item, str) for item in items):
        return None
    texts = []
    for item in items:
        part = {"text": item} if isinstance(item, str) else as_object(item)
        if part is None or (said := part_text(part)) is None:
            return None
        texts.append(said)
    return "\n".join(texts)


def _document_text(part: Json) -> str | None:
    """A document given as text is what claims are grounded on, so it is kept."""
    source = as_object(part.get("source")) or {}
    body = source.get("data") if source.get("type") == "text" else first(source, "content") or part.get("content")
    return None if body is None else joined([label(part.get("title")), content_text(plain(body))])


def _error(holder: Json, said: str | None) -> str | None:
    if (error := holder.get("error")) and error is not True:
        return text(error)
    marked = error is True or flag(first(holder, "is_error", "isError")) or word(holder.get("status")) in _FAILED
    return flagged_error(said) if marked else None
