"""What each middleware needs for a transport: variables, configuration files and shared memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from hilbench.workloads.ros2.deployment.installation import Installation
from hilbench.workloads.ros2.variant import CONFIGURATIONS, CYCLONE, Variant
from hilbench.workloads.settings import whole

QOS_FROM_XML = "RMW_FASTRTPS_USE_QOS_FROM_XML"
DISABLE_LOANS = "ROS_DISABLE_LOANED_MESSAGES"
MIB = 2**20
_USUAL_LARGEST = 4 * MIB
_USUAL_DEPTH = 10
_ROUDI_OWN = 66 * MIB
_SOCKET_BUFFER = 16 * MIB

# Cyclone DDS gives each process on a board one of these, unless it may multicast. Its ports allow no more.
_PARTICIPANT_INDICES = range(32, 120)

# With QOS_FROM_XML, which a launch file may set, Fast DDS 2.6 has fixed-size buffers unless told otherwise.
_ENDPOINTS = """
<data_writer profile_name="writer" is_default_profile="true">
  <qos><publishMode><kind>SYNCHRONOUS</kind></publishMode>
    <data_sharing><kind>{sharing}</kind></data_sharing></qos>
  <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
</data_writer>
<data_reader profile_name="reader" is_default_profile="true">
  <qos><data_sharing><kind>{sharing}</kind></data_sharing></qos>
  <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
</data_reader>"""
_LOOPBACK_ONLY = (
    "<maxInitialPeersRange>32</maxInitialPeersRange>"
    "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
)
_LOOPBACK_PEERS = (
    "<builtin><initialPeersList><locator><udpv4><address>127.0.0.1</address></udpv4></locator>"
    "</initialPeersList></builtin>"
)


@dataclass
class Provisions:
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """XML, by the variable that must name its file."""
    roudi: str | None = None
    """RouDi's configuration, if it must run."""
    shared_memory: int = 0
    """Bytes."""

    def environment(self, write: Callable[[str, str], str]) -> dict[str, str]:
        """`write` puts a named text on the board, and gives its path."""
        return self.variables | {name: write("profile.xml", text) for name, text in self.files.items()}


def is_fast_dds(rmw: str) -> bool:
    return rmw.startswith(("rmw_fastrtps", "rmw_fastdds"))


def segment_size(variant: Variant) -> int:
    """Fast DDS's own 512 KiB loses large messages. Always more than that, so a mapping shows whose it is."""
    return max(4 * (variant.bytes or _USUAL_LARGEST), MIB)


def provide(
    variant: Variant, rmw: str, installation: Installation, *, networked: bool, processes: int
) -> Provisions:
    needs = Provisions({"RMW_IMPLEMENTATION": rmw})
    if variant.transport == "loaned":
        needs.variables[DISABLE_LOANS] = "0"
    own_transport = is_fast_dds(rmw) and variant.transport in ("loaned", "shm", "udp")
    if own_transport:
        _fast_dds(needs, variant, installation, networked, processes)
    elif rmw == CYCLONE:
        _cyclone(needs, variant, "" if networked else _room_for_participants(installation, processes))
    # These two variables add transports to Fast DDS, so a profile of ours keeps to the board by itself.
    if not networked and not own_transport:
        if installation.before("iron"):
            needs.variables["ROS_LOCALHOST_ONLY"] = "1"
        else:
            needs.variables["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    return needs


def data_sharing(variant: Variant, rmw: str, installation: Installation) -> Provisions:
    """What lets one of hilbench's own programs take loans, where the variant leaves the transport open.

    A reader with data sharing still hears a writer without it.
    """
    needs = Provisions()
    if is_fast_dds(rmw) and _can_share_data(installation) and variant.transport in (None, "intra-process"):
        needs.variables[DISABLE_LOANS] = "0"
        if not variant.env.keys() & CONFIGURATIONS:
            needs.variables[QOS_FROM_XML] = "1"
            needs.files |= _profiles(installation, _ENDPOINTS.format(sharing="AUTOMATIC"))
    return needs


def for_player(
    variant: Variant, rmw: str, installation: Installation, variables: Mapping[str, str], largest: int
) -> Provisions:
    """Data sharing, and a segment that a camera's frames fit. `variables` are those of the nodes."""
    needs = data_sharing(variant, rmw, installation)
    if needs.files:
        transports = [f"<type>SHM</type><segment_size>{max(8 * largest, MIB)}</segment_size>"]
        # An RMW that must keep to the board adds its own UDP transport after ours.
        if not _keeps_to_the_board(variables, installation):
            transports.append("<type>UDPv4</type>")
        needs.files |= _profiles(
            installation, _participant(transports) + _ENDPOINTS.format(sharing="AUTOMATIC")
        )
    return needs


def _keeps_to_the_board(variables: Mapping[str, str], installation: Installation) -> bool:
    reach = None if installation.before("iron") else variables.get("ROS_AUTOMATIC_DISCOVERY_RANGE")
    return variables.get("ROS_LOCALHOST_ONLY") == "1" or reach in ("LOCALHOST", "OFF")


def _can_share_data(installation: Installation) -> bool:
    return not installation.before("galactic")


def _profiles(installation: Installation, profiles: str) -> dict[str, str]:
    variable = f"{'FASTRTPS' if installation.before('kilted') else 'FASTDDS'}_DEFAULT_PROFILES_FILE"
    return {
        variable: f"""<?xml version="1.0" encoding="UTF-8"?>
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles"><profiles>{profiles}
</profiles></dds>
"""
    }


def _fast_dds(
    needs: Provisions, variant: Variant, installation: Installation, networked: bool, processes: int
) -> None:
    discovery = endpoints = ""
    if variant.transport == "udp":
        transport = (
            f"<type>UDPv4</type><sendBufferSize>{_SOCKET_BUFFER}</sendBufferSize>"
            f"<receiveBufferSize>{_SOCKET_BUFFER}</receiveBufferSize>"
        )
        if variant.fragment:
            transport += f"<maxMessageSize>{whole(variant.fragment, 'B')}</maxMessageSize>"
        if not networked:
            transport, discovery = transport + _LOOPBACK_ONLY, _LOOPBACK_PEERS
    else:
        transport = f"<type>SHM</type><segment_size>{segment_size(variant)}</segment_size>"
        needs.shared_memory = processes * (round(1.06 * segment_size(variant)) + MIB)
    if _can_share_data(installation):
        endpoints = _ENDPOINTS.format(sharing="AUTOMATIC" if variant.transport == "loaned" else "OFF")
        if variant.transport == "loaned":
            needs.variables[QOS_FROM_XML] = "1"
            needs.shared_memory += ((variant.depth or _USUAL_DEPTH) + 1) * (variant.bytes or _USUAL_LARGEST)
    needs.files |= _profiles(installation, _participant([transport], discovery) + endpoints)


def _participant(transports: Sequence[str], discovery: str = "") -> str:
    ids = [f"<transport_id>transport{number}</transport_id>" for number in range(len(transports))]
    descriptors = "".join(
        f"\n<transport_descriptor>{name}{transport}</transport_descriptor>"
        for name, transport in zip(ids, transports, strict=True)
    )
    return f"""
<transport_descriptors>{descriptors}
</transport_descriptors>
<participant profile_name="hilbench" is_default_profile="true"><rtps>
  <userTransports>{"".join(ids)}</userTransports>
  <useBuiltinTransports>false</useBuiltinTransports>{discovery}
</rtps></participant>"""


def _room_for_participants(installation: Installation, processes: int) -> str:
    """Before Iron, the RMW leaves Cyclone DDS its own limit of ten processes. Since then it allows 33."""
    usual, most = _PARTICIPANT_INDICES[0], _PARTICIPANT_INDICES[-1]
    highest = min(max(2 * processes, usual), most)
    if highest == usual and not installation.before("iron"):
        return ""
    return f"<Discovery><MaxAutoParticipantIndex>{highest}</MaxAutoParticipantIndex></Discovery>"


def _cyclone(needs: Provisions, variant: Variant, discovery: str) -> None:
    settings = ""
    if variant.transport in ("loaned", "shm"):
        settings = "<SharedMemory><Enable>true</Enable><LogLevel>warn</LogLevel></SharedMemory>"
        # A publisher and each subscriber may hold a whole history, and every chunk has a header.
        chunks = (variant.depth or _USUAL_DEPTH) * (1 + (variant.subscribers or 1)) + 12
        pools = {16384: 1024}
        largest = (variant.bytes or _USUAL_LARGEST) // 1024 * 1024 + 2048
        pools[largest] = pools.get(largest, 0) + chunks
        needs.roudi = "[general]\nversion = 1\n[[segment]]\n" + "".join(
            f"[[segment.mempool]]\nsize = {size}\ncount = {count}\n" for size, count in sorted(pools.items())
        )
        needs.shared_memory = _ROUDI_OWN + sum(size * count for size, count in pools.items())
    elif variant.transport == "udp":
        settings = f'<Internal><SocketReceiveBufferSize max="{_SOCKET_BUFFER}B"/></Internal>'
        if variant.fragment:
            most = whole(variant.fragment, "B")
            settings += (
                f"<General><MaxMessageSize>{most}B</MaxMessageSize>"
                f"<MaxRexmitMessageSize>{most}B</MaxRexmitMessageSize>"
                f"<FragmentSize>{most - 200}B</FragmentSize></General>"
            )
    if domain := settings + discovery:
        needs.files["CYCLONEDDS_URI"] = f'<CycloneDDS><Domain Id="any">{domain}</Domain></CycloneDDS>\n'
