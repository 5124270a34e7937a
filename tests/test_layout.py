from collections import Counter
from pathlib import Path

import biarch


def test_no_two_source_files_have_the_same_name():
    names = Counter(path.name for path in Path(biarch.__file__).parent.rglob("[a-z]*.py"))
    assert [name for name, count in names.items() if count > 1] == []
