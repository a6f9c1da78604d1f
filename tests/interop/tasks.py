"""The application that the Celery test and its worker both load."""

from typing import Any

from celery import Celery

app = Celery("tasks")


@app.task
def multiply(left: int, right: int) -> int:
    return left * right


@app.task
def total(numbers: list[int]) -> int:
    return sum(numbers)


@app.task(bind=True, acks_late=True)
def succeed_on_third_try(task: Any) -> int:
    if task.request.retries < 2:
        raise task.retry(countdown=0.05)
    return int(task.request.retries)


@app.task
def fail() -> None:
    raise ValueError("as asked")
