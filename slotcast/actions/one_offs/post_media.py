"""Storing the pictures or the video of one-off posts."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path, PurePath

from slotcast.context import Context
from slotcast.schemas.options import PlatformOptions
from slotcast.schemas.platforms import Platform
from slotcast.schemas.post import ORIGINAL, Attached
from slotcast.store.media import run_folder
from slotcast.support.errors import InputError, PermanentError, Problem

File = Path | tuple[str, bytes]  # on the command's own machine, or an upload with its name

MOST_FILES = 10
VIDEOS = {".mp4", ".mov", ".m4v", ".webm"}
NOTHING = Attached()


class MediaSaver:
    """One folder of files, named by content. A file that several posts show is prepared once."""

    def __init__(self, ctx: Context, folder: str) -> None:
        self.ctx, self.folder = ctx, folder
        self._prepared: dict[File, Attached] = {}
        self._fitted: dict[tuple[object, ...], list[str]] = {}

    def attach(
        self, files: Sequence[File], platforms: Collection[Platform | None], options: PlatformOptions
    ) -> Attached:
        if len(files) > MOST_FILES:
            raise InputError([Problem("media", f"a post takes at most {MOST_FILES} files, not {len(files)}")])
        if len(files) > 1 and any(map(_is_video, files)):
            raise InputError([Problem("media", "a post takes pictures or one video; remove the other files")])
        prepared = list(map(self._prepare, files))
        if len(files) > 1 and (moving := [file for file in files if self._prepared[file].video]):
            fault = f"{_name(moving[0])} is animated, so it goes out as a video and must be the post's only file"
            raise InputError([Problem("media", fault)])
        if not prepared or prepared[0].video:
            return prepared[0] if prepared else NOTHING
        return self.fit(Attached(images={ORIGINAL: [each.keys[0] for each in prepared]}), platforms, options)

    def fit(self, attached: Attached, platforms: Collection[Platform | None], options: PlatformOptions) -> Attached:
        """With the copies that these platforms need. None is an account whose platform is not known yet."""
        if not attached.images:
            return attached
        from slotcast.render.attachments import for_instagram, for_story, for_tiktok

        images = {ORIGINAL: attached.keys}
        instagram = for_story if options.is_story("instagram") else for_instagram
        for platform, fitting in (("instagram", instagram), ("tiktok", for_tiktok)):
            if platform in platforms or None in platforms:
                images[platform] = self._copies(fitting, attached.keys)
        return Attached(
            images={name: keys for name, keys in images.items() if name == ORIGINAL or keys != attached.keys}
        )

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


def _name(file: File) -> str:
    return str(file) if isinstance(file, Path) else file[0]


def _is_video(file: File) -> bool:
    return PurePath(_name(file)).suffix.lower() in VIDEOS
