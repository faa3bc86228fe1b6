"""Reading JPEG and PNG files from a folder or a zip that has a subfolder for each class."""

import io
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from PIL import ExifTags, Image

from mia_engine.core.errors import InputError, naming
from mia_engine.core.folders import each_below, names_below
from mia_engine.data.pictures import (
    FORMATS,
    Original,
    Pictures,
    is_deep,
    is_grey,
    resizing,
    small_copy,
    small_format,
)
from mia_engine.data.readers.arrow_files import parquet_parts
from mia_engine.data.readers.limits import LIMITS
from mia_engine.data.readers.places import quoted

SUFFIXES = (".jpg", ".jpeg", ".png")
MOST_IMAGES = 100_000
MOST_PIXELS = 64_000_000

_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_CLUTTER = ("thumbs.db", "desktop.ini")
# The values of EXIF's orientation tag that swap an image's height and width.
_SIDEWAYS = (5, 6, 7, 8)
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError)


@dataclass(frozen=True)
class Listing:
    """The class of each image in a folder or zip, by its name, and the files that are skipped."""

    classes: dict[PurePosixPath, str]
    skipped: list[PurePosixPath]


@dataclass(frozen=True)
class _Header:
    size: tuple[int, int]
    grey: bool
    turned: bool
    transparent: bool
    deep: bool


def holds_images(path: Path) -> bool:
    """Whether this is a folder of anything but Parquet files, or a zip with images in it."""
    if path.is_dir():
        with naming(path.name or str(path)):
            return not parquet_parts(path)
    if path.suffix.lower() != ".zip" or not path.is_file():
        return False
    with naming(path.name or str(path)):
        return any(name.suffix.lower() in SUFFIXES for name in names_below(path))


def list_images(path: Path) -> Listing:
    """What a folder or a zip holds, from the names of its files alone."""
    with naming(path.name or str(path)):
        if not path.exists():
            raise InputError("There is no such file or folder.")
        if not path.is_dir() and path.suffix.lower() != ".zip":
            raise InputError("The other records are images in folders, so these must be too.")
        names = [name for name in names_below(path) if name.name.lower() not in _CLUTTER]
        images = [name for name in names if name.suffix.lower() in SUFFIXES]
        if len(images) > MOST_IMAGES:
            raise InputError(f"It is over the limit of {MOST_IMAGES:,} images. Use a part of them.")
        classes = _classes(images)
    return Listing(classes, [name for name in names if name not in classes])


def read_images(paths: Sequence[Path]) -> tuple[Pictures, pd.Series, int]:
    """The images of these folders or zips, in the order of their names.

    With them come their labels, and how many lie in the first.
    """
    listings = [list_images(path) for path in paths]
    originals: list[Original] = []
    headers, places = [], []
    for path, listing in zip(paths, listings, strict=True):
        with naming(path.name or str(path)):
            for name, content in each_below(path, listing.classes):
                headers.append(_header(content, str(name)))
                originals.append(content)
                # A file's name may hold bytes that no page can show.
                places.append(f"{path.name}/{name}".encode(errors="replace").decode())
    sizes = np.array([header.size for header in headers])
    pictures = _pictures(originals, places, sizes, all(one.grey for one in headers))
    labels = [label for listing in listings for label in listing.classes.values()]
    skipped = [name for listing in listings for name in listing.skipped]
    remarks = (*_remarks(pictures, headers, skipped), *pictures.remarks)
    pictures = replace(pictures, names=np.array(places), remarks=remarks)
    return pictures, pd.Series(labels, name="class"), len(listings[0].classes)


def given_pictures(images: Sequence[Image.Image]) -> Pictures:
    """Images from Python, which are taken as they are."""
    sizes = np.array([(image.height, image.width) for image in images])
    names = [f"Image {at}" for at in range(len(images))]
    return _pictures(images, names, sizes, all(map(is_grey, images)))


def _classes(images: list[PurePosixPath]) -> dict[PurePosixPath, str]:
    """The first folder in which the names differ is the class. An image above it has none."""
    if not images:
        raise InputError("It holds no JPEG or PNG file. A folder must hold images, by class.")
    depth = 0
    while True:
        inside = [name for name in images if len(name.parts) > depth + 1]
        folders = {name.parts[depth] for name in inside}
        if len(folders) != 1 or not any(len(name.parts) > depth + 2 for name in inside):
            break
        depth += 1
    if not inside:
        raise InputError("Put the images in a subfolder for each class, such as cats/ and dogs/.")
    if len(folders) > 1 and {name.lower() for name in folders} <= _SPLITS:
        raise InputError(
            f"Its subfolders {quoted(sorted(folders))} are parts of a split, not classes. Give "
            "one as the training data (--train) and another as the test data (--test)."
        )
    return {name: name.parts[depth] for name in inside}


def _header(content: bytes, name: str) -> _Header:
    with _decoding(name), Image.open(io.BytesIO(content), formats=FORMATS) as image:
        width, height = image.size
        if width * height > MOST_PIXELS:
            raise Image.DecompressionBombError
        # Unless a PNG's tags come before its pixels, asking for them would decode it all.
        tags = image.getexif() if "exif" in image.info or image.format != "PNG" else {}
        turn = tags.get(ExifTags.Base.Orientation, 1)
        return _Header(
            (width, height) if turn in _SIDEWAYS else (height, width),
            grey=is_grey(image),
            turned=turn in range(2, 9),
            transparent=image.has_transparency_data,
            deep=is_deep(image),
        )


def _pictures(
    originals: Sequence[Original], names: list[str], sizes: np.ndarray, grey: bool
) -> Pictures:
    format = small_format(sizes, grey)
    if len(originals) > (most := LIMITS["cells"] // int(np.prod(format.shape))):
        raise InputError(f"There are over {most:,} images of this kind. Use a part of them.")
    given = np.empty(len(originals), dtype=object)
    small = np.empty((len(originals), *format.shape), dtype=np.uint8)
    for at, (original, name) in enumerate(zip(originals, names, strict=True)):
        with _decoding(name):
            given[at], small[at] = original, small_copy(original, format)
    resized = int((sizes != format.shape[:2]).any(axis=1).sum())
    return Pictures(
        given,
        from_file=isinstance(originals[0], bytes),
        format=format,
        small=small,
        remarks=(resizing(resized, *format.shape[:2]),) if resized else (),
        sizes=sizes,
        unmoved=small,
    )


def _remarks(
    pictures: Pictures, headers: list[_Header], skipped: list[PurePosixPath]
) -> Iterator[str]:
    loose = sum(name.suffix.lower() in SUFFIXES for name in skipped)
    kinds = Counter(
        name.suffix.lower()[:12] or "no ending"
        for name in skipped
        if name.suffix.lower() not in SUFFIXES
    )
    if kinds:
        endings = ", ".join(ending for ending, _ in kinds.most_common(5))
        yield f"Files skipped as neither JPEG nor PNG: {kinds.total():,} ({endings})."
    colour = pictures.format.shape[2] > 1
    for words, count in (
        ("Images skipped for lying in no class's folder", loose),
        ("Images turned upright by their EXIF tags", sum(one.turned for one in headers)),
        ("Images whose transparency was dropped", sum(one.transparent for one in headers)),
        ("Images scaled from 16 bits to 8", sum(one.deep for one in headers)),
        ("Grey images read as colour", sum(one.grey and colour for one in headers)),
    ):
        if count:
            yield f"{words}: {count:,}."


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError:
        raise InputError(
            f"{name!r} is over the limit of {MOST_PIXELS:,} pixels. Save it smaller."
        ) from None
    except _DAMAGE:
        raise InputError(
            f"{name!r} is damaged, or is no JPEG or PNG image. Save it again, or remove it."
        ) from None
