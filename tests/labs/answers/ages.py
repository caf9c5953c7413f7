from minijvm.gc.ageing import AgeTable
from minijvm.gc.flags import flags
from minijvm.gc.objects import AGE_SHIFT, MAX_AGE


def age_in(header: int) -> int:
    return (header >> AGE_SHIFT) & MAX_AGE


def grow_older(header: int, size: int, ages: AgeTable) -> int:
    age = age_in(header) + 1
    ages.bytes[age] += size
    return header & ~(MAX_AGE << AGE_SHIFT) | age << AGE_SHIFT


def is_old_enough(header: int, threshold: int) -> bool:
    return age_in(header) >= threshold


def tenuring_threshold(ages: AgeTable, survivor_capacity: int) -> int:
    desired = survivor_capacity * flags.TargetSurvivorRatio // 100
    age, total = 1, 0
    while age <= MAX_AGE:
        total += ages.bytes[age]
        if total > desired:
            break
        age += 1
    return min(age, flags.MaxTenuringThreshold)
