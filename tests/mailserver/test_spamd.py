import email
import email.policy
import re
import signal
import socket
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from bayeskeep import limits
from bayeskeep.mailserver import spamd
from tests.mailserver.conftest import MailServer, read_all
from tests.mailserver.messages import HAM, SPAM, message, teach_both, write_folder
from tests.servers import free_port, run, wait_until

OK = b"SPAMD/1.1 0 EX_OK\r\n"


def verdict(reply):
    found = re.search(rb"\r\nSpam: (True|False) ; (-?\d+\.\d) / 5\.0\r\n\r\n", reply)
    assert found, reply
    return found[1] == b"True", float(found[2])


def test_the_length_comes_first_for_spamc_and_not_at_all_for_exim(mail):
    head, _, body = mail.ask("REPORT", SPAM).partition(b"\r\n\r\n")
    assert head.startswith(OK + b"Content-length: %d\r\nSpam: True" % len(body))
    assert mail.ask("REPORT", SPAM, version="SPAMC/1.2").startswith(OK + b"Spam: True")


def test_haraka_sends_no_length_and_gets_only_the_header(mail):
    reply = mail.send(b"HEADERS SPAMC/1.4\r\nUser: default\r\n\r\n" + SPAM)
    assert verdict(reply)[0]
    assert reply.endswith(b"Message-ID: <spam.new@example.org>\n\n")


def test_exims_rspamd_dialect_needs_no_half_close(mail):
    reply = mail.send(
        b"CHECK RSPAMC/1.3\r\nContent-length: %d\r\n\r\n%s" % (len(SPAM), SPAM), half_close=False
    )
    assert re.fullmatch(
        rb"RSPAMD/1.3 0 EX_OK\r\nMetric: default; True; (\d\.\d\d) / 5.00 / 0.0\r\n"
        rb"Action: add header\r\nSymbol: BAYES_SPAM\(\1\)\r\n",
        reply,
    )


def test_a_compressed_message_gets_the_same_reply(mail):
    assert mail.ask("PROCESS", zlib.compress(SPAM), "Compress: zlib\r\n") == mail.ask("PROCESS", SPAM)


def test_it_listens_on_loopback_unless_told_otherwise(running):
    addresses = {each.laddr for each in psutil.Process(running.process.pid).net_connections()}
    assert {ip for ip, port in addresses if port == running.spamd_port} == {"127.0.0.1"}


def test_ping_gets_pong_and_skip_gets_nothing(running):
    assert running.send(b"PING SPAMC/1.5\r\n\r\n", half_close=False) == b"SPAMD/1.5 0 PONG\r\n"
    assert running.send(b"SKIP SPAMC/1.5\r\n\r\n") == running.send(b"") == b""


def test_the_score_follows_the_models_threshold(mail):
    (chance,) = mail.post("/predict", model="mail", inputs=[HAM.decode()])["spam_scores"]
    for factor, expected in ((0.999, (True, 5.1)), (1.001, (False, 4.9))):
        mail.call("PATCH", "/models/mail", verdicts={"spam_above": chance * factor, "ham_below": chance / 2})
        assert verdict(mail.ask("CHECK", HAM)) == expected


def test_a_senders_words_stay_text_in_the_header_and_the_report(mail):
    hostile = message("ham", "x", "中奖\x1b[2J\x00 =?utf-8?q?a?= \u2028X-Evil: 1")
    mail.tell(hostile, "spam")
    marked = mail.ask("PROCESS", hostile).partition(b"\r\n\r\n")[2]
    ours = marked.removesuffix(hostile)
    assert re.fullmatch(rb"(X-Spam-\w+:[ -~]+\n( [ -~]+\n)*)+", ours)
    shown = str(email.message_from_bytes(marked, policy=email.policy.default)["X-Spam-Report"])
    report = mail.ask("REPORT", hostile).partition(b"\r\n\r\n")[2].decode().splitlines()
    assert shown.strip() == ", ".join(report[1:])
    assert shown.isprintable()


def test_a_heavy_message_keeps_its_body(mail):
    heavy = SPAM + b"QUJD" * 2_000_000 + b"\n"
    assert mail.ask("PROCESS", heavy).endswith(heavy)


@pytest.mark.parametrize("input", [None, "text"], ids=["missing", "not for mail"])
def test_without_a_mail_model_mail_passes_and_lessons_are_refused(untaught, input):
    untaught.call("DELETE", "/models/mail")
    if input:
        untaught.http.post("/models", json={"name": "mail", "input": input}).raise_for_status()
    reply = untaught.ask("REPORT", SPAM)
    assert verdict(reply) == (False, 0)
    assert b"model 'mail'" in reply
    assert untaught.tell(SPAM, "spam").startswith(b"SPAMD/1.0 69 ")


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        (b"POST / HTTP/1.1\r\n\r\n", 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: 99\r\n\r\nshort", 76),
        (b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\nnot zlib", 76),
        (b"TELL SPAMC/1.5\r\nSet: local\r\nMessage-class: eggs\r\n\r\nhi", 76),
        (b"TELL SPAMC/1.5\r\nSet: local\r\nMessage-class: ham\r\n\r\n", 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n" % (limits.BODY_BYTES + 1), 65),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * spamd.HEAD_BYTES, 65),
        (b"C" * 2 * spamd.HEAD_BYTES, 65),
    ],
    ids=range(9),
)
def test_a_bad_request_is_refused_in_one_line(running, request_, code):
    assert re.fullmatch(rb"SPAMD/1.0 %d EX_\w+ [ -~]+\r\n" % code, running.send(request_))


def test_a_message_past_the_limit_is_cut_off_however_it_comes(running):
    huge = bytes(limits.BODY_BYTES + 1)
    assert running.send(b"CHECK SPAMC/1.5\r\n\r\n" + huge).startswith(b"SPAMD/1.0 65 ")
    assert running.ask("CHECK", zlib.compress(huge, 1), "Compress: zlib\r\n").startswith(b"SPAMD/1.0 65 ")


def test_connections_past_the_limit_are_refused_until_others_end(running):
    with ExitStack() as stack:
        for _ in range(spamd.CONNECTIONS):
            stack.enter_context(running.connect())
        with running.connect() as extra:
            assert read_all(extra).startswith(b"SPAMD/1.0 75 ")
    wait_until(lambda: b"PONG" in running.send(b"PING SPAMC/1.5\r\n\r\n"))


def test_a_taken_port_or_socket_is_named(running, socket_path, tmp_path):
    for option, taken in (("--spamd-port", running.spamd_port), ("--spamd-socket", socket_path)):
        done = run(tmp_path, "serve", "--port", free_port(), option, taken, check=False)
        assert done.returncode == 1
        assert f"{taken} (Address already in use)" in done.stderr
    assert socket_path.is_socket()


@pytest.mark.slow
def test_workers_share_the_sockets_and_the_lessons_and_cut_off_the_slow(tmp_path, socket_path):
    path = socket_path.with_name("workers.sock")
    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind(str(path))
    with MailServer(
        tmp_path / "store", "--workers", 2, "--spamd-socket", path, "--spamd-timeout", 3
    ) as server:
        with server.connect() as slow:
            slow.sendall(b"CHECK SPAMC/1.5\r\nContent-length: 99\r\n\r\nonly this")
            ham, spam = (write_folder(tmp_path / label, label, range(30)) for label in ("ham", "spam"))
            assert "version 1 " in run(server.store, "train", "mail", "--ham", ham, "--spam", spam).stdout
            assert read_all(slow).startswith(b"SPAMD/1.0 75 ")

        assert b"DidSet: local" in server.tell(HAM, "spam")
        with ThreadPoolExecutor(8) as pool:
            assert all(pool.map(lambda _: verdict(server.ask("CHECK", HAM))[0], range(40)))
        counted = server.get("/stat")
        assert (counted["scanned"], counted["spam_count"], counted["learned"]) == (40, 40, 61)
        assert 'count{route="spamd CHECK",status="0"} 40' in server.http.get("/metrics").text

        with socket.socket(socket.AF_UNIX) as local:
            local.connect(str(path))
            local.sendall(b"PING SPAMC/1.5\r\n\r\n")
            assert b"PONG" in read_all(local)
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait() == 0
        assert not path.exists()


def test_sigterm_finishes_a_request_that_was_accepted(tmp_path):
    with MailServer(tmp_path) as server, server.connect() as accepted:
        teach_both(server, "mail", 30)
        accepted.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n" % len(SPAM))
        assert b"PONG" in server.send(b"PING SPAMC/1.5\r\n\r\n")
        server.process.send_signal(signal.SIGTERM)

        def refuses():
            try:
                server.connect().close()
            except ConnectionError:
                return True

        wait_until(refuses)
        accepted.sendall(SPAM)
        assert verdict(read_all(accepted))[0]
        server.process.wait()
