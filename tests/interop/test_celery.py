"""Celery, with the server as both broker and result store."""

import sys

import pytest
from celery import chord

from support import HOST, PATIENCE, running
from tasks import app, fail, multiply, succeed_on_third_try, total


def test_a_worker_runs_chains_chords_and_retries(
    port: int, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("CELERY_BROKER_URL", f"redis://{HOST}:{port}/0")
    monkeypatch.setenv("CELERY_RESULT_BACKEND", f"redis://{HOST}:{port}/1")
    with running([sys.executable, "-m", "celery", "--app=tasks", "worker", "--concurrency=2"]):
        chain = multiply.s(2, 3) | multiply.s(7)
        assert chain.apply_async(priority=5).get(PATIENCE) == 42

        squares = chord(multiply.s(n, n) for n in range(50))(total.s())
        assert squares.get(PATIENCE) == sum(n * n for n in range(50))

        assert succeed_on_third_try.delay().get(PATIENCE) == 2
        with pytest.raises(ValueError, match="as asked"):
            fail.delay().get(PATIENCE)

        # Remote control goes out over pub/sub.
        [answer] = app.control.ping(timeout=PATIENCE, limit=1)
        assert list(answer.values()) == [{"ok": "pong"}]
