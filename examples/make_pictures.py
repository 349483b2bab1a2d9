"""Make the manual's pictures. Needs Matplotlib, Playwright, and Chromium on the PATH."""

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
    loans = HERE / "loans.csv"
    booster = sapwood.GradientBoostingClassifier(random_state=0).fit(loans, "outcome")
    sapwood.plot_shap(booster, loans).figure.savefig(IMAGES / "shap.png", dpi=100)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder) / "report.html"
        sapwood.report(tree, path)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 800})
        page.goto(path.as_uri())
        for column, value in (("flipper_length_mm", "195"), ("bill_length_mm", "39")):
            page.get_by_label(column).fill(value)
        page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
        page.screenshot(path=IMAGES / "report.png", full_page=True)
        browser.close()
    for name in ("tree.png", "shap.png", "report.png"):  # a palette makes them a third of the size
        picture = Image.open(IMAGES / name).convert("RGB")
        picture.quantize(256, Image.Quantize.FASTOCTREE).save(IMAGES / name, optimize=True)


if __name__ == "__main__":
    main()
