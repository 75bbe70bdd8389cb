"""The checked plan. Each key's description is what an error tells the user to write."""

import shutil
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from desklane.errors import UsageError
from desklane.text import suggest

NAME_PATTERN = r"\A[^\W_](?:[\w.-]{0,62}\w)?\Z"
NAME_RULE = "letters, digits, '-', '_' and '.', starting with a letter or digit"
SIZE_RULE = 'a width and a height from 200 to 7999, such as "1280x800"'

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
Switch = Annotated[bool, Meta(description="true or false, without quotes")]
Names = Annotated[list[Word], Meta(description='a list of names, such as ["editor"]')]
Variables = Annotated[
    dict[Annotated[str, Meta(pattern=r"\A[^\x00=]+\Z")], Text],
    Meta(description='a table of strings, such as { DEBUG = "1" }'),
]
Folder = Annotated[Word, Meta(description='a folder, such as "app"')]


class DesktopConfig(Struct, kw_only=True, frozen=True):
    """What a desktop looks like. A lane, and then a cell, may set each key anew."""

    size: Annotated[
        str,
        Meta(
            pattern=r"\A\s*(?:[2-9]\d\d|[1-7]\d\d\d)\s*[xX\xd7]\s*(?:[2-9]\d\d|[1-7]\d\d\d)\s*\Z",
            description=SIZE_RULE,
        ),
    ] = "1280x800"
    locale: Annotated[
        str,
        Meta(
            pattern=r"\A(?:C|POSIX|[a-z]{2,3}[_-][A-Z]{2})(?:\.(?i:utf-?8))?(?:@[a-z]+)?\Z",
            description='a language and a country, such as "de_DE"',
        ),
    ] = "C.UTF-8"
    theme: Annotated[Literal["light", "dark"], Meta(description='"light" or "dark"')] = "light"
    scale: Annotated[Literal[1, 2, 3], Meta(description="the whole number 1, 2 or 3")] = 1

    @property
    def pixels(self) -> tuple[int, int]:
        width, height = self.size.lower().replace("\xd7", "x").split("x")
        return int(width), int(height)


LOOK_KEYS = DesktopConfig.__struct_fields__


class AppConfig(Struct, kw_only=True, frozen=True):
    command: Command
    toolkit: Annotated[Word, Meta(description='a name, such as "gtk3"')] = "unknown"
    build: Command = []
    inputs: Paths = []
    env: Variables = {}
    cwd: Folder = "."
    timeout: Seconds = 30

    @property
    def shows_pages(self) -> bool:
        return self.toolkit in ("chromium", "electron")


class LaneConfig(DesktopConfig, kw_only=True, frozen=True):
    """It has either `paths` or `command`. Its look is complete, with the project's filled in."""

    paths: Paths = []
    timeout: Seconds = 60
    min_cells: Annotated[int, Meta(ge=1, description="a whole number of 1 or more")] = 1
    forbid_skips: Switch = False
    retries: Annotated[int, Meta(ge=0, le=999, description="a whole number from 0 to 999")] = 0
    fail_on_flaky: Switch = False
    shards: Annotated[int, Meta(ge=1, le=256, description="a whole number from 1 to 256")] = 1
    command: Command = []

    @property
    def look(self) -> DesktopConfig:
        return DesktopConfig(**{key: getattr(self, key) for key in LOOK_KEYS})


class Settings(Struct, kw_only=True, frozen=True):
    """The top level of the file, before its tables are checked."""

    name: Annotated[str, Meta(pattern=NAME_PATTERN, description=f"a string of {NAME_RULE}")]
    refusal_codes: Annotated[list[Word], Meta(description='a list, such as ["locked"]')] = []
    secret_env: Annotated[
        list[Word], Meta(description='a list of names of variables, such as ["API_TOKEN"]')
    ] = []
    desktop: Annotated[dict[str, object], Meta(description="a table, written [desktop]")] = {}
    apps: Annotated[
        dict[str, object], Meta(min_length=1, description="one or more [apps.NAME] tables")
    ]
    lanes: Annotated[
        dict[str, object], Meta(min_length=1, description="one or more [lanes.NAME] tables")
    ]


class Project(Struct, kw_only=True, frozen=True):
    config_file: Path
    name: str
    desktop: DesktopConfig
    apps: dict[str, AppConfig]
    lanes: dict[str, LaneConfig]
    refusal_codes: list[str]

    @property
    def root(self) -> Path:
        return self.config_file.parent

    def lane(self, name: str) -> LaneConfig:
        if name not in self.lanes:
            hint = suggest(name, self.lanes)
            raise UsageError(f'{self.config_file.name} has no lane "{name}"; {hint}')
        return self.lanes[name]

    def app(self, name: str) -> AppConfig:
        if name not in self.apps:
            hint = suggest(name, self.apps)
            raise UsageError(f'{self.config_file.name} has no app "{name}"; {hint}')
        return self.apps[name]

    def folder_of(self, app: str) -> Path:
        """Where the app is built and run."""
        return self.root / self.apps[app].cwd

    def locate(self, app: str, program: str) -> str | None:
        """Find a program as the app's command or build would."""
        if "/" in program:
            return shutil.which(str(self.folder_of(app) / program))
        return shutil.which(program, path=self.apps[app].env.get("PATH"))
