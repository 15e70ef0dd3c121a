"""Runs whole the pages of the manual whose samples need PyTorch or Transformers."""

import re

import pytest
import transformers
from manual import FRAMEWORK, RUNNABLE, program, samples, write_files

PAGES = [page for page in RUNNABLE if FRAMEWORK.search(page.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page(page, launch, tmp_path):
    write_files(tmp_path)
    source = program(samples(page, "python"))
    # The program has no network, so fetch its models first.
    for name in re.findall(r'^name = "(.*)"$', source, re.MULTILINE):
        transformers.AutoTokenizer.from_pretrained(name)
        transformers.AutoModel.from_pretrained(name)
    (tmp_path / "sample.py").write_text(source)
    assert launch(
        tmp_path / "sample.py", ranks=2 if "torch.distributed" in source else 0
    )
