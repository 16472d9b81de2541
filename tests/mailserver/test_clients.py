"""Real mail programs against a real server, with the recipes of examples/mail."""

import json
import os
import re
import subprocess

import pytest

from tests.datasets import ROOT, missing
from tests.mailserver.conftest import program
from tests.mailserver.messages import HAM, SPAM

pytestmark = pytest.mark.slow

RECIPES = ROOT / "examples" / "mail"


def call(name, *arguments, input=b""):
    command = [program(name), *map(str, arguments)]
    return subprocess.run(command, input=input, capture_output=True, timeout=60)


def spamc(server, message, *arguments):
    return call("spamc", "-d", "127.0.0.1", "-p", server.spamd_port, "-x", *arguments, input=message)


def rspamc(server, *arguments, input=b""):
    return call("rspamc", "-h", f"127.0.0.1:{server.port}", *arguments, input=input)


def test_spamc_checks(mail):
    spam, ham = spamc(mail, SPAM, "-c"), spamc(mail, HAM, "-c")
    assert (spam.returncode, ham.returncode) == (1, 0)
    assert re.fullmatch(rb"[5-9]\.\d/5\.0\n", spam.stdout)
    assert re.fullmatch(rb"-\d+\.\d/5\.0\n", ham.stdout)


@pytest.mark.parametrize("options", [(), ("--headers",)], ids=["process", "headers"])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_spamc_gets_the_message_marked_up_and_otherwise_untouched(mail, options, newline):
    message = (SPAM + b"\xff\xfe not UTF-8\n").replace(b"\n", newline)
    marked = spamc(mail, message, *options).stdout
    assert marked.startswith(b"X-Spam-Flag: YES" + newline + b"X-Spam-Status: Yes, score=")
    assert marked.endswith(message)
    assert spamc(mail, HAM, *options).stdout.startswith(b"X-Spam-Status: No, score=-")


def test_spamc_loses_nothing_of_a_message_with_no_header(mail):
    message = b"Dear Ann,\n\nlunch?\n"
    assert spamc(mail, message, "--headers").stdout.endswith(b"\n\n" + message)


def test_spamc_gets_reports_and_symbols(mail):
    assert re.search(rb"Bayeskeep: spam, .*\n\+\d\.\d\d '", spamc(mail, SPAM, "-R").stdout)
    assert spamc(mail, HAM, "-r").stdout == b""
    assert spamc(mail, SPAM, "-y").stdout.strip() == b"BAYES_SPAM"
    assert spamc(mail, b"", "-K").returncode == 0


def test_spamc_learns_and_forgets(mail):
    before = spamc(mail, HAM, "-c").stdout
    assert b"successfully" in spamc(mail, HAM, "-L", "spam").stdout
    assert b"already" in spamc(mail, HAM, "-L", "spam").stdout
    assert spamc(mail, HAM, "-c").returncode == 1
    assert b"successfully" in spamc(mail, HAM, "-L", "forget").stdout
    assert b"already" in spamc(mail, HAM, "-L", "forget").stdout
    assert spamc(mail, HAM, "-c").stdout == before


def test_spamc_teaches_an_empty_model_over_the_unix_socket(untaught, socket_path):
    assert b"successfully" in call("spamc", "-U", socket_path, "-L", "ham", input=HAM).stdout
    assert call("spamc", "-U", socket_path, "-c", input=SPAM).stdout == b"0.0/5.0\n"


def test_spamc_reports_and_revokes(untaught):
    for action, held in (("report", {"spam": 1}), ("report", {"spam": 1}), ("revoke", {"ham": 1})):
        assert b"successfully" in spamc(untaught, SPAM, "-C", action).stdout
        model = untaught.get("/models/mail")
        assert {c: n for c, n in zip(model["classes"], model["class_examples"], strict=True) if n} == held


def test_rspamc_stat_counts_verdicts_and_lessons(mail):
    before = mail.get("/stat")
    spamc(mail, SPAM, "-c")
    for message in (SPAM, HAM):
        rspamc(mail, "symbols", input=message)
    spam, ham = before["spam_count"] + 2, before["ham_count"] + 1
    printed = rspamc(mail, "stat").stdout.decode()
    for line in (
        f"scanned: {spam + ham}\n",
        f"add header: {spam},",
        f"treated as spam: {spam},",
        f"treated as ham: {ham},",
        "Total learns: 60",
    ):
        assert line in printed, printed
    assert re.search(r"Statfile: BAYES_SPAM .* learned: 30", printed), printed


def test_rspamc_checks_learns_and_counts(mail):
    assert b"Action: add header" in rspamc(mail, "symbols", input=SPAM).stdout
    assert b"Action: no action" in rspamc(mail, "symbols", input=HAM).stdout
    assert b"success = true" in rspamc(mail, "learn_spam", input=HAM).stdout
    assert rspamc(mail, "learn_spam", input=HAM).returncode == 0
    assert json.loads(rspamc(mail, "--json", "symbols", input=HAM).stdout)["action"] == "add header"
    assert b"success = true" in rspamc(mail, "learn_ham", input=HAM).stdout
    assert b"Messages learned: 61" in rspamc(mail, "stat").stdout


@pytest.mark.parametrize("variant", ["", "variant=rspamd"], ids=["spamd", "rspamd"])
def test_exim_flags_spam_and_accepts_everything(mail, tmp_path, variant):
    if os.geteuid():
        missing("Exim takes a configuration of its own only from root")
    settings = tmp_path / "exim.conf"
    acl = (RECIPES / "exim-acl.conf").read_text()
    settings.write_text(
        "primary_hostname = mx.example.net\nkeep_environment =\nhost_lookup =\nrfc1413_hosts =\n"
        f"exim_user = root\nspool_directory = {tmp_path}\nlog_file_path = {tmp_path}/%slog\n"
        f"spamd_address = 127.0.0.1 {mail.spamd_port} {variant}\n"
        "acl_smtp_rcpt = accept\nacl_smtp_data = data\nbegin acl\ndata:\n" + acl
    )
    for message, flagged in ((SPAM, True), (HAM, False)):
        dialogue = (
            b"HELO a.example.org\nMAIL FROM:<a@example.org>\nRCPT TO:<ann@example.net>\nDATA\n%s.\nQUIT\n"
        )
        done = call(
            "exim4", "-C", settings, "-bh", "127.0.0.1", input=(dialogue % message).replace(b"\n", b"\r\n")
        )
        assert b"250 OK id=" in done.stdout, done.stderr
        score = re.search(rb"= X-Spam-Score: (-?[\d.]+)", done.stderr)
        assert score, done.stderr
        assert (float(score[1]) > 5) == (b"add_header = X-Spam-Flag: YES" in done.stderr) == flagged


def test_procmail_files_spam_in_junk(mail, tmp_path):
    (tmp_path / "Maildir").mkdir()
    recipe = tmp_path / "procmailrc"
    recipe.write_text((RECIPES / "procmailrc").read_text().replace("-p 783", f"-p {mail.spamd_port}"))
    for message in (SPAM, HAM):
        call("procmail", "-m", f"HOME={tmp_path}", f"DEFAULT={tmp_path}/Maildir/", recipe, input=message)
    (junk,), (good,) = (list(tmp_path.glob(f"Maildir/{folder}/*")) for folder in (".Junk/new", "new"))
    assert SPAM in junk.read_bytes()
    assert HAM in good.read_bytes()
