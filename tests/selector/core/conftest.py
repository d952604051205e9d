from unittest import mock

import pytest

from selector.core import own_parts, registry


@pytest.fixture(autouse=True)
def forgetful():
    """What one test registers is unknown to the next."""
    with mock.patch.dict(registry._known), mock.patch.dict(own_parts._given):
        yield
