"""How every form renders, in the app and the admin."""

from django import forms
from django.forms.renderers import DjangoTemplates


class FieldWithoutColon(forms.BoundField):
    def __init__(self, form: forms.BaseForm, field: forms.Field, name: str) -> None:
        field.label_suffix = ""
        super().__init__(form, field, name)


class Renderer(DjangoTemplates):
    bound_field_class = FieldWithoutColon
