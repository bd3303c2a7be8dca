import pytest

from hilbench import BoardFault, InputError
from hilbench.target.models import identify, load_models
from hilbench.virtual.vendors.images import IMAGES
from support import vendors
from support.lab import open_lab
from support.places import target

MODELS = load_models()


@pytest.mark.parametrize(
    ("tree", "model"),
    [
        (["Hobot X3 PI V2.1"], "rdk-x3"),
        (["Hobot X3 CM"], "rdk-x3-module"),
        (["D-Robotics RDK X5 V0.1"], "rdk-x5"),
        (["D-Robotics X5 MD V0.2"], "rdk-x5-module"),
        (["Radxa ROCK 3A", "radxa,rock3a", "rockchip,rk3568"], "rk3568"),
        (["Radxa ROCK 5B", "rockchip,rk3588"], "generic"),
        ([], "generic"),
    ],
)
def test_the_model_comes_from_the_device_tree(tree, model):
    assert identify("dut", None, tree, MODELS) == model


@pytest.mark.parametrize("model", IMAGES)
def test_each_stand_in_is_recognised_as_its_model(model):
    assert identify("dut", None, IMAGES[model].device_tree, MODELS) == model


@pytest.mark.parametrize(
    ("claim", "tree"),
    [
        ("rdk-x3", ["Hobot X3 CM"]),
        ("generic", ["rockchip,rk3568"]),
        ("rk3586", ["rockchip,rk3568"]),
        ("rk3568", ["Raspberry Pi 4"]),
    ],
)
def test_a_claim_that_the_device_tree_contradicts(claim, tree):
    with pytest.raises(BoardFault, match=f"says that dut is a {claim}"):
        identify("dut", claim, tree, MODELS)


@pytest.mark.parametrize(
    ("claim", "tree"), [("rdk-ultra", ["Anything"]), ("rk3568", []), ("ours", ["Ours v2"])]
)
def test_a_claim_that_cannot_be_checked_stands(claim, tree):
    assert identify("dut", claim, tree, MODELS) == claim


def test_a_user_changes_one_value_or_adds_a_model():
    models = load_models({"rk3568": {"baud": 115200}, "rock3": {"device_tree": "ROCK 3"}})
    assert (models["rk3568"].baud, models["rk3568"].uboot_key) == (115200, "\x03")
    assert identify("dut", None, ["Radxa ROCK 3A", "rockchip,rk3568"], models) == "rk3568"
    assert identify("dut", "rock3", ["Radxa ROCK 3A", "rockchip,rk3568"], models) == "rock3"


@pytest.mark.parametrize("overrides", [{"x": {"bauds": 1}}, {"x": {"device_tree": "("}}, {"x": 1}, ["x"]])
def test_a_bad_model_is_refused(overrides):
    with pytest.raises(InputError):
        load_models(overrides)


def test_on_a_board(tmp_path):
    boards = {
        "honest": target(files=vendors.RK3568),
        "wrong": target(files=vendors.RDK_X5, options={"model": "rk3568"}),
    }
    with open_lab(tmp_path, **boards) as lab:
        assert lab.take("honest").fingerprint.model == "rk3568"
        with pytest.raises(BoardFault, match="device tree says rdk-x5"):
            lab.take("wrong")
