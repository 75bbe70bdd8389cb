"""What a step does to its recording, and when a replay stops. No desktop runs here."""

import codecs
import json
import threading
from types import SimpleNamespace

import jsonschema
import pytest
from support.projects import REPOSITORY
from support.steps import (
    APPLY,
    CLICK,
    SAVE,
    TYPE,
    Notes,
    Scripted,
    cache_outcome,
    renamed,
    still_cell,
    widget,
)

from desklane import secret
from desklane.agent.cache import CacheFolder
from desklane.agent.task import StepError
from desklane.ai.client import NoAnswerError
from desklane.errors import DesklaneError
from desklane.records.flows import read_flow

CONFIRMED = "self-finalized kept confirmed"


@pytest.fixture
def cell(tmp_path, monkeypatch):
    return still_cell(tmp_path, monkeypatch)


@pytest.fixture
def recorded(cell):
    assert (
        cache_outcome(cell.run(Notes(), Scripted(TYPE, CLICK, calls=3)))
        == "missed no-entry written"
    )
    return cell


def give_up(task):
    task.give_up("no way")


def never_answer(task):
    raise NoAnswerError("the model is down")


def refuse(*_):
    raise PermissionError(13, "Permission denied")


def test_a_replay_is_confirmed_and_calls_no_executor(recorded):
    before, executor = recorded.files, Scripted(give_up)
    step = recorded.run(Notes(), executor)
    assert (cache_outcome(step), executor.tasks, recorded.files) == (CONFIRMED, [], before)
    assert recorded.app.sent == [TYPE, (*CLICK, "")]
    assert (step.cache.replayed_actions, step.cache.total_actions, step.turns) == (2, 2, [1, 2])
    assert (step.model_calls, step.model_calls_saved) == (0, 3)
    assert cache_outcome(recorded.returned) == "self-finalized"
    (data,) = before.values()
    schema = json.loads((REPOSITORY / "docs/schemas/flow.json").read_text())
    jsonschema.validate(json.loads(data), schema)


def test_a_changed_flow_is_written(recorded):
    step = recorded.run(Notes(["Store", "Apply"]), Scripted(("click", "Store"), calls=2))
    assert cache_outcome(step) == "agent-concluded target-not-found written"
    assert (step.cache.replayed_actions, step.model_calls, step.model_calls_saved) == (1, 2, 1)
    assert cache_outcome(recorded.returned) == "agent-concluded target-not-found"
    assert cache_outcome(recorded.run(Notes(["Store", "Apply"]))) == CONFIRMED


def test_a_retry_records_the_same_flow_and_leaves_it_unchanged(recorded):
    before = recorded.files
    assert cache_outcome(recorded.run(is_retry=True)) == "missed retry kept unchanged"
    assert recorded.files == before
    assert (
        cache_outcome(recorded.run(Notes(), Scripted(APPLY), is_retry=True))
        == "missed retry written"
    )


EVICTIONS = {
    "agent-concluded end-mismatch evicted repaired": lambda cell: cell.run(
        Notes(dead=["Save"]), Scripted(APPLY)
    ),
    "agent-concluded target-not-found evicted failed-after-replay": lambda cell: cell.run(
        renamed(), fails=StepError
    ),
    "missed wrong-context evicted not-replaced": lambda cell: cell.run(
        Notes(title="Archive"), Scripted()
    ),
    "self-finalized evicted unconfirmed": lambda cell: cell.run(checks=False),
    "agent-concluded end-mismatch evicted unconfirmed": lambda cell: cell.run(
        Notes(dead=["Save"]), checks=False
    ),
    # No check confirms a step that failed, even if the cell caught that.
    "missed wrong-context evicted unconfirmed": lambda cell: cell.run(
        Notes(title="Archive"), Scripted(give_up), fails=StepError
    ),
}


@pytest.mark.parametrize("expected", EVICTIONS)
def test_an_eviction(recorded, expected):
    assert (cache_outcome(EVICTIONS[expected](recorded)), recorded.files) == (expected, {})
    if not recorded.error:
        assert cache_outcome(recorded.returned) == expected.removesuffix(" evicted unconfirmed")


@pytest.mark.parametrize("expected", EVICTIONS)
@pytest.mark.parametrize("delete", [None, refuse, lambda key: False], ids=["none", "raises", "no"])
def test_no_outcome_unless_the_store_deleted(recorded, expected, delete):
    real, before = recorded.store, recorded.files
    methods = {"delete": delete} if delete else {}
    recorded.store = SimpleNamespace(read=real.read, write=real.write, **methods)
    step = EVICTIONS[expected](recorded)
    assert (cache_outcome(step), recorded.files) == (expected.partition(" evicted")[0], before)
    assert "delete" in step.cache.note


def test_no_outcome_in_a_read_only_cache(recorded):
    before = recorded.files
    for expected, arguments, options in [
        ("self-finalized", [], {}),
        ("self-finalized", [], {"checks": False}),
        ("missed no-entry", [], {"words": 'click "Save"'}),
        ("missed retry", [], {"is_retry": True}),
        ("agent-concluded end-mismatch", [Notes(dead=["Save"]), Scripted(APPLY)], {}),
        ("agent-concluded target-not-found", [renamed()], {"fails": StepError}),
    ]:
        assert cache_outcome(recorded.run(*arguments, cache="read-only", **options)) == expected
    assert recorded.files == before


@pytest.mark.parametrize("checks", [True, False])
def test_no_outcome_for_a_step_without_a_verdict(recorded, checks):
    before = recorded.files
    step = recorded.run(renamed(), Scripted(never_answer), fails=NoAnswerError, checks=checks)
    assert (cache_outcome(step), step.status) == ("agent-concluded target-not-found", "no-verdict")
    assert recorded.files == before


def test_no_outcome_with_nothing_recorded_and_nothing_stored(cell):
    assert cache_outcome(cell.run(Notes(), Scripted())) == "missed no-entry"
    assert cache_outcome(cell.run(checks=False)) == "missed no-entry"
    assert not cell.folder.exists()


def test_no_outcome_for_a_failed_write(cell):
    cell.folder.write_text("a file is in the way")
    step = cell.run()
    assert (cache_outcome(step), step.status) == ("missed no-entry", "passed")
    assert "wasn't written" in step.cache.note


def test_no_outcome_for_an_entry_that_another_run_took(recorded):
    with recorded.attempt() as agent:
        agent.act(SAVE)
        next(iter(recorded.files)).unlink()
        recorded.checks += 1
    assert cache_outcome(recorded.steps[0]) == "self-finalized"


def test_a_cache_that_is_off_is_never_touched(cell):
    cell.store = None
    step = cell.run(cache="off")
    assert (step.cache, step.status, len(cell.app.sent)) == (None, "passed", 2)


def test_recordings_are_staged_and_only_a_later_check_counts(cell):
    with cell.attempt() as agent:
        agent.act(SAVE)
        cell.checks += 1
        agent.act('click "Apply"')
        assert cell.files == {}
    assert [*map(cache_outcome, cell.steps)] == ["missed no-entry written", "missed no-entry"]


def test_the_key_has_the_app_the_instruction_the_parameters_and_the_occurrence(cell):
    for expected in ("missed no-entry written", CONFIRMED):
        with cell.attempt(apps={"notes": Notes(), "other": Notes()}) as agent:
            for name in ("a", "a", "b"):
                agent.act('fill "Name" with "{name}"', params={"name": name})
            agent.act('fill "Name" with "{name}"', params={"name": "a"}, app="other")
            agent.act('click "Save"')
            cell.checks += 1
        assert ([*map(cache_outcome, cell.steps)], len(cell.files)) == ([expected] * 5, 5)


@pytest.mark.parametrize("is_retry", [False, True])
def test_a_strict_cache_fails_a_stale_step_and_keeps_failing(recorded, is_retry):
    before, executor = recorded.files, Scripted(("click", "Store"))
    options = {"strict_cache": True, "is_retry": is_retry}
    step = recorded.run(renamed(), executor, fails=DesklaneError, **options)
    assert (cache_outcome(step), step.status) == ("agent-concluded target-not-found", "failed")
    assert (executor.tasks, recorded.files) == ([], before)
    assert 'stale (target-not-found): there is no button "Save"' in recorded.error
    assert cache_outcome(recorded.run(words='click "Save"', **options)) == "missed no-entry written"


def row(name):
    return widget("listitem", "", widget("text", name), widget("button", "Delete"))


def picked(name):
    return widget("option", name, states=["selected"])


def pinned(*states):
    return widget("checkbox", "Pinned", states=states)


@pytest.mark.parametrize(
    ("action", "then", "now", "reason"),
    [
        (
            ("click", "Delete item 3"),
            [widget("button", "Delete item 3")],
            [widget("button", name) for name in ("Delete item 4", "Delete item 33")],
            "target-not-found",
        ),
        (("click", "Delete"), [row("item 3")], [row("item 4")], "target-not-found"),
        (("click", "Delete"), [row("item 3")], [row("item 3"), row("item 3")], "target-ambiguous"),
        (
            ("click", "Delete"),
            [widget("group", "Drafts", row("a"))],
            [widget("group", "Sent", row("a"))],
            "target-not-found",
        ),
        (CLICK, [picked("item 3")], [picked("item 4")], "wrong-context"),
        (CLICK, [], [widget("dialog", "Really?")], "wrong-context"),
        (CLICK, [widget("button", name) for name in "abc"], [], "wrong-context"),
        (("click", "Pinned"), [pinned()], [pinned("checked")], "wrong-context"),
        (("press", "", "Space"), [pinned("focused")], [pinned()], "wrong-context"),
    ],
)
def test_a_replay_sends_nothing_to_a_screen_that_differs(cell, action, then, now, reason):
    cell.run(Notes(["Save"], *then), Scripted(action))
    assert cache_outcome(cell.run(Notes(["Save"], *then))) == CONFIRMED
    step = cell.run(Notes(["Save"], *now), executor := Scripted(give_up), fails=StepError)
    assert (step.cache.mode, step.cache.reason, cell.app.sent) == ("missed", reason, [])
    assert executor.tasks[0].handover == step.cache.note


def test_a_row_is_found_among_others_and_a_clock_is_no_change(cell):
    def at(time, *rows):
        (app := Notes([], *rows)).status = f"synced at {time}"
        app.name = time
        return app

    cell.run(at("9:15", row("item 3")), Scripted(("click", "Delete")))
    assert cache_outcome(cell.run(at("10:02:33", row("item 2"), row("item 3")))) == CONFIRMED


@pytest.mark.parametrize(("fault", "replayed"), [("dead", 1), ("broken", 0)])
def test_an_action_that_fails_stops_the_next(cell, fault, replayed):
    cell.run(Notes(), Scripted(CLICK, APPLY))
    step = cell.run(Notes(**{fault: ["Save"]}), Scripted(give_up), fails=StepError)
    assert (step.cache.reason, step.cache.replayed_actions) == ("action-failed", replayed)
    assert len(cell.app.sent) == replayed


@pytest.mark.parametrize(
    ("more", "action", "why"),
    [
        ([widget("text", "code 8812")], ("type", "Name", "8812"), "comes from the screen"),
        ([widget("button", "Go"), widget("button", "Go")], ("click", "Go"), "another like it"),
        ([widget("textbox", "PIN", states=["password"])], ("press", "PIN", "7"), "password"),
    ],
)
def test_what_cant_be_replayed_is_a_gap(cell, more, action, why):
    step = cell.run(Notes(["Save"], *more), Scripted(CLICK, action))
    assert (cache_outcome(step), why in step.cache.note) == ("missed no-entry written", True)
    step = cell.run(Notes(["Save"], *more), executor := Scripted(action), strict_cache=True)
    assert cache_outcome(step) == "agent-concluded gap kept unchanged"
    assert str(executor.tasks[0].done[0]) == 'click button "Save"'


def test_a_scroll_may_bring_other_rows_into_view(cell):
    cell.run(words='scroll "Save" down')
    assert cache_outcome(cell.run(Notes(dead=["Save"]), words='scroll "Save" down')) == CONFIRMED


def test_a_long_flow_is_truncated(cell):
    words = " then ".join(f'fill "Name" with "n{number}"' for number in range(53))
    cell.run(words=words, max_actions=60)
    step = cell.run(words=words, max_actions=60)
    assert cache_outcome(step) == "agent-concluded truncated kept unchanged"
    assert (step.cache.replayed_actions, len(cell.app.sent)) == (50, 53)


def test_secrets_and_per_run_values_are_placeholders(cell):
    for run, expected in enumerate(["missed no-entry written", CONFIRMED]):
        token, pin, (app := Notes()).home = secret(f"tok-{run}-abc"), f"{run}-x-pin", f"/tmp/h{run}"
        given = {"params": {"pin": secret(pin)}, "per_run": {"id": f'"{run}" then'}}
        words = f'fill "Name" with "{token} {{pin}} {{id}} {app.home}/a" then click "Save"'
        step = cell.run(app, words=words, values=given)
        assert (cache_outcome(step), app.name) == (
            expected,
            f'{token} {pin} "{run}" then /tmp/h{run}/a',
        )
    (data,) = cell.files.values()
    assert read_flow(data).actions[0].text == "{secret1} {pin} {id} {app_home}/a"
    assert not any(part in data.decode() + repr(step) for part in ("tok-", "-x-pin", "/tmp/h"))


def test_a_target_may_be_named_by_a_secret(cell):
    for user, expected in [("user-ann", "missed no-entry written"), ("user-bob", CONFIRMED)]:
        step = cell.run(Notes([user]), words=f'click "{secret(user)}"')
        assert (cache_outcome(step), cell.app.sent) == (expected, [("click", user, "")])


def test_a_short_per_run_value_never_renames_a_target(cell):
    words = 'fill "Name" with "{n}" then click "Delete item 3"'
    for number in (3, 4):
        app = Notes(["Delete item 3", "Delete item 4"])
        cell.run(app, words=words, values={"per_run": {"n": number}})
        assert app.sent == [("fill", "Name", str(number)), ("click", "Delete item 3", "")]


def test_what_turns_out_to_be_secret_is_not_written(cell):
    with cell.attempt() as agent:
        agent.act('type "hunter2-late" into "Name"')
        secret("hunter2-late")
        cell.checks += 1
    (step,) = cell.steps
    assert (cache_outcome(step), cell.files, "hunter2" in repr(step)) == (
        "missed no-entry",
        {},
        False,
    )


def edited(**fields):
    return lambda data: json.dumps(json.loads(data) | fields).encode()


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (lambda data: data[:90], "doesn't parse"),
        (lambda data: b"", "doesn't parse"),
        (lambda data: b"<<<<<<< HEAD\n" + data, "doesn't parse"),
        (lambda data: b"\xff\xd8\xff\xe0", "not valid UTF-8"),
        (lambda data: b"[" * 100_000, "nested too deep"),
        (lambda data: data + b" " * 2**20, "too large"),
        (edited(schema="desklane-flow/v9"), "unknown schema 'desklane-flow/v9'"),
        (edited(actions=[]), "ill-formed"),
        (edited(actions=[{"verb": "screenshot", "text": "x"}]), "ill-formed"),
        (edited(actions=[{"verb": "click"}]), "click needs a target"),
        (edited(actions=[{"verb": "press", "text": "a"}] * 51), "ill-formed"),
        (lambda data: data.replace(b'"occurrence": 1', b'"occurrence": 2'), "another step"),
    ],
)
def test_a_corrupt_entry_is_recorded_anew(recorded, damage, why):
    ((path, data),) = recorded.files.items()
    path.write_bytes(damage(data))
    step = recorded.run()
    assert (cache_outcome(step), why in step.cache.note) == ("missed invalid-entry written", True)
    assert cache_outcome(recorded.run()) == CONFIRMED


def test_a_store_that_cant_be_read_is_no_failure(cell):
    cell.store = SimpleNamespace(read=refuse, write=refuse, delete=lambda key: None)
    assert cache_outcome(cell.run(checks=False)) == "missed invalid-entry"


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: codecs.BOM_UTF8 + data.rstrip(),
        lambda data: data.decode().encode("utf-16"),
        edited(stops=None, comment="mine"),
    ],
)
def test_an_entry_as_people_save_it_reads_the_same_and_stays(recorded, save):
    ((path, data),) = recorded.files.items()
    path.write_bytes(save(data))
    assert cache_outcome(recorded.run()) == CONFIRMED
    assert cache_outcome(recorded.run(is_retry=True)) == "missed retry kept unchanged"
    assert recorded.files == {path: save(data)}


def test_a_reader_never_sees_half_of_a_write(tmp_path):
    versions = [bytes([letter]) * 300_000 for letter in b"abc"]
    (store := CacheFolder(tmp_path)).write("key", versions[0])

    def write(data):
        for _ in range(30):
            CacheFolder(tmp_path).write("key", data)

    writers = [threading.Thread(target=write, args=[data]) for data in versions]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        assert store.read("key") in versions
    assert [path.name for path in tmp_path.iterdir()] == ["key.json"]
