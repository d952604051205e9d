"""`plan` against a server on loopback that speaks as rddlsim's does, and simulates with pyRDDLGym."""

import base64
import json
import socket
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest

from selector.common.errors import InputError
from selector.planning.playing import plan
from selector.search.thts.server_rounds import RESERVE, SessionClock
from tests.search.rddl import gym

DOMAIN = """domain shop {
    types { item : object; size : {@small, @large}; };
    pvariables {
        stock(item) : {state-fluent, int, default = 0}; heat : {state-fluent, real, default = 0.25};
        box : {state-fluent, size, default = @small}; open(size) : {state-fluent, bool, default = false};
        order(item) : {action-fluent, int, default = 0}; pick : {action-fluent, size, default = @small};
        lift(size) : {action-fluent, bool, default = false};
    };
    cpfs { stock'(?i) = order(?i); heat' = heat / 1000; box' = pick; open'(?s) = lift(?s); };
    reward = (sum_{?i : item} stock(?i)) + 10 * (box == @large) + 100 * open(@large) - open(@small) + heat;
    action-preconditions { forall_{?i : item} [order(?i) >= 0 ^ order(?i) <= 2]; };
}"""
INSTANCE = """non-fluents nf { domain = shop; objects { item : {tea, jam}; }; }
instance shop_1 { domain = shop; non-fluents = nf; max-nondef-actions = pos-inf; horizon = 3; discount = 1.0; }"""
BEST = 2 * 114 + 0.25025025
HEADER = '<?xml version="1.0" encoding="UTF-8"?>\n'


def xml(tag, body="", **fields):
    inner = "".join(xml(name.replace("_", "-"), str(value)) for name, value in fields.items())
    return f"<{tag}>{inner}{body}</{tag}>"


def turn(observation, left, reward):
    def spelled(value):
        return f"@{value}" if value in ("small", "large") else str(value).lower()

    fluents = ""
    for key, value in observation.items():
        name, *arguments = key.split("___")
        body = "".join(xml("fluent-arg", spelled(x)) for x in arguments) + xml("fluent-value", spelled(value))
        fluents += xml("observed-fluent", body, fluent_name=name)
    return xml("turn", fluents, time_left=left, immediate_reward=reward)


@pytest.fixture
def files(tmp_path):
    (tmp_path / "domain.rddl").write_text(DOMAIN)
    (tmp_path / "instance.rddl").write_text(INSTANCE)
    return tmp_path / "domain.rddl", tmp_path / "instance.rddl"


def rddlsim(files, task=f"{DOMAIN}\n\n{INSTANCE}\n", rounds=2, steps=100):
    """A script that is sent each message, and yields the answers. Its clock counts steps, in seconds."""
    environment, allowed = gym.strict_environment(*files), 1000.0 * steps
    left, request = allowed - 1, (yield)
    if request.findtext("problem-name") != "shop_1":
        return
    answers = [
        xml(
            "session-init",
            task=base64.b64encode(task.encode()).decode(),
            num_rounds=rounds,
            time_allowed=allowed,
        )
    ]
    for _ in range(rounds):
        assert (yield answers).findtext("execute-policy") == "yes"
        observation, total, answers = environment.reset()[0], 0, [xml("round-init", time_left=left)]
        reward = 0
        while not environment.done and left > 0:
            action = {}
            for each in (yield [*answers, turn(observation, left, reward)]):
                name, *arguments, value = (part.text for part in each)
                assert {"small", "large"}.isdisjoint(
                    [*arguments, value]
                )  # rddlsim would take it for an object
                key = "___".join([name, *(x.lstrip("@") for x in arguments)])
                action[key] = value[1:] if value[0] == "@" else json.loads(value)
            observation, reward, *_ = environment.step(action)
            total, left, answers = total + reward, left - 1000, []
        fields = {"turns_used": environment.timestep, "time_left": left, "immediate_reward": reward}
        answers = [xml("round-end", round_reward=total, **fields)]
        if left < 0:
            break
    yield [*answers, xml("session-end")]


def saying(*answers):
    yield
    yield answers


@contextmanager
def serving(script, frame=HEADER + "{}\0"):
    def serve():
        with listener.accept()[0] as connection, connection.makefile("rb") as stream, suppress(StopIteration):
            next(script)
            while text := b"".join(iter(lambda: stream.read(1) or b"\0", b"\0")):
                connection.sendall(
                    "".join(map(frame.format, script.send(ElementTree.fromstring(text)))).encode()
                )

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        thread.join()


@pytest.mark.parametrize(
    "frame", [HEADER + "{}\0", "{}"], ids=["usual", "after a client asked for no headers"]
)
def test_the_command_plays_the_servers_task_optimally(frame, files, cli):
    with serving(rddlsim(files), frame) as server:
        status, output, _ = cli(
            "plan", "shop_1", "--server", server, "--memory", 16, "--json", "--trajectory", "t.jsonl"
        )
    steps = [json.loads(line) for line in Path("t.jsonl").read_text().splitlines()]
    assert [x["reward"] for x in steps] == pytest.approx([0.25, 114.00025, 114.00000025] * 2)
    assert (steps[0]["action"]["pick"], steps[1]["state"]["stock___tea"]) == ("large", 2)
    assert (status, json.loads(output)["returns"]) == (0, pytest.approx([BEST, BEST]))


def test_files_name_the_instance_and_a_task_may_repeat_a_file_with_several(files):
    both = f"{DOMAIN}\n{INSTANCE}\ninstance other {{ domain = shop; non-fluents = nf; horizon = 9; }}\n"
    with serving(rddlsim(files, task=f"{both}\n\n{both}\n", rounds=1)) as server:
        result = plan(*files, server=server, trials=1, memory=16)
    assert (result.instance, result.first_step.trials, len(result.returns)) == ("shop_1", 1, 1)


def test_running_out_of_time_keeps_the_rounds_that_were_played(files):
    with serving(rddlsim(files, rounds=5, steps=4)) as server, pytest.warns(UserWarning) as warned:
        result = plan("shop_1", server=server, trials=5000, memory=16)
    assert result.returns == pytest.approx([BEST, 0.25])
    assert [str(each.message) for each in warned] == [
        "The server ended round 2 after 1 step: its time ran out.",
        "The server's time ran out after 2 of 5 rounds.",
    ]


def test_steps_go_unsearched_rather_than_let_the_time_run_out(files):
    with serving(rddlsim(files, rounds=2, steps=6.5)) as server:
        result = plan("shop_1", server=server, memory=16)
    assert result.returns == pytest.approx([114 + BEST % 1, BEST % 1])  # only the first step had time


@pytest.mark.parametrize("overhead", [0, 0.002, 0.02])
def test_the_clock_uses_nearly_all_the_time_and_no_more(overhead):
    clock, left = SessionClock(30.0), 30.0
    for steps in range(1200, 0, -1):
        budget = clock.share(left, steps)
        seconds = budget.seconds if budget else 0
        clock.record(seconds + overhead, seconds)
        left -= seconds + overhead
    assert 0 < left < 2 * RESERVE * 30


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("HTTP/1.1 400 Bad Request\r\n", "sent something other than XML"),
        ("<html></html>", "sent <html> in place of <session-init>"),
        ("<session-init><a></session-init>", "sent a faulty <session-init>"),
        (xml("session-init", num_rounds="NaN"), "without a finite number in <num-rounds>"),
        (xml("session-init", num_rounds=1, time_allowed=1, task="a"), "not in base 64"),
        (xml("session-init", num_rounds=1, time_allowed=1, task=""), "no instance named shop_1"),
    ],
)
def test_another_kind_of_server_is_named_as_such(answer, message):
    with serving(saying(answer), "{}") as server, pytest.raises(InputError, match=message):
        plan("shop_1", server=server, memory=16)


def test_mistakes_are_explained(files):
    with serving(rddlsim(files)) as server, pytest.raises(InputError, match="when asked for shop_2"):
        plan("shop_2", server=server, memory=16)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        server = f"127.0.0.1:{deaf.getsockname()[1]}"
        for options, message in [
            ({"server": server}, "cannot connect"),
            ({"server": server, "rounds": 3}, "the server sets the rounds"),
            ({"server": server, "heuristic": "best"}, "unknown heuristic"),
            ({"server": "127.0.0.1"}, "must be HOST:PORT"),
            ({}, "give an instance after shop_1"),
        ]:
            with pytest.raises(InputError, match=message):
                plan("shop_1", memory=16, **options)
