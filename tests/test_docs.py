import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    "pages", [["README.md"], ["docs/models.md", "docs/conservative.md", "docs/architecture.md"]]
)
def test_python_blocks_run(pages):
    namespace = {"__name__": __name__}
    for page in pages:
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
        assert blocks
        exec("\n".join(blocks), namespace)
