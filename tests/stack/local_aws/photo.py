import io
import os
from pathlib import Path

from PIL import Image


def photo() -> bytes:
    """Returns the file that the variable `PHOTO` names, or else a grainy 8 MP JPEG of a phone photo's size.

    The tests expect a picture whose sides are 4:3.
    """
    if path := os.getenv("PHOTO"):
        return Path(path).read_bytes()
    size = (3264, 2448)
    detail = Image.effect_mandelbrot((816, 612), (-1, 0, 0, 1), 60).resize(size)
    channels = (detail, Image.linear_gradient("L").resize(size), Image.effect_noise(size, 40))
    jpeg = io.BytesIO()
    Image.merge("RGB", channels).save(jpeg, "JPEG", quality=92)
    return jpeg.getvalue()
