"""The names that say what a column is for, and how messages list things."""

from collections.abc import Iterable

# The first of each list wins over the others.
LABEL_NAMES = (
    *("label", "labels", "class", "category", "target", "intent", "topic", "sentiment", "tag", "outcome"),
    *("is_spam", "标签", "类别", "分类"),
)
TEXT_NAMES = (
    *("text", "message", "body", "content", "sentence", "comment", "review", "sms", "email", "mail", "tweet"),
    *("document", "query", "input", "inputs", "文本", "内容", "评论"),
)
SPARE_LABEL = "example_label"  # what an export calls its labels if an input has the name "label"
MAIL_COLUMN = "mail_base64"  # how an export holds whole messages, whatever their encoding


def quoted(names: Iterable[object], most: int = 30) -> str:
    texts = [str(name) for name in names]
    shown = ", ".join(f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."' for text in texts[:most])
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shown)
    return shown + (f" and {len(texts) - most} more" if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
