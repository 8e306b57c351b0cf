from django import template

from workspace import rendering
from workspace.descriptions import row_name

register = template.Library()

register.filter("highlighted", rendering.highlighted)
register.filter("markdown", rendering.markdown)
register.filter("without_markup", rendering.without_markup)
register.filter("row_name", row_name)
