"""Reading and checking the config. Every mistake gets one line: its place, and what to do."""

import json
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import msgspec

from desklane.config.find import configs_in, find_config
from desklane.config.model import (
    COMMAND_TIMEOUT,
    NAME_PATTERN,
    NAME_RULE,
    PLATFORM,
    PLATFORMS,
    READY_KEYS,
    AgentConfig,
    AppConfig,
    Command,
    DesktopConfig,
    LaneConfig,
    ModelConfig,
    Paths,
    Project,
    ServiceConfig,
    Settings,
    VisionConfig,
    port_variable,
)
from desklane.config.secret_variables import learn_secrets, secret_env_faults
from desklane.errors import UsageError
from desklane.records.jsonfiles import UnreadableError, read_text
from desklane.records.report_files import REPORTS
from desklane.records.run import MANIFEST
from desklane.text import one_line, shorten, suggest

Key = tuple[str, ...]
Faults = Iterator[tuple[Key, str]]

_NOT_WITH_COMMAND = {
    "paths": "a lane runs either cells or a command, so make two lanes",
    "retries": "let the command try its own tests again",
    "shards": "make a lane for each part of the command's tests",
}
_ONLY_WITH_COMMAND = {
    "cwd": "set it in [apps.NAME]",
    "env": "set it in [apps.NAME]",
    "apps": "each cell's mark names its apps",
    "records": "cells always have records",
}
_ONLY_WITH_RECORDS = ("min_cells", "forbid_skips", "fail_on_flaky")

Table = TypeVar("Table", bound=msgspec.Struct)

_MAY_HOLD_SECRETS = ("secret_env", "env", "exports")


def load_project(start: Path) -> Project:
    """Find, read and check the config at or above `start`, and learn its secrets."""
    path = find_config(start)
    if path is None:
        raise UsageError(
            f"no desklane.toml, and no [tool.desklane] in a pyproject.toml, in or above {start}; "
            "to write one, run: desklane init -- COMMAND"
        )
    if len(configs_in(path.parent)) > 1:
        raise UsageError(f"{path} and [tool.desklane] in pyproject.toml both exist; keep one")
    return _ConfigFile(path).project()


class _ConfigFile:
    """Turns one TOML file into a Project, and knows the line of each key for its errors."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.prefix: Key = ("tool", "desklane") if path.name == "pyproject.toml" else ()
        try:
            self.text = read_text(path)
        except UnreadableError as error:
            raise UsageError(f"{path} {error}") from None

    def project(self) -> Project:
        settings = self._table((), self._parse(), Settings)
        apps = self._named_tables("apps", settings.apps, AppConfig)
        desktop = self._table(("desktop",), settings.desktop, DesktopConfig)
        services = self._named_tables("services", settings.services, ServiceConfig)
        filled = {name: _with_defaults(lane, settings) for name, lane in settings.lanes.items()}
        lanes = self._named_tables("lanes", filled, LaneConfig)
        has_model = settings.model is not None
        project = Project(
            config_file=self.path,
            name=settings.name,
            desktop=desktop,
            apps=apps,
            lanes=lanes,
            refusal_codes=settings.refusal_codes,
            services=services,
            secret_env=settings.secret_env,
            vision=self._table(("vision",), settings.vision, VisionConfig),
            agent=self._table(("agent",), settings.agent, AgentConfig),
            model=self._table(("model",), settings.model, ModelConfig) if has_model else None,
        )
        project.vision.model_among(project.model)
        # Here, since every process that might print one loads the config first.
        learn_secrets(project)
        for fault in secret_env_faults(project):
            raise self._error(("secret_env",), fault)
        for key, fault in _cross_check(project, settings.lanes):
            raise self._error(key, fault)
        return project

    def _parse(self) -> object:
        try:
            document: Any = tomllib.loads(self.text)
        except RecursionError:
            raise UsageError(f"{self.path}: nested too deep; flatten it") from None
        except ValueError as error:
            raise self._syntax_error(str(error)) from None
        for part in self.prefix:
            document = document.get(part, {}) if isinstance(document, dict) else {}
        return document

    def _syntax_error(self, reason: str) -> UsageError:
        lines = self.text.rstrip("\n").split("\n")
        found = re.search(r"at line (\d+)", reason)
        number = min(int(found[1]), len(lines)) if found else len(lines)
        line = lines[number - 1]
        if odd := re.search("[\u2018\u2019\u201c\u201d\u00a0\u200b]", line):
            hint = f"replace U+{ord(odd[0]):04X} with a plain quote or space"
        elif "\\" in line:
            hint = "write paths with /"
        else:
            hint = "check the quotes, brackets and commas, and that no key is there twice"
        return UsageError(f"{self.path}:{number}: not valid TOML: {reason}; {hint}")

    def _named_tables(
        self, section: str, tables: dict[str, object], kind: type[Table]
    ) -> dict[str, Table]:
        seen: set[str] = set()
        for name, table in tables.items():
            if not isinstance(table, dict):
                raise self._error((section, name), f"must be a table; write [{section}.NAME]")
            if not re.match(NAME_PATTERN, name):
                raise self._error((section, name), f"has a bad name; use {NAME_RULE}")
            # Names become file names, and some disks ignore case.
            if name.lower() in seen or name.lower() in (*REPORTS, MANIFEST):
                raise self._error((section, name), "clashes with another name; rename it")
            seen.add(name.lower())
        read = self._table if kind is LaneConfig else self._table_for_this_system
        return {name: read((section, name), table, kind) for name, table in tables.items()}

    def _table_for_this_system(self, key: Key, table: Any, kind: type[Table]) -> Table:
        """Read a table with this system's keys laid over it. Those of all systems are checked."""
        common = {name: value for name, value in table.items() if name not in PLATFORMS}
        found = self._table(key, common, kind)
        for system in (system for system in PLATFORMS if system in table):
            own = table[system]
            there = self._table(
                (*key, system), common | own if isinstance(own, dict) else own, kind
            )
            found = there if system == PLATFORM else found
        return found

    def _table(self, key: Key, table: object, kind: type[Table]) -> Table:
        if not isinstance(table, dict):
            raise self._error(key, "must be a table")
        fields = {field.name: field for field in msgspec.structs.fields(kind)}
        for name in table:
            if name not in fields:
                raise self._error((*key, name), f"is an unknown key; {_hint(key, name, kind)}")
        values = {}
        for name, field in fields.items():
            wanted = field.type.__metadata__[-1].description
            if name in table:
                try:
                    values[name] = msgspec.convert(table[name], field.type)
                except msgspec.ValidationError:
                    fault = _wrong_value(table[name], field.type, wanted)
                    if name in _MAY_HOLD_SECRETS:
                        fault = _wrong_variables(table[name], wanted)
                    raise self._error((*key, name), fault) from None
            elif field.required:
                raise self._error((*key, name), f"is missing; add it: {wanted}")
        return kind(**values)

    def _error(self, key: Key, fault: str) -> UsageError:
        key = (*self.prefix, *key)
        return UsageError(one_line(f"{self.path}:{self._line_of(key)}: {'.'.join(key)} {fault}"))

    def _line_of(self, key: Key) -> int:
        """Find the line that spells out most of the key, since tomllib keeps no positions."""
        table: Key = ()
        best_depth, best_line = 0, 1
        for number, line in enumerate(self.text.split("\n"), start=1):
            if header := re.match(r"\s*\[+([^]]+)]", line):
                table = written = _split_key(header[1])
            elif assignment := re.match(r"\s*([^#=]+)=", line):
                written = table + _split_key(assignment[1])
            else:
                continue
            depth = min(len(written), len(key))
            if written[:depth] == key[:depth] and depth > best_depth:
                best_depth, best_line = depth, number
        return best_line


def _with_defaults(lane: object, settings: Settings) -> object:
    if not isinstance(lane, dict):
        return lane
    defaults = settings.desktop | {"services": list(settings.services)}
    if "command" in lane:
        defaults |= {"apps": list(settings.apps), "timeout": COMMAND_TIMEOUT}
    return defaults | lane


def _split_key(written: str) -> Key:
    return tuple(part.strip().strip("\"'") for part in written.split("."))


def _hint(key: Key, name: str, kind: type[msgspec.Struct]) -> str:
    if key and name in Settings.__struct_fields__:
        return "move it above the first [table]"
    if kind is ServiceConfig and name in ("ready", "port", "url", "log"):
        return f"the check is one of {', '.join(READY_KEYS)}"
    systems = PLATFORMS if kind in (AppConfig, ServiceConfig) and len(key) == 2 else ()
    return suggest(name, [*kind.__struct_fields__, *systems])


def _wrong_variables(value: object, wanted: str) -> str:
    """Describe the fault without any value, since no secret is known yet."""
    entries = value.items() if isinstance(value, dict) else ()
    wrong = [name for name, item in entries if not isinstance(item, str)]
    hint = f"; put the value of {wrong[0]} in quotes" if wrong else ""
    return f"must be {wanted}{hint}"


def _wrong_value(value: object, kind: object, wanted: str) -> str:
    shown = shorten(json.dumps(value, default=str, ensure_ascii=False), 80)
    if isinstance(value, str) and value.strip() and kind in (Command, Paths):
        try:
            words = shlex.split(value) if kind == Command else [value]
        except ValueError:
            words = [value]
        return f"must be a list, not {shown}; write {json.dumps(words, ensure_ascii=False)}"
    if isinstance(value, str) and value.isdecimal() and "number" in wanted:
        wanted += ", without quotes"
    return f"can't be {shown}; it must be {wanted}"


def _cross_check(project: Project, written_lanes: Mapping[str, Any]) -> Faults:
    """Yield the mistakes that show only in several values together, or on the disk.

    `written_lanes` has the lanes without their defaults.
    """
    for name, app in project.apps.items():
        yield from _app_faults(project, ("apps", name), app)
    for name, service in project.services.items():
        yield from _service_faults(project, ("services", name), service)
    yield from _service_clashes(project)
    for name, lane in project.lanes.items():
        yield from _misplaced_keys(("lanes", name), lane, written_lanes[name])
        yield from _lane_faults(project, ("lanes", name), lane)


def _app_faults(project: Project, key: Key, app: AppConfig) -> Faults:
    yield from _command_faults(key, command=app.command, build=app.build)
    if app.inputs and not app.build:
        yield (*key, "inputs"), "has no use; add a build, or remove it"
    for pattern in app.inputs:
        if PurePosixPath(pattern).is_absolute() or re.search(r"[^/]\*\*|\*\*[^/]", pattern):
            fault = f'has the bad pattern "{pattern}"; write a relative one, such as "src/**/*.c"'
            yield (*key, "inputs"), fault
    yield from _path_faults(project, (*key, "cwd"), app.cwd, folder_only=True)
    if app.home and not app.build:  # A build may make it.
        yield from _path_faults(project, (*key, "home"), app.home, folder_only=True)


def _service_faults(project: Project, key: Key, service: ServiceConfig) -> Faults:
    yield from _command_faults(key, command=service.command, ready_command=service.ready_command)
    checks = [name for name in READY_KEYS if getattr(service, name)]
    if not checks:
        yield key, f"has no readiness check; add one of {', '.join(READY_KEYS)}"
    elif len(checks) > 1:
        yield (*key, checks[1]), f"is a second readiness check, beside {checks[0]}; keep one"
    yield from _path_faults(project, (*key, "cwd"), service.cwd, folder_only=True)


def _service_clashes(project: Project) -> Faults:
    """Yield the clashes between any two services, since `desklane preflight` runs them all."""
    owners: dict[str | int, str] = {}
    for name, service in project.services.items():
        variable, port = port_variable(name), service.fixed_port
        if (other := owners.setdefault(variable, name)) != name:
            yield ("services", name), f'would share {variable} with "{other}"; rename it'
        if port and (other := owners.setdefault(port, name)) != name:
            yield ("services", name), f'has the port of "{other}"; write {{port}} for a free one'


def _misplaced_keys(key: Key, lane: LaneConfig, written: Mapping[str, object]) -> Faults:
    for name in written:
        if lane.command and name in _NOT_WITH_COMMAND:
            yield (*key, name), f"can't go with a command; {_NOT_WITH_COMMAND[name]}"
        elif lane.paths and not lane.command and name in _ONLY_WITH_COMMAND:
            yield (*key, name), f"is only for a lane with a command; {_ONLY_WITH_COMMAND[name]}"
        elif lane.command and not lane.records and name in _ONLY_WITH_RECORDS:
            yield (*key, name), "has no use with records = false; remove it"


def _lane_faults(project: Project, key: Key, lane: LaneConfig) -> Faults:
    if not (lane.paths or lane.command):
        wanted = 'a list of paths, such as ["lanes/native"], or else a command'
        yield (*key, "paths"), f"is missing; add it: {wanted}"
    if lane.paths and not project.apps:
        yield ("apps",), f'is missing; add it: an [apps.NAME] for the cells of lane "{key[1]}"'
    yield from _command_faults(key, command=lane.command)
    for path in lane.paths:
        yield from _path_faults(project, (*key, "paths"), path, folder_only=False)
    yield from _path_faults(project, (*key, "cwd"), lane.cwd, folder_only=True)
    for section in ("apps", "services"):
        known = getattr(project, section)
        for name in getattr(lane, section):
            if name not in known:
                hint = suggest(name, known) if known else f"add [{section}.NAME]"
                yield (*key, section), f'names "{name}", which is not in [{section}]; {hint}'


def _command_faults(key: Key, **commands: list[str]) -> Faults:
    for name, command in commands.items():
        if command and not command[0].strip():
            yield (*key, name), "must start with a program's name"


def _path_faults(project: Project, key: Key, written: str, *, folder_only: bool) -> Faults:
    path = project.root / written
    try:
        if path.is_dir() or (path.exists() and not folder_only):
            return
        names = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        yield key, f'names "{shorten(written, 80)}": {error.strerror}'
        return
    near = suggest(written, {str(PurePosixPath(written).parent / n) for n in names} - {written})
    hint = near if near.startswith("did") else f"paths start from {project.root}"
    hint = "write paths with /" if "\\" in written else hint
    kind = "folder" if folder_only else "file or folder"
    yield key, f'names "{written}", which is no {kind}; {hint}'
