"""Making a video at Rendi. The command's id is saved before the wait, so that no retry starts a second one."""

import re
import time
from datetime import timedelta

from slotcast.content.model import RendiJob, RunContent
from slotcast.content.work import Work
from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.providers.rendi import Command, Rendi
from slotcast.render.video import ffmpeg_arguments
from slotcast.runs.work import CLEAN_RENDI
from slotcast.schemas.look import Ratio, Video
from slotcast.support import clock
from slotcast.support.errors import NotFoundError, SlotcastError, TransientError, WaitError
from slotcast.support.settings import RENDI_KEY

PAUSES = (0.3, 0.7, 2.0, 2.0)  # between looks; after them the worker has better things to do
WAIT_SECONDS = 5
PATIENCE = timedelta(minutes=10)
KEPT = 2 * PATIENCE  # files at Rendi have public links, so a job deletes them after this, whatever became of the run


def with_hosted_video(work: Work, video: Video, content: RunContent, ratio: Ratio) -> RunContent:
    rendi = _client(work.ctx)
    others = {shape: job for shape, job in content.rendi_jobs.items() if shape != ratio}
    if (job := content.rendi_jobs.get(ratio)) is None or clock.now() >= job.started_at + KEPT:
        job = _start(rendi, work, video, content.slide_files[ratio])
        with work.ctx.db.transaction() as conn:  # not the run's, which raises if it was stopped during the upload
            queue.enqueue(conn, [_cleaning(work, job)], work.ctx.functions.worker.max_attempts)
        work.commit(content.but(rendi_jobs=others | {ratio: job}))
    content = content.but(rendi_jobs=others)
    command = _look(rendi, job)
    if not command.finished and clock.now() < job.started_at + PATIENCE:
        raise WaitError("Rendi is still making the video.", WAIT_SECONDS)
    if url := command.outputs.get("out_1"):
        content = content.but(video_files=content.video_files | {ratio: work.store(rendi.download(url), "mp4")})
    work.commit(content)
    if rendi.clean_up(job.files, job.command):
        with work.ctx.db.transaction() as conn:
            queue.drop(conn, [_cleaning(work, job).id])
    if not url:
        reason = command.error or f"no result after {PATIENCE.seconds // 60} minutes"
        raise TransientError(f"Rendi could not make the video ({reason}). If this repeats, use video.renderer: local.")
    return content


def clean_up(ctx: Context, job_id: str) -> None:
    """Delete the files of a video that its run did not come back for, or could not delete."""
    job = ctx.db.call(queue.find, job_id)
    if job and not _client(ctx).clean_up(job.payload["files"], job.payload["command"]):
        raise WaitError("Rendi has yet to delete the files of a video.", KEPT.total_seconds())


def _cleaning(work: Work, job: RendiJob) -> queue.NewJob:
    due, payload = job.started_at + KEPT, {"files": job.files, "command": job.command}
    return queue.new_job(work.ctx.owner, CLEAN_RENDI, f"rendi:{job.command}", payload, None, int(due.timestamp()), due)


def _client(ctx: Context) -> Rendi:
    return Rendi(ctx.require_key(RENDI_KEY), ctx.settings.rendi_api_url)


def _start(rendi: Rendi, work: Work, video: Video, slide_keys: list[str]) -> RendiJob:
    files = {
        f"in_{number}": (f"slide{number}.jpg", work.ctx.media.get(key)) for number, key in enumerate(slide_keys, 1)
    }
    slides = ["{{" + alias + "}}" for alias in files]
    if audio := work.assets.get("audio"):
        files["in_audio"] = "audio.mp3", audio  # FFmpeg goes by the content, whatever the extension
    arguments = ffmpeg_arguments(slides, "{{in_audio}}" if audio else None, "{{out_1}}", video)
    line = " ".join(f'"{argument}"' if re.search(r"[\[;]", argument) else argument for argument in arguments)
    uploads = {}
    try:
        for alias, (name, data) in files.items():
            uploads[alias] = rendi.upload(name, data)
        command = rendi.run(line, {alias: file.url for alias, file in uploads.items()}, {"out_1": "video.mp4"})
    except SlotcastError:
        rendi.clean_up(file.id for file in uploads.values())
        raise
    return RendiJob(command=command, files=[file.id for file in uploads.values()], started_at=clock.now())


def _look(rendi: Rendi, job: RendiJob) -> Command:
    try:
        for pause in PAUSES:
            if (command := rendi.poll(job.command)).finished:
                return command
            time.sleep(pause)
        return rendi.poll(job.command)
    except NotFoundError:
        return Command("FAILED", {}, "it no longer knows the command")
