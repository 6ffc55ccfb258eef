"""The inspection page in a real browser."""

import shutil

import numpy as np
import pytest
import tifffile

from gdl_jax import save
from gdl_jax.cli import main
from tests.inference.scenes import scene
from tests.support import small_model


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    stack = np.uint16(np.random.default_rng(0).poisson([30 * scene(0)] * 3) * 70 + 1000)
    stack[1, 50, 60] = 65535
    tifffile.imwrite(source := folder / f"{'long_name_' * 12}.tif", stack, photometric="minisblack")
    save(small_model(subbands=16), folder / "model.npz")
    shared = ["--axes=TYX", f"--model={folder}/model.npz"]
    assert main(["denoise", str(source), f"-o={folder}/out.tif", *shared]) == 0
    chosen = ["--plane=1", "--region=10:110,20:100"]
    assert main(["inspect", f"--image={source}", f"-o={folder}/page.html", *shared, *chosen]) == 0
    return folder


@pytest.fixture(scope="module")
def page(files):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        page = browser.new_page(viewport={"width": 390, "height": 700}, offline=True)
        page.goto((files / "page.html").as_uri())
        page.wait_for_function("byId('zoom').value")
        yield page
        browser.close()


def on_screen(page, height, width):
    return np.reshape(
        page.evaluate(
            """([h, w]) => { const view = byId("view"), corner = [view.width - w, view.height - h];
            const [x, y] = corner.map(n => Math.round(n / 2));
            const pixels = view.getContext("2d").getImageData(x, y, w, h);
            return [...pixels.data].filter((_, i) => i % 4 == 0) }""",
            [height, width],
        ),
        (height, width),
    )


def test_its_pixels_are_those_that_the_command_writes(page, files):
    written = tifffile.imread(files / "out.tif")[1, 10:110, 20:100]
    read = page.evaluate("readPicture('denoised').then(picture => [...picture.values])")
    np.testing.assert_array_equal(np.reshape(read, written.shape), written)
    page.check("[value=denoised]")
    assert on_screen(page, 100, 80).std() > 20  # despite the saturated pixel
    page.fill("#black", "1000")
    page.fill("#white", "3550")
    while page.inner_text("#zoom") != "100%":
        page.click("#out")
    expected = ((written - 1000.0) / 10).clip(0, 255)
    np.testing.assert_allclose(on_screen(page, 100, 80), expected, atol=0.51)
    page.press("#view", " ")
    assert page.is_checked("[value=given]")
    assert on_screen(page, 100, 80).std() > expected.std()


def test_it_fits_a_phone_and_says_what_it_chose(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert "plane 1 of 0 to 2, rows 10:110 and columns 20:100" in page.inner_text("body")


def test_arrow_keys_move_the_selection(page):
    page.click("[title='Subband 2']")
    for key in ("ArrowRight", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    assert page.inner_text("#detail strong") == "Bank D, layer 3, subband 11"
