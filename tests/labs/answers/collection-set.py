from minijvm.gc.g1.policy import policy
from minijvm.gc.g1.regions import Region, region_bytes
from minijvm.gc.stack import Stack


def efficiency(region: Region) -> float:
    return (region_bytes() - region.live_bytes()) / policy.predict_old_ns(region)


def choose_old_regions(chosen: Stack, fewest: int, most: int, spare_ns: float) -> None:
    total = 0.0
    for count in range(min(most, policy.candidates.length)):
        region = Region.at(policy.candidates.peek())
        total += policy.predict_old_ns(region)
        if count >= fewest and total > spare_ns:
            break
        chosen.push(policy.candidates.pop())
