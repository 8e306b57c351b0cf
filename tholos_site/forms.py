"""How every form renders, in the app and the admin."""

from typing import Any

from django import forms
from django.forms.renderers import DjangoTemplates
from django.utils.safestring import SafeString


class FieldWithoutColon(forms.BoundField):
    def label_tag(self, *args: Any, **options: Any) -> SafeString:
        return super().label_tag(*args, **{**options, "label_suffix": ""})


class Renderer(DjangoTemplates):
    bound_field_class = FieldWithoutColon
