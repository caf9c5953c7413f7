from minijvm.jit.elision import Known


def why_no_pre_write(holder: Known, target: Known) -> str | None:
    if holder.is_fresh:
        return "the holder is no part of the snapshot"
    return None


def why_no_post_write(holder: Known, target: Known) -> str | None:
    excuses = {"null leads nowhere": target.is_null, "the holder is young": holder.is_fresh}
    return next((excuse for excuse, holds in excuses.items() if holds), None)
