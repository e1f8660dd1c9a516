import io
import subprocess
import sys
import wave
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest
from PIL import Image

from slotcast.actions.assets import add_asset
from slotcast.actions.collections import list_images
from slotcast.content import hosted_video
from slotcast.content.revise import revised
from slotcast.support.advice import with_commands
from slotcast.support.errors import PermanentError, TransientError, WaitError
from tests import support
from tests.content.support import Run, add_pictures, automation, slideshow, texts

BEDS = {"collection": "beds"}
SHORT = {"seconds_per_slide": 1}
SMALL = {"ratio": "3:2"}


class StopsAfterEachStep(Run):
    """A worker that dies as soon as it has saved a step."""

    @contextmanager
    def transaction(self):
        with super().transaction() as conn:
            yield conn
        if self.saves:
            self.saves = 0
            raise InterruptedError


def silence():
    output = io.BytesIO()
    with wave.open(output, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    return output.getvalue()


def test_each_platform_gets_its_ratio_and_a_new_one_adds_only_that(ctx):
    run = Run(ctx, slideshow(), platforms=["tiktok"])
    first = run.generate()
    saves = run.saves
    assert run.generate() == first and run.saves == saves
    run.platforms = ["tiktok", "instagram"]
    second = run.generate()
    assert second.slide_files["9:16"] == first.slide_files["9:16"] and run.saves == saves + 1
    keys, kind = second.media_for("instagram", run.spec)
    assert (len(keys), kind, Image.open(io.BytesIO(ctx.media.get(keys[0]))).size) == (3, "image/jpeg", (1080, 1350))


def test_photos_rotate_and_come_from_each_slides_collection(ctx, each_database):
    add_pictures(ctx, "beds", 8)
    add_pictures(ctx, "logos", 1)
    spec = slideshow(4, images={"collection": "Beds", "cta_collection": "logos"}, look=SMALL)
    made = [Run(ctx, spec, str(number)).generate().photos for number in range(4)]
    assert {slide[0] for photos in made for slide in photos[:2]} == {image.id for image in list_images(ctx, "beds")}
    assert {photos[2][0] for photos in made} == {list_images(ctx, "logos")[0].id}


@pytest.mark.parametrize(
    ("settings", "platforms", "fix"),
    [
        ({"images": {"collection": "cats"}}, [], "slotcast collection add cats PATH"),
        ({"look": {"logo": "mark"}}, [], "slotcast asset add mark FILE"),
        ({"translate": {"target": "DE"}}, [], "DEEPL_KEY"),
        ({"video": {"renderer": "rendi"}}, [], "RENDI_API_KEY"),
        ({}, ["youtube"], "takes only video"),
    ],
)
def test_what_is_missing_is_named_before_anything_is_paid_for(ctx, sandbox, settings, platforms, fix):
    ctx = replace(ctx, settings=ctx.settings.model_copy(update={"deepl_key": None, "rendi_api_key": None}))
    with pytest.raises(PermanentError) as refusal:
        Run(ctx, automation({"topic": "sleep"}, **settings), platforms=platforms).generate()
    assert fix in with_commands(str(refusal.value))
    assert not sandbox.calls()


def test_a_retry_after_every_step_pays_for_no_step_twice(ctx, sandbox, each_database):
    add_pictures(ctx, "beds", 2)
    add_asset(ctx, "tune", ("tune.wav", silence()))
    spec = automation(
        {"topic": "sleep", "hooks": ["Why you wake at night"], "slides": 2},
        translate={"target": "DE"},
        images=BEDS | {"match": True},
        look=SMALL,
        video=SHORT | {"renderer": "rendi", "audio": "tune"},
    )
    run, stops = StopsAfterEachStep(ctx, spec, platforms=["tiktok"]), 0
    while not run.content.finished:
        try:
            run.generate()
        except InterruptedError:
            stops += 1
        except WaitError:
            sandbox.rendi.wait()
    assert stops >= 7
    asked = [
        next(iter(each["response_format"]["json_schema"]["schema"]["properties"]))
        for each in sandbox.openrouter.requests
    ]
    assert asked == ["call_to_action", "description", "description", "slide_1"]
    assert (len(sandbox.deepl.requests), len(sandbox.rendi.commands)) == (1, 1)
    keys, kind = run.content.media_for("tiktok", spec)
    assert kind == "video/mp4" and ctx.media.get(keys[0])[4:8] == b"ftyp"


def test_rendi_is_waited_for_and_started_again_only_when_it_lost_the_command(ctx, sandbox, monkeypatch):
    monkeypatch.setattr(hosted_video, "PAUSES", ())
    sandbox.rendi.stalled = True
    run = Run(ctx, slideshow(video=SHORT | {"renderer": "rendi"}, look=SMALL))
    for _ in range(2):
        with pytest.raises(WaitError, match="still making"):
            run.generate()
    assert len(sandbox.rendi.commands) == 1
    sandbox.rendi.wait()
    sandbox.fail("rendi.poll", 404)
    with pytest.raises(TransientError, match="no longer knows"):
        run.generate()
    sandbox.rendi.stalled = False
    with suppress(WaitError):
        run.generate()
    sandbox.rendi.wait()
    assert run.generate().finished and len(sandbox.rendi.commands) == 2
    assert not sandbox.rendi.files


def test_the_files_of_a_stopped_run_leave_rendi(app, monkeypatch):
    monkeypatch.setattr(hosted_video, "PAUSES", ())
    rendi = app.sandbox.rendi
    rendi.stalled = True
    video = SHORT | {"renderer": "rendi"}
    app.apply(support.automation(kind="slideshow", video=video, look=SMALL))
    app.tick()
    rendi.wait()
    app("pause-all")
    app.sandbox.fail("rendi.delete", 500)
    app.run_until("11:05", every=hosted_video.KEPT)
    assert len(rendi.files) == 1
    app.run_until("11:30", every=hosted_video.KEPT)
    assert not rendi.files and [job["status"] for job in app.jobs("clean-")] == ["completed"]


def test_a_local_video(ctx):
    run = Run(ctx, slideshow(video=SHORT, look=SMALL), platforms=["instagram", "youtube"])
    (key,), _ = run.generate().media_for("youtube", run.spec)
    assert ctx.media.get(key)[4:8] == b"ftyp"


def test_translation_keeps_tags_handles_links_and_lines(ctx, sandbox):
    line = "Tea & <b> by @maria.tea at https://acme.com/tea?a=1&b=2 #herbal\n\n#sleep"
    made = Run(ctx, texts([line], translate={"target": "DE"})).generate()
    assert made.text == "[DE] Téá & <b> by @maria.tea át https://acme.com/tea?a=1&b=2 #herbal\n\n#sleep"
    assert revised(made, texts([line])).text == line


def test_a_translation_that_is_too_long_is_refused_and_not_bought_again(ctx, sandbox):
    run = Run(ctx, texts(["a" * 279], translate={"target": "DE"}), platforms=["x"])
    for _ in range(2):
        with pytest.raises(PermanentError, match=r"translated post .* X allows 280"):
            run.generate()
    assert len(sandbox.deepl.requests) == 1 and not run.content.finished


def test_the_model_picks_photos_and_describes_each_once(ctx, sandbox):
    add_pictures(ctx, "beds", 3)
    descriptions = iter(["A cat", "A bed", "A lamp"])

    def respond(request):
        if "description" in request["response_format"]["json_schema"]["schema"]["properties"]:
            return {"description": next(descriptions)}
        lines = request["messages"][0]["content"].splitlines()
        return {"slide_1": next((line.split(":")[0] for line in lines if line.endswith("A bed")), "photo_1")}

    sandbox.openrouter.respond = respond
    spec = texts(images=BEDS | {"match": True})
    first, second = (Run(ctx, spec, name).generate().photos[0][0] for name in "ab")
    assert first == next(image.id for image in list_images(ctx, "beds") if image.description == "A bed") != second
    assert len(sandbox.openrouter.requests) == 3 + 2


def test_saving_an_edit_loads_no_imaging_http_or_template_code():
    code = "import sys, slotcast.content.generate, slotcast.content.revise, slotcast.content.uses; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"PIL", "pyvips", "httpx", "jinja2"} & set(loaded)
