"""The simulated image of each model. It takes nothing from target/models.yaml, which it is there to test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from hilbench.payloads import payload

BOOT_FILE = "simulated\n"
_THERMAL = "/sys/class/thermal"
_TREE = "/sys/firmware/devicetree/base"
_MILLIDEGREES = 45000

Trips = Sequence[tuple[str, int]]


@dataclass(frozen=True)
class BootLoader:
    prompt: str = "=> "
    banner: str = "Hit any key to stop autoboot"
    key: str = "\n"
    has_delay: bool = True
    """Without one, the key counts only if it came before the banner."""
    menu: str = ""
    """Shown once it is stopped, until the key 0."""


@dataclass(frozen=True)
class VendorImage:
    device_tree: Sequence[str]
    """Its model, then its compatible strings."""
    zones: Sequence[tuple[str, Trips]]
    coolers: Sequence[str]
    release: str
    realtime_release: str
    boot_loader: BootLoader | None = None
    boot_files: Sequence[str] | None = None
    """All that /boot holds, where the maker's sources say."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """The release of each folder in /usr/src."""
    has_fiq_debugger: bool = False
    signs_modules: bool = False
    asks_terminal_size: bool = False

    def files(self) -> dict[str, str]:
        model, *compatible = self.device_tree
        files = {
            f"{_TREE}/model": f"{model}\0",
            f"{_TREE}/compatible": "".join(f"{name}\0" for name in compatible),
            "/.board/kernel": f"Linux {self.release} #1 SMP (simulated)\n",
            "/var/log/kernel": "[    0.000000] Booting Linux (simulated)\n",
            **{f"/boot/{name}": BOOT_FILE for name in self.boot_files or ()},
            **self._thermal_files(),
        }
        programs = ["uname", "dmesg", "insmod", *(["hobot-sign-file"] if self.signs_modules else [])]
        files |= {f"/opt/board/bin/{name}": _fixture(f"{name}.sh") for name in programs}
        for folder, release in self.headers.items():
            files[f"/usr/src/{folder}/Makefile"] = _fixture("kbuild.mk")
            files[f"/usr/src/{folder}/include/generated/utsrelease.h"] = f'#define UTS_RELEASE "{release}"\n'
        if self.asks_terminal_size:
            files["/.board/at-console-login"] = _fixture("resize_tty.sh")
        return files

    def _thermal_files(self) -> dict[str, str]:
        texts: dict[str, object] = {}
        for number, (kind, trips) in enumerate(self.zones):
            zone = f"thermal_zone{number}"
            texts |= {f"{zone}/type": kind, f"{zone}/temp": _MILLIDEGREES}
            for index, (effect, celsius) in enumerate(trips):
                trip = f"{zone}/trip_point_{index}"
                texts |= {f"{trip}_type": effect, f"{trip}_temp": celsius * 1000}
        for number, kind in enumerate(self.coolers):
            texts |= {f"cooling_device{number}/type": kind, f"cooling_device{number}/cur_state": 0}
        return {f"{_THERMAL}/{path}": f"{text}\n" for path, text in texts.items()}


def _fixture(name: str) -> str:
    return payload(f"virtual/vendors/{name}").read_text(encoding="utf-8")


_RULE = "-" * 45
_HOBOT = BootLoader(prompt="Hobot>", banner="Hit <SPACE> key to stop autoboot in  1s", key=" ")

# Forlinx's OK3568 with openEuler Embedded, and its factory U-Boot.
_RK3568 = VendorImage(
    device_tree=("Forlinx OK3568-C Board", "forlinx,ok3568", "rockchip,rk3568"),
    zones=(("soc-thermal", (("passive", 70), ("passive", 85), ("critical", 115))), ("gpu-thermal", ())),
    coolers=("cpufreq-cpu0",),
    release="5.10.0-simulated",
    realtime_release="5.10.0-rt-simulated",
    boot_loader=BootLoader(
        banner="Hit key to stop autoboot('CTRL+C'):  0",
        key="\x03",
        has_delay=False,
        menu=f"{_RULE}\n0:Exit to console\n1:Reboot\n2:Display type\n{_RULE}",
    ),
    boot_files=(),
    has_fiq_debugger=True,
)

# An image before 3.0.1.
_X3 = VendorImage(
    device_tree=("Hobot X3 PI V2.1", "hobot,x3"),
    zones=(("cpu-thermal", (("passive", 95), ("critical", 105))),),
    coolers=("thermal-cpufreq-0",),
    release="4.14.87",
    realtime_release="4.14.87-rt",
    boot_loader=_HOBOT,
    boot_files=("Image", "boot.scr"),
    headers={"linux-headers-4.14.87": "4.14.87"},
    signs_modules=True,
    asks_terminal_size=True,
)

_X5 = VendorImage(
    device_tree=("D-Robotics RDK X5 V1.0", "D-Robotics, x5"),
    zones=(
        ("thermal-ddr", (("passive", 95),)),
        ("thermal-cpu", (("passive", 110), ("passive", 95), ("critical", 110))),
    ),
    coolers=("devfreq-soc:ddrc-freq", "cpufreq-cpu0"),
    release="6.1.83",
    realtime_release="6.1.83-rt28",
    boot_loader=_HOBOT,
    boot_files=("Image", "Image-rt", "boot.scr"),
    headers={"linux-headers-6.1.83": "6.1.83", "linux-headers-6-rt": "6.1.83-rt28"},
    asks_terminal_size=True,
)

# Its manual gives the trips of zone 0, two of them the fan's, but not their types or the kernel's release.
_S100 = VendorImage(
    device_tree=("D-Robotics RDK S100 V0P5",),
    zones=(
        ("pvt_cmn_pvtc1_t1", (("critical", 120), ("passive", 43), ("passive", 65), ("passive", 95))),
        *((f"pvt_{name}", (("critical", 120),)) for name in ("cmn_pvtc1_t2", "mcu_pvtc1_t1", "mcu_pvtc1_t2")),
        ("pvt_bpu_pvtc1_t1", (("critical", 120), ("passive", 95))),
    ),
    coolers=("cpufreq-cpu0", "cpufreq-cpu4", "emc2305_fan", "devfreq-28108000.bpu"),
    release="6.1.0-simulated",
    realtime_release="6.1.0-rt-simulated",
)

IMAGES = {
    "rk3568": _RK3568,
    "rdk-x3": _X3,
    "rdk-x3-module": replace(_X3, device_tree=("Hobot X3 CM", "hobot,x3")),
    "rdk-x5": _X5,
    "rdk-x5-module": replace(_X5, device_tree=("D-Robotics X5 MD V1.2", "D-Robotics, x5")),
    "rdk-s100": _S100,
}
