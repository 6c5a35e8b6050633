"""Draws families of different pictures that a perceptual hash could confuse. The same seed gives the same pictures."""

import math
from collections.abc import Callable
from random import Random

import numpy as np
from drawings import colour, gradient
from PIL import Image, ImageDraw, ImageFont


def text(random: Random, length: int) -> str:
    letters = "eeetttaaooiinnsshrdlcumwfgypb"
    words = ("".join(random.choices(letters, k=random.randint(2, 9))) for _ in range(length))
    return " ".join(words)[:length].capitalize()


def write(picture: Image.Image, place: tuple[int, int], line: str, size: int, ink: str = "black") -> None:
    ImageDraw.Draw(picture).text(place, line, ink, ImageFont.load_default(size))


def flat(random: Random) -> Image.Image:
    return Image.new("RGB", (640, 480), colour(random))


def ramp(random: Random) -> Image.Image:
    return gradient((640, 480), colour(random), colour(random), random.choice([0, math.pi / 2, 0.8, 2.0]))


def glow(random: Random) -> Image.Image:
    mask = Image.radial_gradient("L").resize((640, 480), Image.Resampling.BICUBIC)
    return Image.composite(flat(random), flat(random), mask)


def grainy_ramp(random: Random) -> Image.Image:
    grain = np.random.default_rng(random.getrandbits(32)).normal(0, random.uniform(1, 16), (480, 640, 1))
    return Image.fromarray((np.asarray(ramp(random)) + grain).clip(0, 255).astype(np.uint8))


def nearly_blank_page(random: Random) -> Image.Image:
    picture = Image.new("RGB", (850, 1100), "white")
    write(picture, (80, 80), text(random, random.randint(3, 50)), 18)
    write(picture, (420, 1040), str(random.randint(1, 99)), 14)
    return picture


def small_mark(random: Random) -> Image.Image:
    """A badge with one letter, alone on a page."""
    picture = Image.new("RGB", (800, 800), "white")
    ImageDraw.Draw(picture).circle((400, 400), 40, "black")
    write(picture, (385, 372), text(random, 1), 48, "white")
    return picture


def slide(random: Random) -> Image.Image:
    picture = Image.new("RGB", (960, 540), "white")
    ImageDraw.Draw(picture).rectangle((0, 0, 960, 100), "#203864")
    ImageDraw.Draw(picture).regular_polygon((890, 480, 36), 6, 0, "#c00000")
    write(picture, (50, 26), text(random, random.randint(10, 30)), 40, "white")
    for nth in range(random.randint(1, 5)):
        write(picture, (70, 150 + 56 * nth), text(random, random.randint(15, 55)), 26)
    return picture


def post(random: Random) -> Image.Image:
    """A faint, cloudy picture in a frame that has far more contrast."""
    picture = Image.new("RGB", (590, 1280), "black")
    same = Random(0)
    for y in (40, 330, 900, 950, 1200):
        write(picture, (20, y), text(same, 36), 30, "white")
    clouds = np.random.default_rng(random.getrandbits(32)).integers(110, 190, (18, 22, 3), np.uint8)
    picture.paste(Image.fromarray(clouds).resize((590, 480), Image.Resampling.BICUBIC), (0, 400))
    return picture


def page(random: Random) -> Image.Image:
    picture = Image.new("RGB", (850, 1100), "white")
    write(picture, (80, 70), text(random, 25), 32)
    for y in range(140, 1020, 24):
        write(picture, (80, y), text(random, 92), 16)
    return picture


def chat(random: Random) -> Image.Image:
    picture = Image.new("RGB", (590, 1280), "white")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 0, 590, 140), "#075e54")
    draw.circle((70, 90), 30, "#cccccc")
    write(picture, (120, 74), text(random, 12), 28, "white")
    draw.rounded_rectangle((20, 1190, 500, 1250), 30, "#eeeeee")
    draw.circle((545, 1220), 30, "#075e54")
    y = 170
    for _ in range(random.randint(2, 12)):
        lines, length, is_own = random.randint(1, 3), random.randint(8, 32), random.random() < 0.5
        width, height = 12 * length + 30, 30 * lines + 24
        if y + height > 1170:
            break
        x = 570 - width if is_own else 20
        draw.rounded_rectangle((x, y, x + width, y + height), 20, "#1f8aff" if is_own else "#e9e9eb")
        for nth in range(lines):
            write(
                picture, (x + 15, y + 12 + 30 * nth), text(random, length), 23, "white" if is_own else "black"
            )
        y += height + 16
    return picture


def window(random: Random) -> Image.Image:
    picture = Image.new("RGB", (1280, 800), "#3a6ea5")
    draw = ImageDraw.Draw(picture)
    draw.rounded_rectangle((60, 40, 1220, 760), 12, "white")
    draw.rectangle((60, 40, 1220, 90), "#24292f")
    draw.rectangle((60, 90, 300, 760), "#e8eaee")
    same = Random(0)
    for y in range(110, 500, 36):
        write(picture, (80, y), text(same, same.randint(6, 20)), 16)
    for y in range(110, random.randint(400, 740), 24):
        write(picture, (330, y), text(random, random.randint(10, 110)), 16)
    return picture


def dialog(random: Random) -> Image.Image:
    """Only two lines of small text differ."""
    picture = Image.new("RGB", (640, 360), "#c0c0c0")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((4, 4, 636, 44), "navy")
    write(picture, (16, 12), "Warning", 22, "white")
    draw.circle((80, 150), 36, "#cc0000")
    for x, label in ((170, "OK"), (340, "Cancel")):
        draw.rectangle((x, 280, x + 130, 324), "#dddddd", "black", 2)
        write(picture, (x + 35, 290), label, 20)
    for y in (120, 150):
        write(picture, (150, y), text(random, random.randint(25, 48)), 18)
    return picture


def numbered_dialog(random: Random) -> Image.Image:
    """Only a number differs, which is too little for the hash."""
    picture = dialog(Random(0))
    write(picture, (150, 180), f"Error {random.randrange(10**5, 10**6)}", 18)
    return picture


def logo(random: Random) -> Image.Image:
    """A centred shape inside another. The sizes go in steps, so that two either differ visibly or not at all."""
    picture = Image.new("RGB", (512, 512), "white")
    draw = ImageDraw.Draw(picture)
    for radius, ink in (
        (random.randrange(150, 250, 12), colour(random, 0, 140)),
        (random.randrange(30, 110, 12), "white"),
    ):
        draw.regular_polygon((256, 256, radius), random.choice([3, 4, 5, 6, 90]), random.choice([0, 45]), ink)
    return picture


def checkerboard(random: Random) -> Image.Image:
    y, x = np.mgrid[: random.randint(2, 40), : random.randint(2, 40)]
    return Image.fromarray((x + y) % 2 == 0).resize((600, 600), Image.Resampling.NEAREST).convert("RGB")


def stripes(random: Random) -> Image.Image:
    """Flags and bar codes."""
    count = random.choice([2, 3, 3, 5, 60])
    picture = Image.new("RGB", (count, 1) if random.random() < 0.5 else (1, count))
    picture.putdata([colour(random) for _ in range(count)])
    return picture.resize((600, 400), Image.Resampling.NEAREST)


def qr_code(random: Random) -> Image.Image:
    picture = Image.new("L", (33, 33), 255)
    picture.paste(
        Image.fromarray(np.random.default_rng(random.getrandbits(32)).random((25, 25)) < 0.5), (4, 4)
    )
    for x, y in ((7, 7), (25, 7), (7, 25)):
        for reach, ink in ((4, 255), (3, 0), (2, 255), (1, 0)):
            ImageDraw.Draw(picture).rectangle((x - reach, y - reach, x + reach, y + reach), ink)
    return picture.resize((495, 495), Image.Resampling.NEAREST).convert("RGB")


FAMILIES: list[Callable[[Random], Image.Image]] = [
    *(flat, ramp, glow, grainy_ramp, nearly_blank_page, small_mark),
    *(page, slide, post, chat, window, dialog, logo, checkerboard, stripes, qr_code),
]


def draw_family(family: Callable[[Random], Image.Image], count: int, seed: int) -> list[Image.Image]:
    """Leaves out any picture that has the same shapes as an earlier one, as a grey hash cannot tell them apart."""
    random = Random(f"{family.__name__} {seed}")
    pictures = [family(random) for _ in range(count)]
    if family not in (logo, checkerboard):
        return pictures
    return list(
        {(np.asarray(picture.convert("L")) > 200).tobytes(): picture for picture in pictures}.values()
    )
