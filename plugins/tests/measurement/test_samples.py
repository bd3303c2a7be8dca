import pytest

from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import parse_quantity
from hilbench.measurement.samples import require_samples


@pytest.mark.parametrize(
    ("figures", "is_empty"),
    [
        ({"latency.max": "0 us", "latency.count": "0", "cpu": "1 %"}, True),
        ({"latency[1].max": "0 us", "latency[1].count": "0", "latency.count": "7"}, True),
        ({"wake.max": "0 us", "wake.count": "0"}, True),
        ({"latency.max": "0 us", "count": "0"}, True),
        ({"elapsed": "1 s", "samples": "0"}, True),
        ({"latency.max": "0 us", "latency.count": "1"}, False),
        ({"errors.count": "0"}, False),
        ({"elapsed": "1 s", "stalls.count": "0", "stalls.max": "0 us"}, False),
    ],
)
def test_a_result_without_samples_is_invalid(figures, is_empty):
    measurement = Measurement(
        tool="own", values={name: parse_quantity(text) for name, text in figures.items()}
    )
    assert require_samples(measurement).faults == (["own took no samples; measure again"] if is_empty else [])
