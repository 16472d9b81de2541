import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeskeep import limits
from tests.mailserver.messages import HAM, SPAM
from tests.servers import Server

ZSTD = {"Compression": "zstd"}


def test_a_check_answers_in_rspamds_shape_and_never_rejects(mail):
    answer = mail.http.post("/checkv2", content=SPAM).json()
    assert (answer["action"], answer["message-id"]) == ("add header", "spam.new@example.org")
    assert 5 < answer["score"] == answer["symbols"]["BAYES_SPAM"]["score"] < answer["required_score"]
    assert mail.http.post("/checkv2", content=zstandard.compress(SPAM), headers=ZSTD).json() == answer
    assert mail.http.post("/checkv2", content=iter([SPAM[:50], SPAM[50:]])).json() == answer


def test_a_repeated_lesson_is_208_and_the_other_class_corrects_it(mail):
    answers = [mail.http.post(route, content=HAM) for route in ("/learnspam", "/learnspam", "/learnham")]
    assert [answer.status_code for answer in answers] == [200, 208, 200]
    assert "already learned" in answers[1].json()["error"]
    assert [answers[0].json()["verdict"], answers[2].json()["verdict"]] == ["spam", "ham"]
    assert mail.get("/stat")["learned"] == 61


@pytest.mark.parametrize(
    "body", [b"", b"not zstd", zstandard.compress(SPAM)[:-5], zstandard.compress(SPAM) + b"x"]
)
def test_a_broken_zstd_body_is_refused(running, body):
    assert running.http.post("/checkv2", content=body, headers=ZSTD).status_code == 422


def test_a_zstd_body_is_opened_no_further_than_the_limit(running):
    bomb = zstandard.compress(bytes(limits.BODY_BYTES + 1))
    assert running.http.post("/checkv2", content=bomb, headers=ZSTD).status_code == 413


def test_any_body_gets_a_verdict_and_can_be_learned(mail):
    @settings(derandomize=True, deadline=None, max_examples=40)
    @given(
        st.sampled_from([b"", b"Message-ID: ", b"Subject: =?utf-16?b?", b"Content-Type: text/html\n\n"]),
        st.binary(),
    )
    def check(start, rest):
        assert mail.http.post("/learnspam", content=start + rest).status_code in (200, 208, 422)
        assert mail.http.post("/checkv2", content=start + rest).status_code == 200

    check()


def test_keys_go_in_password_and_teaching_creates_no_model(tmp_path):
    with Server(tmp_path, read_key="r", teach_key="t", starters="off") as server:

        def post(route, key):
            return server.http.post(route, content=SPAM, headers={"Password": key})

        assert server.http.get("/ping").text == "pong\r\n"
        assert post("/checkv2", "wrong").status_code == 401
        assert "BAYESKEEP_SCAN_FROM" in server.http.post("/checkv2", content=SPAM).json()["error"]
        assert "BAYESKEEP_SCAN_FROM" in server.log
        assert post("/learnspam", "r").status_code == 403
        assert "no model" in post("/checkv2", "r").json()["symbols"]["BAYES_UNTRAINED"]["options"][0]
        refused = post("/learnspam", "t")
        assert refused.status_code == 404
        assert '"input": "mail"' in refused.json()["error"]


def test_the_routes_are_in_the_openapi_document(running):
    assert {"/checkv2", "/learnspam", "/learnham", "/stat", "/ping"} <= set(
        running.get("/openapi.json")["paths"]
    )


def test_an_mbox_is_not_learned_as_one_message(untaught):
    mbox = b"From ann@example.net Mon Jan  5 10:00:00 2026\nSubject: hi\n\nhello\n\n" * 2
    response = untaught.http.post("/learnspam", content=mbox)
    assert response.status_code == 422 and "learn-mail" in response.text


@pytest.mark.parametrize(
    "body",
    [
        b'{"inputs": "hello",\n"subject": "x"}',
        b"message=hello",
        b"Dear Ann,\n\nSubject: lunch\n",
        b"--x\r\nContent-Disposition: form-data\r\n\r\n" + SPAM,
        zstandard.compress(SPAM),
    ],
    ids=["json", "form", "text", "upload", "unannounced-zstd"],
)
def test_a_body_that_is_not_mail_is_not_learned(untaught, body):
    refused = untaught.http.post("/learnspam", content=body)
    assert (refused.status_code, refused.json()["code"]) == (422, "not_mail")
    assert untaught.tell(body, "spam").startswith(b"SPAMD/1.0 76")
    assert untaught.get("/stat")["learned"] == 0


def test_a_named_network_may_scan_with_no_key_and_do_nothing_else(tmp_path):
    with Server(tmp_path, read_key="r", scan_from="10.0.0.0/24, 127.0.0.1", starters="off") as server:
        assert server.http.post("/checkv2", content=SPAM).json()["action"] == "no action"
        for route in ("/learnspam", "/predict"):
            assert server.http.post(route, content=SPAM).status_code == 401
        assert server.http.get("/stat").status_code == 401
        assert server.http.post("/checkv2", content=SPAM, headers={"Origin": "null"}).status_code == 401
