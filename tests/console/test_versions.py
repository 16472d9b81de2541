from playwright.sync_api import expect

from tests.console.steps import (
    TICKETS,
    check_accessible,
    choose,
    choose_csv,
    click_twice,
    confirm,
    drop,
    follow,
    press,
    says,
    taught,
    trained,
)


def test_versions_are_frozen_once_named_compared_and_deleted(page, server, name):
    page.goto(f"{taught(server, name)}/versions")
    click_twice(page, page.get_by_role("button", name="Freeze"), lambda: says(page, "Frozen as version 1"))
    press(page, "Freeze")
    says(page, "Nothing has changed")
    server.post("/partial_fit", model=name, inputs=["where is my parcel"] * 9, labels=["post"] * 9)
    page.get_by_label("First", exact=True).select_option("live")
    page.get_by_label("Second").select_option("1")
    choose_csv(
        page, [TICKETS[0], ("refund it", "billing"), ("it crashes", "bug"), ("my parcel is lost", "post")]
    )
    press(page, "Compare")
    says(page, "Version 1 has no class 'post'")
    press(page, "Alias: version 1")
    page.get_by_role("combobox", name="Alias").fill("stable")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Remove alias stable")).to_be_visible()
    says(page, "Live model gets 1 more right, of 3. That could be chance.")
    says(page, "Left out 1 row")
    check_accessible(page)

    page.refusals.append(409)
    press(page, "Delete: version 1")
    confirm(page, "Delete version")
    expect(page.get_by_role("alert")).to_contain_text("named by the alias")
    confirm(page, "Cancel")
    held = []
    page.route("**/aliases/stable", lambda route: held.append(route))
    press(page, "Remove alias stable")
    confirm(page, "Remove alias")
    confirm(page, "Cancel")
    says(page, "That had been sent already")
    held[0].continue_()
    expect(page.get_by_role("button", name="Remove alias stable")).to_have_count(0)
    assert server.get(f"/models/{name}")["versions"] == [1]


def test_a_model_file_moves_to_another_name_and_a_new_version_keeps_the_lessons(page, server, name):
    page.goto(f"{taught(server, name)}/versions")
    press(page, "Download")
    page.get_by_label("Include its examples").check()
    with page.expect_download() as download:
        confirm(page, "Download")
    file, copy = download.value.path().read_bytes(), f"{name}-copy"
    follow(page, "Models")
    says(page, "Drop a labelled file or a model file")
    choose(page, f"{copy}.safetensors", file)
    confirm(page, "Bring it in")
    says(page, "It is the same as version 1.")
    assert server.get(f"/models/{copy}")["kept_examples"] == 30

    drop(page, ".drop:has-text('add it as a version')", "newer.safetensors", file)
    says(page, "From newer.safetensors")
    server.post("/partial_fit", model=copy, inputs="where is my parcel", labels="post", ids="lesson")
    page.reload()
    expect(page.locator(".entries li").last).to_contain_text("The live model is built on it")
    expect(page.get_by_role("button", name="Roll back")).to_have_count(1)
    press(page, "Make live: version 2")
    confirm(page, "Make it live")
    says(page, "Version 2 is live, with 31 examples that had been taught.")
    press(page, "Roll back: version 2")
    page.get_by_label("Keep what was taught").uncheck()
    confirm(page, "Make it live")
    says(page, "It is the same as version 2.")
    press(page, "Take its lessons: version 3")
    confirm(page, "Take them")
    says(page, "The live model has the lessons of version 3.")
    assert server.get(f"/models/{copy}")["class_examples"] == [15, 15, 1]


def test_a_cut_off_file_does_not_go_live_and_the_pages_say_why(page, server, name):
    page.goto(f"{trained(server, name)}/train")
    choose_csv(page, TICKETS[:10])
    page.get_by_label("What to do with it").select_option("retrain")
    press(page, "Train")
    confirm(page, "Train anew")
    says(page, "Version 2 did not go live")
    follow(page, "See the versions")
    expect(page.locator(".entries li").first).to_contain_text("has 10 rows, and the one before it had 30")
    says(page, "2 classes · 30 examples")
    press(page, "Make live: version 2")
    confirm(page, "Make it live")
    says(page, "2 classes · 10 examples")
