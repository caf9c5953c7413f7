"""Turns a fault in machine code, such as a wild store by a student's barrier, into a message.

The handler only notes the facts, wakes the host's thread and stops its own for good. The host's thread then
prints the message.
"""

from minijvm.lowlevel import Address, Atomic, Embedded, Order, Struct, address_of, i32, local, static
from minijvm.platform import processor, signals
from minijvm.platform.libc import _exit, pause, strlen, write
from minijvm.platform.pthreads import pthread_kill, pthread_self
from minijvm.platform.signals import SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, Action, Information
from minijvm.runtime.output import output
from minijvm.runtime.process import VM_FAILED, process


class _Faults(Struct):
    host_thread: int  # Python's, which waits for the end of the run.
    count: Embedded[Atomic]
    # Of the first fault. The signal is stored last.
    place: Address
    signal: Embedded[Atomic]


_faults = static(_Faults)


def catch_faults() -> None:
    """Install the handler. The host's thread calls this."""
    _faults.host_thread = pthread_self()
    for signal in (SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV):
        signals.handle(signal, address_of(_on_fault))


def _on_fault(signal: i32, information: Information, context: Address) -> None:
    if information.code <= 0:  # It is no fault, so let it do what it usually does.
        signals.sigaction(signal, local(Action), Action.null())
        pthread_kill(pthread_self(), signal)
    elif pthread_self() == _faults.host_thread:  # Nobody is left to hand back to.
        message = "minijvm: error: Python itself faulted, perhaps on memory that the run damaged\n"
        write(2, Address.of_text(message), strlen(message))
        _exit(VM_FAILED)
    else:
        output.abandon_lock()
        if _faults.count.fetch_and_add(1, Order.RELAXED) == 0:
            process.fault_address = (context + processor.CONTEXT_PROGRAM_COUNTER).load_address()
            if signal == SIGTRAP and processor.is_failed_divisor_check(process.fault_address):
                signal = SIGFPE
            process.fault_context, process.fault_signal = context, signal
            process.fault_has_place = information.code != signals.SI_KERNEL
            _faults.place = information.place
            _faults.signal.store(signal, Order.RELEASE)
            process.news.post()
        while True:
            pause()


def has_faulted() -> bool:
    return _faults.signal.load(Order.ACQUIRE) != 0


def report_fault() -> None:
    """Print the message for the first fault, and end the run."""
    signal, place = _faults.signal.load(Order.RELAXED), _faults.place
    what = "reached an instruction that cannot run"
    if signal in (SIGSEGV, SIGBUS) and not process.fault_has_place:
        what = "touched an address that cannot exist"
    elif signal in (SIGSEGV, SIGBUS):
        what = f"touched address {place}, where there is no memory for it"
    elif signal == SIGFPE:
        what = "divided by zero"
    process.report_failure(f"machine code {what} (signal {signal})")
