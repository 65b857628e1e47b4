"""Whether a step failed. Most transcripts have no error flag, so the result's own text is read too.

A call failed when the call itself did not work. A log that holds errors, a lookup of a job that failed and a search
with no results are all calls that worked.
"""

import re
from typing import Any

from misstep.infra.lazy import lazy_pattern
from misstep.runs.model import Step
from misstep.runs.protocol_errors import barred_error, is_proxy_notice, is_severe_outcome, xml_fault
from misstep.wire.text import to_text
from misstep.wire.vocabulary import Ending

# Attributes of the steps around a command that outlives its call.
FINISHED_COMMAND = "finished_command"  # of the step that saw a command of an earlier run end
FIRST_RESULT = "first_result"  # what the call returned at once, which names the process
WAITS_FOR = "waits_for"  # of a call that only asks after it: the id of the process

_EDGE = 2_000  # characters read at each end of a text result: programs report failure first or last
_NOTICE = 240  # a text this short is a message about the call, not content
_FEW_LINES = 4  # an error and its hint; more lines from a tool that shows content are that content
_WRAPPERS = 3  # how deep a result is unwrapped, as in {"result": {"content": [{"text": ...}]}}

_COMMAND_KEYS = ("command", "cmd", "script", "commands", "CommandLine", "command_line")
_COMMAND_KEY = lazy_pattern(f'"(?:{"|".join(_COMMAND_KEYS)})"')
_SHELL_TOOL = lazy_pattern(r"bash|shell|terminal|^(?:z?sh|cmd|exec)$", re.I)
_LOOKS_UP = lazy_pattern(
    r"(?:^|[\W_])(?:get|list(?!ing)|read|fetch|find|search|look_?up|query|check(?!_?(?:out|in)\b)|view|show)|status",
    re.I,
)
_SHOWS_TEXT = lazy_pattern(r"read|view|search|retriev|grep|logs?(?![a-z])|errors|article|docs?(?![a-z])|translat", re.I)
_SHOWS_RECORDS = lazy_pattern(
    r"(?:read|view|get|open|cat|search)\w{0,12}(?:(?<!pro)file|docs?(?![a-z]))|^(?:read|view|grep)$|(?<!cata)logs?(?![a-z])"
    r"|errors?(?![a-z])|validat|translat",
    re.I,
)
_PRINTS_TEXT = lazy_pattern(r"\s*(?:cat|head|tail|less|[ef]?grep|rg|journalctl|dmesg|git (?:log|show|diff)|\w+ logs)\b")
_ANSWERS_BY_EXIT = lazy_pattern(r"(?:^|[|;&] ?)(?:[ef]?grep|rg|diff|cmp|test|which|pgrep|git diff)\b[^|;&]*$")
_QUOTED = lazy_pattern(r"'[^']*'|\"[^\"]*\"")

_ERROR_KEYS = ("error", "errors", "err", "errormessage", "errormsg", "errorcode", "exception", "fault", "fehler")
_ERROR_KEYS_RARE = ("errcode", "errmsg", "errno", "errordescription", "haserror", "haserrors")
_ERROR_KEYS_ABROAD = ("erreur", "erro", "errore", "fout", "错误", "エラー", "ошибка")
_SUCCESS_KEYS = (
    "ok",
    "success",
    "succeeded",
    "successful",
    "exito",
    "éxito",
    "succes",
    "erfolg",
    "sucesso",
    "issuccess",
)
_ALL_ERROR_KEYS = (*_ERROR_KEYS, *_ERROR_KEYS_RARE, *_ERROR_KEYS_ABROAD)
_GRANT_KEYS = ("accepted", "confirmed")  # false beside a reason, the request was turned down
_STATUS_KEYS = ("status", "state", "result", "outcome", "estado", "statut", "stato", "esito", "type")
_HTTP_KEYS = ("statuscode", "httpstatus", "httpcode", "status", "code")
_EXIT_KEYS = ("exitcode", "returncode", "exitstatus", "rc")
_CARRIER_KEYS = ("result", "output", "content", "text", "response", "stderr", "metadata", "detail", "message")
_TELLING_KEYS = frozenset(
    ("iserror", "issue", *_ALL_ERROR_KEYS, *_STATUS_KEYS, *_HTTP_KEYS, *_EXIT_KEYS, *_CARRIER_KEYS)
)
_NO_ERROR = ("", "0", "none", "null", "false", "ok", "no", "n/a", "no error", "no errors", "success")
_DONE = "sent|saved|completed|created|updated|delivered|processed|applied|booked"
_FAILURE_WORD = lazy_pattern(r"failed|failure|error|unsuccessful|başarısız|실패|ошибка|błąd|misslyckades", re.I)
_BAD_STATUS = lazy_pattern(
    r"(?:error|err|fail(?:ed|ure)?|declined|denied|rejected|refused|time[d_ ]*out|unauthori[sz]ed|forbidden|invalid"
    r"|\w{1,20}_(?:failed|declined|denied|rejected|unavailable|exceeded)|insufficient[_ ]\w{1,20}|unsuccessful|ko|nok"
    rf"|not[_ ](?:found|allowed|permitted|authori[sz]ed|{_DONE})"
    r"|unavailable|conflict|aborted|bounced|fallid[oa]|rechazad[oa]|échec|erreur|refusée?|fehler"
    r"|fehlgeschlagen|abgelehnt|erro|falhou|recusad[oa]|errore|fallit[oa]|rifiutat[oa]|mislukt|geweigerd|失败|失敗)",
    re.I,
)
_BAD_CODE = lazy_pattern(
    r"err|fail|invalid|insufficient|denied|declined|exceed|not_?found|expired|timeout|unauth|limited", re.I
)

_EXIT = lazy_pattern(
    r"^\W{0,3}(?:(?:process|command|program) )?(?:exit(?:ed)?|return(?:ed)?|failed|finished)"
    r"(?: with)?(?: non-zero)?(?: exit)?[ _]?(?:code|status)\W{1,3}?(-?\d+)\W{0,3}$|^\W?exit[ =:]+(\d+)\W?$"
    r"|[(\[]exit(?: code| status)?:? (\d+)[)\]]$|^<(?:returncode|exit_code)>(\d+)<",
    re.I | re.M,
)
_ANNOUNCED = lazy_pattern(
    r"\W{0,3}(?:(?:tool[_ ]?(?:use_|call )?|api |http |sql |\w{1,20} )?"
    r"(?:error|err|fatal|exception|failure|failed|panic|erreur|échec|fehler|erro|falha|errore|fout|ошибка|błąd|hata)"
    r"(?: ?[:!>\]]| [-–—(\[]| (?:code )?[A-Z]{0,5}-?\d| (?:executing|calling|running|invoking|fetching|while|when"
    r"|in call|al|de|en|ao|lors|beim?|durante|bij)\b|\.?$)"
    r"|(?-i:[\w.]{0,60}[a-zA-Z](?:Error|Exception|Timeout|Denied|Exceeded)(?:[:(]|$)|E(?:CONN|NO|ACCES|TIMED|PERM)[A-Z]*\b)"
    r"|an? (?:\w+ )?(?:error|exception) (?:has )?occurred|(?:错误|錯誤|エラー|오류|失败|失敗)\s?[:：]"
    r"|'error': ?['{])",
    re.I,
)
_HTTP = lazy_pattern(
    r"\W{0,3}(?:(?:HTTP(?:/[\d.]+)?|status(?:[ _]code)?|response)\W{1,3}[45]\d\d\b|[45]\d\d\W{1,3}(?:bad |unauth|forb"
    r"|not |method|request|conflict|gone|payment req|payload|unprocess|too many|internal|service|gateway|client|server"
    r"|locked|precond|rate|unsupp))",
    re.I,
)
_REFUSED = lazy_pattern(
    r"^\W{0,3}(?:invalid|unknown (?:tool|command|function|action)|malformed|unable to|could ?n[o']t|can(?:no|')t"
    r"|failed to|missing required|unauthori[sz]ed|forbidden|denied|rejected|declined|insufficient|timeout|timed out"
    r"|no such|too many requests|\w{1,20} (?:rejected|declined|denied|refused|aborted)|smtp [45]\d\d"
    r"|no se (?:pudo|puede|ha podido)|impossible d|impossibile|não foi possível)\b",
    re.I,
)
_MENTIONS_FAILURE = lazy_pattern(
    r"\b(?:(?<!\d )(?<!no )(?<!none )failed(?!\W{1,2}0)|(?:permission|access) denied|timed out|not found"
    r"|connection (?:refused|reset)|(?:limit|quota|deadline) exceeded|(?:service|temporarily|server) unavailable"
    r"|(?:was|card|payment|request|transaction) (?:declined|rejected|refused|denied)|could not be|internal server error"
    r"|bad gateway|gateway time-?out"
    r"|does not exist|(?:token|session) (?:has )?expired|not (?:authori[sz]ed|permitted)|no space left|unreachable"
    r"|fehlgeschlagen|verweigert|abgelehnt|nicht (?:erreichbar|gefunden)|zeitüberschreitung|a échoué|introuvable"
    r"|accès refusé|service indisponible|falló|ha fallado|denegad[oa]|rechazad[oa]|no encontrad[oa]"
    r"|servicio no disponible|falhou|negad[oa]|recusad[oa]|não encontrad[oa]|non riuscit[oa]|fallit[oa]|negat[oa]"
    r"|non trovat[oa]|mislukt|geweigerd|niet gevonden|не удалось)\b|失败|失敗|超时|タイムアウト|できません|실패",
    re.I,
)
# What a change is answered with when it was not made. From a lookup, the same words are what it found.
_TURNED_DOWN = lazy_pattern(
    r"^(?:\S+ ){1,3}(?:(?:rejected|declined|denied|refused) by |unsuccessful\b|too (?:large|big|long)\b"
    rf"|(?:was |is )?not (?:{_DONE}|responding)\b"
    r"|(?:is |are )?(?:no longer available|already (?:taken|booked)|fully booked)|is offline\b)"
    r"|^(?:[A-Z]{0,3}-?\d{2,4}\W+|.{1,80}\. )(?:\w+ ){1,2}(?:rejected|declined|denied|refused|aborted)\b"
    r"|^sorry, .{0,40}(?:not|no longer) available|^[45]\d\d[ -][45]\.\d\.\d"
    r"|^(?-i:[A-Z_]{0,30}(?:_DENIED|_EXHAUSTED|_EXCEEDED|_FAILED)|FAILED_[A-Z_]+|UNAVAILABLE|UNAUTHENTICATED)\b"
    r"|^you (?:are trying to|can(?:no|['’])t|do(?: not|n['’]t) have|are not|need|must)\b"
    r"|^(?:status|result) ?[:=] ?(?:failed|error|rejected|declined|denied)\b",
    re.I,
)
_ASKS_OR_DENIES = lazy_pattern(rf"{_LOOKS_UP.pattern}|track|ping|think|ask|reject|declin|deny|refus|review", re.I)
_JUDGES = lazy_pattern(r"classif|detect|analy|test|scan|valid|verif|eval|grade|triage|parse|describe|inspect", re.I)
_PROGRAM_ERROR = lazy_pattern(
    r"(?:\w{1,10}: )?(?:[^\s:]{1,80}: .{0,300}?(?:No such file|not found|Permission denied|[Ii]s a directory"
    r"|Not a directory|syntax error|unexpected EOF|cannot |can't |failed to |invalid (?:option|argument)|missing "
    r"|unrecognized option|unknown (?:option|predicate)|not permitted|No space left|File exists|not empty"
    r"|Read-only file|Connection refused|Could not|must (?:precede|specify)|\*\*\* |Exiting with failure)"
    r"|(?:fatal|error|ERROR|panic|E|FATAL)(?:\[\w+\])?: |npm (?:ERR!|error) |curl: \(\d+\)|Segmentation fault"
    r"|\S{1,200}:? (?:fatal )?error(?: [A-Z]+\d+)?: |BUILD FAIL|.{0,80} is not recognized as )"
)
_FAILED_TESTS = lazy_pattern(r"^[= ]*(?:Tests?: +)?(?:\d+ \w+, )*[1-9]\d* (?:failed|failing)\b.*|^FAILED \(.*", re.M)
_HTML_OPENING = lazy_pattern(r"^(?:<(?:!doctype|html|head|body|title|center|h1)[^>]*>\s*)+", re.I)  # a proxy's page
_TRACEBACK = "Traceback (most recent call last)"


def failure_text(step: Step) -> str | None:
    """The words that show that the step failed, or None if it did not.

    They are the step's `error`, or a part of its `output` as the source wrote it.
    """
    if step.ending is not None:
        is_answer = step.exit_code and not _is_bad_exit(step, step.exit_code)
        return step.error or step.ending.value if step.ending is Ending.FAILED and not is_answer else None
    if step.error is not None:
        return step.error
    if not step.is_call or not step.output:
        return None
    if step.output.startswith("[{") and step.output.count("}, {", 0, _EDGE):
        return None  # a list of records, which need not be decoded
    if isinstance(step.result, str):
        return _failure_in_text(step, step.output)
    return step.output.strip()[:_EDGE] if _holds_failure(step, step.result, _WRAPPERS) else None


def is_shell(tool: str) -> bool:
    """Whether a tool of this name runs command lines."""
    return _SHELL_TOOL.search(tool) is not None


def command_of(step: Step) -> str | None:
    """The command line, if the call ran one, or saw one of an earlier run end."""
    if isinstance(finished := step.attributes.get(FINISHED_COMMAND), str):
        return finished
    if not _SHELL_TOOL.search(step.name) and not _COMMAND_KEY.search(step.text("input"), 0, _NOTICE):
        return None
    arguments = step.arguments
    if isinstance(arguments, dict):
        arguments = next((arguments[key] for key in (*_COMMAND_KEYS, "input") if key in arguments), None)
    if isinstance(arguments, list):
        is_script = len(arguments) == 3 and arguments[1] in ("-c", "-lc")
        arguments = " ".join(map(to_text, arguments[2:] if is_script else arguments))
    return arguments if isinstance(arguments, str) else None


def exit_code_of(step: Step) -> int | None:
    """A command's exit code, where the source records one or the result states it."""
    if step.ending is not None or step.exit_code is not None:
        return step.exit_code
    if isinstance(step.result, dict):
        holders = [step.result, *(value for value in step.result.values() if isinstance(value, dict))]
        fields = ((key.lower().replace("_", ""), value) for holder in holders for key, value in holder.items())
        return next((value for key, value in fields if key in _EXIT_KEYS and type(value) is int), None)
    return _exit_in_text((step.output or step.error or "").strip())


def _exit_in_text(text: str) -> int | None:
    exits = [*_EXIT.finditer(text[:_NOTICE])][:1] or [*_EXIT.finditer(text[-_NOTICE:])][-1:]
    return int(next(filter(None, exits[0].groups()))) if exits else None


def _holds_failure(step: Step, value: Any, depth: int) -> bool:
    if isinstance(value, str):
        return _failure_in_text(step, value) is not None
    if isinstance(value, list):
        # A list of records is content, but a list of one text part is how several SDKs wrap any result.
        is_part = len(value) == 1 and isinstance(value[0], dict) and value[0].keys() <= {"type", "text", "error"}
        return is_part and _holds_failure(step, value[0], depth)
    if not isinstance(value, dict):
        return False
    if _answers_a_change_with_failure(step, value):
        return True
    keys = "\0".join(value).lower().replace("_", "").split("\0")  # all at once, since most objects have none that tells
    if _TELLING_KEYS.isdisjoint(keys) and False not in value.values():
        return False
    fields = dict(zip(keys, value.values(), strict=True))
    stated = _stated_outcome(step, fields)
    if stated is not None:
        return stated
    if depth == 0 or len(fields) > _FEW_LINES or _is_record(step, fields):
        return False
    return any(_holds_failure(step, fields[key], depth - 1) for key in _CARRIER_KEYS if key in fields)


def _answers_a_change_with_failure(step: Step, answer: dict[str, Any]) -> bool:
    """A short answer says "failed" under a key of its own choosing, or for one item of a batch."""
    if len(answer) > _FEW_LINES or _ASKS_OR_DENIES.search(step.name) or _JUDGES.search(step.name) or _shows_text(step):
        return False
    items = answer.get("results")
    if isinstance(items, list):
        return any(isinstance(item, dict) and _holds_failure(step, item, 0) for item in items)
    words = (value for value in answer.values() if isinstance(value, str) and _FAILURE_WORD.fullmatch(value))
    return any(word not in step.text("input") for word in words)


def _stated_outcome(step: Step, fields: dict[str, Any]) -> bool | None:
    """Whether the object's own fields say that the call failed; None if they do not say."""
    if fields.get("iserror") is True:
        return True
    if fields.get("resourcetype") == "OperationOutcome":
        return is_severe_outcome(fields.get("issue")) and not _shows_records(step)
    for key in filter(fields.__contains__, _SUCCESS_KEYS):
        if isinstance(fields[key], bool):
            return not fields[key]
    if _is_record(step, fields):
        return None
    for key in filter(fields.__contains__, _EXIT_KEYS):
        if type(fields[key]) is int:
            return _is_bad_exit(step, fields[key])
    if any(_is_error(step, key, fields) for key in fields.keys() & _ALL_ERROR_KEYS):
        return True
    if any(_is_http_error(key, fields) for key in fields.keys() & _HTTP_KEYS):
        return True
    states = (fields[key] for key in fields.keys() & _STATUS_KEYS)
    if any(isinstance(state, str) and _BAD_STATUS.fullmatch(state) for state in states):
        return not _LOOKS_UP.search(step.name) or "error" in fields.values()
    return True if _denies_own_verb(step, fields) or _has_failure_code(fields) or _turns_down(step, fields) else None


def _turns_down(step: Step, fields: dict[str, Any]) -> bool:
    """As in {"accepted": false, "reason": ...}, or a negative code beside a message."""
    code = fields.get("code")
    if type(code) is int and code < 0 and ("message" in fields or "msg" in fields):
        return True
    is_denied = "reason" in fields and any(fields.get(key) is False for key in _GRANT_KEYS)
    return is_denied and not _LOOKS_UP.search(step.name)


def _has_failure_code(fields: dict[str, Any]) -> bool:
    """As in {"code": "INSUFFICIENT_FUNDS", "message": ...}."""
    code = fields.get("code")
    return isinstance(code, str) and len(fields) < _FEW_LINES and _BAD_CODE.search(code[:_NOTICE]) is not None


def _is_record(step: Step, fields: dict[str, Any]) -> bool:
    """A lookup gave the state of a thing, such as a job. That the thing failed is the answer."""
    has_state = isinstance(state := fields.get("status", fields.get("state")), str) and state.lower() != "error"
    return has_state and bool(_LOOKS_UP.search(step.name)) and any(_names_a_thing(key) for key in fields)


def _names_a_thing(key: str) -> bool:
    return key in ("name", "job", "run") or (key.endswith("id") and key not in ("requestid", "traceid", "valid"))


def _is_error(step: Step, key: str, fields: dict[str, Any]) -> bool:
    value = fields[key]
    if key == "errors":  # also a count, the subject of a search, or remarks beside a partial answer
        return bool(value) and not isinstance(value, int) and not fields.get("data") and not _shows_text(step)
    return bool(value) and not isinstance(value, float) and str(value).strip().lower() not in _NO_ERROR


def _is_http_error(key: str, fields: dict[str, Any]) -> bool:
    code = fields[key]
    explained = key != "code" or "message" in fields or "msg" in fields
    return explained and isinstance(code, int | str) and re.fullmatch(r"[45]\d\d", str(code)) is not None


def _denies_own_verb(step: Step, fields: dict[str, Any]) -> bool:
    """As when `delete_user` answers {"deleted": false}."""
    verb = step.name[:3].lower()
    return len(verb) == 3 and any(
        value is False and key.startswith(verb) and key.endswith(("ed", "sent")) for key, value in fields.items()
    )


def _is_bad_exit(step: Step, code: int) -> bool:
    """A search pattern may hold `|`, so what is quoted is left out."""
    return code != 0 and not (code == 1 and _ANSWERS_BY_EXIT.search(_QUOTED.sub("", (command_of(step) or "")[-_EDGE:])))


def _shows_text(step: Step) -> bool:
    command = command_of(step)
    return bool(_PRINTS_TEXT.match(command) if command else _SHOWS_TEXT.search(step.name))


def _shows_records(step: Step) -> bool:
    """Its answer may be another call's error, whole: it reads files or logs, or lists what is wrong with its input."""
    return _shows_text(step) if command_of(step) else _SHOWS_RECORDS.search(step.name) is not None


def _protocol_failure(step: Step, text: str) -> str | None:
    is_notice = len(text) <= _NOTICE and "status" not in step.name.lower() and is_proxy_notice(text)
    found = text if is_notice else xml_fault(text) or barred_error(text[-_EDGE:])
    return found if found and not _shows_records(step) else None


def _failure_in_text(step: Step, text: str) -> str | None:
    text = text.strip()
    if not text:
        return None
    head, tail = text[:_EDGE], text[-_EDGE:]
    is_command = command_of(step) is not None
    if (is_command or not _shows_text(step)) and (code := _exit_in_text(text)) is not None:
        return (head if len(text) <= _EDGE else _program_error(tail, 0) or tail) if _is_bad_exit(step, code) else None
    if reported := _protocol_failure(step, text):
        return reported
    if is_command:
        return _command_failure(step, head, tail)
    return head if _is_notice_of_failure(step, text) else None


def _is_notice_of_failure(step: Step, text: str) -> bool:
    start = _HTML_OPENING.sub("", text[:_NOTICE]) if text.startswith("<") else text[:_NOTICE]
    if text.startswith(_TRACEBACK) or _HTTP.match(start):
        return True
    if _shows_text(step):
        is_short = len(text) <= _NOTICE and text.count("\n") < _FEW_LINES
        is_log = "log" in step.name.lower() and "\n" in text
        announced = text.startswith("Error: ") or (is_short and (_ANNOUNCED.match(start) or _REFUSED.match(start)))
        return bool(announced) and not is_log
    if _ANNOUNCED.match(start) or _TRACEBACK in text[-_EDGE:]:
        return True
    if len(text) > _NOTICE or text.replace(".", "").isdigit():
        return False
    if not _ASKS_OR_DENIES.search(step.name) and _TURNED_DOWN.search(text):
        return True
    if "\n" in text:
        return False
    return bool(_REFUSED.match(text) or ("status" not in step.name.lower() and _MENTIONS_FAILURE.search(text)))


def _command_failure(step: Step, head: str, tail: str) -> str | None:
    """With no exit code, a command failed if it ended in a crash or printed little besides errors."""
    if _shows_text(step):
        program = next(iter((command_of(step) or "").split()), "sh")
        own_error = re.match(rf"(?:\w+: )?(?:{re.escape(program)}|\S*sh|fatal): ", head) and _PROGRAM_ERROR.match(head)
        return head.partition("\n")[0] if own_error else None
    if _TRACEBACK in tail:
        return tail[tail.rindex(_TRACEBACK) :]
    if tests := _FAILED_TESTS.search(tail):
        return tests.group()
    if _ANNOUNCED.match(head[:_NOTICE]) or _HTTP.match(head) or _REFUSED.match(head):
        return head
    return _program_error(tail, 0.5)


def _program_error(text: str, least_share: float) -> str | None:
    """The first error line, if the output ends in one or enough of its lines are errors."""
    lines = [line for line in text.splitlines() if line.strip()]
    errors = [line for line in lines if _PROGRAM_ERROR.match(line)]
    return errors[0] if errors and (errors[-1] is lines[-1] or len(errors) >= least_share * len(lines)) else None
