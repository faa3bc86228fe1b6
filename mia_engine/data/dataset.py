"""What the catalogue knows of a dataset before reading it."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ImageFormat:
    """The (height, width, channels) of flattened images, and the value of a full pixel."""

    shape: tuple[int, int, int]
    brightest: int = 255


@dataclass(frozen=True)
class Download:
    """One upstream file, with its checksum: `md5:…`, or a bare SHA-256.

    For an archive, `members` gives the files to take from it, and their SHA-256 checksums.
    """

    url: str
    checksum: str | None = None
    members: Mapping[str, str] = field(default_factory=dict)

    @property
    def files(self) -> list[str]:
        return list(self.members) or [self.url.rsplit("/", 1)[-1]]


@dataclass(frozen=True)
class Dataset:
    """An entry of the catalogue. The function of its name in `upstream.py` reads its files.

    `read_official` names another, which adds a column, `trained`, for the publisher's own split. A
    regression has no `classes`. With `text`, the one feature is a column of that name, and a text
    has about so many `tokens`. Texts that are `unlabelled` suit only a generative model, and their
    reader gives each one's `person` in place of its label.
    """

    name: str
    title: str
    summary: str
    credit: str
    size: int
    columns: int
    classes: int
    default_records: int = 0
    image: ImageFormat | None = None
    text: bool = False
    tokens: int = 0
    unlabelled: bool = False
    person: str = ""
    read_official: str = ""
    downloads: tuple[Download, ...] = ()
    megabytes: float = 0
    # One file that can stand in for all the downloads.
    repacked: str | None = None
    # Where an operating system's package puts the files.
    system_folder: str | None = None

    @property
    def is_table(self) -> bool:
        return not (self.image or self.text)

    @property
    def files(self) -> list[str]:
        return [name for download in self.downloads for name in download.files]
