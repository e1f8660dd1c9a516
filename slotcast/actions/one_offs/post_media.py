"""Storing the pictures or the video of one-off posts."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path, PurePath
from typing import NamedTuple

from slotcast.context import Context
from slotcast.schemas.options import PlatformOptions
from slotcast.schemas.parts import MOST_POSTS
from slotcast.schemas.platforms import Platform
from slotcast.schemas.post import ORIGINAL, Attached
from slotcast.store.media import run_folder
from slotcast.support.errors import InputError, PermanentError, Problem

File = Path | tuple[str, bytes]  # on the command's own machine, or an upload with its name


class Kept(NamedTuple):
    """A file that the post has already."""

    key: str


class Placed(NamedTuple):
    file: File | Kept
    part: int  # the post of the thread that shows it, from 0


Files = Sequence[File | Placed]

MOST_FILES = 10
THUMBNAIL_WIDTH = 480
VIDEOS = {".mp4", ".mov", ".m4v", ".webm"}
NOTHING = Attached()


class MediaSaver:
    """One folder of files, named by content. A file that several posts show is prepared once."""

    def __init__(self, ctx: Context, folder: str) -> None:
        self.ctx, self.folder = ctx, folder
        self._prepared: dict[File, Attached] = {}
        self._fitted: dict[tuple[object, ...], list[str]] = {}

    def attach(
        self, files: Files, platforms: Collection[Platform | None], options: PlatformOptions, old: Attached = NOTHING
    ) -> Attached:
        """`old` has the files that can be kept."""
        placed = [each if isinstance(each, Placed) else Placed(each, 0) for each in files]
        if not all(0 <= each.part < MOST_POSTS for each in placed):
            raise InputError([Problem("media", f"the posts of a thread are numbered from 1 to {MOST_POSTS}")])
        parts = range(max((each.part for each in placed), default=0) + 1)
        first, *replies = (self._one_post([each.file for each in placed if each.part == at], old) for at in parts)
        return self.fit(first.model_copy(update={"replies": replies}) if replies else first, platforms, options)

    def _one_post(self, files: Sequence[File | Kept], old: Attached) -> Attached:
        if len(files) > MOST_FILES:
            raise InputError([Problem("media", f"a post takes at most {MOST_FILES} files, not {len(files)}")])
        if len(files) > 1 and any(map(_is_video, files)):
            raise InputError([Problem("media", "a post takes pictures or one video; remove the other files")])
        prepared = [_kept(old, file.key) if isinstance(file, Kept) else self._prepare(file) for file in files]
        if len(files) > 1 and (moving := [file for file, each in zip(files, prepared, strict=True) if each.video]):
            fault = f"{_name(moving[0])} is animated, so it goes out as a video and must be the post's only file"
            raise InputError([Problem("media", fault)])
        if not prepared or prepared[0].video:
            return prepared[0] if prepared else NOTHING
        return Attached(images={ORIGINAL: [each.keys[0] for each in prepared]})

    def fit(self, attached: Attached, platforms: Collection[Platform | None], options: PlatformOptions) -> Attached:
        """With the copies that these platforms need. None is an account whose platform is not known yet."""
        if not attached.every_key or any(each.video for each in (attached, *attached.replies)):
            return attached
        from slotcast.render.attachments import for_instagram, for_story, for_tiktok

        images = {ORIGINAL: attached.keys}
        instagram = for_story if options.is_story("instagram") else for_instagram
        for platform, fitting in (("instagram", instagram), ("tiktok", for_tiktok)):
            if platform in platforms or None in platforms:
                copies = self._copies(fitting, attached.every_key)
                images |= {platform: copies} if copies != attached.every_key else {}
        return attached.model_copy(update={"images": images})

    def _copies(self, fitting: Callable[[list[bytes]], list[bytes]], keys: list[str]) -> list[str]:
        if (which := (fitting, *keys)) not in self._fitted:
            self._fitted[which] = [self._put(jpeg, "jpg") for jpeg in fitting(list(map(self.ctx.media.get, keys)))]
        return self._fitted[which]

    def _prepare(self, file: File) -> Attached:
        from slotcast.imports.image_files import read_file
        from slotcast.render.animations import is_animated
        from slotcast.render.attachments import prepare_picture, prepare_video

        if file not in self._prepared:
            try:
                data = read_file(file) if isinstance(file, Path) else file[1]
                moving = _is_video(file) or is_animated(data)
                data, clip = prepare_video(data) if moving else (prepare_picture(data), None)
            except PermanentError as error:
                raise InputError([Problem("media", f"{_name(file)}: {error}")]) from None
            self._prepared[file] = (
                Attached(video=self._put(data, "mp4"), **clip._asdict())
                if clip
                else Attached(images={ORIGINAL: [self._put(data, "jpg")]})
            )
        return self._prepared[file]

    def _put(self, data: bytes, extension: str) -> str:
        key = f"{run_folder(self.ctx.owner, self.folder)}/{sha256(data).hexdigest()[:24]}.{extension}"
        self.ctx.media.put(key, data)
        return key

    def clear(self) -> None:
        if self._prepared:
            self.ctx.media.delete_folder(run_folder(self.ctx.owner, self.folder))


@contextmanager
def media_saver(ctx: Context, folder: str) -> Iterator[MediaSaver]:
    """A saver whose files are deleted if the posts are refused. After any other failure they may be in use."""
    saver = MediaSaver(ctx, folder)
    try:
        yield saver
    except PermanentError:
        saver.clear()
        raise


def thumbnail_of(name: str, data: bytes) -> bytes:
    from slotcast.render.attachments import prepare_picture
    from slotcast.render.photos import thumbnail

    try:
        return thumbnail(prepare_picture(data), THUMBNAIL_WIDTH)
    except PermanentError as error:
        raise InputError([Problem("media", f"{name}: {error}")]) from None


def _kept(old: Attached, key: str) -> Attached:
    for each in (old, *old.replies):
        if key in each.keys:
            return each.model_copy(update={"replies": []}) if each.video else Attached(images={ORIGINAL: [key]})
    raise InputError([Problem("media", "the post no longer has one of these files; add it again")])


def _name(file: File | Kept) -> str:
    return str(file) if isinstance(file, Path) else file[0]


def _is_video(file: File | Kept) -> bool:
    return PurePath(_name(file)).suffix.lower() in VIDEOS
