import logging

from tholos_site import logs


def test_the_log_rotates_and_keeps_only_the_newest_files(settings, tmp_path, monkeypatch):
    settings.THOLOS_HOME, settings.THOLOS_APPS = tmp_path, []
    monkeypatch.setattr(logs, "MAX_BYTES", 1_000)
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    logs.to_file()
    for number in range(200):
        logging.getLogger("agents").warning("Line %s.", number)
    logging.getLogger().handlers[0].close()

    files = sorted((tmp_path / "logs").iterdir())
    assert [file.name for file in files] == ["tholos.log", *(f"tholos.log.{n}" for n in range(1, 5))]
    assert max(file.stat().st_size for file in files) <= 1_000
    assert files[0].read_text().endswith("Line 199.\n")
