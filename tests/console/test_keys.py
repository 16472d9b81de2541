from playwright.sync_api import expect

from tests.console.steps import (
    KEYS,
    check_accessible,
    choose_csv,
    confirm,
    follow,
    kept_in,
    press,
    says,
    sign_in,
    tab,
    taught,
)
from tests.servers import Server, wait_until


def visit_every_tab(page):
    for name in page.locator(".tabs a").all_inner_texts():
        tab(page, name)
        expect(page.locator(".loading, .notice.error")).to_have_count(0)


def test_each_key_is_offered_only_what_it_allows(page, keyed):
    page.refusals.append(401)
    page.goto(f"{keyed.url}/#/models/spam")
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not one of the server's")
    check_accessible(page)
    for role, teaches, freezes in (("read", 0, 0), ("teach", 1, 0), ("admin", 1, 1)):
        sign_in(page, KEYS[f"{role}_key"])
        tab(page, "Try")
        expect(page.locator(".winner")).to_be_visible()
        expect(page.get_by_role("button", name="ham", exact=True)).to_have_count(teaches)
        expect(page.get_by_role("link", name="Keys")).to_have_count(freezes)
        visit_every_tab(page)
        if role != "admin":
            page.goto(f"{keyed.url}/#/models/spam/settings")
            says(page, f"Settings needs an admin key, and yours is a {role} key.")
        follow(page, "Versions")
        choose_csv(page, [("Claim your prize", "spam")])
        press(page, "Compare")
        expect(page.get_by_text("Both get as many right")).to_be_visible()
        expect(page.get_by_role("button", name="Freeze")).to_have_count(freezes)
        press(page, f"Forget {role} key")


def test_keys_are_made_shown_once_scoped_and_revoked_under_an_open_dialog(page, other, tmp_path):
    def copied():
        secret = page.locator(".secret").inner_text()
        confirm(page, "Done")
        expect(page.get_by_role("heading", name="Keys in the store")).to_be_visible()
        return secret

    other.refusals.append(401)
    with Server(tmp_path) as server:
        taught(server, "acme-tickets")
        page.goto(server.url)
        follow(page, "Keys")
        press(page, "Create the first key")
        confirm(page, "Create the key")
        server.http.headers["Authorization"] = f"Bearer {copied()}"
        page.get_by_label("Note").fill("Acme")
        page.get_by_label("Role").select_option("admin")
        page.get_by_label("Models").fill("acme-*")
        page.get_by_label("Expires").select_option("30")
        press(page, "Create")
        secret = copied()
        says(page, "acme-* · made")
        assert secret not in kept_in(page)
        check_accessible(page)

        other.goto(server.url)
        sign_in(other, secret)
        expect(other.locator(".model h3")).to_have_text(["acme-tickets"])
        expect(other.get_by_role("link", name="Keys")).to_have_count(0)
        follow(other, "acme-tickets")
        other.get_by_label("Text", exact=True).fill("a private draft")
        visit_every_tab(other)
        press(other, "Delete model")
        press(page, "Revoke Acme")
        confirm(page, "Revoke it")
        wait_until(lambda: len(server.get("/keys")["keys"]) == 1)
        confirm(other, "Delete for good")
        expect(other.get_by_role("dialog")).to_have_count(0)
        expect(other.get_by_label("Key", exact=True)).to_be_focused()
        assert "private draft" not in kept_in(other) and server.get("/models/acme-tickets")["examples"] == 30


def test_a_tenants_key_works_as_that_tenant_on_every_page(page, keyed, name):
    page.refusals.append(401)
    page.goto(taught(keyed, name, [({"team": "a"}, "billing"), ({"team": "b"}, "bug")], "table"))
    sign_in(page, keyed.post("/keys", role="admin", models=name, tenant="acme")["key"])
    says(page, "For the tenant acme")
    page.get_by_label("team", exact=True).fill("c")
    press(page, "bug")
    says(page, "1 of them the tenant's own")
    visit_every_tab(page)
    follow(page, "Models")
    expect(page.locator(".model h3")).to_have_text([name])
    assert keyed.get(f"/models/{name}")["examples"] == 2
