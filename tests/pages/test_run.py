"""The page of a run or a prediction, used as a reader would use it."""

import json
import re
from collections import Counter
from typing import Any

from pages import (DATA, FOLDER, HOSTILE, PREDICTED, SIMULATED, TIMELINE, PageTest, make_page,
                   number, write_llama)

LAYER = "layers0-11.mlp"
STAGE = "layers0-11.mlp.gate_up"
SHORT_CONFIG = """
clock: 1.05 GHz
noc: {topology: crossbar}
crossbar: {clusters: 4, groups: 1}
cluster: {macs_per_cycle: 16384, subtile: 128, entry_depth: 128, formats: [bf16], l1_size: 8 MiB}
gmem: {size: 32 GiB, bandwidth: 1.2 TB/s, latency: 300 ns}
"""


def llama() -> Any:
    return make_page("llama", "run", "-c", "h200", "--set", "gmem.bandwidth=0.3 TB/s",
                     write_llama(), "--dim", "length=32")


def start_of(report: Any, name: str) -> int:
    stages = report["simulated"]["stages"]
    before = stages[:[stage["name"] for stage in stages].index(name)]
    return sum(stage["cycles"] * stage["repeats"] for stage in before)


def stage_of(report: Any, name: str) -> Any:
    return next(stage for stage in report["simulated"]["stages"] if stage["name"] == name)


class RunPage(PageTest):
    def window(self) -> list[float]:
        return [number(end) for end in self.browser.text(".zoom .note").split(" to ")]

    def test_a_stage_is_as_wide_as_its_share_of_the_run(self) -> None:
        report = llama()
        self.open("llama")
        cycles = report["simulated"]["cycles"]
        self.assertAlmostEqual(self.window()[1], max(cycles, report["analytic"]["cycles"]))
        self.browser.focus(TIMELINE)
        self.browser.press("ArrowRight")
        seen = {}
        for _ in {stage["layer"] for stage in report["simulated"]["stages"]}:
            seen[self.browser.tip().split()[0]] = self.browser.box(".cursor")["width"]
            self.browser.press("ArrowRight")
        for layer, width in seen.items():
            own = sum(stage["cycles"] * stage["repeats"]
                      for stage in report["simulated"]["stages"] if stage["layer"] == layer)
            self.assertAlmostEqual(width / sum(seen.values()), own / cycles, delta=0.005)

    def test_from_a_layer_to_the_waits_of_one_unit_and_their_trace(self) -> None:
        report, browser = llama(), self.browser
        self.open("llama")
        browser.click("[aria-label=Timeline] td button", LAYER)
        stages = [each for each in report["simulated"]["stages"] if each["layer"] == LAYER]
        self.assertEqual([(row["stage"], number(row["simulated cycles"]))
                          for row in self.rows("Timeline", "stage")],
                         [(f"{each['name']} ×12", 12 * each["cycles"]) for each in stages])
        browser.click("[aria-label=Timeline] td button", STAGE)
        start, length = start_of(report, STAGE), stage_of(report, STAGE)["cycles"]
        self.assertEqual(self.window()[0], start)
        unit = self.rows("Timeline", "unit")[0]["unit"]
        browser.click("[aria-label=Timeline] td button", unit)
        self.assertEqual(self.path(), ["Whole run", f"{LAYER} ×12", f"{STAGE} ×12", unit])
        self.assertEqual(self.window(), [start, start + length])
        browser.value("document.querySelector('[aria-label=Timeline] .scrolls + button').click()")
        waits = self.rows("Timeline", "cause")
        self.assertEqual(sum(number(row["cycles"]) for row in waits), length)

        self.run_copied("Trace this view", "--trace-format json --json -")
        traced: Counter[tuple[str, str]] = Counter()
        starts = set()
        for event in json.loads((FOLDER / "trace.pftrace").read_text())["traceEvents"]:
            if event["ph"] == "X" and event["pid"] > 1 and event["name"] in stages[0]["by_cause"]:
                traced[event["name"], event["args"].get("text", "")] += event["dur"]
                starts.add((event["name"], event["ts"], event["dur"]))
        shown: Counter[tuple[str, str]] = Counter()
        for row in waits:
            shown[row["cause"], row["instruction"].partition(" ")[2]] += int(number(row["cycles"]))
            self.assertIn((row["cause"], number(row["at cycle"]), number(row["longest"])), starts)
        # The page names the longest waits, and lumps the rest by cause as "other instructions".
        lumped: Counter[tuple[str, str]] = Counter()
        for (cause, text), cycles in traced.items():
            lumped[cause, text if (cause, text) in shown else "instructions"] += cycles
        self.assertEqual(shown, lumped)
        self.assertTrue(any(cause == "latency" and "fill" in text and LAYER in text
                            for cause, text in shown))
        # An address is a tensor's name, with an offset where it has one.
        self.assertNotRegex(browser.text("main"), r"(?<!\w \+ )\b0x[0-9a-f]")

        browser.value("new Promise(done => { addEventListener('hashchange', () => "
                      "location.hash.includes('unit') || done()); history.back(); })")
        self.assertEqual(self.path()[-1], f"{STAGE} ×12")

    def test_an_open_stage_ends_with_its_first_run(self) -> None:
        report, browser = llama(), self.browser
        pairs = zip(report["simulated"]["stages"], report["analytic"]["stages"])
        index, stage = next((index, simulated) for index, (simulated, predicted) in enumerate(pairs)
                            if simulated["repeats"] > 1
                            and predicted["cycles"] > 1.005 * simulated["cycles"])
        self.open("llama", f"#stage={index + 1}")
        browser.focus(TIMELINE)
        browser.press("Home")
        simulated_width = browser.box(".cursor")["width"]
        browser.press("ArrowDown")
        self.assertLess(simulated_width, browser.box(".cursor")["width"])
        browser.press("ArrowDown", "End")
        self.assertIn(f"to {start_of(report, stage['name']) + stage['cycles']:,}\n", browser.tip())

    def test_the_same_by_keyboard_alone(self) -> None:
        llama()
        browser = self.browser
        self.open("llama")
        for _ in range(80):
            browser.press("Tab")
            if browser.value("document.activeElement.ariaLabel") == "timeline":
                break

        def walk_to(key: str, text: str) -> None:
            for _ in range(40):
                browser.press(key)
                if re.search(text, browser.tip()):
                    return
            self.fail(f"{key} never came to {text}")

        for key, text in [("ArrowRight", LAYER), ("ArrowRight", STAGE), ("ArrowDown", "^cluster")]:
            walk_to(key, text)
            browser.press("Enter")
        self.assertRegex(self.path()[-1], r"^cluster \d+$")
        walk_to("ArrowDown", r"^cluster \d+, cycles")
        walk_to("ArrowRight", r"latency: [\d,]+ cycles?\nfill ")
        first, last = self.window()
        browser.press("+")
        self.assertAlmostEqual(self.window()[1] - self.window()[0], (last - first) / 2, delta=1)
        browser.press("Backspace", "Backspace", "Backspace")
        self.assertEqual(self.path(), ["Whole run"])

    def test_clicking_and_dragging_in_the_chart(self) -> None:
        report, browser = llama(), self.browser
        self.open("llama")
        label = browser.box(f"{TIMELINE} text", LAYER)
        browser.click_at(label["x"] + 5, label["y"] + 5)
        self.assertEqual(self.path()[-1], f"{LAYER} ×12")
        first, last = self.window()
        self.assertLess(first, start_of(report, STAGE))
        chart = browser.box(TIMELINE)
        browser.drag(chart["x"] + 400, chart["x"] + 500, chart["y"] + 60)
        inner = self.window()
        self.assertTrue(first < inner[0] and inner[1] - inner[0] < (last - first) / 8)
        browser.click(".zoom button", "Fit")
        self.assertEqual(self.window(), [first, last])

    def test_a_what_if_says_so_and_its_commands_give_its_figures(self) -> None:
        report = llama()
        self.open("llama")
        self.assertIn("on h200 with gmem.bandwidth=0.3 TB/s", self.browser.text("h1"))
        self.assertEqual(self.run_copied("Command")["simulated"]["cycles"],
                         number(self.tile("Simulated cycles")))
        advice = report["advice"][1]
        row = self.rows("What would help")[1]
        self.assertEqual(row["change"], advice["title"])
        self.assertAlmostEqual(number(row["saves"]), 100 * advice["saving"], delta=0.06)
        self.browser.click('[aria-label="What would help"] td button', row["change"])
        tried = self.run_copied("Try it")["second"]["analytic"]
        self.assertEqual(tried["cycles"], advice["cycles"])

    def test_advice_on_a_short_config_can_be_tried_alone_together_and_recompiled(self) -> None:
        (FOLDER / "short.yaml").write_text(SHORT_CONFIG)
        gemm = ("analyze", "-c", "short.yaml", "gemm", "--dim", "m=256,n=1024,k=1024")
        report = make_page("short", *gemm)
        self.open("short")
        self.browser.click('[aria-label="What would help"] td button', "together")
        self.assertEqual(self.run_copied("Try it")["second"]["analytic"]["cycles"],
                         report["advice_together"]["cycles"])
        report = make_page("recompiled", *gemm, "--advice", "recompile")
        self.open("recompiled")
        self.assertEqual(self.run_copied("Try it")["analytic"]["cycles"],
                         report["advice"][0]["cycles"])

    def test_a_decode_step_is_limited_by_gmem(self) -> None:
        make_page("decode", "analyze", "-c", "h200", write_llama("wide.json", width=4096),
                  "--dim", "length=128", "--option", "phase=decode",
                  "--set", "dispatch.host_turnaround=0")
        self.open("decode")
        self.assertIn("limited by gmem. The best change, double gmem bandwidth,",
                      self.browser.text(".verdict"))

    def test_clusters_and_vector_cores_have_their_own_shares(self) -> None:
        make_page("linear", "analyze", "-c", "h200", "linear", "--option", "activation=relu",
                  "--dim", "m=2048,n=4096,k=4096", "--advice", "none")
        self.open("linear")
        working = self.rows("Causes")[0]
        self.assertGreater(number(working["clusters, predicted"]), 90)
        self.assertLess(number(working["vector cores, predicted"]), 10)

    def test_divergence_has_one_sign(self) -> None:
        (FOLDER / "one.s").write_text(
            "grid g (i=8) { for k < 8 { fill from=(8*i + k)*0x4000 entries=32 format=bf16 } }")
        make_page("sign", "run", "-c", "h200", "--set", "cost.gmem_bandwidth=20GB/s", "one.s")
        self.open("sign")
        self.assertGreater(number(self.tile("Predicted cycles")),
                           2 * number(self.tile("Simulated cycles")))
        self.assertGreater(number(self.rows("Where the models differ")[0]["divergence"]), 0)
        signs = re.findall(r"[Dd]ivergence ([−+])", self.browser.text("main"))
        self.assertEqual(set(signs), {"+"})

    def test_many_layers_are_listed_longest_first_and_none_is_lumped(self) -> None:
        report = make_page("resnet", "analyze", "-c", "h200", str(DATA / "onnx/resnet50.onnx"),
                           "--dim", "batch=1", "--tile", "64x64", "--advice", "none")
        self.check_run_page("resnet", PREDICTED)
        self.browser.click("[aria-label=Timeline] button", "Show more")
        cycles = [number(row["predicted cycles"]) for row in self.rows("Timeline", "layer")]
        self.assertGreater(len(cycles), 50)
        self.assertEqual(cycles, sorted(cycles, reverse=True))
        self.assertEqual(sum(cycles), report["analytic"]["cycles"])

    def test_the_map_shows_the_names_of_links(self) -> None:
        make_page("mesh", "run", "-c", str(DATA / "rtl/machines/2c2v.yaml"),
                  str(DATA / "rtl/programs/2c2v/c-attention-32.json"))
        self.check_run_page("mesh", SIMULATED)
        labels = self.browser.texts("svg[aria-label=network] text")
        for row in self.rows("Network"):
            self.assertLessEqual(set(row["link"].split(" to ")), set(labels))
        busiest = self.rows("Network")[0]["link"]
        self.browser.click("[aria-label=Network] td button", busiest)
        self.assertEqual(len(self.browser.texts("svg[aria-label=network] .current")), 1)

    def test_padding_is_not_useful_work(self) -> None:
        report = make_page("gemv", "run", "-c", "wormhole", "gemm", "--dim", "m=1,n=256,k=256")
        self.check_run_page("gemv", SIMULATED)
        use = report["simulated"]["utilisation"]
        self.assertGreater(use["array"], 4 * use["useful_array"])
        self.assertAlmostEqual(number(self.tile("Useful work of arrays")),
                               100 * use["useful_array"], delta=0.1)

    def test_a_copy_passes_no_peak(self) -> None:
        make_page("copy", "run", "-c", "h200", "copy", "--dim", "m=4096,n=4096")
        self.check_run_page("copy", {"timeline", "network"})

    def test_each_level_of_a_model_is_readable(self) -> None:
        llama()
        for place in ("", "#layer=4", "#stage=3", "#stage=3&unit=c0"):
            self.check_run_page("llama", SIMULATED, place)
        self.assertEqual([name for name in self.rows("Causes")[0] if "simulated" in name],
                         ["clusters, simulated", "vector cores, simulated"])

    def test_a_model_that_serves_and_does_not_fit(self) -> None:
        make_page("serving", "analyze", "-c", "h200", write_llama(), "--dim", "length=32,output=4",
                  "--set", "gmem.size=4MiB", "--ignore-fit")
        self.check_run_page("serving", PREDICTED, "#stage=3")
        for text in ("Time to first token", "Energy per output token", "Of 4 MiB: weights",
                     "in a decode step", "does not fit"):
            self.assertIn(text, self.browser.text("main"))

    def test_a_users_text_stays_text(self) -> None:
        name = json.dumps(HOSTILE)
        (FOLDER / f"{HOSTILE}.s").write_text(
            f'program "</script>"\ngrid {name} {{ fill entries=4 }}\ngrid b {{ fill }}')
        report = make_page("hostile", "run", "-c", "kohakutpu", "--set", f"name={HOSTILE}",
                           f"{HOSTILE}.s")
        self.open("hostile")
        self.assertIn(f"</script> on {HOSTILE}", self.browser.text("h1"))
        self.browser.click("[aria-label=Timeline] td button", HOSTILE)
        self.assertEqual(self.path()[-1], HOSTILE)
        self.check_text()
        self.assertEqual(self.run_copied("Command"), report)

    def test_a_fault_and_a_stop_show_how_far_the_run_came(self) -> None:
        (FOLDER / "stuck.s").write_text("grid g { fill entries=4; drain subtiles=4 fused }")
        make_page("fault", "run", "-c", "kohakutpu", "stuck.s", status=3)
        self.check_run_page("fault", {"timeline", "network"})
        self.assertIn("deadlock", self.browser.text(".banner"))
        make_page("stopped", "run", "-c", "kohakutpu", "gemm", "--dim", "m=64,n=64,k=64",
                  "--max-cycles", "300", status=1)
        self.open("stopped")
        self.assertEqual(self.window(), [0, 300])
