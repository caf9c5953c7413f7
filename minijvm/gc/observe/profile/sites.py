"""Labels each object with the site that allocated it, and keeps the counts of each site.

The label takes the place of the identity hash in the header. Every collector must carry those bits along
when it moves an object, so none needs to know of labels, and no object grows.

    mark:   31 ... 10 |  9  |    8     | 7 ... 0
              label   | old | survived |  as usual

All objects of a site share one label. An object that is asked for its identity hash gets a label of its own,
which leads to both the site and the hash.
"""

from __future__ import annotations

from collections.abc import Iterator

from minijvm.gc.heap import reserve
from minijvm.gc.interface import vm
from minijvm.gc.objects import HASH_SHIFT, Descriptor, ObjectRef
from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import WorkList
from minijvm.lowlevel import (
    Address,
    Array,
    Atomic,
    Embedded,
    Order,
    Struct,
    fence_store_store,
    inline,
    noinline,
    size_of,
    static,
    u32,
)
from minijvm.lowlevel.system import Mutex

SURVIVED = 1 << HASH_SHIFT
OLD = 2 << HASH_SHIFT  # It has been promoted, or was allocated in the old generation.
LABEL_SHIFT = HASH_SHIFT + 2
LABEL_COUNT = 1 << (32 - LABEL_SHIFT)


class Site(Struct):
    """The objects of one class that one position in the code has allocated."""

    descriptor: Descriptor
    next: Site  # At the same position.
    label: int
    hashed_labels: Embedded[WorkList[u32]]

    objects: Embedded[Atomic]
    bytes: Embedded[Atomic]
    survived_bytes: Embedded[Atomic]
    promoted_bytes: Embedded[Atomic]
    live_bytes: int


class Label(Struct):
    site: Site
    hash: int  # 0 in the label that a site's objects share.


class Sites(Struct):
    first_at: Array[Embedded[Atomic]]  # For each position, the address of its newest site, or 0.
    labels: Array[Embedded[Label]]
    label_count: int
    mutex: Embedded[Mutex]  # Held to add a site or a label.
    outside_heap: Embedded[Site]  # Literals and Class objects have label 0, which leads here.
    is_live_counted: bool

    def initialise(self, position_count: int) -> None:
        self.labels = Array[Embedded[Label]](reserve(LABEL_COUNT * size_of(Label)))
        self.new_label(self.outside_heap, 0)
        self.first_at = Array[Embedded[Atomic]](reserve(position_count * size_of(Atomic)))

    def at_position(self, position: int) -> Iterator[Site]:
        site = Site.at(Address(self.first_at[position].load(Order.ACQUIRE)))
        while not site.is_null():
            yield site
            site = site.next

    @inline
    def find(self, position: int, descriptor: Descriptor) -> Site:
        for site in self.at_position(position):
            if site.descriptor == descriptor:
                return site
        return Site.null()

    @noinline
    def add(self, position: int, descriptor: Descriptor) -> Site:
        self.mutex.lock()
        site = self.find(position, descriptor)  # Another thread may have added it meanwhile.
        if site.is_null():
            site = Site.at(c_heap.allocate(size_of(Site), "the profile of allocations"))
            site.descriptor, site.label = descriptor, self.new_label(site, 0)
            site.next = Site.at(Address(self.first_at[position].load(Order.RELAXED)))
            self.first_at[position].store(int(site.address), Order.RELEASE)  # Last, as `find` takes no lock.
        self.mutex.unlock()
        return site

    def new_label(self, site: Site, hash: int) -> int:
        if self.label_count == LABEL_COUNT:
            vm.fail("--profile-allocations", "too many objects have been asked for their identity hashes")
        self.labels[self.label_count].site, self.labels[self.label_count].hash = site, hash
        self.label_count += 1
        return self.label_count - 1

    @inline
    def label_in(self, header: int) -> Label:
        return self.labels[(header >> LABEL_SHIFT) & (LABEL_COUNT - 1)]


sites = static(Sites)


@inline
def site_of(found: ObjectRef) -> Site:
    return sites.label_in(found.mark).site


def count_new(new: ObjectRef, position: int) -> None:
    """Count an object that has just been allocated, and give it its site's label."""
    site = sites.find(position, new.descriptor)
    if site.is_null():
        site = sites.add(position, new.descriptor)
    site.objects.fetch_and_add(1, Order.RELAXED)
    site.bytes.fetch_and_add(new.size(), Order.RELAXED)
    new.mark |= site.label << LABEL_SHIFT
    fence_store_store()  # Or that store could arrive late, and undo another thread's lock.


def with_hash(header: int, hash: int) -> int:
    """Give the header with a label that leads to the same site, and also to an identity hash.

    Labels are never freed. So a site that has used up its share of them gives out its earlier hashes again.
    """
    site = sites.label_in(header).site
    sites.mutex.lock()
    if 4 * site.hashed_labels.length <= LABEL_COUNT - sites.label_count:
        label = sites.new_label(site, hash)
        site.hashed_labels.push(label)
    else:
        label = site.hashed_labels.entries[hash % site.hashed_labels.length]
    sites.mutex.unlock()
    fence_store_store()  # Or another thread could find the label in the header before it is filled in.
    return (header & ~((LABEL_COUNT - 1) << LABEL_SHIFT)) | (label << LABEL_SHIFT)
