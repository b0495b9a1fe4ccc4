"""The tutorial shows what its code prints. Run this file to rewrite its output and pictures."""

import contextlib
import io
import re
import shutil
import tempfile
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
BLOCK = re.compile(r"```python\n(.*?)```\n(?:\n```text\n.*?```\n)?", re.DOTALL)


def with_current_output(page: str) -> str:
    names: dict[str, object] = {}

    def run(block: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(block[1], names)
        output = f"\n```text\n{printed.getvalue()}```\n" if printed.getvalue() else ""
        return f"```python\n{block[1]}```\n{output}"

    return BLOCK.sub(run, page)


def test_the_tutorial_shows_its_current_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = PAGE.read_text(encoding="utf-8")
    assert with_current_output(page) == page, "Run python tests/test_tutorial.py, and reread it."
    pictures = set(re.findall(r"!\[.*\]\((.+)\)", page))
    assert {path.name for path in tmp_path.iterdir()} == {*pictures, "owls.pdf", "owls.docx"}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        PAGE.write_text(with_current_output(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
        for picture in Path(folder).glob("*.png"):
            shutil.copy(picture, PAGE.parent)
