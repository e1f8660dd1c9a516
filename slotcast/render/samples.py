"""Landscapes drawn by code, so that the demo and the gallery need no photographs."""

import math
import random
from itertools import pairwise

from PIL import Image, ImageColor, ImageDraw, ImageFilter, ImageOps

from slotcast.render.pixels import to_jpeg

_WIDTH, _HEIGHT = 1280, 1920
_HORIZON = 1330
_RIDGES = 5

# The top of the sky, its middle, the horizon, the farthest ridge and the nearest.
_SCENES = (
    ("#241b5e", "#b8508a", "#ffbf80", "#a85a8c", "#1a1033"),
    ("#0b3556", "#3690a6", "#ffe6b3", "#5f9ea6", "#06212e"),
    ("#5a1f4d", "#e5604d", "#ffd27a", "#cf6650", "#2b0f24"),
    ("#060b2b", "#22377d", "#86a4e3", "#4a5fa8", "#050920"),
    ("#1f5560", "#79ad9a", "#f9efc0", "#80ab8c", "#0b2922"),
    ("#3a3f96", "#a783cf", "#ffd0c7", "#9a7cc0", "#1e1848"),
)


def sample_photos(count: int) -> list[bytes]:
    """`count` different JPEGs, the same on every call."""
    return [to_jpeg(_landscape(index)) for index in range(count)]


def _mix(one: str, other: str, share: float) -> tuple[int, ...]:
    pairs = zip(ImageColor.getrgb(one), ImageColor.getrgb(other), strict=True)
    return tuple(round(start + (end - start) * share) for start, end in pairs)


def _landscape(index: int) -> Image.Image:
    chance = random.Random(index)
    top, middle, horizon, far, near = _SCENES[index % len(_SCENES)]
    picture = _sky(top, middle, horizon, chance)
    for ridge in range(_RIDGES):
        depth = ridge / (_RIDGES - 1)
        crest = _HORIZON - 190 + round(depth * 560)
        shape = _ridge(_HEIGHT - crest, depth, chance)
        color = _mix(far, near, depth**0.8)
        mist = _mix(far, horizon, 0.45) if ridge == 0 else _mix(far, near, depth**2.2)
        ramp = Image.linear_gradient("L").resize((1, shape.height))
        fill = ImageOps.colorize(ramp, color, mist, blackpoint=40, whitepoint=150)
        picture.paste(fill.resize(shape.size, Image.Resampling.NEAREST), (0, crest), shape)
    return picture


def _sky(top: str, middle: str, horizon: str, chance: random.Random) -> Image.Image:
    ramp = Image.linear_gradient("L").resize((_WIDTH // 8, _HEIGHT // 8))
    sky = ImageOps.colorize(ramp, top, horizon, middle, midpoint=100, whitepoint=255 * _HORIZON // _HEIGHT)
    sun = (chance.uniform(0.22, 0.78) * _WIDTH, _HORIZON - 40)
    haze = Image.new("L", sky.size)
    ImageDraw.Draw(haze).circle((sun[0] / 8, sun[1] / 8), 26, 210)
    sky.paste("#ffe6b8", mask=haze.filter(ImageFilter.GaussianBlur(16)))
    clouds = Image.new("L", sky.size)
    for _ in range(14):
        x, y, length = chance.uniform(-20, 160), chance.uniform(45, 135), chance.uniform(25, 70)
        ImageDraw.Draw(clouds).ellipse((x, y, x + length, y + chance.uniform(1, 4)), chance.randint(30, 80))
    sky.paste(horizon, mask=clouds.filter(ImageFilter.GaussianBlur((7, 1))))
    sky = sky.resize((_WIDTH, _HEIGHT), Image.Resampling.BILINEAR)
    pen = ImageDraw.Draw(sky, "RGBA")
    for _ in range(120):
        y = chance.uniform(0, 620)
        pen.circle((chance.uniform(0, _WIDTH), y), chance.uniform(0.8, 2), (255, 255, 255, round(200 - y * 0.32)))
    disc = Image.new("L", (480, 480))
    ImageDraw.Draw(disc).circle((240, 240), 236, 255)
    sky.paste("#ffeeb0", (round(sun[0]) - 80, round(sun[1]) - 80), disc.reduce(3))
    return sky


def _ridge(height: int, depth: float, chance: random.Random) -> Image.Image:
    """A skyline by midpoint displacement: jagged far away, gentle and wooded nearby. Drawn double size to smooth it."""
    levels, swing = [chance.uniform(240, 440) for _ in range(4)], 170 - 90 * depth
    for _ in range(6):
        middles = [(left + right) / 2 + chance.uniform(-swing, swing) for left, right in pairwise(levels)]
        levels = [level for pair in zip(levels, middles, strict=False) for level in pair] + levels[-1:]
        swing *= 0.5 - 0.08 * depth
    shape = Image.new("L", (_WIDTH * 2, height * 2))
    skyline = [(shape.width * step / (len(levels) - 1), level) for step, level in enumerate(levels)]
    pen = ImageDraw.Draw(shape)
    pen.polygon([*skyline, shape.size, (0, shape.height)], 255)
    if depth > 0.7:
        for x, y in chance.sample(skyline, 90 if depth < 1 else 36):
            tall = min(y, chance.uniform(50, 110) * (2.2 if depth == 1 else 1))
            for tier in range(7):
                tip, half = y - tall * (1 - tier / 8), tall * 0.075 * math.sqrt(tier + 0.6)
                pen.polygon([(x, tip), (x + half, tip + tall * 0.32), (x - half, tip + tall * 0.32)], 255)
    return shape.reduce(2)
