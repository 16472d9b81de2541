import random

from playwright.sync_api import expect

from tests.console.steps import check_accessible, press, says, tab, taught
from tests.servers import Server, wait_until


def tickets(count):
    """Model-written and model-labelled. A fifth say nothing of their class."""
    words = {
        "billing": ["refund", "invoice", "charge", "price"],
        "bug": ["crash", "freeze", "error", "broken"],
    }
    usual, chance = ["please", "help", "today", "my", "account", "again", "thanks", "hello"], random.Random(0)
    for number in range(count):
        label = chance.choice(sorted(words))
        yield " ".join(chance.sample(usual, 4) + chance.sample(words[label], 2 if number % 5 else 0)), label


def test_an_answer_says_why_it_is_not_sure_and_the_target_is_set_on_the_curve(page, tmp_path):
    rows = [*tickets(900)]
    with Server(tmp_path, retune="on") as server:
        page.goto(taught(server, "m", rows[1:5]))
        text = page.get_by_label("Text", exact=True)
        text.fill(rows[1][0])
        says(page, "Not sure")
        says(page, "too few examples")
        for start in range(5, 900, 50):
            inputs, labels = zip(*rows[start : start + 50], strict=True)
            server.post("/partial_fit", model="m", inputs=inputs, labels=labels)
        wait_until(lambda: server.get("/models/m")["retuned"])
        text.fill("please help my account refund invoice")
        says(page, "✓ Sure")
        text.fill("zebras graze beside quiet volcanoes")
        says(page, "unlike everything that the model was taught")

        tab(page, "Quality")
        says(page, "Guessing the largest class")
        says(page, "It last tuned itself on")
        check_accessible(page)
        curve = page.get_by_role("img", name="It can answer")
        curve.click(position={"x": curve.bounding_box()["width"] - 2, "y": 20})
        chosen = float(page.get_by_label("Target accuracy").input_value())
        assert chosen < 95  # answering more means being right less often
        press(page, "Set the target")
        expect(page.locator(".facts div").filter(has_text="Target")).to_contain_text(f"{chosen:.1f}%")
        assert server.get("/models/m")["target_accuracy"] == round(chosen / 100, 3)

        server.post("/predict", model="m", inputs=[f"zebra{n} volcano{n} graze{n}" for n in range(600)])
        drift = wait_until(lambda: server.get("/models/m")["quality"]["sure"]["drift"])
        page.reload()
        says(page, drift[0])
        page.goto("about:blank")
