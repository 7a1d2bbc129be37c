"""Redraws the manual's picture of the review page: `python scripts/draw_review_page.py [PACK]`. It needs Chromium.

With no pack it runs shop-seeded.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "review.png"
TARGET, PROBLEMS = "shop-seeded", 3
WIDTH_PX, HEIGHT_PX, COLOURS = 1100, 1100, 128


def draw(pack: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.set_viewport_size({"width": WIDTH_PX, "height": HEIGHT_PX})
        page.goto((pack / "review.html").resolve().as_uri())
        if page.locator(".problem", has_text=TARGET).count() != PROBLEMS:
            sys.exit(f"{pack} does not show the {PROBLEMS} problems of {TARGET}.")
        shot = Image.open(io.BytesIO(page.screenshot()))
    shot.quantize(COLOURS, Image.Quantize.FASTOCTREE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        draw(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as out:
            subprocess.run([sys.executable, "-m", "paylab", "run", "--target", TARGET, "--out", out], check=True)
            draw(Path(out))
