"""Images that are too large, or too unlike in size, to be features as they are.

The owner's model gets the originals. Our own models, the checks and the screens get small copies.
"""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from mia_engine.core.errors import InputError
from mia_engine.data.dataset import ImageFormat
from mia_engine.data.inputs import Images, Rows
from mia_engine.data.readers.limits import LIMITS

FORMATS = ("JPEG", "PNG")
# The longest side of the small copies. Many images get the shorter one, to fit in memory.
SIDE, SIDE_FOR_MANY, MANY = 64, 32, 4000

# A file's bytes, or an image that came from Python.
Original = bytes | Image.Image


@dataclass(frozen=True, eq=False)
class Reduced(Images):
    """Images whose features are their `small` copies, which `format` describes.

    `remarks` say what was skipped or changed in reading them, and `names` are their files'.
    """

    small: np.ndarray = field(kw_only=True)
    remarks: tuple[str, ...] = ()
    names: np.ndarray | None = None

    def take(self, rows: Rows) -> Self:
        names = None if self.names is None else self.names[rows]
        return replace(self, given=self.given[rows], small=self.small[rows], names=names)

    def hashes(self) -> np.ndarray:
        return Images(self.small, format=self.format).hashes()

    def _flat(self) -> np.ndarray:
        return self.small.reshape(len(self.small), -1)


@dataclass(frozen=True, eq=False)
class LargeImages(Reduced):
    """An array of images, which may have too many pixels for each to be a feature."""

    @classmethod
    def of(cls, images: Images) -> Self:
        height, width, channels = images.format.shape
        sides = small_sides(height, width, len(images))
        small = np.stack([_averaged(one, *sides) for one in images.channels_last])
        return cls(
            images.given,
            images.from_file,
            format=replace(images.format, shape=(*sides, channels)),
            channels_first=images.channels_first,
            small=small,
            remarks=(resizing(len(images), *sides),),
        )

    @property
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.channels_last.reshape(len(self), -1), copy=False)

    @property
    def given_shape(self) -> tuple[int, int, int]:
        _, height, width, channels = self.channels_last.shape
        return height, width, channels

    def with_cells_of(self, others: Self, taken: np.ndarray) -> Self:
        taken = taken.reshape(self.small.shape)
        mask = self._as_given(_stretched(taken, *self.given_shape[:2]))
        small = np.where(taken, others.small, self.small)
        return replace(self, given=np.where(mask, others.given, self.given), small=small)

    def _with_flat(self, flat: np.ndarray) -> Self:
        small = flat.reshape(self.small.shape)
        images = self.channels_last + _stretched(small - self.small, *self.given_shape[:2])
        return replace(self, given=self._as_given(images), small=small)


@dataclass(frozen=True, eq=False)
class Pictures(Reduced):
    """Images of any size: `given` holds an `Original` for each.

    `sizes` are their heights and widths. `unmoved` is `small` as it was read, so that a change to
    `small` can be carried over to the originals.
    """

    sizes: np.ndarray = field(kw_only=True)
    unmoved: np.ndarray = field(kw_only=True)

    def take(self, rows: Rows) -> Self:
        return replace(super().take(rows), sizes=self.sizes[rows], unmoved=self.unmoved[rows])

    def copy(self) -> list[Image.Image]:
        return list(self.opened())

    def opened(self) -> Iterator[Image.Image]:
        """Each image at its own size."""
        for original, small, unmoved in zip(self.given, self.small, self.unmoved, strict=True):
            image = upright(original)
            if (shift := small.astype(np.float32) - unmoved).any():
                pixels = in_channels(image, shift.shape[2])
                image = as_image(pixels + _stretched(shift, image.height, image.width))
            yield image

    def as_arrays(self) -> LargeImages:
        """The images at their own size, for a model that takes pixels and resizes nothing."""
        if len(sizes := np.unique(self.sizes, axis=0)) > 1:
            raise InputError(
                f"The images have {len(sizes):,} different sizes, and the model does not say how "
                "it resizes them. Save them at the size that it takes, or audit its predictions."
            )
        height, width, channels = (*map(int, sizes[0]), self.format.shape[2])
        pixels = self.small
        if (height, width, channels) != self.format.shape:
            check_memory(len(self) * height * width * channels)
            pixels = np.stack([in_channels(image, channels) for image in self.opened()])
        remark = "Your model was given pixels from 0 to 255, so any scaling must be part of it."
        return LargeImages(
            pixels,
            self.from_file,
            format=self.format,
            small=self.small,
            remarks=(*self.remarks, remark),
            names=self.names,
        )

    def content(self) -> list[Any]:
        digest = hashlib.sha256()
        for original in self.given:
            digest.update(original if isinstance(original, bytes) else original.tobytes())
        return [self.small, self.sizes, digest.hexdigest()]

    def _with_flat(self, flat: np.ndarray) -> Self:
        return replace(self, small=flat.reshape(self.small.shape))


def small_format(sizes: np.ndarray, grey: bool) -> ImageFormat:
    """The format of the small copies of images with these heights and widths."""
    height, width = (int(side) for side in np.median(sizes, axis=0))
    return ImageFormat((*small_sides(height, width, len(sizes)), 1 if grey else 3))


def small_sides(height: int, width: int, count: int) -> tuple[int, int]:
    scale = min(1, (SIDE if count <= MANY else SIDE_FOR_MANY) / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def resizing(count: int, height: int, width: int) -> str:
    return (
        f"Images resized to {width} × {height} pixels: {count:,}. The checks, and any model of the "
        "catalogue, use those copies. A finished model of yours is given the full images."
    )


def small_copy(original: Original, format: ImageFormat) -> np.ndarray:
    height, width, channels = format.shape
    image = upright(original, at_least=2 * max(height, width))
    image = image.convert("L" if channels == 1 else "RGB")
    return in_channels(image.resize((width, height), Image.Resampling.BILINEAR), channels)


def upright(original: Original, at_least: int = 0) -> Image.Image:
    """A copy of an image. A file's is turned as its EXIF tag says, and has 8 bits to a channel.

    With `at_least`, a JPEG may come smaller than it is, down to that side, which is far quicker.
    """
    if not isinstance(original, bytes):
        return original.copy()
    image: Image.Image = Image.open(io.BytesIO(original), formats=FORMATS)
    if at_least:
        image.draft(None, (at_least, at_least))
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    if is_deep(image):
        # Pillow's own conversion would cut every value off at 255.
        return as_image(np.asarray(image)[..., None] / 257)
    return image.convert("RGBA") if image.mode == "P" and "transparency" in image.info else image


def is_deep(image: Image.Image) -> bool:
    return image.mode.startswith("I")


def is_grey(image: Image.Image) -> bool:
    return image.mode in ("1", "L", "LA") or is_deep(image)


def in_channels(image: Image.Image, channels: int) -> np.ndarray:
    pixels = np.asarray(image.convert("L" if channels == 1 else "RGB"))
    return pixels.reshape(image.height, image.width, channels)


def as_image(pixels: np.ndarray) -> Image.Image:
    """An image from (height, width, channels) values between 0 and 255."""
    whole = np.rint(pixels).clip(0, 255).astype(np.uint8)
    return Image.fromarray(whole[..., 0] if whole.shape[2] == 1 else whole)


def check_memory(size: int) -> None:
    if size > (limit := LIMITS["bytes once unpacked"]):
        raise InputError(
            f"The records would take {size:,} bytes of memory, over the limit of {limit:,}. "
            "Use a random part of them."
        )


def _averaged(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """A smaller image, each of whose pixels is the mean of a block."""
    means: np.ndarray = image.astype(np.float32)
    for side in (height, width):
        starts = np.arange(side) * len(means) // side
        counts = np.diff(starts, append=len(means)).astype(np.float32)
        means = (np.add.reduceat(means, starts) / counts[:, None, None]).swapaxes(0, 1)
    return means


def _stretched(images: np.ndarray, height: int, width: int) -> np.ndarray:
    """Images at another size, by repeating their pixels."""
    rows = np.arange(height) * images.shape[-3] // height
    columns = np.arange(width) * images.shape[-2] // width
    return images[..., rows[:, None], columns, :]
