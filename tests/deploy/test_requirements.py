"""What pip may choose when it is not given the lock."""

import tomllib

from packaging.requirements import Requirement

from tests.deploy.chart import ROOT


def test_the_llm_extra_alone_takes_no_tokenizers_that_lacks_the_methods_it_calls():
    extra = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["llm"]
    [tokenizers] = (each for each in map(Requirement, extra) if each.name == "tokenizers")
    assert list(tokenizers.specifier.filter(["0.23.3", "1.0.1"])) == ["0.23.3"]
