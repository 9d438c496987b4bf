import pytest

from support.maps import Sketch


@pytest.fixture
def sketch():
    sketch = Sketch()
    sketch.street((0, 0), (500, 0), (1000, 0))
    return sketch
