"""A user's folder or zip, taken as one input: listed, copied, fingerprinted and unpacked."""

import hashlib
import lzma
import os
import shutil
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from mia_engine.core.errors import InputError
from mia_engine.core.scratch import Scratch

# Makes a copy of a file, or a link to it.
CopyFile = Callable[[Path, Path], object]

MOST_FILES = 200_000
MOST_BYTES = 2_000_000_000

_OF_MACOS = (".DS_Store", "._", "__MACOSX")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    NotImplementedError,
    UnicodeError,
)


def names_below(path: Path, *, any_size: bool = False) -> list[PurePosixPath]:
    """The files of a folder or a zip, in order, without hidden ones. Nothing is unpacked.

    A folder that will not be copied may be of `any_size`. A zip never may.
    """
    sizes: dict[PurePosixPath, int] = {}
    total, limited = 0, not (any_size and path.is_dir())
    for name, size in _in_folder(path) if path.is_dir() else _in_zip(path):
        sizes[name] = size
        total += size
        if len(sizes) > MOST_FILES:
            raise InputError(f"It is over the limit of {MOST_FILES:,} files.")
        if limited and total > MOST_BYTES:
            raise InputError(f"Its files are over the limit of {MOST_BYTES:,} bytes in all.")
    return sorted(sizes, key=str)


def hidden_below(path: Path) -> list[PurePosixPath]:
    """The hidden files and folders of a folder or a zip, but for those that macOS strews."""
    if path.is_dir():
        names = []
        for parent, folders, files in os.walk(path):
            names += [Path(parent, one).relative_to(path).parts for one in folders + files]
            folders[:] = [name for name in folders if not _is_hidden(name)]
    else:
        with opened_zip(path) as archive:
            names = [_name_of(one).parts for one in archive.infolist()]
    found = {
        PurePosixPath(*parts[: at + 1])
        for parts in names
        for at in [at for at, part in enumerate(parts) if _is_hidden(part)][:1]
        if not parts[at].startswith(_OF_MACOS)
    }
    return sorted(found, key=str)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The folder itself, or a zip's files in a folder that lasts as long as the block."""
    if path.is_dir():
        yield path
        return
    wanted = set(names_below(path))
    with Scratch() as scratch:
        with opened_zip(path) as archive:
            for entry in archive.infolist():
                if (name := _name_of(entry)) in wanted and not entry.is_dir():
                    Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                    # zipfile never unpacks more than an entry declares.
                    with archive.open(entry) as source, Path(scratch, name).open("wb") as file:
                        shutil.copyfileobj(source, file)
        yield scratch


def read_below(path: Path, name: PurePosixPath, most: int) -> bytes:
    """The first `most` bytes of one of the files that `names_below` gave."""
    if path.is_dir():
        with (path / name).open("rb") as file:
            return file.read(most)
    with opened_zip(path) as archive:
        entry = next(one for one in archive.infolist() if _name_of(one) == name)
        with archive.open(entry) as packed:
            return packed.read(most)


def each_below(
    path: Path, names: Collection[PurePosixPath]
) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The content of each of these files, which `names_below` gave. Nothing is written."""
    if path.is_dir():
        yield from ((name, (path / name).read_bytes()) for name in names)
        return
    with opened_zip(path) as archive:
        entries = {_name_of(one): one for one in archive.infolist() if not one.is_dir()}
        for name in names:
            with archive.open(entries[name]) as packed:
                # A read without a size would inflate the whole stream, whatever its header says.
                yield name, packed.read(entries[name].file_size + 1)


@contextmanager
def opened_zip(
    path: Path, damaged: str = "The zip is damaged. Make it again."
) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except _DAMAGE:
        raise InputError(damaged) from None


def copy_input(given: Path, copy: Path, copy_file: CopyFile = shutil.copyfile) -> str:
    """Copy a file or a folder, and return its SHA-256.

    A folder's is that of the lines that `sha256sum` prints for its files, sorted by name. Of
    anything hidden only the name is kept, as an empty file.
    """
    if not given.is_dir():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy_file(given, copy)
        return checksum(copy)
    names = names_below(given)
    copy.mkdir(parents=True)
    lines = [f"{copy_input(given / name, copy / name, copy_file)}  {name}\n" for name in names]
    for name in hidden_below(given):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).touch()
    return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def size_on_disk(folder: Path) -> int:
    """The bytes below a folder, in which a worker may be replacing files as they are counted."""
    total = 0
    for path in folder.rglob("*"):
        with suppress(OSError):
            total += path.stat().st_size
    return total


def changed_at(path: Path) -> float:
    """When a file was last written, or 0 if it is gone."""
    with suppress(OSError):
        return path.stat().st_mtime
    return 0.0


def _is_hidden(part: str) -> bool:
    return part.startswith(".") or part in ("__MACOSX", "__pycache__")


def _in_folder(folder: Path) -> Iterator[tuple[PurePosixPath, int]]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        if linked := [name for name in folders if Path(parent, name).is_symlink()]:
            raise InputError(f"{linked[0]!r} is a link to another folder. Put a copy in its place.")
        for path in (Path(parent, name) for name in files if not _is_hidden(name)):
            if path.is_file():
                yield PurePosixPath(path.relative_to(folder).as_posix()), path.stat().st_size


def _in_zip(path: Path) -> Iterator[tuple[PurePosixPath, int]]:
    with opened_zip(path) as archive:
        entries = archive.infolist()
    seen = set()
    for entry in (one for one in entries if not one.is_dir()):
        name = _name_of(entry)
        if name.is_absolute() or ".." in name.parts or ":" in str(name).partition("/")[0]:
            raise InputError("The zip names a file outside its own folder. Make it again.")
        if entry.flag_bits & 1:
            raise InputError("The zip has a password. Make it again without one.")
        if name in seen:
            raise InputError("The zip holds two files of the same name. Make it again.")
        seen.add(name)
        if name.parts and not any(map(_is_hidden, name.parts)):
            yield name, entry.file_size


def _name_of(entry: zipfile.ZipInfo) -> PurePosixPath:
    name = entry.filename
    if not entry.flag_bits & 0x800:
        # macOS writes its names in UTF-8 without the flag that says so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return PurePosixPath(name.replace("\\", "/"))
