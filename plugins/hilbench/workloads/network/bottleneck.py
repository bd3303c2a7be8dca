"""Names what most likely held a TCP transfer back."""

from collections.abc import Mapping

_FULL_LINK = 0.9  # of the line rate; headers take about 6 % of it
_FULL_CORE = 90
_MANY_RETRANSMITS = 0.1
_KINDS = ("user", "system", "softirq", "irq", "steal")

Cores = Mapping[int, Mapping[str, float]]


def likely_bottleneck(
    rate: float, link: float | None, machines: Mapping[str, Cores], retransmit_share: float | None
) -> str:
    """Rates are in bit/s and shares in percent. `machines` has each end's cores, by the end's name."""
    # A virtual link carries more than the speed that it claims.
    if link and _FULL_LINK * link <= rate <= link:
        return f"the link: the streams fill {100 * rate / link:.0f} % of its {link / 1e6:g} Mbit/s"
    causes = []
    for machine, cores in machines.items():
        if full := [_describe(number, core) for number, core in cores.items() if core["busy"] >= _FULL_CORE]:
            causes.append(f"a saturated core on {machine}: {', '.join(full)}")
            break
    if retransmit_share is not None and retransmit_share >= _MANY_RETRANSMITS:
        causes.append(f"retransmits: about {retransmit_share:.2g} % of the segments were sent again")
    if causes:
        return "; also ".join(causes)
    retransmits = "retransmits are not known" if retransmit_share is None else "little was sent again"
    return f"the link, or socket buffers too small for its delay: no core is saturated, and {retransmits}"


def _describe(number: int, core: Mapping[str, float]) -> str:
    kind = max(_KINDS, key=lambda kind: core[kind])
    return f"core {number} is {core['busy']:.0f} % busy ({core[kind]:.0f} % {kind})"
