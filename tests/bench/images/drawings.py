"""Draws graphics of the kinds that people upload. The same seed gives the same pictures."""

import math
from collections.abc import Callable, Iterator
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

Colour = tuple[int, int, int]
Box = tuple[int, int, int, int]
WORDS = "total order invoice North river build passed warning quarter 9104 2,318.50 #4471 (draft) user@host"


def words(random: Random, count: int) -> str:
    return " ".join(random.choices(WORDS.split(), k=count))


def colour(random: Random, low: int = 0, high: int = 255) -> Colour:
    return random.randint(low, high), random.randint(low, high), random.randint(low, high)


def write_lines(picture: Image.Image, random: Random, box: Box, size: int, inks: list[Colour]) -> None:
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(size)
    left, top, right, bottom = box
    for y in range(top, bottom - size, size * 3 // 2):
        text = words(random, random.randint(1, max(1, (right - left) // (4 * size))))
        draw.text((left, y), text, fill=random.choice(inks), font=font)


def gradient(size: tuple[int, int], first: Colour, last: Colour, angle: float) -> Image.Image:
    y, x = np.mgrid[: size[1], : size[0]]
    along = x * math.cos(angle) + y * math.sin(angle)
    along = ((along - along.min()) / np.ptp(along))[..., None]
    return Image.fromarray((np.array(first) * (1 - along) + np.array(last) * along).round().astype(np.uint8))


def window(random: Random) -> Image.Image:
    width, height, is_dark = random.randint(1100, 1900), random.randint(750, 1200), random.random() < 0.5
    frame = (90, 70, width - 90, height - 110)
    picture = Image.new("RGBA", (width, height))
    ImageDraw.Draw(picture).rounded_rectangle((90, 95, width - 90, height - 85), 14, (0, 0, 0, 150))
    picture = picture.filter(ImageFilter.GaussianBlur(random.randint(16, 30)))
    draw = ImageDraw.Draw(picture)
    draw.rounded_rectangle(frame, 12, (36, 38, 42) if is_dark else (250, 250, 250))
    draw.rectangle((90, 120, 340, height - 124), (52, 54, 60) if is_dark else (232, 234, 238))
    for nth, button in enumerate(("#ff5f57", "#febc2e", "#28c840")):
        draw.circle((116 + 24 * nth, 95), 7, button)
    inks = [(225, 225, 225) if is_dark else (30, 30, 30)] * 5 + [(40, 120, 230)]
    write_lines(picture, random, (106, 136, 330, height - 300), 15, inks)
    write_lines(picture, random, (370, 136, width - 130, height - 140), random.randint(14, 24), inks)
    return picture


def slide(random: Random) -> Image.Image:
    picture = gradient((1920, 1080), colour(random, 0, 70), colour(random, 50, 170), random.uniform(0, 3))
    write_lines(picture, random, (140, 110, 1700, 230), 84, [(255, 255, 255)])
    write_lines(picture, random, (170, 340, 1700, random.randint(500, 950)), 42, [(235, 235, 245)])
    return picture


def chart(random: Random) -> Image.Image:
    """It is drawn at twice its size and then halved, which smooths its lines."""
    width, height = 2 * random.randint(1000, 1600), 2 * random.randint(600, 900)
    picture = Image.new("RGB", (width, height), "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(26)
    for y in range(100, height - 100, 140):
        draw.line((160, y, width - 60, y), "#d8d8d8", 2)
        draw.text((50, y - 14), str(height - y), fill="#444", font=font)
    bars = colour(random, 120, 230)
    for x in range(200, width - 160, 150):
        draw.rectangle((x, random.randint(height // 2, height - 160), x + 90, height - 120), bars)
        draw.text((x, height - 100), words(random, 1), fill="#444", font=font)
    for _ in range(random.randint(0, 4)):
        heights = np.cumsum([random.gauss(0, 30) for _ in range(160, width - 60, 40)]) + height / 3
        draw.line(list(zip(range(160, width - 60, 40), heights, strict=True)), colour(random), 4, "curve")
    return picture.reduce(2)


def logo(random: Random) -> Image.Image:
    picture = Image.new("RGBA", (2800, 1200))
    draw = ImageDraw.Draw(picture)
    for radius in (480, 340, 180):
        draw.regular_polygon((600, 600, radius), random.randint(3, 12), random.randint(0, 90), colour(random))
    draw.text((1180, 380), words(random, 1), fill=colour(random, 0, 200), font=ImageFont.load_default(340))
    draw.text((1200, 800), words(random, 4), fill=colour(random, 60, 200), font=ImageFont.load_default(70))
    return picture.reduce(2)


def street_map(random: Random) -> Image.Image:
    picture = Image.new("RGB", (2560, 2048), "#f2efe9")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(26)

    def place() -> tuple[int, int]:
        return random.randrange(picture.width), random.randrange(picture.height)

    for _ in range(40):
        land = random.choice(("#aad3df", "#c8facc", "#d9d0c9", "#add19e"))
        draw.regular_polygon(
            (*place(), random.randint(40, 260)), random.randint(4, 7), random.randint(0, 90), land
        )
    for _ in range(random.randint(15, 50)):
        road, breadth = [place(), place()], random.randint(6, 18)
        draw.line(road, "#b0a8a0", breadth + 4)
        draw.line(road, random.choice(("white", "#fcd6a4", "#e892a2")), breadth)
    for _ in range(60):
        draw.text(place(), words(random, 2), fill="#333", font=font, stroke_width=3, stroke_fill="white")
    picture = picture.reduce(2)
    return picture.quantize(128, dither=Image.Dither.NONE) if random.random() < 0.5 else picture


def scan(random: Random) -> Image.Image:
    picture = Image.new("RGB", (random.randint(900, 1700), 2000), "white")
    write_lines(picture, random, (90, 110, picture.width - 90, 1900), random.randint(22, 36), [(0, 0, 0)])
    grey = picture.rotate(random.uniform(-1, 1), Image.Resampling.BICUBIC, fillcolor="white").convert("L")
    return (
        grey.convert("1", dither=Image.Dither.NONE)
        if random.random() < 0.6
        else grey.point(lambda v: v // 17 * 17)
    )


def code(random: Random) -> Image.Image:
    """Random squares as in a QR code, above random bars as in a barcode."""
    modules, pitch = random.choice((29, 41, 57)), random.randint(15, 22)
    side = modules * pitch
    picture = Image.new("1", (side + 160, side + 380), 1)
    for rows, columns, box in (
        (modules, modules, (80, 80, side, side)),
        (1, 190, (80, side + 140, side, 160)),
    ):
        cells = Image.fromarray(
            np.array([[random.random() < 0.5 for _ in range(columns)] for _ in range(rows)])
        )
        picture.paste(cells.resize(box[2:], Image.Resampling.NEAREST), box[:2])
    return picture


def terminal(random: Random) -> Image.Image:
    picture = Image.new("RGB", (random.randint(1000, 1800), random.randint(600, 1100)), colour(random, 0, 40))
    inks = [(215, 215, 215)] * 3 + [(240, 70, 70), (80, 210, 100), (90, 160, 255), (240, 200, 60)]
    write_lines(picture, random, (12, 10, picture.width, picture.height), random.randint(14, 26), inks)
    return picture


def drawings(seed: int, each: int) -> Iterator[tuple[str, Image.Image]]:
    kinds: list[Callable[[Random], Image.Image]] = [
        window,
        slide,
        chart,
        logo,
        street_map,
        scan,
        code,
        terminal,
    ]
    for kind in kinds:
        for nth in range(each):
            name = f"{kind.__name__}-{nth}"
            yield name, kind(Random(f"{seed} {name}"))
