"""Finds what the modules of a package declare, so that a new tool, routine or reader is one file."""

import pkgutil
from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib import import_module
from typing import Protocol, TypeVar


class Declaration(Protocol):
    @property
    def name(self) -> str: ...


D = TypeVar("D", bound=Declaration)


class Catalog(Mapping[str, D]):
    """The values of one class at the top of a package's modules, by name. It looks when it is first used."""

    def __init__(self, package: str, kind: type[D]) -> None:
        self.package, self.kind = package, kind

    @cached_property
    def found(self) -> dict[str, D]:
        found: dict[str, D] = {}
        for module in pkgutil.iter_modules(import_module(self.package).__path__, f"{self.package}."):
            for value in vars(import_module(module.name)).values():
                if isinstance(value, self.kind) and found.setdefault(value.name, value) is not value:
                    raise ValueError(f"{module.name} declares {value.name}, as another module does.")
        return found

    def __getitem__(self, name: str) -> D:
        return self.found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.found)

    def __len__(self) -> int:
        return len(self.found)
