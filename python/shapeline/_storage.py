"""Where corpora live: local disks, HTTP, S3, and any of fsspec's file systems."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypedDict

from ._errors import GraphError
from ._native import Native
from ._types import StrPath

_BUILT_IN = ("", "http", "https", "s3")
# What fsspec's file systems call the facts that change with a file's contents.
_VERSION_KEYS = (
    "etag",
    "generation",
    "md5hash",
    "blob_id",
    "mtime",
    "lastmodified",
    "last_modified",
    "updated",
    "created",
)


class FileSystem(Native):
    """For `storage={"file_systems": {scheme: ...}}`."""


class ListingCache(Native):
    """Loaders that share one list each folder once between them, and so miss later changes."""

    def __init__(self) -> None:
        super().__init__("listing_cache", {})


class StorageOptions(TypedDict, total=False):
    """How a loader reads. None of it changes a batch."""

    file_systems: Mapping[str, Any]
    """By scheme: a `FileSystem`, or one of fsspec's. For a scheme that a source names and
    that is not built in, fsspec is asked."""
    read_ahead_bytes: int
    retries: int
    disk_cache: StrPath
    """A local folder that keeps what was fetched from URLs."""
    disk_cache_bytes: int
    listing_cache: ListingCache


class S3Credentials(TypedDict, total=False):
    access_key_id: str
    secret_access_key: str
    session_token: str
    expiration: float
    """In seconds since 1970, as from `datetime.timestamp`."""


def http_file_system(
    *,
    origin: str = "",
    headers: Mapping[str, str] | None = None,
    refresh_headers: Callable[[], Mapping[str, str]] | None = None,
    ca_bundle: StrPath = "",
    stall_timeout: float = 30,
) -> FileSystem:
    """Options for http:// and https://, which work without any.

    Only `origin`, as "https://example.org", gets the headers. `refresh_headers` is called
    before the first request, and again on 401 or 403. The timeout is in seconds.
    """
    return FileSystem("http_file_system", locals())


def s3_file_system(
    *,
    endpoint: str = "",
    region: str = "",
    addressing: Literal["auto", "path", "virtual_host"] = "auto",
    anonymous: bool = False,
    credentials: S3Credentials | None = None,
    refresh_credentials: Callable[[], S3Credentials] | None = None,
    profile: str = "",
    ca_bundle: StrPath = "",
    stall_timeout: float = 30,
) -> FileSystem:
    """Options for s3://. What is left out comes from the AWS tools' variables and files."""
    return FileSystem("s3_file_system", locals())


class _Fsspec:
    """One of fsspec's file systems, with the three calls that the library makes."""

    def __init__(self, system: Any) -> None:
        self._system = system

    def _path(self, url: str) -> str:
        """Without a scheme that the user chose, which the file system would take for a folder."""
        scheme, _, path = url.partition("://")
        known = getattr(self._system, "protocol", scheme)
        return url if scheme in ([known] if isinstance(known, str) else known) else path

    def read(self, path: str, offset: int, size: int) -> bytes:
        return bytes(
            self._system.cat_file(self._path(path), start=offset, end=offset + size)
        )

    def stat(self, path: str) -> dict[str, Any]:
        return self._info(self._system.info(self._path(path)))

    def list(self, folder: str) -> list[dict[str, Any]]:
        folder = self._path(folder)
        own = self._system._strip_protocol(folder).rstrip("/")
        return [
            {"name": name.rpartition("/")[2], "info": self._info(entry)}
            for entry in self._system.ls(folder, detail=True)
            # Object stores may list a folder's own marker.
            if (name := entry["name"].rstrip("/")) != own
        ]

    @staticmethod
    def _info(entry: Mapping[str, Any]) -> dict[str, Any]:
        facts = {key.lower(): value for key, value in entry.items()}
        version = next((facts[key] for key in _VERSION_KEYS if facts.get(key)), "")
        # `ls` and `info` may give one time in two forms.
        version = version.timestamp() if hasattr(version, "timestamp") else version
        kind = {"file": "file", "directory": "folder"}.get(entry["type"], "other")
        return {"type": kind, "size": entry.get("size"), "version": str(version)}


def resolve(storage: StorageOptions | None, paths: Iterable[object]) -> dict[str, Any]:
    """The options as the library takes them, for a graph that names these paths."""
    systems = dict((storage or {}).get("file_systems", {}))
    for path in paths:
        scheme, found, _ = (
            path.partition("://") if isinstance(path, str) else ("", "", "")
        )
        if found and scheme.isalnum() and scheme not in (*_BUILT_IN, *systems):
            try:
                import fsspec
            except ImportError as error:
                raise ImportError(f"{scheme}:// needs fsspec; install it") from error
            if scheme not in (*fsspec.available_protocols(), *fsspec.registry):
                raise GraphError(
                    f"neither Shapeline nor fsspec knows {scheme}://; correct the path, or open "
                    f'with storage={{"file_systems": {{"{scheme}": ...}}}}'
                )
            systems[scheme] = fsspec.filesystem(scheme)
    for scheme, system in systems.items():
        if not isinstance(system, FileSystem):
            systems[scheme] = FileSystem(
                "python_file_system", {"system": _Fsspec(system)}
            )
    return {**(storage or {}), "file_systems": systems}
