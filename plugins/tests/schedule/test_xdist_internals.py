"""Each private part of xdist that plugin/xdist/xdist_internals.py uses, in a real run without boards."""

from textwrap import dedent

import pytest

from hilbench.plugin import xdist_internals

IMPORTS = "import threading, time, pytest\nfrom hilbench.plugin import xdist_internals\n"


@pytest.fixture
def run(project):
    def run(conftest, tests, *arguments):
        project.write("conftest.py", IMPORTS + dedent(conftest))
        project.write("test_it.py", IMPORTS + tests)
        return project.run("-n", "1", *arguments, place=None, timeout=120)

    return run


def test_a_thread_can_have_the_controller_stop_the_run_and_kill_a_worker_for_good(run):
    conftest = """
        nodes = []

        def pytest_configure_node(node):
            nodes.append(node)

        def pytest_runtest_logstart():
            if nodes:
                loop = xdist_internals.ControllerLoop(nodes[0].config)
                threading.Thread(target=loop.call_soon, args=[lambda: end(loop)]).start()

        def end(loop):
            print("in", threading.current_thread().name, "stopping:", loop.stop_reason)
            loop.stop("we said so")
            loop.limit_restarts(0)
            xdist_internals.kill(nodes[0])
    """
    done = run(conftest, "def test_it(): time.sleep(600)")
    assert done.status == pytest.ExitCode.INTERRUPTED
    for words in ("in MainThread stopping: False", "Interrupted: we said so", "worker restarting disabled"):
        assert words in done.output


def test_a_loop_of_ours_can_report_tests_hear_the_shutdown_and_say_why_it_stopped(run):
    conftest = """
        from xdist.scheduler import LoadScheduling

        class Idle(LoadScheduling):
            tests_finished = False

            def schedule(self):
                (node,) = self.nodes
                node.shutdown()
                print("shutting down:", node.shutting_down)

        def pytest_xdist_make_scheduler(config, log):
            choice = xdist_internals.SchedulerChoice(None)
            choice.chosen = Idle(config, log)
            return choice

        def pytest_testnodedown(node):
            print("reason:", xdist_internals.stop_reason(node))

        @pytest.hookimpl(tryfirst=True)
        def pytest_runtestloop(session):
            if not xdist_internals.is_controller(session.config):
                link, shutdown = xdist_internals.WorkerLink(session.config), threading.Event()
                link.on_shutdown(shutdown.set)
                assert shutdown.wait(60)
                link.begin_test(1)
                session.config.hook.pytest_runtest_protocol(item=session.items[1], nextitem=None)
                session.shouldstop = "enough"
                return True
    """
    done = run(conftest, "def test_first(): pass\ndef test_second(): pass", "-v")
    assert {name: case.outcome for name, case in done.cases.items()} == {"test_second": "passed"}
    for words in ("scheduling tests via Idle", "shutting down: True", "reason: enough"):
        assert words in done.output


def test_the_number_of_workers_and_of_their_restarts_can_change_at_the_start_of_the_session(run):
    conftest = """
        def pytest_sessionstart(session):
            if xdist_internals.is_controller(session.config):
                xdist_internals.set_worker_count(session.config, 2)
                print("restarts:", session.config.pluginmanager.get_plugin("dsession")._max_worker_restart)
    """
    done = run(conftest, "def test_it(): pass")
    assert done.status == 0
    assert "2 workers [1 item]" in done.output
    assert "restarts: 8" in done.output


def test_xdist_words_the_difference_between_two_collections():
    assert xdist_internals.collection_difference("gw0", ["a"], "gw1", ["a"]) is None
    difference = xdist_internals.collection_difference("gw0", ["a"], "gw1", ["a", "b"])
    assert "between gw0 and gw1" in difference
    assert "+b" in difference
