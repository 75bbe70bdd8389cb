"""The config's tables as typed records.

Each key's description is what an error tells the user to write.
"""

import re
import shutil
import sys
from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from desklane.config.toolkit_names import known_toolkit
from desklane.errors import UsageError
from desklane.records.cells import Platform
from desklane.text import suggest

CacheMode = Literal["read-write", "read-only", "off"]

PLATFORMS: tuple[Platform, ...] = get_args(Platform)
_BY_PYTHONS_NAME: dict[str, Platform] = {"win32": "windows", "darwin": "macos"}
PLATFORM = _BY_PYTHONS_NAME.get(sys.platform, "linux")

NAME_PATTERN = r"\A[^\W_](?:[\w.-]{0,62}\w)?\Z"
NAME_RULE = "letters, digits, '-', '_' and '.', starting with a letter or digit"
SIZE_RULE = 'a width and a height from 200 to 7999, such as "1280x800"'
PORT_MARK, HOME_MARK = "{port}", "{home}"
DEFAULT_START_TIMEOUT = 30
# The default `timeout` of a lane with a command, where it limits the whole command.
COMMAND_TIMEOUT = 1800
_PORT = r"(?:[1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]|\{port\})"
_LOCAL_URL = rf"(?a)\Ahttp://(?:127\.0\.0\.1|localhost|\[::1\])(?::({_PORT}))?(?:/[!-~]*)?\Z"
_SIZE = r"\A\s*(?:[2-9]\d\d|[1-7]\d\d\d)\s*[xX\xd7]\s*(?:[2-9]\d\d|[1-7]\d\d\d)\s*\Z"
_LOCALE = r"\A(?:C|POSIX|[a-z]{2,3}[_-][A-Z]{2})(?:\.(?i:utf-?8))?(?:@[a-z]+)?\Z"

Text = Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")]
Word = Annotated[str, Meta(pattern=r"\A[^\x00]+\Z")]
Command = Annotated[
    list[Text], Meta(min_length=1, description='a list of strings, such as ["make", "app"]')
]
Paths = Annotated[
    list[Word], Meta(min_length=1, description='a list of paths, such as ["src", "lanes/native"]')
]
Seconds = Annotated[
    float, Meta(gt=0, le=86400, description="a number of seconds above 0 and up to 86400")
]
Positive = Annotated[int, Meta(ge=1, description="a whole number of 1 or more")]
Engine = Annotated[Literal["embedded", "model"], Meta(description='"embedded" or "model"')]
Switch = Annotated[bool, Meta(description="true or false, without quotes")]
Names = Annotated[list[Word], Meta(description='a list of names, such as ["editor"]')]
Variables = Annotated[
    dict[Annotated[str, Meta(pattern=r"\A[^\x00=]+\Z")], Text],
    Meta(description='a table of strings, such as { DEBUG = "1" }'),
]
Folder = Annotated[Word, Meta(description='a folder, such as "app"')]


class DesktopConfig(Struct, kw_only=True, frozen=True):
    """The [desktop] table. A lane may override each key, and a cell all but `server`."""

    server: Annotated[Literal["x11", "wayland"], Meta(description='"x11" or "wayland"')] = "x11"
    size: Annotated[str, Meta(pattern=_SIZE, description=SIZE_RULE)] = "1280x800"
    locale: Annotated[
        str, Meta(pattern=_LOCALE, description='a language and a country, such as "de_DE"')
    ] = "C.UTF-8"
    theme: Annotated[Literal["light", "dark"], Meta(description='"light" or "dark"')] = "light"
    scale: Annotated[Literal[1, 2, 3], Meta(description="the whole number 1, 2 or 3")] = 1

    @property
    def pixels(self) -> tuple[int, int]:
        width, height = self.size.lower().replace("\xd7", "x").split("x")
        return int(width), int(height)


APPEARANCE_KEYS = DesktopConfig.__struct_fields__


class AppConfig(Struct, kw_only=True, frozen=True):
    """An [apps.NAME] table: how to build and start an app."""

    command: Command
    toolkit: Annotated[Word, Meta(description='a name, such as "gtk3"')] = "unknown"
    build: Command = []
    build_timeout: Seconds = 1800
    inputs: Paths = []
    env: Variables = {}
    cwd: Folder = "."
    home: Annotated[Word, Meta(description='a folder, such as "tests/home"')] = ""
    keyring: Switch = False
    timeout: Seconds = DEFAULT_START_TIMEOUT
    tree: Switch = True
    debugging_port: Switch = False

    @property
    def known_toolkit(self) -> str | None:
        """The toolkit that `toolkit` names in any of its spellings, or None for a mere label."""
        return known_toolkit(self.toolkit)

    @property
    def shows_pages(self) -> bool:
        """Whether the app is Chromium or is built on it, and so takes its flags."""
        return self.known_toolkit in ("chromium", "electron")


class ServiceConfig(Struct, kw_only=True, frozen=True):
    """A [services.NAME] table. It has exactly one of the `ready_` keys."""

    command: Command
    env: Variables = {}
    exports: Variables = {}
    cwd: Folder = "."
    timeout: Seconds = 60
    ready_port: Annotated[
        Annotated[int, Meta(ge=1, le=65535)] | Literal["{port}"] | None,
        Meta(description='a number from 1 to 65535, or "{port}" for a free one'),
    ] = None
    ready_url: Annotated[
        str,
        Meta(
            pattern=_LOCAL_URL,
            description='an http URL on loopback, such as "http://127.0.0.1:{port}/health"',
        ),
    ] = ""
    ready_command: Command = []
    ready_log: Annotated[
        str, Meta(pattern=r"\A.*\S.*\Z", description='a part of one line, such as "listening"')
    ] = ""

    @property
    def fixed_port(self) -> int | None:
        """The port that its readiness check names, or None if desklane chooses one."""
        found = re.match(_LOCAL_URL, self.ready_url)
        port = (found[1] or 80) if found else self.ready_port
        return None if port in (None, PORT_MARK) else int(str(port))


READY_KEYS = [key for key in ServiceConfig.__struct_fields__ if key.startswith("ready_")]


class LaneConfig(DesktopConfig, kw_only=True, frozen=True):
    """A [lanes.NAME] table, with the project's defaults. It has either `paths` or `command`."""

    paths: Paths = []
    timeout: Seconds = 60
    min_cells: Positive = 1
    forbid_skips: Switch = False
    retries: Annotated[int, Meta(ge=0, le=999, description="a whole number from 0 to 999")] = 0
    fail_on_flaky: Switch = False
    shards: Annotated[int, Meta(ge=1, le=256, description="a whole number from 1 to 256")] = 1
    services: Names = []
    command: Command = []
    cwd: Folder = "."
    env: Variables = {}
    apps: Names = []
    records: Switch = True
    platforms: Annotated[
        list[Platform], Meta(min_length=1, description='a list of "linux", "windows" and "macos"')
    ] = []

    @property
    def runs_here(self) -> bool:
        return not self.platforms or PLATFORM in self.platforms

    @property
    def platforms_in_ci(self) -> list[Platform]:
        return list(dict.fromkeys(self.platforms)) or ["linux"]

    @property
    def appearance(self) -> DesktopConfig:
        """The lane's desktop keys, by themselves."""
        return DesktopConfig(**{key: getattr(self, key) for key in APPEARANCE_KEYS})


class AgentConfig(Struct, kw_only=True, frozen=True):
    """The [agent] table: how steps in words are carried out and cached."""

    cache: Annotated[CacheMode | None, Meta(description='"read-write", "read-only" or "off"')] = (
        None
    )
    strict_cache: Switch = False
    executor: Engine = "embedded"
    max_actions: Positive = 25
    timeout: Seconds = 30


class VisionConfig(Struct, kw_only=True, frozen=True):
    """The [vision] table: whether captures are judged, and by what."""

    gate: Switch = False
    judge: Engine = "embedded"
    ignore_console: Annotated[
        list[Annotated[str, Meta(pattern=r"\S")]],
        Meta(description='a list of pieces of text, such as ["gtk_widget_measure"]'),
    ] = []

    def model_among(self, configured: "ModelConfig | None") -> "ModelConfig | None":
        """Return the model that judges, or None. A [model] alone sends no screenshot out."""
        if self.judge == "model" and not configured:
            raise UsageError(
                'vision.judge is "model", but there is no [model]; add one with a name'
            )
        return configured if self.judge == "model" else None


class ModelConfig(Struct, kw_only=True, frozen=True):
    """The [model] table: which model to ask, and where."""

    name: Annotated[
        str,
        Meta(
            pattern=r"\A(?:anthropic|openai):[!-~]+\Z",
            description='"anthropic:MODEL", or "openai:MODEL" for any OpenAI-compatible endpoint',
        ),
    ]
    base_url: Annotated[
        str,
        Meta(
            pattern=r"\Ahttps?://(?:[\w.-]+|\[[\da-fA-F:]+])(?::\d{1,5})?(?:/[\w./~%@:+-]*)?\Z",
            description='a URL with no password or query, such as "http://127.0.0.1:8080/v1"',
        ),
    ] = ""
    api_key_env: Annotated[
        str,
        Meta(
            pattern=r"\A[A-Za-z_]\w*\Z",
            description='the name of the variable that holds the key, such as "MODEL_KEY"',
        ),
    ] = ""
    timeout: Annotated[
        float, Meta(gt=0, le=3600, description="a number of seconds above 0 and up to 3600")
    ] = 60


class Settings(Struct, kw_only=True, frozen=True):
    """The top level of the file, before its tables are checked."""

    name: Annotated[str, Meta(pattern=NAME_PATTERN, description=f"a string of {NAME_RULE}")]
    refusal_codes: Annotated[list[Word], Meta(description='a list, such as ["locked"]')] = []
    secret_env: Annotated[
        list[Word], Meta(description='a list of names of variables, such as ["API_TOKEN"]')
    ] = []
    desktop: Annotated[dict[str, object], Meta(description="a table, written [desktop]")] = {}
    apps: Annotated[dict[str, object], Meta(description="[apps.NAME] tables")] = {}
    services: Annotated[dict[str, object], Meta(description="[services.NAME] tables")] = {}
    vision: Annotated[dict[str, object], Meta(description="a table, written [vision]")] = {}
    agent: Annotated[dict[str, object], Meta(description="a table, written [agent]")] = {}
    model: Annotated[dict[str, object] | None, Meta(description="a table, written [model]")] = None
    lanes: Annotated[
        dict[str, object], Meta(min_length=1, description="one or more [lanes.NAME] tables")
    ]


class Project(Struct, kw_only=True, frozen=True):
    """A project's whole config, checked."""

    config_file: Path
    name: str
    desktop: DesktopConfig
    apps: dict[str, AppConfig]
    lanes: dict[str, LaneConfig]
    refusal_codes: list[str]
    services: dict[str, ServiceConfig] = {}
    secret_env: list[str] = []
    vision: VisionConfig = VisionConfig()
    agent: AgentConfig = AgentConfig()
    model: ModelConfig | None = None

    @property
    def root(self) -> Path:
        return self.config_file.parent

    def lane(self, name: str) -> LaneConfig:
        """Return a lane's config, or raise UsageError with a suggestion."""
        if name not in self.lanes:
            hint = suggest(name, self.lanes)
            raise UsageError(f'{self.config_file.name} has no lane "{name}"; {hint}')
        return self.lanes[name]

    def app(self, name: str) -> AppConfig:
        """Return an app's config, or raise UsageError with a suggestion."""
        if name not in self.apps:
            hint = suggest(name, self.apps)
            raise UsageError(f'{self.config_file.name} has no app "{name}"; {hint}')
        return self.apps[name]

    def folder_of(self, app: str) -> Path:
        """Return the folder in which an app is built and run."""
        return self.root / self.apps[app].cwd

    def locate(self, app: str, program: str) -> str | None:
        """Find a program as the app's command or build would."""
        return locate(program, self.folder_of(app), self.apps[app].env)


def port_variable(service: str) -> str:
    return f"DESKLANE_SERVICE_{re.sub('[^A-Z0-9]', '_', service.upper())}_PORT"


def locate(program: str, folder: Path, env: dict[str, str]) -> str | None:
    """Find a program by its path from `folder`, or by its name on the PATH of `env`."""
    if "/" in program:
        # Only from Python 3.12 on does `which` add .exe to a path.
        endings = ("", ".exe", ".cmd", ".bat") if PLATFORM == "windows" else ("",)
        return next(filter(None, (shutil.which(f"{folder / program}{e}") for e in endings)), None)
    return shutil.which(program, path=env.get("PATH"))
