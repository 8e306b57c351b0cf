"""Settles Tholos's dependencies when it is installed, leaving out those that have no wheel for this Python.

Environment markers can't do that. They don't tell musl from glibc, and comparing `platform_release` to find
the version of macOS makes some releases of pip fail on Linux.
"""

from collections.abc import Collection, Mapping
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.requirements import Requirement
from packaging.tags import Tag, parse_tag, sys_tags


def dependencies_for(tags: Collection[Tag], config: Mapping[str, Any]) -> list[str]:
    """Returns the dependencies for a Python that takes wheels with these tags."""
    lacking = {
        name
        for name, wheels in config["only-with-wheels"].items()
        if all(parse_tag(wheel).isdisjoint(tags) for wheel in wheels)
    }
    return [line for line in config["dependencies"] if Requirement(line).name not in lacking]


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["dependencies"] = dependencies_for(set(sys_tags()), self.config)
