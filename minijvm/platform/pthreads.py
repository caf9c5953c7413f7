"""The C library's threads and locks. Each struct has room for its C type on both processors."""

from __future__ import annotations

from typing import Annotated

from minijvm.lowlevel import Address, Array, InPlace, Struct, c_function, i32, local
from minijvm.platform.libc import CLOCK_MONOTONIC


class TimeSpec(Struct):
    seconds: int
    nanoseconds: int


class Mutex(Struct):
    """A `pthread_mutex_t`. All zeros is an unlocked one."""

    opaque: Annotated[Array[int], InPlace(6)]

    def lock(self) -> None:
        pthread_mutex_lock(self)

    def unlock(self) -> None:
        pthread_mutex_unlock(self)


class Condition(Struct):
    """A `pthread_cond_t`. All zeros is a fresh one. A wait may end for no reason."""

    opaque: Annotated[Array[int], InPlace(6)]

    def wait(self, mutex: Mutex) -> None:
        pthread_cond_wait(self, mutex)

    def notify_all(self) -> None:
        pthread_cond_broadcast(self)


class TimedCondition(Condition):
    """A condition whose waits can have a deadline. It must be initialised before it is used."""

    def initialise(self) -> None:
        attributes = local(Attributes)
        pthread_condattr_init(attributes)
        pthread_condattr_setclock(attributes, CLOCK_MONOTONIC)
        pthread_cond_init(self, attributes)

    def wait_until(self, mutex: Mutex, deadline: int) -> None:
        """The deadline is a value of `nanoseconds()`."""
        time = local(TimeSpec)
        time.seconds, time.nanoseconds = deadline // 1_000_000_000, deadline % 1_000_000_000
        pthread_cond_timedwait(self, mutex, time)


class Semaphore(Struct):
    """A `sem_t`. It is the one way to wake a thread that a signal handler may use."""

    opaque: Annotated[Array[int], InPlace(4)]

    def initialise(self) -> None:
        sem_init(self, 0, 0)

    def post(self) -> None:
        sem_post(self)

    def wait(self) -> None:
        while sem_wait(self) != 0:  # A signal handler has run.
            pass


class Attributes(Struct):
    """Room for a `pthread_attr_t` or a `pthread_condattr_t`."""

    opaque: Annotated[Array[int], InPlace(8)]


@c_function
def pthread_attr_init(attributes: Attributes) -> i32:
    raise NotImplementedError


@c_function
def pthread_attr_setstacksize(attributes: Attributes, size: int) -> i32:
    raise NotImplementedError


@c_function
def pthread_attr_setstack(attributes: Attributes, start: Address, size: int) -> i32:
    raise NotImplementedError


@c_function
def pthread_create(thread: Address, attributes: Attributes, start: Address, argument: Address) -> i32:
    raise NotImplementedError


@c_function
def pthread_self() -> int:
    raise NotImplementedError


@c_function
def pthread_join(thread: int, result: Address) -> i32:
    raise NotImplementedError


@c_function
def pthread_mutex_lock(mutex: Mutex) -> i32:
    raise NotImplementedError


@c_function
def pthread_mutex_trylock(mutex: Mutex) -> i32:
    raise NotImplementedError


@c_function
def pthread_mutex_unlock(mutex: Mutex) -> i32:
    raise NotImplementedError


@c_function
def pthread_cond_wait(condition: Condition, mutex: Mutex) -> i32:
    raise NotImplementedError


@c_function
def pthread_cond_timedwait(condition: Condition, mutex: Mutex, deadline: TimeSpec) -> i32:
    raise NotImplementedError


@c_function
def pthread_condattr_init(attributes: Attributes) -> i32:
    raise NotImplementedError


@c_function
def pthread_condattr_setclock(attributes: Attributes, clock: i32) -> i32:
    raise NotImplementedError


@c_function
def pthread_cond_init(condition: Condition, attributes: Attributes) -> i32:
    raise NotImplementedError


@c_function
def pthread_cond_broadcast(condition: Condition) -> i32:
    raise NotImplementedError


@c_function
def sem_init(semaphore: Semaphore, is_shared: i32, value: i32) -> i32:
    raise NotImplementedError


@c_function
def sem_post(semaphore: Semaphore) -> i32:
    raise NotImplementedError


@c_function
def sem_wait(semaphore: Semaphore) -> i32:
    raise NotImplementedError


@c_function
def pthread_kill(thread: int, signal: i32) -> i32:
    raise NotImplementedError


@c_function
def pthread_getcpuclockid(thread: int, clock: Address) -> i32:
    raise NotImplementedError
