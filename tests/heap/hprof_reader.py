"""Reads HPROF with 8-byte IDs. It fails on a record whose length does not fit its contents."""

import io
import struct
from collections import Counter

FORMS = {2: "Q", 4: "?", 5: "H", 6: "f", 7: "d", 8: "b", 9: "h", 10: "i", 11: "q"}
ROOT_FORMS = {0xFF: "Q", 0x03: "QIi", 0x05: "Q", 0x07: "Q", 0x08: "QII"}


class Stream(io.BytesIO):
    def take(self, form):
        return struct.unpack(f">{form}", self.read(struct.calcsize(f">{form}")))

    def has_more(self):
        return self.tell() < len(self.getvalue())


class Dump:
    def __init__(self, path):
        self.names, self.class_names, self.frames, self.traces = {}, {}, {}, {}
        self.classes, self.instances, self.arrays, self.roots = {}, {}, {}, []
        self.counts = Counter()  # By class name. An array of numbers has its type's number instead.
        serials, file = {}, Stream(path.read_bytes())
        assert file.take("19sIQ")[:2] == (b"JAVA PROFILE 1.0.2\0", 8)
        while (header := file.take("BII"))[0] != 0x2C:
            tag, body = header[0], Stream(file.read(header[2]))
            if tag == 0x01:
                (key,) = body.take("Q")
                self.names[key] = body.read().decode()
            elif tag == 0x02:
                serial, key, _, name = body.take("IQIQ")
                serials[serial] = self.class_names[key] = self.names[name]
            elif tag == 0x04:
                key, method, _, source, serial, line = body.take("4QIi")
                self.frames[key] = f"{serials[serial]}.{self.names[method]}({self.names[source]}:{line})"
            elif tag == 0x05:
                serial, _, count = body.take("III")
                self.traces[serial] = [self.frames[key] for key in body.take(f"{count}Q")]
            while tag == 0x1C and body.has_more():
                self.read_part(body)
            assert not body.has_more()
        assert not file.has_more()

    def read_part(self, body):
        (tag,) = body.take("B")
        if tag in ROOT_FORMS:
            self.roots.append((tag, *body.take(ROOT_FORMS[tag])))
        elif tag == 0x20:
            key, _, superclass, _, _, count = body.take("QIQ40xIHH")
            statics = {}
            for _ in range(count):
                name, kind = body.take("QB")
                (statics[self.names[name]],) = body.take(FORMS[kind])
            self.classes[key] = superclass, statics, [body.take("QB") for _ in range(*body.take("H"))]
        elif tag == 0x21:
            key, _, cls, size = body.take("QIQI")
            self.instances[key] = cls, body.read(size)
            self.counts[self.class_names[cls]] += 1
        else:
            key, _, length, kind = body.take({0x22: "QIIQ", 0x23: "QIIB"}[tag])
            self.arrays[key] = list(body.take(f"{length}{FORMS[2 if tag == 0x22 else kind]}"))
            self.counts[self.class_names.get(kind, kind)] += 1

    def statics_of(self, name):
        return next(self.classes[key][1] for key, each in self.class_names.items() if each == name)

    def fields_of(self, key):
        (cls, data), fields = self.instances[key], {}
        values = Stream(data)
        while cls:
            cls, _, declared = self.classes[cls]
            fields |= {self.names[name]: values.take(FORMS[kind])[0] for name, kind in declared}
        assert not values.has_more()
        return fields

    def text_of(self, key):
        fields = self.fields_of(key)
        data = bytes(each & 0xFF for each in self.arrays[fields["value"]])
        return data.decode("utf-16-le" if fields["coder"] else "latin-1")
