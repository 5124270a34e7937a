import pytest

from biarch.io.reading import load_panel


@pytest.fixture
def load(tmp_path):
    """Load a panel from text or bytes. The file has no extension, since the content must decide."""

    def load(content, **options):
        path = tmp_path / "panel"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_panel(path, **options)

    return load


@pytest.fixture
def cells(load):
    """A panel as {curve: {time: value}}, without its gaps."""
    from biarch.panel.times import format_times

    def cells(content, **options):
        panel = load(content, **options).panel
        panel = panel.set_axis(format_times(panel.columns), axis=1)
        return {curve: row.dropna().to_dict() for curve, row in panel.iterrows()}

    return cells
