from tests.generated import expected_files


def test_generated_files_are_current():
    stale = [file.name for file, text in expected_files().items() if file.read_text() != text]
    assert not stale, "run `make generate`"
