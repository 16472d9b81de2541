"""`serve --per-user`, through real mail programs and the recipes of examples/mail."""

import imaplib
import json
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from bayeskeep.mailserver.users import tenant_of
from tests.mailserver.conftest import MailServer, program
from tests.mailserver.messages import HAM, teach_both, words
from tests.mailserver.test_clients import RECIPES, call, rspamc, spamc
from tests.servers import run


def issue(number):
    return (
        f"From: Garden Weekly <news@garden.example>\nSubject: Issue {number}: {words('ham', number, 2)}\n"
        f"Message-ID: <{number}@garden.example>\nList-Id: <weekly.garden.example>\n\n"
        f"This week in the garden. {words('ham', number, 25)}\n\nYou subscribed to Garden Weekly.\n"
    ).encode()


@pytest.fixture(scope="module")
def per_user(tmp_path_factory):
    with MailServer(tmp_path_factory.mktemp("users"), "--per-user") as server:
        yield server


@pytest.fixture
def site(per_user):
    per_user.http.delete("/models/mail")
    per_user.post("/models", name="mail", input="mail")
    teach_both(per_user, "mail", 30)
    return per_user


def verdict(server, message, tenant=None):
    return server.post("/predict", model="mail", inputs=[message.decode()], tenant=tenant)["verdicts"][0]


def installed(server, recipe, folder):
    """A copy of a recipe that names this server's port, and this folder."""
    copy = Path(shutil.copy(recipe, folder))
    text = copy.read_text().replace("-p 783", f"-p {server.spamd_port}")
    copy.write_text(text.replace("/etc/dovecot/bayeskeep", str(folder)))
    return copy


@pytest.mark.parametrize(
    ("users", "tenant"),
    [
        (["Ann"], "ann"),
        (["<Ann@Example.NET>", "bob"], "ann@example.net"),
        (["", "bob"], "bob"),
        (["root", "Debian-exim", "nobody", "<>"], None),
        (["root@example.net"], "root@example.net"),
    ],
)
def test_a_tenant_is_the_first_user_that_is_no_service_account(users, tenant):
    assert tenant_of(*users) == tenant


def test_users_share_one_filter_unless_asked(mail):
    mail.http.post("/learnspam", content=HAM, headers={"Deliver-To": "ann"}).raise_for_status()
    assert verdict(mail, HAM) == "spam"


@pytest.mark.parametrize(
    ("fields", "action"),
    [
        ([("Rcpt", "<Ann@example.net>"), ("Rcpt", "bob@example.net"), ("User", "bob")], "add header"),
        ([("Rcpt", "bob@example.net"), ("User", "ann@example.net")], "no action"),
        ([("Rcpt", "bob@example.net"), ("Deliver-To", "ann@example.net")], "add header"),
    ],
)
def test_mail_gets_the_filter_of_its_first_recipient_and_not_its_senders(site, fields, action):
    for number in range(3):
        site.http.post("/learnspam", content=issue(number), headers={"Rcpt": "ann@example.net"})
    assert site.http.post("/checkv2", content=issue(3), headers=fields).json()["action"] == action


def test_learn_mail_teaches_a_user(site, tmp_path):
    for number in range(3):
        (tmp_path / f"{number}.eml").write_bytes(issue(number))
    for new in (3, 0):
        done = json.loads(run(site.store, "learn-mail", "--user", "Ann", "--spam", tmp_path, "--json").stdout)
        assert (done["tenant"], done["new"], done["unchanged"]) == ("ann", new, 3 - new)
    assert [verdict(site, issue(3), user) for user in ("ann", "bob", None)] == ["spam", "ham", "ham"]
    refused = run(site.store, "learn-mail", "--user", "", "--spam", tmp_path, check=False)
    assert "leave it out" in refused.stderr and site.get("/models/mail")["examples"] == 60


@pytest.mark.slow
def test_one_users_spam_is_anothers_newsletter(site):
    def flagged(*users):
        return [spamc(site, issue(3), "-c", "-u", user).returncode for user in users]

    assert flagged("voilà", "bob") == [0, 0]
    for number in range(3):
        assert b"successfully" in spamc(site, issue(number), "-L", "spam", "-u", "voilà").stdout
    assert flagged("voilà", "VOILÀ", "bob", "root") == [1, 1, 0, 0]
    assert [verdict(site, issue(3), user) for user in ("voilà", "bob")] == ["spam", "ham"]
    for number in range(3):
        assert b"successfully" in spamc(site, issue(number), "-L", "forget", "-u", "voilà").stdout
    assert flagged("voilà") == [0]
    spamc(site, issue(3), "-L", "spam", "-u", "nobody")
    assert flagged("voilà", "bob") == [1, 1]


@pytest.mark.slow
def test_rspamc_names_the_user_in_either_field(site):
    for number in range(3):
        assert b"success = true" in rspamc(site, "-d", "ann", "learn_spam", input=issue(number)).stdout
    for options, action in (
        (["-d", "ann"], b"add header"),
        (["-u", "ann"], b"add header"),
        (["-d", "bob", "-u", "ann"], b"no action"),
        ([], b"no action"),
    ):
        assert b"Action: " + action in rspamc(site, *options, "symbols", input=issue(3)).stdout


@pytest.mark.slow
def test_procmail_follows_what_its_user_moved_to_junk(site, tmp_path):
    recipe, teach = (installed(site, RECIPES / name, tmp_path) for name in ("procmailrc", "teach-folders"))
    for folder in ("ann/Maildir/cur", "ann/Maildir/.Junk/cur", "bob/Maildir"):
        (tmp_path / folder).mkdir(parents=True)
    for number in range(3):
        (tmp_path / f"ann/Maildir/.Junk/cur/{number}:2,S").write_bytes(issue(number))
    subprocess.run(teach, env=os.environ | {"HOME": str(tmp_path / "ann"), "LOGNAME": "ann"}, check=True)
    for user, folder in (("ann", ".Junk/new"), ("bob", "new")):
        home = tmp_path / user
        call(
            "procmail",
            "-m",
            f"HOME={home}",
            f"LOGNAME={user}",
            f"DEFAULT={home}/Maildir/",
            recipe,
            input=issue(3),
        )
        (delivered,) = home.glob(f"Maildir/{folder}/*")
        assert issue(3) in delivered.read_bytes()


class Dovecot:
    """Its delivery agent and its IMAP server, each on standard input, with no daemon."""

    def __init__(self, server, folder):
        self.folder, self.settings = folder, folder / "dovecot.conf"
        for recipe in (RECIPES / "dovecot").iterdir():
            installed(server, recipe, folder)
        self.settings.write_text(
            f"base_dir = {folder}/run\nlog_path = {folder}/log\nstats_writer_socket_path =\nssl = no\n"
            "mail_location = maildir:~/Maildir\npostmaster_address = postmaster@example.net\n"
            f"!include {folder}/9*.conf\n"
        )
        self._account = []
        if os.geteuid() == 0:  # it refuses to touch mail as root
            shutil.chown(folder, "nobody")
            self._account = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]

    def _command(self, name, user):
        home = f"HOME={self.folder / user}"
        return [*self._account, "env", f"USER={user}", home, program(name), "-c", str(self.settings)]

    def deliver(self, user, message):
        subprocess.run(self._command("dovecot-lda", user), input=message, cwd=self.folder, check=True)

    def move_all(self, user, source, target):
        with imaplib.IMAP4_stream(shlex.join(self._command("imap", user))) as imap:
            imap.create(target)
            imap.select(source)
            assert imap.uid("MOVE", "1:*", target)[0] == "OK"

    def count(self, user, folder):
        return len(list(self.folder.glob(f"{user}/Maildir/{folder}/new/*")))


@pytest.mark.slow
def test_dovecot_learns_from_each_users_moves_and_delivers_by_them(site):
    with tempfile.TemporaryDirectory() as folder:  # only its owner can enter pytest's
        dovecot = Dovecot(site, Path(folder))
        for number in range(3):
            dovecot.deliver("ann", issue(number))
        dovecot.move_all("ann", "INBOX", "Junk")
        before = dovecot.count("ann", ".Junk")
        for user in ("ann", "bob"):
            dovecot.deliver(user, issue(3))
        assert (dovecot.count("ann", ".Junk"), dovecot.count("ann", ".")) == (before + 1, 0)
        assert (dovecot.count("bob", ".Junk"), dovecot.count("bob", ".")) == (0, 1)
        dovecot.move_all("ann", "Junk", "INBOX")
        assert verdict(site, issue(4), "ann") == "ham"
        assert site.get("/models/mail")["examples"] == 60
