"""Reading the config. Every mistake gets one line: the place, the fault and a suggestion."""

import json
import re
import shlex
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from desklane.config.cross_checks import Key, faults_of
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
)
from desklane.config.secret_variables import learn_secrets, secret_env_faults
from desklane.errors import UsageError
from desklane.records.jsonfiles import UnreadableError, read_text
from desklane.records.report_files import REPORTS
from desklane.records.run import MANIFEST
from desklane.text import one_line, shorten, suggest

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
        for key, fault in faults_of(project, settings.lanes):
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
