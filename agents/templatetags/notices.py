from django import template

from agents.views.notices import sections_context

register = template.Library()

register.inclusion_tag("agents/settings_notices.html", name="reach_settings")(sections_context)
