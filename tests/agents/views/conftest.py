import pytest
from django.urls import reverse


@pytest.fixture
def get(admin_client):
    """The HTML of a route's page."""

    def get(route, *args, **query):
        response = admin_client.get(reverse(route, args=args), query, follow=True)
        assert response.status_code == 200
        return response.text

    return get


@pytest.fixture
def post(admin_client):
    return lambda route, *args, **data: admin_client.post(reverse(route, args=args), data, follow=True)
