"""What programs can rely on, as lines of text that two releases can be compared by.

Each part has `offers`, none of which may go, and `demands`: what a caller must give, each with the thing that
it belongs to. Something that a release offered may not gain a demand.
"""

import dataclasses
import inspect
import os
import re
import typing
from unittest import mock

import click
from sklearn.base import ClassifierMixin

import bayeskeep
from bayeskeep.api import create_app
from bayeskeep.cli import main
from bayeskeep.config import Config

_PLAIN = (str, int, float, bool, type(None))


class Surface:
    def __init__(self):
        self.offers, self.demands = set(), {}

    def add(self, owner, name, required=False):
        self.offers |= {owner, line := f"{owner} {name}"}
        if required:
            self.demands[line] = owner
        return line

    def as_json(self):
        return {"offers": sorted(self.offers), "demands": dict(sorted(self.demands.items()))}

    def breaks(self, then):
        """How a program written for an earlier surface could fail on this one."""
        offered = set(then["offers"])
        return [f"gone: {line}" for line in sorted(offered - self.offers)] + [
            f"now required: {line}"
            for line, owner in self.demands.items()
            if owner in offered and line not in then["demands"]
        ]


def routes(document):
    """From an OpenAPI document. References are followed, so schemas can be renamed."""
    surface = Surface()

    def walk(where, schema, sent, within=()):
        if name := schema.get("$ref", "").rpartition("/")[2]:
            if name not in within:
                walk(where, document["components"]["schemas"][name], sent, (*within, name))
            return
        for choice in (each for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())):
            walk(where, choice, sent, within)
        if "type" in schema:
            surface.add(where, f"is {schema['type']}")
        for value in schema.get("enum", [schema["const"]] if "const" in schema else []):
            surface.add(where, f"= {value!r}")
        for field, inner in schema.get("properties", {}).items():
            required = field in schema.get("required", ())
            line = surface.add(where, f".{field}", required and sent)
            if required and not sent:
                surface.add(line, "is always there")
            walk(line, inner, sent, within)
        for inner in (
            schema.get("items"),
            schema.get("additionalProperties"),
            *schema.get("prefixItems", ()),
        ):
            if isinstance(inner, dict):
                walk(f"{where} []", inner, sent, within)

    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            surface.offers.add(route)
            for each in operation.get("parameters", ()):
                line = surface.add(route, f"{each['in']} {each['name']}", each.get("required", False))
                walk(line, each.get("schema", {}), sent=True)
            if body := operation.get("requestBody"):
                line = surface.add(route, "body", body.get("required", False))
                for media, content in body["content"].items():
                    walk(surface.add(line, media), content.get("schema", {}), sent=True)
            for status, response in operation["responses"].items():
                line = surface.add(route, status)
                for media, content in response.get("content", {}).items():
                    walk(surface.add(line, media), content.get("schema", {}), sent=False)
    return surface


def commands():
    surface = Surface()

    def walk(where, command):
        surface.offers.add(where)
        for index, argument in enumerate(p for p in command.params if isinstance(p, click.Argument)):
            line = surface.add(where, f"argument {index + 1}", argument.required)
            surface.add(line, f"takes {argument.nargs}")
        for option in (p for p in command.params if isinstance(p, click.Option)):
            for flag in (*option.opts, *option.secondary_opts):
                line = surface.add(where, flag, option.required)
                surface.add(line, f"takes {0 if option.is_flag else option.nargs}")
                for choice in getattr(option.type, "choices", ()):
                    surface.add(line, f"= {choice}")
                if option.multiple:
                    surface.add(line, "can be repeated")
                if option.default and isinstance(option.default, _PLAIN):
                    surface.add(line, f"defaults to {option.default!r}")
        if isinstance(command, click.Group):
            context = click.Context(command)
            for name in command.list_commands(context):
                walk(f"{where} {name}", command.get_command(context, name))

    walk("bayeskeep", main)
    return surface


def settings():
    """Each variable that `Config` reads, with the fields that setting it changes."""
    surface, names = Surface(), set()

    class Watched(dict):
        def get(self, name, default=None):
            names.add(name)
            return super().get(name, default)

    def read(variables):
        with mock.patch.object(os, "environ", Watched(variables)):
            config = Config.from_environment()
        return {field.name: getattr(config, field.name) for field in dataclasses.fields(config)}

    usual = read({})
    for name in sorted(name for name in names if name.startswith("BAYESKEEP_")):
        for value in ("on", "off", "debug"):
            try:
                changed = read({name: value})
            except bayeskeep.Invalid:
                continue
            for field in (field for field in usual if changed[field] != usual[field]):
                surface.add(name, f"= {value} sets {field}")
    return surface


def metrics(exposition):
    """Names, types and labels, from the text of `/metrics`."""
    surface = Surface()
    for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", exposition, re.M):
        surface.add(name, f"is a {kind}")
    for name, labels in re.findall(r"^(\w+)\{(.*)\} ", exposition, re.M):
        for label in re.findall(r'(\w+)="(?:[^"\\]|\\.)*"', labels):
            surface.add(name, f"has the label {label}")
    return surface


def python():
    surface = Surface()

    def signature(where, function, inherited=()):
        surface.offers.add(where)
        if inspect.iscoroutinefunction(function):
            surface.add(where, "is awaited")
        for index, each in enumerate(inspect.signature(function).parameters.values()):
            if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                surface.add(where, f"takes any {each.kind.description} argument")
                for options in typing.get_args(each.annotation):  # Unpack[a TypedDict]
                    for name in typing.get_type_hints(options):
                        surface.add(surface.add(where, name), "can be named")
                continue
            line = surface.add(where, each.name, each.default is each.empty and each.name not in inherited)
            if each.kind is not each.KEYWORD_ONLY:
                surface.add(line, f"is argument {index + 1}")
            if each.kind is not each.POSITIONAL_ONLY:
                surface.add(line, "can be named")
            if isinstance(each.default, _PLAIN):
                surface.add(line, f"defaults to {each.default!r}")

    signature("bayeskeep.api.create_app", create_app)
    classes = {f"bayeskeep.{name}": getattr(bayeskeep, name) for name in bayeskeep.__all__}
    for where, thing in (classes | {"bayeskeep.config.Config": Config}).items():
        if not inspect.isclass(thing):
            signature(where, thing)
            continue
        for base in thing.__mro__[1:]:
            if base in classes.values() or not base.__module__.startswith(("bayeskeep", "sklearn")):
                surface.add(where, f"is a {base.__name__}")
        for name in dir(thing):
            if name.startswith("_") and not re.fullmatch(r"__(init|a?enter|a?exit)__", name):
                continue
            member = getattr(thing, name)
            surface.offers.add(f"{where}.{name}")
            # What scikit-learn and Python supply keeps its name, but its signature is theirs to change.
            if callable(member) and (getattr(member, "__module__", None) or "").startswith("bayeskeep"):
                theirs = getattr(ClassifierMixin, name, None) if issubclass(thing, ClassifierMixin) else None
                inherited = inspect.signature(theirs).parameters if inspect.isfunction(theirs) else ()
                signature(f"{where}.{name}", member, inherited)
    return surface


def of_server(server):
    """Every part. The server has a model `seen` for a moment, so that each metric has a series."""
    server.post("/models", name="seen", input="text")
    for _ in range(2):
        server.post("/partial_fit", model="seen", inputs=["one", "two"], labels=["a", "b"])
    server.post("/predict", model="seen", inputs=["one"])
    exposition = server.http.get("/metrics").text
    server.call("DELETE", "/models/seen")
    return {
        "routes": routes(server.get("/openapi.json")),
        "metrics": metrics(exposition),
        "commands": commands(),
        "settings": settings(),
        "python": python(),
    }
