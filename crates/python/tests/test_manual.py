"""Every Python snippet of the manual runs."""

import re
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("crates/*/README.md")]
SNIPPETS = {
    str(page.relative_to(ROOT)): found
    for page in sorted(PAGES)
    if (found := re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
}


@pytest.mark.parametrize("page", SNIPPETS)
def test_the_snippets_of_a_page_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if any("distributed" in snippet for snippet in SNIPPETS[page]):
        client = request.getfixturevalue("client")
        monkeypatch.setattr("distributed.Client", lambda: client)
        flights = pd.DataFrame({"distance": range(40), "hour": 5, "late": [False, True] * 20})
        Path("flights").mkdir()
        flights.to_parquet("flights/part.parquet")
    names = {"__name__": "__main__"}
    for snippet in SNIPPETS[page]:
        exec(compile(snippet, page, "exec"), names)
    assert any("tuidao" in snippet for snippet in SNIPPETS[page])
