"""The C library's functions, with Linux's constants. They are the same on both processors."""

from minijvm.lowlevel import Address, c_function, f32, i32

PROT_NONE, PROT_READ, PROT_WRITE, PROT_EXEC = 0, 1, 2, 4
MAP_PRIVATE_ANONYMOUS = 0x22
MAP_NORESERVE = 0x4000
MAP_FIXED_NOREPLACE = 0x100000
MAP_FAILED = Address(-1)
MADV_DONTNEED, MADV_HUGEPAGE, MADV_NOHUGEPAGE = 4, 14, 15
M_ARENA_MAX = -8
CLOCK_REALTIME, CLOCK_MONOTONIC = 0, 1
EINTR, EAGAIN, EEXIST, EPIPE = 4, 11, 17, 32
SEEK_SET, SEEK_CUR, SEEK_END = 0, 1, 2
POLLIN, POLLOUT = 1, 4
FIONREAD = 0x541B
PR_SET_PDEATHSIG = 1  # Names a signal for a process to get when its parent dies.


def errno() -> int:
    """Give the number of this thread's last error."""
    return __errno_location().load_i32()


# Memory


@c_function
def mmap(address: Address, size: int, protection: i32, flags: i32, file: i32, offset: int) -> Address:
    raise NotImplementedError


@c_function
def munmap(address: Address, size: int) -> i32:
    raise NotImplementedError


@c_function
def mprotect(address: Address, size: int, protection: i32) -> i32:
    raise NotImplementedError


@c_function
def madvise(address: Address, size: int, advice: i32) -> i32:
    raise NotImplementedError


@c_function
def calloc(count: int, size: int) -> Address:
    raise NotImplementedError


@c_function
def realloc(memory: Address, size: int) -> Address:
    raise NotImplementedError


@c_function
def free(memory: Address) -> None:
    raise NotImplementedError


@c_function
def mallopt(parameter: i32, value: i32) -> i32:
    raise NotImplementedError


@c_function
def memcmp(one: Address, other: Address, count: int) -> i32:
    raise NotImplementedError


@c_function
def qsort(items: Address, count: int, size: int, compare: Address) -> None:
    raise NotImplementedError


# Text


@c_function
def strlen(text: str) -> int:
    raise NotImplementedError


@c_function
def strstr(text: str, part: str) -> Address:
    raise NotImplementedError


@c_function
def strerror(number: i32) -> str:
    raise NotImplementedError


@c_function
def strtod(text: Address, end: Address) -> float:
    raise NotImplementedError


@c_function
def strtof(text: Address, end: Address) -> f32:
    raise NotImplementedError


# Files


@c_function
def creat(path: str, mode: i32) -> i32:
    raise NotImplementedError


@c_function
def close(file: i32) -> i32:
    raise NotImplementedError


@c_function
def dup2(file: i32, new_number: i32) -> i32:
    raise NotImplementedError


@c_function
def rename(old: str, new: str) -> i32:
    raise NotImplementedError


@c_function
def read(file: i32, bytes: Address, count: int) -> int:
    raise NotImplementedError


@c_function
def write(file: i32, bytes: Address, count: int) -> int:
    raise NotImplementedError


@c_function
def lseek(file: i32, offset: int, origin: i32) -> int:
    raise NotImplementedError


@c_function
def ioctl(file: i32, request: int, argument: Address) -> i32:
    raise NotImplementedError


@c_function
def poll(requests: Address, count: int, milliseconds: i32) -> i32:
    raise NotImplementedError


# Time


@c_function
def clock_gettime(clock: i32, time: Address) -> i32:
    raise NotImplementedError


@c_function
def usleep(microseconds: i32) -> i32:
    raise NotImplementedError


@c_function
def gmtime_r(seconds: Address, parts: Address) -> Address:
    raise NotImplementedError


@c_function
def localtime_r(seconds: Address, parts: Address) -> Address:
    raise NotImplementedError


@c_function
def strftime(text: Address, size: int, pattern: str, parts: Address) -> int:
    raise NotImplementedError


@c_function
def getrusage(who: i32, usage: Address) -> i32:
    raise NotImplementedError


# The process


@c_function
def getpid() -> i32:
    raise NotImplementedError


@c_function
def prctl(option: i32, argument: int) -> i32:
    raise NotImplementedError


@c_function
def getauxval(kind: int) -> int:
    raise NotImplementedError


@c_function
def syscall(number: int) -> int:
    raise NotImplementedError


@c_function
def __errno_location() -> Address:
    raise NotImplementedError


@c_function
def pause() -> i32:
    raise NotImplementedError


@c_function
def _exit(status: i32) -> None:
    raise NotImplementedError


@c_function
def sched_yield() -> i32:
    raise NotImplementedError
