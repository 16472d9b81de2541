"""Model-written and model-labelled files, in the shapes that ticket systems, surveys and banks export."""

# ruff: noqa: E501

import csv
import io
import json
import random
from datetime import datetime, timedelta
from typing import NamedTuple

ROWS = 36
_ASKS = {
    "bug": ["it crashes when I open the", "an error shows in the", "data is lost in the"],
    "feature": ["please add a filter to the", "we would like shortcuts for the", "add sharing to the"],
    "question": ["how do I set up the", "where can I find the", "is there a guide for the"],
}
_PAYEES = {
    "food": ["Corner Market", "Daily Bread"],
    "fuel": ["Harbour Fuel", "Ring Road Petrol"],
    "home": ["Oak Lane Rent", "North Power"],
}


class Export(NamedTuple):
    content: str | bytes
    label_column: str | None
    labels: list
    types: dict = {}  # noqa: RUF012  # of some columns
    first: dict = {}  # noqa: RUF012  # some cells of the first example


class Item(NamedTuple):
    n: int
    label: str
    text: str
    when: datetime
    amount: float


def _items(words, ending=lambda chance: ""):
    chance, when = random.Random(1), datetime(2026, 1, 13, 16, 44)
    labels = [chance.choice([*words]) for _ in range(ROWS)]
    amounts = [-1234.5, *(-chance.randrange(100, 200_000) / 100 for _ in labels)]
    return [
        Item(n, label, chance.choice(words[label]) + ending(chance), when + timedelta(n, n * 999), amounts[n])
        for n, label in enumerate(labels)
    ]


TICKETS = _items(_ASKS, lambda chance: f" {chance.choice(['inbox', 'calendar', 'map view', 'report page'])}")
PAYMENTS = _items(_PAYEES)
KINDS, SPENT = [each.label for each in TICKETS], [each.label for each in PAYMENTS]


def table(header, row, items, separator=",", above="", below="", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **dialect).writerows([*header, *map(row, items)])
    return above + text.getvalue() + below


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def german(amount):
    return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))


def _annotation(t):
    result = [{"from_name": "topic", "to_name": "text", "type": "choices", "value": {"choices": [t.label]}}]
    return {"id": t.n, "completed_by": 1, "result": result, "was_cancelled": False, "lead_time": 2.5}


def _person(t):
    return ["ann", "bob", "cy", "dee"][t.n % 4]


EXPORTS = {
    "Zendesk CSV": Export(
        table(
            [["Summation column", "Id", "Requester", "Subject", "Tags", "Status", "Ticket type", "Created at",
              "Solved at", "Satisfaction Score", "First reply time in minutes", "Product [list]"]],
            lambda t: [1, 900 + t.n, _person(t), t.text, "web vip" if t.n % 3 else "", ["Open", "Solved"][t.n % 2],
                       t.label, f"{t.when:%Y-%m-%d %H:%M}", f"{t.when:%Y-%m-%d %H:%M}" if t.n % 2 else "",
                       "Not Offered", t.n * 7 % 20 or "", "-"],
            TICKETS, quoting=csv.QUOTE_ALL,
        ),
        "Ticket type", KINDS, {"subject": "text", "created at": "date", "first reply time in minutes": "number"},
    ),
    "Zendesk JSON": Export(
        lines(
            {"url": f"https://help.example/api/v2/tickets/{t.n}.json", "id": t.n, "subject": t.text,
             "via": {"channel": ["web", "email"][t.n % 2], "source": {"from": {}, "to": {}, "rel": None}},
             "type": t.label, "tags": ["vip", "web"][: t.n % 3], "created_at": f"{t.when:%Y-%m-%dT%H:%M:%S}.000Z",
             "requester": {"id": t.n % 4, "name": _person(t)}, "custom_fields": [{"id": 7, "value": None}],
             "comments": [{"id": t.n, "body": "hello", "attachments": []}, {"id": 99, "body": "thanks"}]}
            for t in TICKETS
        ),
        "type", KINDS, {"subject": "text", "via.channel": "category", "requester": "category", "url": None},
    ),
    "Jira CSV": Export(
        table(
            [["Summary", "Issue key", "Issue id", "Issue Type", "Created", "Labels", "Labels", "Description",
              "Comment", "Comment", "Custom field (Story Points)"]],
            lambda t: [t.text, f"APP-{t.n}", 10_000 + t.n, t.label, f"{t.when:%d/%b/%y %I:%M %p}", "web",
                       "ui" if t.n % 2 else "", f'h2. Steps\n\n"Open" it, and look\n{t.n} times',
                       f"13/Jan/26 4:44 PM;ann;seen {t.n} times" if t.n % 3 else "", "", t.n % 5 or ""],
            TICKETS,
        ),
        "Issue Type", KINDS, {"summary": "text", "created": "date", "issue key": None, "issue id": None},
    ),
    "Jira JSON": Export(
        json.dumps({"startAt": 0, "total": ROWS, "issues": [
            {"id": str(t.n), "key": f"APP-{t.n}", "fields": {
                "summary": t.text, "issuetype": {"id": t.label[:2], "name": t.label, "subtask": False},
                "assignee": {"displayName": _person(t)} if t.n % 3 else None, "components": [],
                "created": f"{t.when:%Y-%m-%dT%H:%M:%S}.000+0100"}}
            for t in TICKETS
        ]}),
        "issuetype", KINDS, {"fields.summary": "text", "fields.created": "date", "fields.issuetype.id": None},
    ),
    "ServiceNow CSV": Export(
        table(
            [["number", "opened_at", "short_description", "caller_id", "priority", "state", "category",
              "assigned_to"]],
            lambda t: [f"INC{10_001 + t.n:07}", f"{t.when:%m-%d-%Y %H:%M:%S}", f"{t.text} – it’s urgent",
                       _person(t), ["1 - Critical", "3 - Moderate"][t.n % 2], "In Progress", t.label, ""],
            TICKETS, quoting=csv.QUOTE_ALL,
        ).encode("cp1252"),
        None, KINDS, {"short_description": "text", "opened_at": "date", "number": None},
        {"short_description": f"{TICKETS[0].text} – it’s urgent", "opened_at": "2026-01-13T16:44:00"},
    ),
    "ServiceNow JSON": Export(
        json.dumps({"result": [
            {"number": f"INC{t.n:07}", "short_description": t.text,
             "assignment_group": {"display_value": t.label, "link": f"https://now.example/{t.label}"}}
            for t in TICKETS
        ]}),
        "assignment_group", KINDS,
    ),
    "GitHub issues": Export(
        json.dumps([
            {"number": t.n, "title": t.text, "body": None, "user": {"login": _person(t), "id": t.n % 4},
             "labels": [{"id": len(t.label), "name": t.label, "color": t.label[:2], "default": True}]}
            for t in TICKETS
        ], indent=2),
        None, KINDS, {"title": "text", "user.login": "category", "labels.color": None},
    ),
    "Label Studio JSON": Export(
        json.dumps([{"id": 99, "data": {"text": "not done yet"}, "annotations": []}] + [
            {"id": t.n, "data": {"text": t.text}, "predictions": [_annotation(t)], "drafts": [], "meta": {},
             "annotations": [_annotation(t), {"result": [], "was_cancelled": True}], "created_at": str(t.when)}
            for t in TICKETS
        ]),
        None, KINDS,
    ),
    "Label Studio JSON-MIN": Export(
        json.dumps([
            {"text": t.text, "id": t.n, "team": t.label, "annotator": 1 + t.n % 2, "annotation_id": t.n,
             "created_at": f"{t.when:%Y-%m-%dT%H:%M:%S.%f}Z", "lead_time": t.n / 7}
            for t in TICKETS
        ]),
        None, KINDS,
    ),
    "doccano JSON Lines": Export(
        lines({"id": t.n, "text": t.text, "label": [t.label], "Comments": []} for t in TICKETS), None, KINDS
    ),
    "Qualtrics": Export(
        table(
            [["StartDate", "Status", "Progress", "Duration (in seconds)", "Finished", "ResponseId", "Q1", "Q2"],
             ["Start Date", "Response Type", "Progress", "Duration (in seconds)", "Finished", "Response ID",
              "What went wrong?\nTell us more.", "Which topic is it?"],
             [json.dumps({"ImportId": id}) for id in ["startDate", "status", "progress", "duration", "done", "_id", "Q1", "Q2"]]],
            lambda t: [f"{t.when:%Y-%m-%d %H:%M:%S}", "IP Address", 100, 30 + t.n * 13 % 30, True,
                       f"R_{t.n}x9Zq", t.text, t.label],
            TICKETS,
        ),
        "Q2", KINDS, {"q1": "text", "startdate": "date", "duration (in seconds)": "number"},
    ),
    "Qualtrics, cut to its answers": Export(
        table(
            [["Q1", "Q2"], ["What went wrong today?", "Topic"], ['{"ImportId":"QID1"}', '{"ImportId":"QID2"}']],
            lambda t: [t.text, t.label], TICKETS, "\t",
        ).encode("utf-16"),
        "Q2", KINDS,
    ),
    "SurveyMonkey": Export(
        table(
            [["Respondent ID", "Start Date", "What went wrong?", "Where do you use it?", "", "Topic"],
             ["", "", "Open-Ended Response", "At home", "At work", "Response"]],
            lambda t: [118_000 + t.n, f"{t.when:%m/%d/%Y %I:%M:%S %p}", t.text, "At home" if t.n % 2 else "",
                       "At work" if t.n % 3 else "", t.label],
            TICKETS,
        ),
        "Topic", KINDS, {"start date": "date", "what went wrong?": "text"},
    ),
    "Google Forms": Export(
        table(
            [["Timestamp", "What is it about?", "Which team should answer?"]],
            lambda t: [f"{t.when:%Y/%m/%d %I:%M:%S %p} GMT+1", t.text, t.label], TICKETS,
        ),
        "Which team should answer?", KINDS, {"timestamp": "date"},
    ),
    "an American bank": Export(
        table(
            [["Date", "Description", "Amount", "Running Bal.", "Category"],
             ["01/12/2026", "Beginning balance as of 01/12/2026", "", "9,500.00", ""]],
            lambda p: [f"{p.when:%m/%d/%Y}", p.text, f"{p.amount:,.2f}", f"{9500 + p.amount:,.2f}", p.label],
            PAYMENTS,
            above='Description,,Summary Amt.\nBeginning balance as of 01/12/2026,,"9,500.00"\n'
            'Total credits,,"0.00"\nTotal debits,,"-300.00"\n\n',
        ),
        None, SPENT, {"date": "date", "description": "text"}, {"amount": -1234.5, "date": "2026-01-13"},
    ),
    "an American card": Export(
        table(
            [["Details", "Posting Date", "Description", "Amount", "Type", "Check or Slip #"]],
            lambda p: ["DEBIT", f"{p.when:%m/%d/%y}", p.text, f"(${-p.amount:,.2f})", p.label, "", ""], PAYMENTS,
        ),
        "Type", SPENT, {"amount": "number", "posting date": "date"},
    ),
    "a German bank": Export(
        table(
            [["Buchung", "Auftraggeber/Empfänger", "Saldo", "Währung", "Betrag", "Währung", "Kategorie"]],
            lambda p: [f"{p.when:%d.%m.%y}", f"{p.text} München", german(9500 + p.amount), "EUR", german(p.amount),
                       "EUR", p.label],
            PAYMENTS, ";",
            above="Umsatzanzeige;Datei erstellt am: 20.02.2026 10:00\n\nIBAN;DE00 1234\nZeitraum;13.01.2026 - "
            "20.02.2026\nSaldo;1.234,56;EUR\n\nIn der Datei finden Sie alle gebuchten Umsätze, ohne Gewähr.\n\n",
            below="\n13.01.2026;;Anfangssaldo;EUR;9.500,00;;\n20.02.2026;;Endsaldo;EUR;1.234,56;;\n",
        ).encode("cp1252"),
        "Kategorie", SPENT, {"saldo": "number", "buchung": "date"}, {"betrag": -1234.5, "buchung": "2026-01-13"},
    ),
    "a Polish bank": Export(
        table(
            [["#Data operacji", "#Opis operacji", "#Kategoria", "#Kwota", ""]],
            lambda p: [f"{p.when:%Y-%m-%d}", f"Płatność kartą {p.text}", p.label,
                       f"{german(p.amount).replace('.', ' ')} PLN", ""],
            PAYMENTS, ";",
            above="Bankowość Detaliczna;\n\n#Za okres:;\n13.01.2026;20.02.2026;\n\n"
            "      #Waluta;#Wpływy;#Wydatki;\nPLN;5 100,00;-120,40;\n\n",
            below="\n;;#Saldo końcowe;1 234,00 PLN;\n\nNiniejszy dokument nie wymaga podpisu.\n",
        ).encode("cp1250"),
        "#Kategoria", SPENT, {"#kwota": "number", "#opis operacji": "text"}, {"#kwota": "-1 234.50 PLN"},
    ),
    "a French bank": Export(
        table(
            [["Date", "Libellé", "Débit euros", "Crédit euros", "Catégorie"]],
            lambda p: [f"{p.when.day} {['janv.', 'févr.'][p.when.month - 1]} 2026", f"PAIEMENT PAR CARTE\n{p.text}\n",
                       german(-p.amount).replace(".", "\u202f"), "", p.label],
            PAYMENTS, ";", above="\nTéléchargement du 20/02/2026;\n\nSolde au 20/02/2026 1 234,56 €\n\n",
        ),
        "Catégorie", SPENT, {"date": "date"}, {"débit euros": 1234.5, "date": "2026-01-13"},
    ),
    "a British bank": Export(
        table(
            [["Date", "Description", "Paid out", "Paid in", "Category"]],
            lambda p: [f"{p.when:%d %b %Y}", p.text, f"£{-p.amount:,.2f}", "", p.label], PAYMENTS,
            above='"Account Name:","Current account ****1234"\n"Account Balance:","£1,234.56"\n\n',
            quoting=csv.QUOTE_ALL,
        ).encode("cp1252"),
        None, SPENT, {"paid out": "number", "date": "date"}, {"paid out": "£1,234.50"},
    ),
    "an Indian bank": Export(
        table(
            [["Date", "Narration", "Ref.No.", "Amount", "Head"], ["********"] * 5],
            lambda p: [f"{p.when:%d/%m/%y}", f"UPI {p.text}", f'="{p.n:08}"',
                       f"1,{p.n + 10},000.50 {['Dr', 'Cr'][p.n % 2]}", p.label],
            PAYMENTS, above="Statement of account\n" + "*" * 40 + "\n",
            below="********,********,********,********,********\n\nSTATEMENT SUMMARY :-\n"
            "Opening Balance,,Debits,Credits,Closing Bal\n9500.00,,300.00,0.00,9200.00\n\n--- End Of Statement ---\n",
        ),
        "Head", SPENT, {"date": "date"}, {"amount": -110_000.5, "date": "2026-01-13"},
    ),
    "a Swiss bank": Export(
        table(
            [["Datum", "Text", "Betrag", "Kategorie"]],
            lambda p: [f"{p.when:%d.%m.%Y}", p.text, f"{p.amount:,.2f}".replace(",", "’"), p.label], PAYMENTS, ";",
            above="sep=;\n",
        ),
        "Kategorie", SPENT, {}, {"betrag": -1234.5},
    ),
    "a Japanese card": Export(
        table(
            [["ご利用日", "ご利用店名", "金額", "分類"]],
            lambda p: [f"{p.when:%Y/%m/%d}", ["北町ベーカリー", "みなと給油所", "ひかり電力会社"][p.n % 3], f"{-int(p.amount):,}円", p.label],
            PAYMENTS, below=',合計,"123,456円",\n',
        ).encode("cp932"),
        "分類", SPENT, {"ご利用店名": "text", "金額": "number", "ご利用日": "date"},
    ),
    "a Korean bank": Export(
        table(
            [["거래일시", "적요", "출금액", "구분"]],
            lambda p: [f"{p.when:%Y.%m.%d %H:%M:%S}", ["동네 빵집", "항구 주유소", "전기 요금"][p.n % 3], f"{-int(p.amount):,}", p.label],
            PAYMENTS,
        ).encode("cp949"),
        "구분", SPENT, {"거래일시": "date"}, {"출금액": 1234},
    ),
    "a report with pages and subtotals": Export(
        "".join(
            table(
                [["Date", "Payee", "Amount", "Category"], [f"Week {page}", "", "", ""]],
                lambda p: [f"{p.when:%Y-%m-%d}", p.text, p.amount, p.label], PAYMENTS[12 * page - 12 : 12 * page],
                below=f"Subtotal,,-{page}00.50,\nPage {page} of 3\n\n",
            )
            for page in (1, 2, 3)
        ),
        None, SPENT, {"date": "date", "amount": "number"},
    ),
    "a sheet with sums at its side": Export(
        table(
            [["Payee", "Amount", "Category", "", "Category"]],
            lambda p: [p.text, p.amount, p.label, "", *[*_PAYEES][p.n : p.n + 1]], PAYMENTS,
        ),
        None, SPENT, {"amount": "number"},
    ),
    "Salesforce": Export(
        table(
            [["Subject", "Case Reason", "Date/Time Opened"]],
            lambda t: [t.text, t.label, f"{t.when:%m/%d/%Y, %I:%M %p}"], TICKETS, quoting=csv.QUOTE_ALL,
            below='\n\n"All Cases"\n"Confidential Information - Do Not Distribute"\n"Generated By:  Ann  2/20/2026"\n',
        ),
        "Case Reason", KINDS, {"date/time opened": "date"},
    ),
    "a database's console": Export(
        table([["text", "label"], ["------", "-----"]], lambda t: [t.text, t.label], TICKETS, "|", below="(36 rows)\n"),
        None, KINDS,
    ),
    "Elasticsearch": Export(
        json.dumps({"took": 1, "hits": {"total": {"value": ROWS}, "hits": [
            {"_source": {"text": t.text, "label": t.label}} for t in TICKETS
        ]}}),
        None, KINDS,
    ),
    "Google Sheets' values": Export(
        json.dumps({"range": "A1:B37", "values": [["text", "label"], *([t.text, t.label] for t in TICKETS)]}), None, KINDS
    ),
    "a Chinese wallet": Export(
        table(
            [["交易时间   ", "交易分类  ", "交易对方  ", "收/支 ", "金额  ", "交易订单号   ", ""]],
            lambda p: [f"{p.when:%Y-%m-%d %H:%M:%S}", f"{p.label}  ", ["老王面馆", "城东加油站", "安康药房"][p.n % 3],
                       "支出 ", f"{-p.amount}  ", f"2026011322001{p.n:015}\t", ""],
            PAYMENTS, above="交易记录明细查询\n账号:[1234]\n--------交易记录明细列表--------\n",
            below="------------------------\n共36笔记录\n已支出:36笔,300.00元\n导出时间:[2026-02-20 10:00:00]\n",
        ).encode("gb18030"),
        "交易分类", SPENT, {"交易对方": "text", "交易订单号": None}, {"金额": 1234.5},
    ),
}  # fmt: skip
