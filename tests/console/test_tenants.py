from playwright.sync_api import expect

from tests.console.steps import check_accessible, choose_csv, confirm, follow, press, says, tab, taught


def test_a_tenant_stays_through_every_page_and_has_classes_of_its_own(page, server, name):
    tenant = "a/b & c?"
    page.goto(taught(server, name))
    page.get_by_label("Text", exact=True).fill("refund my invoice")
    press(page, "For everyone")
    page.get_by_role("combobox", name="Tenant").fill(tenant)
    confirm(page, "Switch")
    for each in ("Label", "Examples", "Quality", "Train", "Versions", "Erase", "Settings", "Try"):
        says(page, f"For the tenant {tenant}")
        tab(page, each)
    page.get_by_label("Another class").fill("urgent")
    press(page, "Teach")
    expect(page.locator(".winner")).to_have_text("urgent")
    says(page, "3 classes · 31 examples · 1 of them the tenant's own")
    page.reload()
    expect(page.get_by_role("button", name="urgent", exact=True)).to_be_visible()
    check_accessible(page)

    tab(page, "Train")
    choose_csv(page, [("where is my parcel", "post")])
    says(page, "This will add 1 example.")
    press(page, "Train")
    follow(page, "Try it")
    tab(page, "Label")
    choose_csv(page, [("is my parcel lost",)], ("text",))
    press(page, "Start labelling")
    press(page, "post")
    says(page, "0 waiting")
    tab(page, "Settings")
    press(page, "Rename post")
    page.get_by_label("New name").fill("delivery")
    confirm(page, "Rename")
    says(page, "is now “delivery”")
    tab(page, "Examples")
    page.get_by_label("Class").select_option(label="delivery (2)")
    expect(page.locator(".examples .input")).to_have_text(["is my parcel lost", "where is my parcel"])
    shared = server.get(f"/models/{name}")
    assert (shared["classes"], shared["examples"]) == (["billing", "bug"], 30)


def test_forgetting_counts_the_tenants_examples_and_one_called_dots_is_erased_alone(page, server, name):
    address = taught(server, name)
    old = {"inputs": ["a", "b"], "labels": ["bug", "bug"], "times": ["2001-01-01"] * 2}
    server.post("/partial_fit", model=name, tenant="..", **old)
    page.goto(f"{address}/settings")
    page.get_by_label("Forget after").fill("30")
    press(page, "Save examples")
    says(page, "That takes 2 examples at once. That includes those of 1 tenant.")
    confirm(page, "Cancel")
    press(page, "Erase ..")
    confirm(page, "Erase for good")
    says(page, "The tenant is erased.")
    expect(page.get_by_role("heading", name="Tenants")).to_have_count(0)
    assert server.get(f"/models/{name}")["examples"] == 30
