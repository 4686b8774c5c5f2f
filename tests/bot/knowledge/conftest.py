import pytest

from tests.bot.knowledge.shelf import Shelf


@pytest.fixture
def shelf(world):
    return Shelf(world)
