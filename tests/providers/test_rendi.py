import shlex

import pytest

from slotcast.providers.errors import BadKey
from slotcast.providers.rendi import Rendi
from slotcast.render.video import ffmpeg_arguments
from slotcast.sandbox import Status
from slotcast.schemas.look import Video
from slotcast.support.errors import NotFoundError, PermanentError, TransientError
from tests.providers.support import picture, rendi

OUT = {"out_1": "slides.mp4"}


def test_slides_become_a_video_and_nothing_is_left_behind(sandbox):
    sandbox.rendi.part_size, sandbox.rendi.stalled = 400, True
    client = rendi(sandbox)
    files = [client.upload("slide.jpg", picture(colour=colour)) for colour in ("red", "blue")]
    assert len(sandbox.calls("rendi.put")) > 2
    command = shlex.join(ffmpeg_arguments(["{{in_0}}", "{{in_1}}"], None, "{{out_1}}", Video(transition="fade")))
    command_id = client.run(command, {f"in_{number}": file.url for number, file in enumerate(files)}, OUT)
    assert not client.poll(command_id).finished

    sandbox.rendi.stalled = False
    sandbox.rendi.wait()
    done = client.poll(command_id)
    assert (done.status, done.error) == ("SUCCESS", None)
    assert client.download(done.outputs["out_1"])[4:8] == b"ftyp"
    client.clean_up([file.id for file in files], command_id)
    assert sandbox.rendi.files == {}


def test_a_failed_render_gives_the_reason(sandbox):
    client = rendi(sandbox)
    command_id = client.run("-i {{in_1}} {{out_1}}", {"in_1": client.upload("a.mp4", b"no video").url}, OUT)
    sandbox.rendi.wait()
    failed = client.poll(command_id)
    assert (failed.finished, failed.status, failed.outputs) == (True, "FAILED", {})
    assert "Invalid data" in failed.error


def test_an_upload_waits_until_it_is_stored(sandbox):
    sandbox.fail("rendi.file", Status(200, body={"status": "UPLOADED"}))
    assert rendi(sandbox).upload("a.jpg", b"x").url.endswith("/a.jpg")
    sandbox.fail("rendi.file", Status(200, body={"status": "FAILED"}))
    with pytest.raises(TransientError, match="could not store"):
        rendi(sandbox).upload("a.jpg", b"x")


def test_a_failed_clean_up_carries_on(sandbox):
    client = rendi(sandbox)
    ids = [client.upload("a.jpg", b"x").id for _ in range(2)]
    sandbox.fail("rendi.delete", 500)
    client.clean_up(ids)
    assert list(sandbox.rendi.files) == ids[:1]


def test_an_unknown_command_is_not_a_bad_key(sandbox):
    rendi(sandbox).check_key()
    with pytest.raises(NotFoundError):
        rendi(sandbox).poll("gone")
    with pytest.raises(BadKey):
        Rendi("another-key", sandbox.rendi.url).check_key()


@pytest.mark.parametrize(
    "command",
    [
        "-i FILE {{out_1}}",
        "-i {{in_2}} {{out_1}}",
        "-i {{in_1}} {{out_1}} FILE",
        "-i {{in_1}} -vf movie=FILE {{out_1}}",
        "-i {{in_1}} -filter_complex 'null[a];movie=own.jpg[b]' {{out_1}}",
        "-f concat -i {{in_1}} {{out_1}}",
        "-i {{in_1}} -x264-params stats=FILE {{out_1}}",
        "-i {{in_1}} {{out_1}} ; true",
        "-i {{in_1}}",
    ],
)
def test_the_sandbox_runs_only_on_its_stored_files(sandbox, tmp_path, command):
    client = rendi(sandbox)
    inputs = {"in_1": client.upload("a.jpg", picture()).url}
    with pytest.raises(PermanentError):
        client.run(command.replace("FILE", str(tmp_path / "own.jpg")), inputs, OUT)
    assert sandbox.rendi.commands == {}


def test_the_sandbox_fetches_no_link(sandbox):
    with pytest.raises(PermanentError, match="not a file stored"):
        rendi(sandbox).run("-i {{in_1}} {{out_1}}", {"in_1": f"{sandbox.url}/other.jpg"}, OUT)
