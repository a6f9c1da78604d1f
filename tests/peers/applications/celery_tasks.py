"""Celery with the server as broker and result store: BRPOP, transactions, locks and pub/sub."""

import signal
import sys

from celery import Celery, chord, group
from celery.contrib.testing.worker import start_worker

signal.alarm(120)
URL = f"redis://127.0.0.1:{sys.argv[1]}"
app = Celery("tasks", broker=f"{URL}/0", backend=f"{URL}/1")


@app.task
def add(a, b):
    return a + b


@app.task
def total(numbers):
    return sum(numbers)


@app.task(bind=True, acks_late=True)
def flaky(task):
    if task.request.retries < 2:
        raise task.retry(countdown=0)
    return task.request.retries


with start_worker(app, perform_ping_check=False, shutdown_timeout=60):
    assert add.delay(1, 2).get() == 3
    assert (add.s(1, 2) | add.s(3) | add.s(4)).delay().get() == 10
    assert group(add.s(n, n) for n in range(50)).delay().get() == list(range(0, 100, 2))
    assert chord([add.s(n, 1) for n in range(10)], total.s()).delay().get() == 55
    assert flaky.delay().get() == 2
    assert isinstance(add.delay(1, "x").get(propagate=False), TypeError)
