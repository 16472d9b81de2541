"""Every route, field, flag, setting, metric and Python name of a release is still there."""

import pytest

from tests.release import surface
from tests.release.stores import RELEASES, pinned_json


@pytest.fixture(scope="module")
def today(server):
    return surface.of_server(server)


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("part", ["routes", "commands", "settings", "metrics", "python"])
def test_nothing_has_gone_or_become_required(today, release, part):
    then = pinned_json("surface", release)[part]
    assert then["offers"]
    assert today[part].breaks(then) == []


def route(schema_name, fields, required=()):
    content = {"application/json": {"schema": {"$ref": f"#/components/schemas/{schema_name}"}}}
    schema = {"properties": {field: {} for field in fields}, "required": required}
    return surface.routes({
        "paths": {"/x": {"post": {"requestBody": {"content": content}, "responses": {}}}},
        "components": {"schemas": {schema_name: schema}},
    })  # fmt: skip


def test_a_lost_or_newly_required_field_is_a_break_but_a_renamed_schema_is_not():
    then = route("Old", ["a"]).as_json()
    assert route("New", ["a", "b"]).breaks(then) == []
    assert route("Old", ["b"]).breaks(then) == ["gone: POST /x body application/json .a"]
    assert route("Old", ["a", "b"], ["b"]).breaks(then) == ["now required: POST /x body application/json .b"]
