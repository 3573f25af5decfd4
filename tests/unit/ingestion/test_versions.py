from hypothesis import given
from hypothesis import strategies as st

from folkmoot.ingestion.versions import find_outdated_paths

WORD = st.text("bcdfgkz", min_size=3, max_size=8)


@given(WORD, st.sets(st.integers(1, 300), min_size=1))
def test_only_the_highest_version_is_current(stem, versions):
    paths = {version: f"/d/{stem}_v{version}.md" for version in versions}
    assert find_outdated_paths(list(paths.values()), ["/d"]) == set(paths.values()) - {paths[max(versions)]}
