"""A client for the protocol of rddlsim's server, on which the competitions are played: XML messages over TCP."""

import base64
import binascii
import math
import re
import socket
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from selector.common.errors import InputError
from selector.search.rddl.expression import bits_of
from selector.search.rddl.model import Atom, Mdp
from selector.search.rddl.parsing import MAX_FILE_BYTES

CONNECT_SECONDS = 10
ANSWER_SECONDS = 600
MAX_MESSAGE_BYTES = 3 * MAX_FILE_BYTES  # two files, in base 64
_OPENING = re.compile(rb"[\s\0]*(?:<\?xml[^>]*>\s*)?(?=<([\w-]+)>)")
_LONGEST_OPENING = 200


class ServerClosed(InputError):
    pass


def address_of(server: str) -> tuple[str, int]:
    host, _, port = server.strip().rpartition(":")
    if not host or not re.fullmatch(r"[0-9]{1,5}", port) or not 0 < int(port) < 2**16 or "/" in host:
        raise InputError(f"the server must be HOST:PORT, such as localhost:2323, not {server!r}")
    return host.strip("[]"), int(port)


@dataclass(frozen=True)
class RoundEnd:
    reward: float
    turns: int
    seconds_left: float


def _element(tag: str, fields: Iterable[tuple[str, str]]) -> Element:
    element = Element(tag)
    for name, text in fields:
        SubElement(element, name).text = text
    return element


def _plain(names: Iterable[str | None]) -> tuple[str, ...]:
    return tuple((name or "").strip().lstrip("@$") for name in names)


class Session:
    """All the rounds of one instance. The server's clock starts on connecting."""

    def __init__(self, server: str, instance: str) -> None:
        self.server, self._received = server, bytearray()
        try:
            self._socket = socket.create_connection(address_of(server), CONNECT_SECONDS)
        except (OSError, UnicodeError) as error:
            raise InputError(
                f"{server}: cannot connect ({error}). Check that the server is running"
            ) from None
        self.last_reward = math.nan  # of the step before the last observation
        self._socket.settimeout(ANSWER_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            self._start(instance)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._socket.close()

    def _start(self, instance: str) -> None:
        fields = {"problem-name": instance, "client-name": "selector", "input-language": "rddl"}
        self._send(_element("session-request", fields.items()))
        try:
            answer = self._receive("session-init")
        except ServerClosed:
            cure = "Check that it has this instance, by the name after `instance` in the file"
            raise InputError(
                f"{self.server} closed the connection when asked for {instance}. {cure}"
            ) from None
        self.rounds, self.seconds_left = (
            int(self._number(answer, "num-rounds")),
            self._seconds(answer, "time-allowed"),
        )
        try:
            task = (
                base64.b64decode(answer.findtext("task", ""))
                .decode(errors="replace")
                .replace("\ufeff", "")
                .strip()
            )
        except (binascii.Error, ValueError):
            raise self._unexpected("a task that is not in base 64") from None
        # The task is the domain's file and then the instance's, even if these are the same.
        first, second = task[: len(task) // 2].strip(), task[len(task) // 2 :].strip()
        self.task = first if first == second else task

    def _unexpected(self, what: str) -> InputError:
        return InputError(f"{self.server} sent {what}. Check that it is an rddlsim server")

    def _send(self, message: Element) -> None:
        try:
            self._socket.sendall(ElementTree.tostring(message) + b"\0")
        except OSError:
            return  # its last words may still be waiting, and reading reports the rest

    def _read_more(self) -> None:
        if len(self._received) > MAX_MESSAGE_BYTES:
            raise self._unexpected(f"a message of over {MAX_MESSAGE_BYTES // 10**6} MB")
        try:
            more = self._socket.recv(2**20)
        except TimeoutError:
            raise InputError(f"{self.server} has not answered for {ANSWER_SECONDS} s") from None
        except OSError:
            more = b""
        if not more:
            raise ServerClosed(f"{self.server} closed the connection in mid-session. See its log")
        self._received += more

    def _receive(self, *tags: str) -> Element:
        """A message ends with its root: once any client has asked for no headers, rddlsim drops the NUL too."""
        while not (opening := _OPENING.match(bytes(self._received[:_LONGEST_OPENING]))):
            if len(self._received) >= _LONGEST_OPENING or self._received.lstrip(b"\0 \r\n")[:1] not in b"<":
                raise self._unexpected("something other than XML")
            self._read_more()
        if (tag := opening[1].decode()) not in tags:
            raise self._unexpected(f"<{tag}> in place of <{tags[0]}>")
        closing, searched = f"</{tag}>".encode(), 0
        while (end := self._received.find(closing, searched)) < 0:
            searched = max(len(self._received) - len(closing), 0)
            self._read_more()
        text = bytes(self._received[opening.end() : end]) + closing
        del self._received[: end + len(closing)]
        try:
            return ElementTree.fromstring(text)
        except ElementTree.ParseError as error:
            raise self._unexpected(f"a faulty <{tag}> ({error})") from None

    def _number(self, message: Element, field: str) -> float:
        text = message.findtext(field, "").strip()
        if not re.fullmatch(r"-?[0-9]{1,30}(\.[0-9]*)?([eE]-[0-9]+|[eE]\+?[0-9]{1,2})?", text):
            raise self._unexpected(f"a <{message.tag}> without a finite number in <{field}>")
        return float(text)

    def _seconds(self, message: Element, field: str = "time-left") -> float:
        return self._number(message, field) / 1000

    def start_round(self) -> bool:
        """False if the server has ended the session, as it does once its time is up."""
        self._send(_element("round-request", [("execute-policy", "yes")]))
        try:
            return self._receive("round-init", "session-end").tag == "round-init"
        except ServerClosed:
            if self.seconds_left > 0:
                raise
            return False

    def observe(self, model: Mdp) -> tuple[int, ...] | RoundEnd:
        message = self._receive("turn", "round-end")
        self.seconds_left = self._seconds(message)
        told = message.find("immediate-reward") is not None
        self.last_reward = self._number(message, "immediate-reward") if told else math.nan
        if message.tag == "turn":
            return tuple(self._values(model, message))
        turns = int(self._number(message, "turns-used"))
        return RoundEnd(self._number(message, "round-reward"), turns, self.seconds_left)

    def _values(self, model: Mdp, turn: Element) -> Iterator[int]:
        texts = {
            _plain(
                [each.findtext("fluent-name"), *(x.text for x in each.iterfind("fluent-arg"))]
            ): each.findtext("fluent-value", "").strip()
            for each in turn.iterfind("observed-fluent")
        }
        numbers = {name: number for number, name in enumerate(_plain(model.objects))}
        for fluent in model.fluents:
            try:
                text = texts[_plain([fluent.name, *fluent.objects])]
                if fluent.range in model.types:
                    yield numbers[text.lstrip("@$")]
                else:
                    value = float({"true": "1", "false": "0"}.get(text.lower(), text))
                    yield bits_of(value) if fluent.range == "real" else int(value)
            except (KeyError, ValueError, OverflowError):
                raise self._unexpected(
                    f"a state without a value of type {fluent.range} for {fluent}"
                ) from None

    def act(self, atoms: Iterable[Atom]) -> None:
        message = Element("actions")
        for atom in atoms:
            fluent = atom.fluent
            value = str(bool(atom.value)).lower() if fluent.range == "bool" else str(atom.value)
            arguments = [("action-arg", name) for name in fluent.objects]
            message.append(
                _element("action", [("action-name", fluent.name), *arguments, ("action-value", value)])
            )
        self._send(message)

    def finish(self) -> None:
        """After the last round, let the server write its log."""
        self._receive("session-end")
