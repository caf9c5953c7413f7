"""ZGC: each reference in the heap has a colour, which says whether it can be trusted.

Read in this order. The first five are the whole of `--gc zgc-single`.

    colours         the bits of a slot, and how a pause makes them stale
    forwarding      where each object has moved to
    single_barrier  a load barrier that relocates, marks and heals
    cycle           the three pauses, and the work between them
    single          the collector, on the base in `collector`

    load_barrier    with generations, the load barrier only relocates and heals
    store_barrier   and the store barrier helps the marker, and remembers old slots
    remembered      the two bitmaps of those slots
    generations     a cycle of the young generation, and one of the old
    generational    `--gc zgc`: minor and major collections
"""
