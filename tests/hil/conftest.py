def pytest_addoption(parser):
    parser.addoption(
        "--port",
        help="run tests/hil/test_engines.py's board-only part on this flashed board. It drives "
        "pin 9, so wire nothing to it",
    )
    parser.addoption("--board", default="uno", help="the model of the board on --port")
