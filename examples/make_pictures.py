"""Make the README's pictures. Needs Matplotlib, Playwright, and Chromium on the PATH."""

import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import sapwood

HERE = Path(__file__).resolve().parent
IMAGES = HERE.parent / "docs" / "images"


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    tree = sapwood.DecisionTreeClassifierCV(rule="1se").fit(HERE / "penguins.csv", "species")
    sapwood.plot_tree(tree).figure.savefig(IMAGES / "tree.png", dpi=150)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder) / "report.html"
        sapwood.report(tree, path)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 800})
        page.goto(path.as_uri())
        page.screenshot(path=IMAGES / "report.png", full_page=True)
        browser.close()
    for name in ("tree.png", "report.png"):  # a palette makes the files a third of the size
        picture = Image.open(IMAGES / name).convert("RGB")
        picture.quantize(256, Image.Quantize.FASTOCTREE).save(IMAGES / name, optimize=True)


if __name__ == "__main__":
    main()
