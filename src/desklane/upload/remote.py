"""A destination that fsspec reaches."""

import ftplib
from typing import Any

import fsspec

from desklane.errors import NotReadyError, UsageError
from desklane.text import one_line, shorten, suggest
from desklane.upload.store import Store, Trouble, partial_name, without_credentials

_LASTING = (
    PermissionError,
    FileNotFoundError,
    NotADirectoryError,
    NotImplementedError,
    TypeError,
    ValueError,
    ftplib.error_perm,
)


class RemoteStore(Store):
    _files: Any
    _root: str

    def __init__(self, url: str) -> None:
        self._url = url
        self._listed: dict[str, dict[str, Any]] = {}
        scheme = url.partition("://")[0]
        try:
            # Only an asynchronous file system can be called from several threads at once.
            self._is_object_store = fsspec.get_filesystem_class(scheme).async_impl
        except ValueError:
            choices = suggest(scheme, ["file", "s3", "gs", "az", "sftp", "ftp", "smb"])
            raise UsageError(f'--to has the unknown scheme "{scheme}"; {choices}') from None
        except ImportError as error:
            raise NotReadyError(
                f"{scheme}:// needs a package that isn't installed", fix=self._how_to_install(error)
            ) from None
        self.parallel_transfers = 8 if self._is_object_store else 1

    def _how_to_install(self, error: ImportError) -> str:
        return str(error)

    def connect(self) -> str | None:
        self._open()
        return None

    def _open(self, **options: Any) -> None:
        self._files, root = fsspec.url_to_fs(
            self._url, skip_instance_cache=True, use_listings_cache=False, **options
        )
        self._root = root.rstrip("/")

    def place(self, name: str) -> str:
        return f"{without_credentials(self._url).rstrip('/')}/{name}"

    def names_under(self, folder: str) -> set[str]:
        found = self._files.find(f"{self._root}/{folder}", detail=True)
        listed = {path.removeprefix(f"{self._root}/"): entry for path, entry in found.items()}
        self._listed |= listed
        return set(listed)

    def holds(self, name: str, data: bytes) -> bool:
        if self._listed[name]["size"] != len(data):
            return False
        try:
            return bool(self._files.cat_file(f"{self._root}/{name}") == data)
        except (PermissionError, FileNotFoundError):
            return False

    def write(self, name: str, data: bytes) -> None:
        path = f"{self._root}/{name}"
        if self._is_object_store:
            self._files.pipe_file(path, data)
            return
        self._files.makedirs(path.rpartition("/")[0], exist_ok=True)
        self._files.pipe_file(partial := partial_name(path), data)
        self._files.mv(partial, path)

    def diagnose(self, error: Exception) -> Trouble:
        """Each file system has errors of its own, so any error is taken for the store's."""
        fix = "check the URL, its credentials, and that the server is up and can be written to"
        return Trouble(self._described(error), fix, may_pass=not isinstance(error, _LASTING))

    def _described(self, error: BaseException) -> str:
        text = without_credentials(str(error), self._url)
        return shorten(one_line(text), 400) or type(error).__name__
