"""Sound inputs of every format, to be mutated. They are model-written and model-labelled."""

import gzip
import io
import json
import tarfile

import pyarrow
import pyarrow.parquet

from tests import bombs

HTML = [
    b"""<html><head><style>.a, #b { display: none } p { font: 0/0 a; color: rgb(1,2,3) }</style></head>
<body bgcolor="#fff"><p class=a>hidden</p><div style="font-size:1.5em;opacity:.5;color:#fff">
Caf&eacute; &#x41;&#66;
<a href="http://user@shop.example:80/a?b">bank.example</a><img src='//[::1]/a' width=1 alt=b></div>
<!-- note --><script>a<b</script><font size=0 color=white>z</font><table><tr><td hidden>c</table></body>"""
]
MAIL = [
    b"""Received: from a.example ([192.0.2.1]) by b.example; Mon, 1 Jan 2024 00:00:00 +0000
From: =?utf-8?B?Wm/Dqw==?= <zoe@a.example>
To: "B, C" <b@b.example>
Subject: [SPAM] =?iso-2022-jp?Q?caf=E9_au?=
 lait
Message-ID: <1@a.example>
X-Spam-Flag: YES
Content-Type: multipart/mixed; boundary="x y"

--x y
Content-Type: text/plain; charset=gb2312; format=flowed
Content-Transfer-Encoding: quoted-printable

Lunch at=20noon=
? http://shop.example/a
--x y
Content-Type: application/zip; name*=utf-8''a%20b.zip
Content-Disposition: attachment; filename*0="a"; filename*1=".exe"
Content-Transfer-Encoding: base64

UEsDBA==
--x y
Content-Type: message/rfc822

Subject: inner
Content-Type: text/html; charset="utf-16"

<p>hello</p>
--x y--
""",
    b"From a Mon Jan 1 00:00:00 2024\r\nSubject: hi\r\nContent-Type: text/html\r\n\r\n" + HTML[0],
]
SPAMD = [
    b"%s\r\n%s\r\n%s" % (first, fields, MAIL[0])
    for first, fields in [
        (b"PROCESS SPAMC/1.5", b"User: a\r\nContent-length: %d\r\n" % len(MAIL[0])),
        (b"HEADERS SPAMC/1.5", b""),
        (b"REPORT SPAMC/1.2", b""),
        (b"CHECK RSPAMC/1.3", b"Rcpt: <a@b.example>\r\n"),
        (b"SYMBOLS SPAMC/1.5", b"Compress: zlib\r\n"),
        (b"TELL SPAMC/1.5", b"Message-class: spam\r\nSet: local\r\n"),
        (b"TELL SPAMC/1.5", b"Remove: local\r\n"),
    ]
]
ROW = {"size": 1.5, "colour": "red", "note": "a ripe apple from the tree in the garden"}
MODELS = {  # its settings, and two inputs
    "text": ({"input": "text"}, ["a ripe apple", "a fast car"]),
    "table": ({"input": "table"}, [ROW, ROW | {"size": 4, "colour": "blue"}]),
    "pairs": ({"input": "table", "kind": "aode"}, [ROW, ROW | {"size": 4, "colour": "blue"}]),
    "counts": ({"input": "numbers", "kind": "bernoulli"}, [[1, 0, 2], [0, 3, 1]]),
    "normal": ({"input": "numbers", "kind": "gaussian"}, [[1, 0, 2], [0, 3, 1]]),
    "mail": ({"input": "mail"}, [each.decode() for each in MAIL]),
}


def tensors(model):
    """Requests of the inference protocol: the JSON, and the bytes that follow it."""

    def given(name, datatype, shape, data):
        more = {"parameters": {"binary_data_size": len(data)}} if isinstance(data, bytes) else {"data": data}
        return {"name": name, "datatype": datatype, "shape": shape, **more}

    words, outputs = b"\3\0\0\0red\0\0\0\0", [{"name": "predict", "parameters": {"binary_data": True}}]
    return {
        "numbers": [
            ({"inputs": [given("x", "FP32", [2, 3], [[1, 0, 2], [0, 3, 1]])], "id": "1"}, b""),
            ({"inputs": [given("x", "FP16", [1, 3], bytes(6))], "outputs": outputs}, bytes(6)),
        ],
        "table": [
            ({"inputs": [given("size", "INT64", [2], [1, 4]), given("colour", "BYTES", [2], words)]}, words)
        ],
    }.get(MODELS[model][0]["input"], [
        ({"inputs": [given("x", "BYTES", [2], words)], "parameters": {"binary_data_output": True}}, words),
        ({"inputs": [given("x", "BYTES", [1], ["a car"])], "outputs": outputs}, b""),
    ])  # fmt: skip


def _tar():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name in ("ham/é", "spam/b"):
            member = tarfile.TarInfo(name)
            member.size = len(MAIL[1])
            archive.addfile(member, io.BytesIO(MAIL[1]))
    return out.getvalue().rstrip(b"\0") + bytes(1024)


def _parquet():
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(_ROWS), out)
    return out.getvalue()


_ROWS = [ROW | {"label": "a"}, ROW | {"label": "b", "size": None}]
_CSV = b'Title\nid,price,when,kind,label\n1,$1.50,2024-01-02,"a, ""b""",x\n2,5%,3/4/2024,c,y\nTotal,3,,,\n'
FILES = [
    _CSV,
    _CSV.decode().encode("utf-16"),
    b"text\tlabel\nhello there\tham\nwin now\tspam\n",
    b"1,5;2;a\n2,5;3;b\n",
    b"__label__a some words\n__label__b other words\n",
    b"".join(json.dumps(row).encode() + b"\n" for row in _ROWS),
    b'{"text":"a","label":["x"],"answer":"accept"}\n{"input":[1,2],"label":1}\n',
    json.dumps({"data": _ROWS}, indent=1).encode(),
    b'{"text": {"0": "a", "1": "b"}, "label": {"0": 1, "1": 2}}',
    MAIL[1] + b"\n\n" + MAIL[1],
    gzip.compress(_CSV, mtime=0),
    bombs.zipped({"a.csv": _CSV}),
    bombs.zipped({"a/1.txt": "one", "b/é.txt": "two"}),
    _tar(),
]
CONFINED = [
    _parquet(),
    bombs.ods(bombs.ods_row("text", "label") + bombs.ods_row("a b", "c")),
    bombs.xlsx('<row r="1"><c r="A1" t="s"><v>0</v></c></row>'),
]
