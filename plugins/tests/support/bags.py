"""rosbag2 bags for tests, as the library rosbags writes them."""

import numpy
from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

TYPES = get_typestore(Stores.ROS2_JAZZY)
EPOCH = 1_600_000_000 * 10**9
MS = 10**6


def qos(reliability="RELIABLE", durability="VOLATILE"):
    never = interfaces.QosTime(9223372036, 854775807)
    return interfaces.Qos(
        *(interfaces.QosHistory.UNKNOWN, 0, interfaces.QosReliability[reliability]),
        *(
            interfaces.QosDurability[durability],
            never,
            never,
            interfaces.QosLiveliness.AUTOMATIC,
            never,
            False,
        ),
    )


def temperature(milliseconds, value=0.0):
    stamp = TYPES.types["builtin_interfaces/msg/Time"](*divmod(EPOCH + milliseconds * MS, 10**9))
    header = TYPES.types["std_msgs/msg/Header"](stamp, "probe")
    return TYPES.types["sensor_msgs/msg/Temperature"](header, value, 0.0)


def image(milliseconds):
    header = temperature(milliseconds).header
    pixels = numpy.zeros(720 * 1280 * 3, "uint8")
    return TYPES.types["sensor_msgs/msg/Image"](header, 720, 1280, "rgb8", 0, 1280 * 3, pixels)


def write_bag(folder, topics, storage="MCAP", offers=None):
    """`topics` gives each one's messages by their time in milliseconds."""
    with Writer(folder, version=8, storage_plugin=StoragePlugin[storage]) as writer:
        timed = []
        for name, messages in topics.items():
            kind = next(iter(messages.values())).__msgtype__
            offered = [(offers or {}).get(name, qos())]
            connection = writer.add_connection(name, kind, typestore=TYPES, offered_qos_profiles=offered)
            timed += [(time, connection, TYPES.serialize_cdr(each, kind)) for time, each in messages.items()]
        for time, connection, data in sorted(timed, key=lambda each: each[0]):
            writer.write(connection, EPOCH + time * MS, data)
    return folder
