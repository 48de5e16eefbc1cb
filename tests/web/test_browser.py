import re
import shutil
from urllib.parse import urlencode

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import eyecatch

VIEWS = ("Overview", "Histograms", "Graph", "Embeddings", "Quality", "Try it")
LOSSES = """() => document.querySelector('[data-key="train/loss"] .chart')?.data
    ?.filter((trace) => trace.name).map((trace) => trace.x.at(-1)) ?? []"""


def click(page, name, role="link"):
    page.get_by_role(role, name=name, exact=True).first.click()


def test_from_files_to_recommendations(visit, shop_files, tmp_path):
    page = visit.page
    click(page, "Register a dataset")
    page.get_by_label("Upload: Click log").set_input_files(shop_files / "clicks.csv")
    expect(page.get_by_label("Role of shopper")).to_have_value("user")
    page.get_by_label("Role of device").select_option("")
    photos = shutil.make_archive(tmp_path / "photos", "zip", shop_files, "photos")
    page.get_by_label("Upload: Photos").set_input_files(photos)
    page.get_by_label("Upload: Item table").set_input_files(shop_files / "products.csv")
    page.get_by_label("Role of arrival").select_option("")
    page.get_by_label("image", exact=True).fill("pixels")
    expect(page.locator("#equivalent")).to_contain_text('image = "pixels"')
    visit.check_access()
    click(page, "Prepare the dataset", "button")
    expect(page.locator("#label-rate[data-drawn]")).to_be_visible()
    expect(page.locator("#gallery img")).to_have_count(48)
    spec = eyecatch.open_dataset("clicks").spec
    assert (spec.events.features, spec.items.features) == ([], ["price"])
    visit.check_access()

    click(page, "Train a model")
    for key, text in {"lr": "0.001, 0.003, 0.01", "epochs": "100000", "patience": "100000"}.items():
        page.get_by_label(key, exact=True).fill(text)
    expect(page.locator("#equivalent")).to_contain_text(
        "--set patience=100000 --grid lr=0.001,0.003,0.01"
    )
    visit.check_access()
    click(page, "Queue 3 runs", "button")
    page.wait_for_url(re.compile("group="))
    while len(before := page.evaluate(LOSSES)) < 3:
        page.wait_for_timeout(200)
    while min(page.evaluate(LOSSES)) <= max(before):
        page.wait_for_timeout(200)

    click(page, "Queue")
    expect(page.get_by_text(re.compile("at most .* left"))).to_have_count(3)
    click(page, "Cancel clicks-dicm-4", "button")
    expect(page.locator("tr", has_text="clicks-dicm-4")).to_contain_text("cancelled")
    assert [job.state for job in eyecatch.list_jobs()] == [
        "done",
        "running",
        "running",
        "cancelled",
    ]
    eyecatch.cancel_jobs([2, 3])
    visit.check_access()

    click(page, "clicks-dicm-4")
    click(page, "Clone")
    expect(page.get_by_label("lr", exact=True)).to_have_value("0.01")
    page.get_by_label("epochs", exact=True).fill("3")
    click(page, "Queue the run", "button")
    expect(page.get_by_role("log")).to_contain_text("valid AUC")
    expect(page.locator("h1")).to_contain_text("done")
    visit.check_access()
    click(page, "clicks-dicm-5")
    shown = (
        "[data-drawn]",
        "[data-drawn]",
        ".diagram a",
        "[data-drawn]",
        "#calibration[data-drawn]",
        ".card .card img",
    )
    for view, selector in zip(VIEWS, shown, strict=True):
        click(page, view)
        expect(page.locator(selector).first).to_be_visible()
        visit.check_access()
    user = page.get_by_label("User", exact=True).input_value()
    items = page.locator("#recommendations > li").evaluate_all(
        "all => all.map((each) => each.dataset.item)"
    )
    assert items == [each.id for each in eyecatch.recommend("clicks-dicm-5", user, k=12).items]
    page.locator("#photo").set_input_files(shop_files / "photos" / "P0001.png")
    expect(page.locator("#audience button")).to_have_count(8)

    click(page, "Embeddings")
    page.get_by_label("3D").check()
    page.get_by_role("searchbox").fill("P0012")
    expect(page.locator("#list-heading")).to_have_text("1 found")
    page.locator("#list button").click()
    expect(page.locator("#list button")).to_have_count(21)
    assert visit.errors == []


def test_empty_pages_say_what_to_do(visit):
    for path in ("/", "/datasets", "/new", "/queue"):
        expect(visit.open(path).locator(".empty a")).to_be_visible()
        visit.check_access()
    assert visit.errors == []


def test_a_form_with_a_mistake_keeps_what_was_typed(visit, shop, tmp_path):
    page = visit.open("/new")
    page.get_by_label("lr", exact=True).fill("0.01, fast")
    page.get_by_label("Name").fill("mine")
    page.locator("[name=models][value=din]").check()
    click(page, "Queue the run", "button")
    expect(page.get_by_label("lr", exact=True)).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_label("lr", exact=True)).to_have_value("0.01, fast")
    page.reload()
    expect(page.get_by_label("Name")).to_have_value("mine")
    expect(page.locator(".field .mistake")).to_contain_text("'fast'")
    visit.check_access()

    (tmp_path / "log.csv").write_text("user,item,price\n" + "u,i,1.5\n" * 30 + "u,j,12 EUR\n")
    visit.open("/datasets/new").get_by_label("Click log", exact=True).last.fill("log.csv")
    page.keyboard.press("Tab")
    page.get_by_label("Role of price").select_option("numeric")
    page.get_by_text("How the file is written").first.click()
    (encoding := page.locator("[name='events.encoding']")).fill("latin9x")
    page.get_by_label("Name").fill("mine")
    click(page, "Prepare the dataset", "button")
    expect(encoding).to_have_attribute("aria-invalid", "true")
    encoding.fill("")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Role of price")).to_have_value("numeric")
    click(page, "Prepare the dataset", "button")
    expect(page.locator(".summary .mistake")).to_contain_text("line 32")
    expect(page.get_by_label("Role of price")).to_have_value("numeric")


def test_a_command_is_queued_watched_and_retried(visit):
    page = visit.open("/new/command")
    script = r"printf '\033[31m<img src=x>\033[0m\n10%%\r99%%\n'; "
    script += "[ -e again ] || { touch again; echo No room; exit 3; }"
    page.get_by_label("Command", exact=True).fill(f'sh -c "{script}"')
    visit.check_access()
    click(page, "Queue the job", "button")
    expect(page.locator(".reason")).to_have_text("No room")
    expect(page.get_by_role("log")).to_have_text("<img src=x>\n99%\nNo room")
    click(page, "Retry sh-1", "button")
    expect(page.locator("h1")).to_contain_text("done")

    job = eyecatch.submit_job(["true"], gpus=1000)
    visit.open("/queue").get_by_label(f"Priority of {job.name}").fill("7")
    with page.expect_response(f"**/api/jobs/{job.id}"):
        page.keyboard.press("Enter")
    assert eyecatch.open_job(job.id).priority == 7
    assert visit.errors == []


def test_curves_are_steered_from_the_address_and_names_stay_text(visit, log_run):
    name, metric = '../<img src=x onerror="alert(1)">%{y}', "<a href='x'>loss</a>"
    log_run(name, {metric: np.arange(5000.0) % 7 + 1}, settings={"<i>": "<b>"})
    log_run("other", {metric: [1, np.nan, 3]})
    page = visit.open("/")
    chart = page.locator(".chart[data-drawn]")
    chart.hover(position={"x": 200, "y": 100})
    expect(chart.locator(".hoverlayer")).to_contain_text(name)
    page.mouse.down()
    chart.hover(position={"x": 215, "y": 100}, force=True)
    page.mouse.up()
    page.wait_for_url(re.compile("start="))
    page.get_by_label("Log scale").check()
    page.get_by_label("Draw other").uncheck()
    page.reload()
    expect(page.get_by_label("Draw other")).not_to_be_checked()
    [steps] = chart.evaluate("chart => chart.data.map((trace) => trace.x)")
    assert set(np.diff(steps)) == {1}
    assert chart.evaluate("chart => chart.layout.yaxis.type") == "log"
    with page.expect_download() as download:
        click(page, f"CSV of {metric}", "button")
    assert len(download.value.path().read_text().splitlines()) == len(steps) - 1
    with page.expect_download() as download:
        click(page, f"PNG of {metric}", "button")
    assert Image.open(download.value.path()).width == 2000
    visit.check_access()

    click(page, name)
    for view in VIEWS:
        click(page, view)
        expect(page.locator("h1")).to_contain_text(name)
    click(page, "Edit", "button")
    page.get_by_label("Name").fill("tidy")
    page.get_by_label("Notes").fill("<script>best</script>")
    click(page, "Save", "button")
    page.wait_for_url(re.compile("name=tidy"))
    expect(visit.open("/").locator(".note")).to_have_text("<script>best</script>")
    page.on("dialog", lambda dialog: dialog.accept())
    click(page, "Edit tidy", "button")
    click(page, "Remove the run", "button")
    expect(page.locator("#runs tbody tr")).to_have_count(1)
    assert visit.errors == []


@pytest.fixture
def swatches(tmp_path):
    """Two classes of colour, with a few files in the wrong folder."""
    random = np.random.default_rng(0)
    for number in range(200):
        (folder := tmp_path / "swatches" / ("red", "blue")[number % 2]).mkdir(
            parents=True, exist_ok=True
        )
        pixels = random.integers(60, size=(8, 8, 3), dtype=np.uint8)
        pixels[..., 2 * ((number + (number % 5 == 4)) % 2)] += 180
        Image.fromarray(pixels).save(folder / f"{number}.png")
    return folder.parent


def test_a_classifier_shows_its_mistakes_and_takes_files(visit, swatches):
    page = visit.open("/datasets/new")
    page.get_by_label("Classified photos or clips").check()
    page.get_by_label("Upload: Class folders").set_input_files(
        shutil.make_archive(swatches, "zip", swatches)
    )
    page.get_by_label("image", exact=True).fill("pixels")
    click(page, "Prepare the dataset", "button")
    expect(page.locator("#gallery img")).to_have_count(48)
    visit.check_access()
    result = eyecatch.train("swatches", settings={"epochs": 40, "lr": 0.01})
    visit.open(f"/run/quality?{urlencode({'name': result.run, 'split': 'test'})}")
    wrong = round((1 - result.test.accuracy) * result.test.rows)
    assert wrong
    expect(page.locator(".cards img")).to_have_count(wrong)
    assert (
        sum(map(int, page.locator(".confusion .right").all_inner_texts()))
        == result.test.rows - wrong
    )
    visit.check_access()
    click(page, "Try it")
    page.locator("#files").set_input_files(swatches / "blue" / "1.png")
    [guess] = eyecatch.predict(result.run, swatches / "blue" / "1.png").to_pylist()
    expect(page.locator(".chances span").first).to_have_text(guess["prediction"])
    assert page.locator(".chances progress").first.evaluate("bar => bar.value") == pytest.approx(
        guess["score"]
    )
    visit.check_access()
    assert visit.errors == []
