"""The thread-safe classes cost a program that starts no thread neither polls nor locks."""

from jit_support import emit

SOURCE = """
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

public class Main {
    public static void main(String[] args) throws Exception {
        Lock lock = new ReentrantLock();
        lock.lock();
        lock.newCondition().awaitNanos(1);
        BlockingQueue<Integer> queue = new LinkedBlockingQueue<>();
        queue.put(ThreadLocal.withInitial(() -> 1).get());
        new ConcurrentHashMap<Integer, Double>().put(queue.take(), Math.random());
        new Semaphore(1).acquire();
        new CountDownLatch(0).await();
        %s
        System.exit(0);
    }
}
"""


def test_only_what_can_start_a_thread_turns_threads_on():
    assert not emit(SOURCE % "").world.has_threads
    assert emit(SOURCE % "Runtime.getRuntime().addShutdownHook(new Thread());").world.has_threads
