"""Ways for compiled code to hide an object from G1's marker, each stopped by an easily omitted barrier."""

import pytest
from programs_support import output_of

SOURCE = """
import java.lang.ref.WeakReference;
import minijvm.WhiteBox;

public class Main {
    static class Node { Node next; int number = 7; }

    static Node[] table = new Node[9];
    static WeakReference<Node> weak;
    static Node moved;

    static void prepare() {
        for (int i = 0; i < table.length; i++) table[i] = new Node();
        weak = new WeakReference<>(table[0]);
        WhiteBox.fullGC();
        table[0] = null;
    }

    static void move() {
        moved = table[8];
        table[8] = null;
    }

    public static void main(String[] args) throws InterruptedException {
        prepare();
        WhiteBox.concurrentCycle();
        switch (args[0]) {
            case "new thread" -> {
                Thread thread = new Thread(Main::move);
                thread.start();
                thread.join();
            }
            case "copy" -> {
                moved = table[8];
                System.arraycopy(table, 0, table, 1, 8);
            }
            case "weak read" -> moved = weak.get();
        }
        WhiteBox.concurrentCycle();
        System.out.println(moved.number + " " + (weak.get() == null));
    }
}
"""


@pytest.mark.parametrize("way", ["new thread", "copy", "weak read"])
def test_an_object_that_moves_to_a_root_during_marking_is_marked(way):
    # Without buffers, or the thread's first allocation would advance the marking.
    found = output_of(SOURCE, [way], gc="g1", deterministic=True, vm_options=["-XX:-UseTLAB"])
    assert found == f"7 {str(way != 'weak read').lower()}\n"
