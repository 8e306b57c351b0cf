"""Model fields."""

import json
from typing import Any

from django.db import models


class OrderedJSONField(models.Field[Any, Any]):
    """JSON kept as text, because PostgreSQL's own type sorts keys and a prompt must read the same twice."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *args: object) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
