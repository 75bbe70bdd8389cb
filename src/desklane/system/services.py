"""The backends that a lane's apps need: started in order, awaited, watched and ended."""

import os
import re
import time
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

from desklane.config.model import PORT_MARK, Project, locate, port_variable
from desklane.config.secret_variables import learn_from
from desklane.errors import GaveUpError, NotReadyError
from desklane.records.output_guard import live_path
from desklane.system import ports
from desklane.system.environment import without_desktop
from desklane.system.filesystem import scratch_folder
from desklane.system.process.managed import ManagedProcess

_GRACE = 2
_PAUSE = 0.05
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_ANY_PORT = f"let desklane choose a free port: write {PORT_MARK} in the command and the check"


class Services:
    """Runs a lane's services. Meanwhile their `variables` are in os.environ, for our children."""

    def __init__(self, project: Project, logs: Path) -> None:
        self.variables: dict[str, str] = {}
        self._project, self._logs = project, logs
        self._running: list[_Service] = []
        self._stack = ExitStack()

    def start(self, name: str) -> None:
        """Start a service, and return once it is ready."""
        service = _Service(self._project, name, self._logs / f"service-{name}.log")
        self._stack.enter_context(service.process)
        service.await_ready()
        self._running.append(service)
        for variable, value in service.exports.items():
            self._stack.callback(_set_variable, variable, os.environ.get(variable))
            os.environ[variable] = self.variables[variable] = value

    def require_alive(self) -> None:
        for service in self._running:
            if service.has_ended:
                cause = f"{service} {service.process.describe_exit()} while it was needed"
                raise GaveUpError(cause, output=service.process.last_output(), log=service.log)

    def close(self) -> None:
        """Stop the services, the last one first, and restore the environment."""
        self._running.clear()
        self._stack.close()


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


class _Service:
    """One running service, with its readiness check."""

    def __init__(self, project: Project, name: str, log: Path) -> None:
        self._name, self._config, self.log = name, project.services[name], str(log)
        config = self._config
        self._folder = project.root / config.cwd
        self._port = config.fixed_port or ports.free_port()
        own = {port_variable(name): str(self._port)}
        self.exports = {key: self._with_port(text) for key, text in config.exports.items()} | own
        env = {key: self._with_port(text) for key, text in config.env.items()}
        learn_from(self.exports, project)
        learn_from(env, project)
        self._env = without_desktop() | env | own
        if config.fixed_port and ports.is_taken(self._port):
            cause = f"{self} can't start: something else holds its port {self._port}"
            raise NotReadyError(cause, fix=f"stop that, or {_ANY_PORT}")
        self.process = self._start(config.command, log, _GRACE)

    def __str__(self) -> str:
        return f'service "{self._name}"'

    def _with_port(self, text: str) -> str:
        return text.replace(PORT_MARK, str(self._port))

    def _start(self, command: list[str], log: Path, grace: float) -> ManagedProcess:
        program, *arguments = map(self._with_port, command)
        program = locate(program, self._folder, self._env) or program
        # An earlier start's line must not pass for this one's.
        (log := live_path(log)).write_bytes(b"")
        return ManagedProcess(
            [program, *arguments], cwd=self._folder, env=self._env, log=log, grace=grace
        )

    @property
    def has_ended(self) -> bool:
        """Whether it has ended. After status 0, it lives on while a daemon that it forked does."""
        return bool(self.process.wait()) or self.process.is_empty()

    def await_ready(self) -> None:
        deadline = time.monotonic() + self._config.timeout
        while True:
            reason = self._why_not_ready(max(deadline - time.monotonic(), 1))
            if self.has_ended:
                fix = "" if self.process.wait() else "its command must stay in the foreground"
                raise self._error(f"{self.process.describe_exit()} before it was ready", fix)
            if not reason:
                return
            if time.monotonic() >= deadline:
                fix = f"if it is only slow, raise services.{self._name}.timeout"
                raise self._error(f"wasn't ready in {self._config.timeout:g} s: {reason}", fix)
            self.process.is_empty(_PAUSE)

    def _error(self, what: str, fix: str) -> NotReadyError:
        output = self.process.last_output()
        return NotReadyError(f"{self} {what}", output=output, fix=fix, log=self.log)

    def _why_not_ready(self, timeout: float) -> str | None:
        """Return why the service isn't ready, or None if it is."""
        if self._config.ready_log:
            wanted = self._with_port(self._config.ready_log)
            printed = _COLOUR.sub("", live_path(Path(self.log)).read_text("utf-8", "replace"))
            return None if wanted in printed else f'it hasn\'t printed and flushed "{wanted}"'
        if self._config.ready_command:
            return self._check_command(timeout)
        if not self._is_listening():
            return f"nothing listens on port {self._port} of loopback"
        return self._check_url(timeout) if self._config.ready_url else None

    def _is_listening(self) -> bool:
        listeners = ports.listeners(self._port)
        own: set[int | None] = {*self.process.pids()}
        if None in listeners and any(map(ports.hides_its_sockets, self.process.pids())):
            own.add(None)
        # Asked again, since one of its own may have ended between the two lists.
        if (listeners - own) and (listeners - own) & ports.listeners(self._port):
            raise self._error(
                f"isn't what listens on its port {self._port}: that is another's process",
                f"{_ANY_PORT}; for a container, use ready_command or ready_log",
            )
        return bool(listeners) and listeners <= own

    def _check_command(self, timeout: float) -> str | None:
        with (
            scratch_folder() as scratch,
            self._start(self._config.ready_command, scratch / "check.log", 0) as check,
        ):
            deadline = time.monotonic() + timeout
            while check.wait(_PAUSE) is None and not self.has_ended:
                if time.monotonic() >= deadline:
                    break
            if check.wait() == 0:
                return None
            last_line = check.last_output().rpartition("\n")[2]
            outcome = f"its ready_command {check.describe_exit()}"
            return f"{outcome}: {last_line}" if last_line else outcome

    def _check_url(self, timeout: float) -> str | None:
        # Unlike urllib, it uses no proxy and follows no redirect.
        from http.client import HTTPConnection, HTTPException

        url = self._with_port(self._config.ready_url)
        parts = urlsplit(url)
        path = parts._replace(scheme="", netloc="", fragment="").geturl()
        try:
            with closing(HTTPConnection(parts.netloc, timeout=timeout)) as connection:
                connection.request("GET", path)
                status = connection.getresponse().status
        except (OSError, HTTPException) as error:
            return f"{url} gave no answer: {error!r}"
        return None if 200 <= status < 400 else f"{url} answered with status {status}"
